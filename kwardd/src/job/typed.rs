//! Tells text from other keys, in every encoding that a terminal uses.

use kward_proto::ansi::{self, Csi, Token, number};

const CTRL: u32 = 4;
/// The kitty protocol numbers keys such as F13 from here. Those of the keypad are text.
const FUNCTION_KEYS: std::ops::RangeInclusive<u32> = 57344..=63743;
const KEYPAD_TEXT: std::ops::RangeInclusive<u32> = 57399..=57416;

/// The characters that input would type, with LF for Enter. Arrows, mouse reports and a
/// terminal's replies type nothing.
pub fn text_of(input: &[u8]) -> String {
    let mut text = String::new();
    let mut rest = input;
    while let Some((token, mut length)) = ansi::token(rest) {
        match token {
            Token::Text(typed) => text.push_str(&String::from_utf8_lossy(typed)),
            Token::Control(b'\r' | b'\n') => text.push('\n'),
            Token::Control(b'\t') => text.push('\t'),
            // A legacy mouse report has three raw bytes after the sequence.
            Token::Csi(Csi { body: b"", action: b'M' }) => length += 3,
            Token::Csi(csi) => text.extend(encoded_character(csi)),
            // Arrows and the keypad, in application mode.
            Token::Escape(b"O") => {
                text.extend(
                    rest.get(2)
                        .filter(|key| (b'j'..=b'y').contains(key))
                        .map(|key| char::from(key - 64)),
                );
                length += 1;
            }
            // Esc, then a letter.
            Token::Escape(keys) => text.push_str(&String::from_utf8_lossy(keys)),
            _ => {}
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    if !matches!(rest, [] | [ansi::ESC]) {
        // Half a character, or Esc and a letter that opens a string.
        text.push(char::REPLACEMENT_CHARACTER);
    }
    text
}

pub fn holds_text(input: &[u8]) -> bool {
    text_of(input).contains(|character| !matches!(character, '\n' | '\t'))
}

/// A key in the kitty protocol, or in xterm's `modifyOtherKeys`.
fn encoded_character(csi: Csi<'_>) -> Option<char> {
    let fields: Vec<_> = csi.body.split(|&byte| byte == b';').collect();
    let (key, modifiers) = match (csi.action, fields.as_slice()) {
        (b'u', [key, rest @ ..]) if csi.is_standard() => {
            (*key, rest.first().copied().unwrap_or_default())
        }
        (b'~', [b"27", modifiers, key]) => (*key, *modifiers),
        _ => return None,
    };
    let is_release = modifiers.ends_with(b":3");
    let (key, has_ctrl) = (number(key), number(modifiers).saturating_sub(1) & CTRL != 0);
    // Key 0 carries text that an input method has composed.
    let is_text = key == 0
        || (KEYPAD_TEXT.contains(&key) && key != 57414)
        || (key >= 0x20 && key != 0x7f && !FUNCTION_KEYS.contains(&key));
    let character = char::from_u32(key).filter(|_| key != 0).unwrap_or(char::REPLACEMENT_CHARACTER);
    (is_text && !is_release && !has_ctrl).then_some(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_in_every_encoding() {
        for input in [
            "a",
            " ",
            "\x1b[200~pw\x1b[201~",
            "\x1b[97u",
            "\x1b[97:65;2u",
            "\x1b[27;2;65~",
            "\x1bOq",
            "\x1b[57400u",
            "\x1bkpw",
        ] {
            assert!(holds_text(input.as_bytes()), "{input:?}");
        }
    }

    #[test]
    fn other_keys_and_replies_are_not_text() {
        for input in [
            "\r",
            "\x03",
            "\x1b",
            "\x1b[A",
            "\x1bOA",
            "\x1b[99;5u",
            "\x1b[13u",
            "\x1b[97;1:3u",
            "\x1b[57441;2u",
            "\x1b[<0;1;1M",
            "\x1b[M !!",
            "\x1b[I",
            "\x1b[?1u",
            "\x1b[3;4R",
            "\x1b]11;rgb:00/00/00\x1b\\",
        ] {
            assert!(!holds_text(input.as_bytes()), "{input:?}");
        }
    }
}
