//! Cuts terminal bytes into whole tokens. Programs' output, stored lines and keys all pass here.

pub const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const DEL: u8 = 0x7f;

/// Longer than any real control sequence other than a string.
const MAX_SEQUENCE: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Bytes without C0 controls. They need not be valid UTF-8, but never end inside a character.
    Text(&'a [u8]),
    Control(u8),
    Csi(Csi<'a>),
    /// What follows ESC in any other short sequence.
    Escape(&'a [u8]),
    Osc(&'a [u8]),
    /// A broken sequence, or a string other than OSC.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Csi<'a> {
    /// All between `ESC [` and the final byte.
    pub body: &'a [u8],
    pub action: u8,
}

impl<'a> Csi<'a> {
    /// Whether the body holds only numbers and their separators.
    #[inline]
    pub fn is_standard(&self) -> bool {
        self.body.iter().all(|byte| (b'0'..=b';').contains(byte))
    }

    /// The sequence without its private marker, if it has this one and is otherwise standard.
    pub fn private(&self, marker: u8) -> Option<Self> {
        let rest = Self { body: self.body.strip_prefix(&[marker])?, ..*self };
        rest.is_standard().then_some(rest)
    }

    /// Each parameter's first number. A missing one is 0.
    #[inline]
    pub fn numbers(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.body.split(|&byte| byte == b';').map(number)
    }

    #[inline]
    pub fn first(&self) -> u32 {
        number(self.body)
    }
}

/// The number that `bytes` starts with, or 0.
#[inline]
pub fn number(bytes: &[u8]) -> u32 {
    let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0u32, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}

/// The first token and its length, or `None` until more bytes arrive.
#[inline(always)]
pub fn token(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    match *bytes {
        [] | [ESC] => None,
        [ESC, b'[', ..] => match final_byte(bytes, 2, 0x3f)? {
            Ok(end) => {
                Some((Token::Csi(Csi { body: &bytes[2..end], action: bytes[end] }), end + 1))
            }
            Err(length) => Some((Token::Ignored, length)),
        },
        [ESC, ..] => escape(bytes),
        [control @ (..0x20 | DEL), ..] => Some((Token::Control(control), 1)),
        _ => {
            let length = text_length(bytes);
            (length > 0).then(|| (Token::Text(&bytes[..length]), length))
        }
    }
}

/// The whole tokens of `bytes`, each with the bytes that spell it.
pub fn tokens(mut bytes: &[u8]) -> impl Iterator<Item = (Token<'_>, &[u8])> {
    std::iter::from_fn(move || {
        let (token, length) = token(bytes)?;
        Some((token, bytes.split_off(..length)?))
    })
}

/// Where a sequence's final byte is, or else the length of what is broken.
#[inline(always)]
fn final_byte(bytes: &[u8], start: usize, last_inner: u8) -> Option<Result<usize, usize>> {
    let window = &bytes[start..bytes.len().min(MAX_SEQUENCE)];
    match window.iter().position(|byte| !(0x20..=last_inner).contains(byte)) {
        Some(at) if (0x20..DEL).contains(&window[at]) => Some(Ok(start + at)),
        Some(at) => Some(Err(start + at)),
        None => (bytes.len() >= MAX_SEQUENCE).then_some(Err(MAX_SEQUENCE)),
    }
}

fn escape(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    // `ESC k` sets the title where TERM says screen or tmux.
    if !matches!(bytes[1], b']' | b'P' | b'X' | b'^' | b'_' | b'k') {
        return Some(match final_byte(bytes, 1, 0x2f)? {
            Ok(end) => (Token::Escape(&bytes[1..=end]), end + 1),
            Err(length) => (Token::Ignored, length),
        });
    }
    let (is_osc, rest) = (bytes[1] == b']', &bytes[2..]);
    let hard_end = memchr::memchr3(ESC, CAN, SUB, rest);
    let bell = memchr::memchr(BEL, &rest[..hard_end.unwrap_or(rest.len())]);
    let end = bell.or(hard_end)?;
    let terminator = match rest[end..] {
        [ESC] => return None,
        [ESC, b'\\', ..] => 2,
        [BEL, ..] => 1,
        _ => 0,
    };
    let token = if is_osc && terminator > 0 { Token::Osc(&rest[..end]) } else { Token::Ignored };
    Some((token, 2 + end + terminator))
}

#[inline(always)]
fn text_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let (words, tail) = bytes.as_chunks();
    // Eight bytes at a time: the lowest marked byte is the first below 0x20 or equal to DEL.
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let below = word.wrapping_sub(ONES * 0x20);
        let delete = (word ^ (ONES * u64::from(DEL))).wrapping_sub(ONES);
        let marks = (below | delete) & !word & (ONES * 0x80);
        if marks != 0 {
            return index * 8 + marks.trailing_zeros() as usize / 8;
        }
    }
    match tail.iter().position(|&byte| byte < 0x20 || byte == DEL) {
        Some(at) => bytes.len() - tail.len() + at,
        None => bytes.len() - unfinished_character(bytes),
    }
}

/// How many of the last bytes begin a UTF-8 character without ending it.
fn unfinished_character(bytes: &[u8]) -> usize {
    let from_end = bytes.iter().rev().take(3).enumerate().find(|(_, byte)| **byte & 0xc0 != 0x80);
    match from_end {
        Some((after, lead)) if after + 1 < lead.leading_ones() as usize && *lead < 0xf8 => {
            after + 1
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_ends_at_the_first_control_wherever_it_is() {
        for control in (0..0x20).chain([DEL]) {
            for filler in [b' ', b'~', 0x80, 0xa0, 0xff] {
                for at in 1..20 {
                    let mut bytes = [filler; 20];
                    bytes[at] = control;
                    assert_eq!(token(&bytes), Some((Token::Text(&bytes[..at]), at)));
                }
            }
        }
    }

    #[test]
    fn nothing_is_returned_before_it_is_whole() {
        for whole in
            ["\x1b[1;2H", "\x1b]0;title\x1b\\", "\x1b]0;t\x07", "\x1b(0", "\x1bPq\x1b\\", "😀"]
        {
            let whole = whole.as_bytes();
            assert!((0..whole.len()).all(|cut| token(&whole[..cut]).is_none()));
            assert_eq!(token(whole).map(|(_, length)| length), Some(whole.len()));
        }
    }
}
