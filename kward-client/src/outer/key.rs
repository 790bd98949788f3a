//! One key with its modifiers, and its name in config files and help.

use std::fmt;
use std::str::FromStr;

use terminput::{KeyCode, KeyEvent, KeyModifiers};

/// Shift is part of a character, so `A` is never `shift+a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

const MODIFIERS: [(&str, KeyModifiers); 4] = [
    ("Ctrl", KeyModifiers::CTRL),
    ("Alt", KeyModifiers::ALT),
    ("Super", KeyModifiers::SUPER),
    ("Shift", KeyModifiers::SHIFT),
];

const NAMES: [(&str, KeyCode); 15] = [
    ("Enter", KeyCode::Enter),
    ("Tab", KeyCode::Tab),
    ("Esc", KeyCode::Esc),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PageUp", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
];

impl Key {
    pub fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        match code {
            KeyCode::Char(character) if modifiers.contains(KeyModifiers::SHIFT) => Self {
                code: KeyCode::Char(character.to_ascii_uppercase()),
                modifiers: modifiers - KeyModifiers::SHIFT,
            },
            _ => Self { code, modifiers },
        }
    }

    /// The character that the key types.
    pub fn text(self) -> Option<char> {
        match self.code {
            KeyCode::Char(character) if self.modifiers.is_empty() && !character.is_control() => {
                Some(character)
            }
            _ => None,
        }
    }

    /// The bytes that a terminal without keyboard extensions sends for it.
    pub fn legacy_bytes(self) -> Vec<u8> {
        let mut buffer = [0; 16];
        let mut encode = |modifiers| {
            terminput::Event::Key(KeyEvent::new(self.code).modifiers(modifiers))
                .encode(&mut buffer, terminput::Encoding::Xterm)
        };
        let length = match self.code {
            KeyCode::Char(character @ '['..='_') if self.modifiers == KeyModifiers::CTRL => {
                return vec![character as u8 & 0x1f];
            }
            // Ctrl has no byte with these, and terminput would cut them to one.
            KeyCode::Char(character) if !character.is_ascii() => {
                encode(self.modifiers - KeyModifiers::CTRL).unwrap_or(0)
            }
            _ => encode(self.modifiers).or_else(|_| encode(KeyModifiers::empty())).unwrap_or(0),
        };
        buffer[..length].into()
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let (mut rest, mut modifiers) = (name, KeyModifiers::empty());
        while let Some((word, after)) = rest.split_once('+').filter(|(_, after)| !after.is_empty())
        {
            let known = MODIFIERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(word));
            modifiers |= known
                .ok_or_else(|| {
                    format!("\"{word}\" in \"{name}\" is not ctrl, alt, shift or super")
                })?
                .1;
            rest = after;
        }
        let named =
            NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(rest)).map(|(_, code)| *code);
        let function = rest
            .strip_prefix(['f', 'F'])
            .and_then(|number| number.parse().ok())
            .filter(|number| (1..=24).contains(number));
        // People write Ctrl+C for the key without Shift.
        let character = rest.parse().ok().map(|character: char| {
            if modifiers.is_empty() { character } else { character.to_ascii_lowercase() }
        });
        let code = named.or(function.map(KeyCode::F)).or(character.map(KeyCode::Char));
        Ok(Self::new(
            code.ok_or_else(|| {
                format!("\"{name}\" is not a key; write one like \"alt+t\", \"f2\" or \"prefix d\"")
            })?,
            modifiers,
        ))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier))
        {
            write!(f, "{name}+")?;
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => f.write_str(name),
            (_, KeyCode::Char(character)) if self.modifiers.is_empty() => write!(f, "{character}"),
            (_, KeyCode::Char(character)) if character.is_ascii_uppercase() => {
                write!(f, "Shift+{character}")
            }
            (_, KeyCode::Char(character)) => write!(f, "{}", character.to_ascii_uppercase()),
            (_, KeyCode::F(number)) => write!(f, "F{number}"),
            (_, other) => write!(f, "{other:?}"),
        }
    }
}
