//! Which action a key stands for, once the config has had its say.

mod table;

use std::fmt;
use std::str::FromStr;

use kward_proto::config::ConfigFile;

use crate::outer::key::Key;
pub use table::{Action, BINDINGS, Binding, Edit, OnCard, Scope};

/// A key, alone or after the prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chord {
    pub after_prefix: bool,
    pub key: Key,
}

impl From<Key> for Chord {
    fn from(key: Key) -> Self {
        Self { after_prefix: false, key }
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().split_once(' ') {
            Some((first, key)) if first.eq_ignore_ascii_case("prefix") => {
                Ok(Self { after_prefix: true, key: key.trim().parse()? })
            }
            _ => Ok(Self { after_prefix: false, key: name.replace(' ', "").parse()? }),
        }
    }
}

pub struct Keymap(Vec<(Chord, &'static Binding)>);

impl Keymap {
    /// The defaults with the config's `keys` over them. What is wrong with those is reported to `file`.
    pub fn load(file: &mut ConfigFile) -> Self {
        let (mut bound, mut replaced) = (Vec::<(Chord, &Binding)>::new(), Vec::new());
        for (name, keys) in std::mem::take(&mut file.config.keys) {
            let names = keys.as_ref().map_or(&[][..], |keys| keys.as_slice());
            match rebind(&name, names, &bound) {
                Ok(chords) => {
                    bound.extend(chords);
                    replaced.push(name);
                }
                Err(cause) => file.report(&name, &format!("keys.{name}: {cause}")),
            }
        }
        let users = bound.len();
        for binding in
            BINDINGS.iter().filter(|binding| !replaced.iter().any(|name| name == binding.name))
        {
            for chord in binding.defaults.iter().filter_map(|name| name.parse().ok()) {
                if bound[..users]
                    .iter()
                    .all(|(taken, other)| *taken != chord || !other.scope.meets(binding.scope))
                {
                    bound.push((chord, binding));
                }
            }
        }
        Self(bound)
    }

    pub fn find(&self, chord: Chord, scope: Scope) -> Option<Action> {
        self.0
            .iter()
            .find(|(bound, binding)| *bound == chord && binding.scope == scope)
            .map(|(_, binding)| binding.action)
    }

    pub fn chords(&self, action: Action) -> impl Iterator<Item = Chord> {
        self.0.iter().filter(move |(_, binding)| binding.action == action).map(|(chord, _)| *chord)
    }

    /// The ways to press an action, as help writes them.
    pub fn names(&self, action: Action) -> impl Iterator<Item = String> {
        self.chords(action).filter_map(|chord| match chord.after_prefix {
            true => Some(format!("{} {}", self.chords(Action::Prefix).next()?.key, chord.key)),
            false => Some(chord.key.to_string()),
        })
    }

    /// "Alt+Q detach", or nothing for an action that has no key.
    pub fn hint(&self, action: Action, what: impl fmt::Display) -> Option<String> {
        self.names(action).next().map(|keys| format!("{keys} {what}"))
    }
}

fn rebind(
    name: &str,
    keys: &[String],
    bound: &[(Chord, &Binding)],
) -> Result<Vec<(Chord, &'static Binding)>, String> {
    let binding = BINDINGS
        .iter()
        .find(|binding| binding.name == name)
        .ok_or("there is no such action; /help lists them")?;
    let check = |key: &String| {
        let chord: Chord = key.parse()?;
        if let Some((_, other)) =
            bound.iter().find(|(taken, other)| *taken == chord && other.scope.meets(binding.scope))
        {
            return Err(format!("\"{key}\" is also given to {}", other.name));
        }
        match (chord.after_prefix, chord.key.text(), binding.action) {
            (false, Some(_), _) if binding.scope != Scope::Card => {
                Err(format!("\"{key}\" types text; add ctrl+ or alt+, or write \"prefix {key}\""))
            }
            (true, _, Action::Prefix) => Err("the prefix cannot follow itself".into()),
            _ => Ok((chord, binding)),
        }
    };
    keys.iter().map(check).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_a_key_of_its_own() {
        let keymap = Keymap::load(&mut ConfigFile::default());
        for binding in BINDINGS {
            for name in binding.defaults {
                assert_eq!(keymap.find(name.parse().unwrap(), binding.scope), Some(binding.action));
            }
        }
    }

    #[test]
    fn the_manual_lists_every_binding() {
        let (keymap, manual) =
            (Keymap::load(&mut ConfigFile::default()), include_str!("../../../docs/keys.md"));
        let row = |binding: &Binding| {
            let keys: Vec<_> =
                keymap.names(binding.action).map(|name| format!("`{name}`")).collect();
            format!("| {} | {} | `{}` |\n", keys.join(", "), binding.help, binding.name)
        };
        let missing: String =
            BINDINGS.iter().map(row).filter(|row| !manual.contains(row)).collect();
        assert!(missing.is_empty(), "docs/keys.md lacks:\n{missing}");
    }
}
