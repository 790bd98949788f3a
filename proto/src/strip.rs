//! Takes the sequences out of styled text in bulk, for `kward logs` and `kward search`.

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
/// With a colour for each word, this is four times as quick as going from one to the next.
fn strip_dense(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    let mut used = 0;
    // Twice a block, so that any run in the first can be copied as a whole block.
    while let Some(window) = bytes[used..].first_chunk::<{ 2 * BLOCK }>() {
        let [escapes, brackets, ends] = [ESC, b'[', b'm'].map(|byte| positions(window, byte));
        // Adding a bit at each ESC sends a carry up to the next `m`, and flips the bits on its way.
        let (sum, is_cut) = (!ends).overflowing_add(escapes);
        let length = if is_cut { escapes.ilog2() as usize } else { BLOCK };
        if escapes == 0 || length == 0 || (escapes << 1) & !brackets != 0 {
            break;
        }
        let mut text = !((sum ^ !ends) | escapes);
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

/// A bit for each place in the first block that holds `byte`.
#[inline]
fn positions(window: &[u8; 2 * BLOCK], byte: u8) -> u64 {
    let lanes = window.as_chunks::<16>().0[..BLOCK / 16].iter();
    let masks = lanes
        .map(|lane| u64::from(u8x16::from_array(*lane).simd_eq(u8x16::splat(byte)).to_bitmask()));
    masks.enumerate().fold(0, |all, (index, mask)| all | mask << (index * 16))
}

#[cfg(test)]
mod tests {
    use super::*;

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
