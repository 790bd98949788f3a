//! Cuts what the outer terminal sends into keys, pastes, mouse reports and replies.

use std::time::{Duration, Instant};

use kward_proto::ansi::{self, Csi, ESC, Token};
use kward_proto::screen::Rgb;
use terminput::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEvent};

use super::key::Key;

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// A terminal sends a key's bytes together, so an ESC with nothing after it this long is the key.
const ESC_WAIT: Duration = Duration::from_millis(5);
/// While a reply is due, a lone ESC may be its first byte.
const ESC_WAIT_FOR_REPLY: Duration = Duration::from_millis(150);
/// Nobody types half a sequence, so the rest is worth waiting for, even on a stalling link.
const REST_WAIT: Duration = Duration::from_secs(5);
/// Longer than any key or reply.
const MAX_SEQUENCE: usize = 4096;

/// Each comes with its bytes, so that it can be forwarded unchanged.
#[derive(Debug, PartialEq, Eq)]
pub struct Input {
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Kind {
    Key(Key),
    Mouse(MouseEvent),
    Focus(bool),
    PasteStart,
    /// A piece of a paste, cut anywhere.
    Pasted,
    PasteEnd,
    Reply(Reply),
    /// Of use only to a program, such as a key's release.
    Other,
}

/// Only Kward asks the outer terminal anything, so no reply is ever meant for a job.
#[derive(Debug, PartialEq, Eq)]
pub enum Reply {
    Status,
    KittyKeyboard,
    Foreground(Rgb),
    Background(Rgb),
    Unknown,
}

pub struct Parser {
    pending: Vec<u8>,
    last_read: Instant,
    is_pasting: bool,
    pub expects_reply: bool,
}

impl Parser {
    pub fn new() -> Self {
        Self {
            pending: Vec::new(),
            last_read: Instant::now(),
            is_pasting: false,
            expects_reply: false,
        }
    }

    pub fn feed(&mut self, bytes: &[u8], now: Instant) -> Vec<Input> {
        let mut inputs = Vec::new();
        let was_key =
            self.pending == [ESC] && !self.is_pasting && !matches!(bytes, [b'[' | b']', ..]);
        if was_key && now > self.last_read + ESC_WAIT {
            inputs = self.give_up();
        }
        self.last_read = now;
        self.pending.extend_from_slice(bytes);
        let mut rest = self.pending.as_slice();
        while let Some((kind, length)) = if self.is_pasting { pasted(rest) } else { next(rest) } {
            self.is_pasting = matches!(kind, Kind::PasteStart | Kind::Pasted);
            inputs.push(Input { kind, bytes: rest[..length].into() });
            rest = &rest[length..];
        }
        self.pending = if rest.len() > MAX_SEQUENCE { Vec::new() } else { rest.into() };
        inputs
    }

    /// When to call [`Self::give_up`], if nothing more has arrived.
    pub fn deadline(&self) -> Option<Instant> {
        let wait = match self.pending[..] {
            _ if self.is_pasting => REST_WAIT,
            [] => return None,
            [ESC] | [ESC, b'[' | b']'] if self.expects_reply => ESC_WAIT_FOR_REPLY,
            [ESC] | [ESC, _] => ESC_WAIT,
            _ => REST_WAIT,
        };
        Some(self.last_read + wait)
    }

