//! The one table of key bindings. It feeds dispatch, the prefix menu, help and the docs.

use std::fmt;
use std::str::FromStr;

use kward_proto::config::ConfigFile;

use crate::buffer::Motion;
use crate::outer::key::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Prefix,
    NewTab,
    Tab(usize),
    NextTab,
    PreviousTab,
    Detach,
    Background,
    Stop,
    Scrollback,
    Help,
    Submit,
    NewLine,
    Complete,
    Cancel,
    DeleteOrLeave,
    Dismiss,
    Clear,
    Reveal,
    PageUp,
    PageDown,
    Go(Motion),
    Delete(Motion),
    Kill(Motion),
    Yank,
    Transpose,
    Undo,
}

/// Where a binding applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Also while a program has the keys.
    Always,
    Composer,
}

pub struct Binding {
    /// Its key in the config's `keys`.
    pub name: &'static str,
    pub action: Action,
    pub scope: Scope,
    defaults: &'static [&'static str],
    pub help: &'static str,
}

const fn always(
    name: &'static str,
    action: Action,
    defaults: &'static [&'static str],
    help: &'static str,
) -> Binding {
    Binding { name, action, scope: Scope::Always, defaults, help }
}

const fn composer(
    name: &'static str,
    action: Action,
    defaults: &'static [&'static str],
    help: &'static str,
) -> Binding {
    Binding { scope: Scope::Composer, ..always(name, action, defaults, help) }
}

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    always("prefix", Action::Prefix, &["ctrl+]"], "Open the menu; twice sends the key to the program"),
    always("new_tab", Action::NewTab, &["alt+t", "prefix t"], "New tab"),
    always("tab_1", Action::Tab(1), &["alt+1", "prefix 1"], "Go to tab 1"),
    always("tab_2", Action::Tab(2), &["alt+2", "prefix 2"], "Go to tab 2"),
    always("tab_3", Action::Tab(3), &["alt+3", "prefix 3"], "Go to tab 3"),
    always("tab_4", Action::Tab(4), &["alt+4", "prefix 4"], "Go to tab 4"),
    always("tab_5", Action::Tab(5), &["alt+5", "prefix 5"], "Go to tab 5"),
    always("tab_6", Action::Tab(6), &["alt+6", "prefix 6"], "Go to tab 6"),
    always("tab_7", Action::Tab(7), &["alt+7", "prefix 7"], "Go to tab 7"),
    always("tab_8", Action::Tab(8), &["alt+8", "prefix 8"], "Go to tab 8"),
    always("tab_9", Action::Tab(9), &["alt+9", "prefix 9"], "Go to tab 9"),
    always("next_tab", Action::NextTab, &["ctrl+tab", "prefix n"], "Next tab"),
    always("previous_tab", Action::PreviousTab, &["ctrl+shift+tab", "prefix p"], "Previous tab"),
    always("detach", Action::Detach, &["alt+q", "prefix d"], "Detach"),
    always("background", Action::Background, &["alt+z", "prefix z"], "Leave the job running"),
    always("stop", Action::Stop, &["prefix x"], "Stop the job"),
    always("scrollback", Action::Scrollback, &["prefix ["], "Scroll, search, copy"),
    always("help", Action::Help, &["prefix ?"], "Help"),
    composer("submit", Action::Submit, &["enter"], "Run the line"),
    composer("new_line", Action::NewLine, &["ctrl+j", "shift+enter", "alt+enter"], "New line"),
    composer("complete", Action::Complete, &["tab"], "Complete"),
    composer("cancel", Action::Cancel, &["ctrl+c"], "Discard the line"),
    composer("delete_or_leave", Action::DeleteOrLeave, &["ctrl+d"], "Delete; on an empty line, leave the shell or detach"),
    composer("dismiss", Action::Dismiss, &["esc"], "Close the list, or jump to the latest output"),
    composer("clear", Action::Clear, &["ctrl+l"], "Clear transient output"),
    composer("reveal", Action::Reveal, &["alt+r"], "Show or fold private output"),
    composer("page_up", Action::PageUp, &["pageup"], "Scroll up"),
    composer("page_down", Action::PageDown, &["pagedown"], "Scroll down"),
    composer("up", Action::Go(Motion::Up), &["up", "ctrl+p"], "Line above, or older command"),
    composer("down", Action::Go(Motion::Down), &["down", "ctrl+n"], "Line below, or newer command"),
    composer("left", Action::Go(Motion::Left), &["left", "ctrl+b"], "Back a character"),
    composer("right", Action::Go(Motion::Right), &["right", "ctrl+f"], "Forward a character"),
    composer("word_left", Action::Go(Motion::WordLeft), &["alt+left", "ctrl+left", "alt+b"], "Back a word"),
    composer("word_right", Action::Go(Motion::WordRight), &["alt+right", "ctrl+right", "alt+f"], "Forward a word"),
    composer("line_start", Action::Go(Motion::LineStart), &["home", "ctrl+a"], "Start of the line"),
    composer("line_end", Action::Go(Motion::LineEnd), &["end", "ctrl+e"], "End of the line"),
    composer("backspace", Action::Delete(Motion::Left), &["backspace", "ctrl+h", "shift+backspace"], "Delete back"),
    composer("delete", Action::Delete(Motion::Right), &["delete"], "Delete forward"),
    composer("kill_argument", Action::Kill(Motion::ArgumentLeft), &["ctrl+w"], "Cut back to a blank"),
    composer("kill_word_left", Action::Kill(Motion::WordLeft), &["alt+backspace", "ctrl+backspace"], "Cut the word before"),
    composer("kill_word_right", Action::Kill(Motion::WordRight), &["alt+d"], "Cut the word after"),
    composer("kill_to_start", Action::Kill(Motion::LineStart), &["ctrl+u"], "Cut to the start of the line"),
    composer("kill_to_end", Action::Kill(Motion::LineEnd), &["ctrl+k"], "Cut to the end of the line"),
    composer("yank", Action::Yank, &["ctrl+y"], "Paste what was cut"),
    composer("transpose", Action::Transpose, &["ctrl+t"], "Swap two characters"),
    composer("undo", Action::Undo, &["ctrl+_", "ctrl+/", "ctrl+z"], "Undo"),
];

/// A key, alone or after the prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chord {
    pub after_prefix: bool,
    pub key: Key,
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
                if bound[..users].iter().all(|(taken, _)| *taken != chord) {
                    bound.push((chord, binding));
                }
            }
        }
        Self(bound)
    }

    pub fn find(&self, chord: Chord) -> Option<&'static Binding> {
        self.0.iter().find(|(bound, _)| *bound == chord).map(|(_, binding)| *binding)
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
        if let Some((_, other)) = bound.iter().find(|(taken, _)| *taken == chord) {
            return Err(format!("\"{key}\" is also given to {}", other.name));
        }
        match (chord.after_prefix, chord.key.text(), binding.action) {
            (false, Some(_), _) => {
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
                assert_eq!(keymap.find(name.parse().unwrap()).unwrap().name, binding.name);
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
