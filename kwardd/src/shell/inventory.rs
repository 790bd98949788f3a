//! What a shell has defined, and what that makes of a typed line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use kward_proto::syntax::{self, Role, Token, is_name, quote, unquote};

use super::dialect::Dialect;

/// These come before any alias of the same name.
pub const BUILT_INS: [&str; 13] = [
    "cd", "pwd", "export", "source", ".", "unset", "alias", "unalias", "capture", "pty", "clear",
    "exit", "logout",
];

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Inventory {
    pub dialect: Dialect,
    pub path: String,
    pub aliases: BTreeMap<String, String>,
    /// The aliases from the shell's own startup files, which it expands in its own way.
    pub native_aliases: BTreeMap<String, String>,
    /// Any alias that the last line has changed came from such a file.
    pub has_read_native_file: bool,
    pub variables: BTreeSet<String>,
    pub functions: BTreeSet<String>,
}

/// A line with its aliases replaced.
pub struct Expanded {
    pub line: String,
    /// It began with `capture`, which has been taken off, as `pty` is.
    pub is_capture: bool,
}

impl Inventory {
    /// Takes a shell's answer: its `PATH`, then its listings of aliases, variables and functions.
    pub fn update(&mut self, [path, aliases, variables, functions]: [String; 4]) {
        let words = syntax::parse(&aliases)
            .tokens
            .into_iter()
            .filter(|token| token.is_word() && token.depth == 0);
        let definitions = words.filter_map(|token| unquote(&aliases[token.range], &|_| None));
        let definitions = definitions.filter_map(|text| {
            text.split_once('=').map(|(name, value)| (name.into(), value.into()))
        });
        let old = std::mem::replace(&mut self.aliases, definitions.collect());
        if std::mem::take(&mut self.has_read_native_file) {
            let changed = self.aliases.iter().filter(|(name, value)| old.get(*name) != Some(value));
            self.native_aliases.extend(changed.map(|(name, value)| (name.clone(), value.clone())));
        }
        let is_users = |name: &&str| !name.starts_with("__kward");
        let names = variables
            .lines()
            .filter_map(|line| line.split('=').next())
            .filter(|name| is_name(name));
        self.variables = names.filter(is_users).map(Into::into).collect();
        if self.dialect != Dialect::Sh {
            self.functions = functions.lines().filter(is_users).map(Into::into).collect();
        }
        self.path = path;
    }

    /// Takes note of what the shell will not be able to say about a line: where its aliases came
    /// from, and under sh, the functions that it defines or sources.
    pub fn note_line(&mut self, line: &str, cwd: &Path) {
        const MAX_SOURCED_BYTES: u64 = 256 << 10;
        let tokens = syntax::parse(line).tokens;
        if self.dialect != Dialect::Sh {
            self.has_read_native_file = !tokens.iter().any(|token| {
                token.role == Role::Command && line[token.range.clone()].ends_with("alias")
            });
            return;
        }
        let sourced = tokens
            .windows(2)
            .filter(|pair| matches!(&line[pair[0].range.clone()], "source" | "\\source"));
        let files = sourced
            .filter_map(|pair| Some(cwd.join(unquote(&line[pair[1].range.clone()], &|_| None)?)));
        let small = files.filter(|file| {
            file.metadata()
                .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_SOURCED_BYTES)
        });
        for text in small.filter_map(|file| std::fs::read_to_string(file).ok()).chain([line.into()])
        {
            let is_definition = |token: &Token| {
                token.role == Role::Command
                    && text[token.range.end..].trim_start().starts_with("()")
            };
            self.functions.extend(
                syntax::parse(&text)
                    .tokens
                    .into_iter()
                    .filter(is_definition)
                    .map(|token| text[token.range].to_owned()),
            );
        }
    }

    /// Replaces each command word that is an alias, once.
    pub fn expand(&self, typed: &str) -> Expanded {
        let (typed, is_capture) = without_marker(typed);
        let replaced = map_commands(typed, |word, _| match self.own_alias(word) {
            Some(value) if !BUILT_INS.contains(&word) => Some(value.into()),
            _ => None,
        });
        let (replaced, is_capture_by_alias) = without_marker(&replaced);
        let line = map_commands(replaced, |word, rest| match word {
            // Unlike `.`, it looks in the current folder.
            "." if self.dialect != Dialect::Bash => Some("\\source".into()),
            // The composer does the line editing, and switching it on inside an `eval` crashes bash.
            "set"
                if matches!(
                    rest.split([' ', ';'])
                        .filter(|word| !word.is_empty())
                        .take(2)
                        .collect::<Vec<_>>()[..],
                    ["-o", "vi" | "emacs"]
                ) =>
            {
                Some(":".into())
            }
            // The editor of this very Kward, whatever PATH says.
            "kward" if rest.split_whitespace().next() == Some("edit") => own_client(),
            // The backslash keeps the shell from expanding it again.
            _ => self.own_alias(word).map(|_| format!("\\{word}")),
        });
        Expanded { line, is_capture: is_capture || is_capture_by_alias }
    }

    fn own_alias(&self, name: &str) -> Option<&str> {
        self.aliases
            .get(name)
            .filter(|value| self.native_aliases.get(name) != Some(value))
            .map(String::as_str)
    }
}

/// The line without a leading `capture` or `pty`, and whether that was `capture`.
pub fn without_marker(line: &str) -> (&str, bool) {
    match line.trim_start().split_once([' ', '\t']) {
        Some((marker @ ("capture" | "pty"), rest)) => (rest.trim_start(), marker == "capture"),
        _ => (line, false),
    }
}

/// `replace` gets each command word, and the text after it.
fn map_commands(line: &str, replace: impl Fn(&str, &str) -> Option<String>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for Token { range, .. } in
        syntax::parse(line).tokens.into_iter().filter(|token| token.role == Role::Command)
    {
        if let Some(new) =
            replace(&line[range.clone()], &line[range.end..]).filter(|_| range.start >= copied)
        {
            result.extend([&line[copied..range.start], &new]);
            copied = range.end;
        }
    }
    result + &line[copied..]
}

fn own_client() -> Option<String> {
    let client = std::env::current_exe().ok()?.with_file_name("kward");
    client.to_str().filter(|_| client.is_file()).map(quote)
}