    /// Takes what is pending as all there is.
    pub fn give_up(&mut self) -> Vec<Input> {
        let bytes = std::mem::take(&mut self.pending);
        if std::mem::take(&mut self.is_pasting) {
            return vec![
                Input { kind: Kind::Pasted, bytes },
                Input { kind: Kind::PasteEnd, bytes: PASTE_END.into() },
            ];
        }
        let kind = match bytes[..] {
            [ESC] => Kind::Key(Key::new(KeyCode::Esc, KeyModifiers::NONE)),
            [ESC, second] if second.is_ascii_graphic() => {
                Kind::Key(Key::new(KeyCode::Char(second.into()), KeyModifiers::ALT))
            }
            [ESC, _, _, ..] => Kind::Reply(Reply::Unknown),
            _ => Kind::Other,
        };
        vec![Input { kind, bytes }]
    }
}

/// No byte is lost or doubled, wherever the reads end. The first byte chooses their length.
#[cfg(any(test, fuzzing))]
pub fn check_any_keys(bytes: &[u8]) {
    let Some((chunk, bytes)) = bytes[..bytes.len().min(MAX_SEQUENCE)].split_first() else { return };
    let (mut parser, mut inputs) = (Parser::new(), Vec::new());
    for read in bytes.chunks(1 + usize::from(*chunk)) {
        inputs.extend(parser.feed(read, parser.last_read));
    }
    let was_pasting = parser.is_pasting;
    inputs.extend(parser.give_up());
    inputs.pop_if(|_| was_pasting);
    for input in &inputs {
        if let Kind::Key(key) = input.kind {
            key.legacy_bytes();
            assert!(key.text().is_none_or(|text| !text.is_control()), "{key:?}");
        }
    }
    assert_eq!(inputs.into_iter().flat_map(|input| input.bytes).collect::<Vec<_>>(), bytes);
}

fn pasted(bytes: &[u8]) -> Option<(Kind, usize)> {
    let could_be_end = |start: &usize| PASTE_END.starts_with(&bytes[*start..]);
    let held_from = || {
        (bytes.len().saturating_sub(PASTE_END.len())..bytes.len())
            .find(could_be_end)
            .unwrap_or(bytes.len())
    };
    match memchr::memmem::find(bytes, PASTE_END) {
        Some(0) => Some((Kind::PasteEnd, PASTE_END.len())),
        end => Some(end.unwrap_or_else(held_from))
            .filter(|length| *length > 0)
            .map(|length| (Kind::Pasted, length)),
    }
}

fn next(bytes: &[u8]) -> Option<(Kind, usize)> {
    let length = match *bytes {
        [] | [ESC] | [ESC, b']'] => return None,
        [ESC, ESC, ..] => 1,
        [ESC, b'[', b'M', ..] => 6,
        [ESC, b'[', b'[', ..] => 4,
        [ESC, b'O', ..] => 3,
        [ESC, b'[', ..] | [ESC, b']', b'0'..=b'9', ..] => {
            let (token, length) = ansi::token(bytes)?;
            return Some((sequence(token, &bytes[..length]), length));
        }
        [ESC, ..] => 1 + character_length(&bytes[1..])?,
        _ => character_length(bytes)?,
    };
    Some((event(bytes.get(..length)?), length))
}

/// One byte stands for itself where it begins no valid character.
fn character_length(bytes: &[u8]) -> Option<usize> {
    let start = &bytes[..bytes.len().min(4)];
    match start.utf8_chunks().next()?.valid().chars().next() {
        Some(character) => Some(character.len_utf8()),
        None => str::from_utf8(start).err()?.error_len(),
    }
}

fn sequence(token: Token<'_>, bytes: &[u8]) -> Kind {
    match token {
        _ if bytes == PASTE_START => Kind::PasteStart,
        Token::Csi(Csi { body: b"0", action: b'n' }) => Kind::Reply(Reply::Status),
        Token::Csi(Csi { body: [b'?', ..], action: b'u' }) => Kind::Reply(Reply::KittyKeyboard),
        Token::Csi(Csi { body: [b'?' | b'>', ..], .. }) => Kind::Reply(Reply::Unknown),
        Token::Csi(csi) => match (csi.action, csi.numbers().collect::<Vec<_>>().as_slice()) {
            // xterm's `modifyOtherKeys` says the same as the kitty protocol, in another order.
            (b'~', [27, modifiers, key]) => event(format!("\x1b[{key};{modifiers}u").as_bytes()),
            // Cells count from 1, and terminput subtracts that unchecked.
            (b'M' | b'm', [_, 0, ..] | [_, _, 0, ..]) => Kind::Other,
            _ => event(bytes),
        },
        Token::Osc(payload) => Kind::Reply(color_reply(payload).unwrap_or(Reply::Unknown)),
        _ => Kind::Reply(Reply::Unknown),
    }
}

fn event(bytes: &[u8]) -> Kind {
    // terminput names these by the digits that share their bytes.
    if let [control @ 0x1c..=0x1f] = *bytes {
        return Kind::Key(Key::new(KeyCode::Char((control + 0x40).into()), KeyModifiers::CTRL));
    }
    match Event::parse_from(bytes) {
        Ok(Some(Event::Key(key)))
            if key.kind != KeyEventKind::Release && !matches!(key.code, KeyCode::Modifier(..)) =>
        {
            Kind::Key(Key::new(key.code, key.modifiers))
        }
        Ok(Some(Event::Mouse(mouse))) => Kind::Mouse(mouse),
        Ok(Some(Event::FocusGained)) => Kind::Focus(true),
        Ok(Some(Event::FocusLost)) => Kind::Focus(false),
        _ => Kind::Other,
    }
}

fn color_reply(payload: &[u8]) -> Option<Reply> {
    let (code, color) = str::from_utf8(payload).ok()?.split_once(";rgb:")?;
    let mut channels =
        color.split('/').map(|hex| u8::from_str_radix(hex.repeat(2).get(..2)?, 16).ok());
    let rgb = [channels.next()??, channels.next()??, channels.next()??];
    match code {
        "10" => Some(Reply::Foreground(rgb)),
        "11" => Some(Reply::Background(rgb)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Kind {
        Kind::Key(name.parse().unwrap())
    }

    fn kinds(inputs: Vec<Input>) -> Vec<Kind> {
        inputs.into_iter().map(|input| input.kind).collect()
    }

    #[test]
    fn a_shortcut_is_the_same_key_in_every_encoding() {
        for (name, encodings) in [
            ("ctrl+]", ["\x1d", "\x1b[93;5u", "\x1b[27;5;93~"]),
            ("alt+q", ["\x1bq", "\x1b[113;3:1u", "\x1b[113;67u"]),
        ] {
            for bytes in encodings {
                assert_eq!(
                    kinds(Parser::new().feed(bytes.as_bytes(), Instant::now())),
                    [key(name)],
                    "{bytes:?}"
                );
            }
        }
    }

    #[test]
    fn bytes_come_out_unchanged_however_they_are_cut() {
        let bytes = b"a\xc3\xa9\xff\x1b[1;5A\x1bOP\x1b[<0;3;4M\x1b]11;rgb:ffff/0/80\x1b\\\x1b[200~\x1bq\x1b[2\x1b[201~z";
        for size in 1..bytes.len() {
            let (mut parser, now) = (Parser::new(), Instant::now());
            let inputs: Vec<_> =
                bytes.chunks(size).flat_map(|piece| parser.feed(piece, now)).collect();
            assert_eq!(
                inputs.iter().flat_map(|input| input.bytes.clone()).collect::<Vec<_>>(),
                bytes
            );
            let kinds = kinds(inputs);
            assert!(
                kinds.contains(&Kind::Reply(Reply::Background([255, 0, 128])))
                    && !kinds.contains(&key("alt+q"))
            );
        }
    }

    #[test]
    fn esc_and_a_later_letter_are_two_keys_even_while_a_reply_is_due() {
        let (mut parser, start) = (Parser::new(), Instant::now());
        assert_eq!(parser.feed(b"\x1b", start), []);
        assert!(parser.deadline().unwrap() <= start + Duration::from_millis(10));
        parser.expects_reply = true;
        assert_eq!(
            kinds(parser.feed(b"h", start + Duration::from_millis(30))),
            [key("esc"), key("h")]
        );
    }

    #[test]
    fn keys_that_the_fuzzer_found_lose_nothing() {
        let found: &[&[u8]] = &[b"\xff\x1b[3839;8u"];
        found.iter().for_each(|bytes| check_any_keys(bytes));
    }
}
