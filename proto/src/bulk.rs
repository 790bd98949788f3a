//! Text with many colours, 64 bytes at a time. Going from one sequence to the next costs a
//! mispredicted branch for each, which is most of the time that such text takes.

use wide::u8x16;

use crate::ansi::{self, ESC, Token};

const BLOCK: usize = 64;

/// Appends styled text without its links, and without its colours unless they are wanted.
/// Returns how many bytes were used: a sequence that is cut off stays with the caller.
pub fn strip(bytes: &[u8], keep_color: bool, out: &mut Vec<u8>) -> usize {
    let mut rest = bytes;
    loop {
        let (text, sequence) = rest.split_at(memchr::memchr(ESC, rest).unwrap_or(rest.len()));
        out.extend_from_slice(text);
        rest = sequence;
        if keep_color {
            // Only a link ends a stretch that can be copied as it is.
            let stretch =
                memchr::memmem::find(rest, b"\x1b]").or(memchr::memrchr(ESC, rest)).unwrap_or(0);
            out.extend_from_slice(&rest[..stretch]);
            rest = &rest[stretch..];
        } else {
            rest = &rest[strip_dense(rest, out)..];
        }
        if rest.first().is_some_and(|byte| *byte != ESC) {
            continue;
        }
        let Some((token, length)) = ansi::token(rest) else { return bytes.len() - rest.len() };
        if keep_color && matches!(token, Token::Csi(csi) if csi.action == b'm') {
            out.extend_from_slice(&rest[..length]);
        }
        rest = &rest[length..];
    }
}

/// Takes out SGR sequences a block at a time, for as long as every block has some and nothing else.
fn strip_dense(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    let mut used = 0;
    // Twice a block, so that any run in the first can be copied as a whole block.
    while let Some(window) = bytes[used..].first_chunk::<{ 2 * BLOCK }>() {
        let [escapes, brackets, ends] = [ESC, b'[', b'm']
            .map(|byte| positions(window, |lane| lane.simd_eq(u8x16::splat(byte))));
        let (sequences, is_cut) = spans(escapes, ends);
        let length = if is_cut { escapes.ilog2() as usize } else { BLOCK };
        if escapes == 0 || length == 0 || (escapes << 1) & !brackets != 0 {
            break;
        }
        let mut text = !sequences;
        let (mut kept, mut count) = ([0; 2 * BLOCK], 0);
        while text != 0 {
            let start = text.trailing_zeros() as usize;
            kept[count..count + BLOCK].copy_from_slice(&window[start..start + BLOCK]);
            count += (text >> start).trailing_ones() as usize;
            text &= text.wrapping_add(1 << start);
        }
        out.extend_from_slice(&kept[..count]);
        used += length;
    }
    used
}

/// The length of a start of `bytes` that holds only text and SGR sequences, and ends in a reset of
/// the style. It need not be the longest, and may be 0.
#[inline]
pub fn colored_prefix(bytes: &[u8]) -> usize {
    let mut used = 0;
    while let Some(block) = bytes[used..].first_chunk::<BLOCK>() {
        let within = |low: u8, high: u8| {
            positions(block, |lane| {
                lane.max(u8x16::splat(low)).min(u8x16::splat(high)).simd_eq(lane)
            })
        };
        let [escapes, brackets, zeros, ends, deletes] =
            [ESC, b'[', b'0', b'm', 0x7f].map(|byte| within(byte, byte));
        let (openers, (sequences, _)) = (escapes << 1, spans(escapes, ends));
        let odd_in_sequence = (sequences & !(escapes | openers | ends | within(b'0', b';')))
            | (openers & !brackets)
            | (escapes & sequences << 1 & !(ends << 1));
        let first_odd = (odd_in_sequence | (within(0, 0x1f) & !escapes) | deletes).trailing_zeros();
        let resets = ends
            & (openers << 1 | (openers << 1 & zeros) << 1)
            & !u64::MAX.unbounded_shl(first_odd);
        let Some(last) = resets.checked_ilog2() else { break };
        used += last as usize + 1;
        if first_odd < u64::BITS {
            break;
        }
    }
    used
}

/// The places from each ESC through the next `m`, and whether the last of them runs past the block.
#[inline]
fn spans(escapes: u64, ends: u64) -> (u64, bool) {
    // Adding a bit at each ESC sends a carry up to the next `m`, and flips the bits on its way.
    let (sum, is_cut) = (!ends).overflowing_add(escapes);
    ((sum ^ !ends) | escapes, is_cut)
}

/// A bit for each place in the first block that passes `test`.
#[inline(always)]
fn positions<const N: usize>(bytes: &[u8; N], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let lanes = bytes.as_chunks::<16>().0[..BLOCK / 16].iter();
    let masks = lanes.map(|lane| u64::from(test(u8x16::from_array(*lane)).to_bitmask()));
    masks.enumerate().fold(0, |all, (index, mask)| all | mask << (index * 16))
}

pub fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colored_prefix_stops_before_anything_else() {
        let word = "\x1b[38;5;9mmore\x1b[0m \x1b[1m日[0m\x1b[m";
        for odd in [
            "\r",
            "\x7f",
            "\x1b[K",
            "\x1b[?1m",
            "\x1b(m",
            "\x1b[1\x1b[m",
            "\x1b\x1b[m",
            "\x1b[1;[m",
            "\x1b[1\nm",
        ] {
            for count in 0..12 {
                let before = " ".repeat(count) + &word.repeat(count);
                let length = colored_prefix(format!("{before}{odd}{}", word.repeat(9)).as_bytes());
                assert_eq!(
                    length,
                    if count == 0 { 0 } else { before.len() },
                    "{odd:?} after {count}"
                );
            }
        }
    }

    #[test]
    fn it_agrees_with_the_tokenizer_however_the_text_is_cut() {
        let long = format!("\x1b[{}m", "1;".repeat(50));
        let pieces = [
            "\x1b[0m",
            "m",
            "\x1b[38;5;200m",
            "some more text",
            "\n",
            "\x1b[m",
            "日本",
            "[",
            "\x1b[1m",
        ];
        let rare = ["\x1b]8;;http://m\x1b\\", &long, &"plain ".repeat(30)];
        let text: String = (0..3000usize)
            .map(
                |index| {
                    if index % 97 == 0 { rare[index % 3] } else { pieces[index * index / 7 % 9] }
                },
            )
            .collect();
        for keep_color in [false, true] {
            let is_kept = |token: &Token<'_>| {
                matches!(token, Token::Text(_) | Token::Control(_))
                    || (keep_color && matches!(token, Token::Csi(_)))
            };
            let expected: Vec<u8> = ansi::tokens(text.as_bytes())
                .filter(|(token, _)| is_kept(token))
                .flat_map(|(_, raw)| raw.to_vec())
                .collect();
            for size in [1, 7, 129, 1000, text.len()] {
                let (mut held, mut out) = (Vec::new(), Vec::new());
                for piece in text.as_bytes().chunks(size) {
                    held.extend(piece);
                    held.drain(..strip(&held, keep_color, &mut out));
                }
                assert!(out == expected, "{keep_color} {size}");
            }
        }
    }
}
