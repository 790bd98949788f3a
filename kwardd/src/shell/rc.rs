//! kwshrc files: `alias`, `export` and `source`. Nothing in them is ever executed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use kward_proto::syntax::{self, Role, Token, is_name, unquote};

use crate::job::environment::Environment;

const MAX_BYTES: u64 = 1 << 20;
/// Files that source each other many times over would otherwise take without end.
const MAX_FILES: usize = 100;
/// Linux starts no program with a longer variable.
const MAX_VALUE_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct Rc {
    pub aliases: BTreeMap<String, String>,
    /// Each names a file and a cause. Scripting that is passed over is not among them.
    pub problems: Vec<String>,
    /// The file and line of each piece of such scripting.
    pub skipped: Vec<String>,
    pub files: Vec<PathBuf>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    /// Set without `export`, for later lines to use.
    variables: BTreeMap<String, String>,
}

impl Rc {
    /// Reads the files that exist, in order, and puts their exports into `environment`.
    pub fn load(files: &[PathBuf], environment: &mut Environment) -> Self {
        let mut rc = Self::default();
        for file in files {
            match rc.read(file, environment) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    rc.problems.push(format!("{}: {error}", file.display()))
                }
                _ => {}
            }
        }
        rc
    }

    fn read(&mut self, file: &Path, environment: &mut Environment) -> std::io::Result<()> {
        // Opening a FIFO would wait for ever.
        let metadata = file.metadata()?;
        let identity = file.canonicalize()?;
        match () {
            // A cycle adds nothing: the file's definitions are already being applied.
            () if self.open.contains(&identity) => return Ok(()),
            () if !metadata.is_file() => return Err(std::io::Error::other("not a file")),
            () if metadata.len() > MAX_BYTES => {
                return Err(std::io::Error::other("larger than 1 MiB"));
            }
            () if self.files.len() == MAX_FILES => {
                return Err(std::io::Error::other(format!(
                    "more than {MAX_FILES} files are sourced"
                )));
            }
            () => self.files.push(file.into()),
        }
        let mut text = String::new();
        std::fs::File::open(file)?.read_to_string(&mut text)?;
        self.open.push(identity);
        self.apply(
            file,
            &text
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n")
                .replace('\r', "\n")
                .replace('\0', ""),
            environment,
        );
        self.open.pop();
        Ok(())
    }

    fn apply(&mut self, file: &Path, text: &str, environment: &mut Environment) {
        let syntax = syntax::parse(text);
        let is_separator = |token: &Token| {
            token.role == Role::Operator && matches!(&text[token.range.clone()], ";" | "\n")
        };
        let (mut line, mut counted) = (1, 0);
        for statement in syntax.tokens.split(|token| token.depth == 0 && is_separator(token)) {
            let Some(first) = statement.first() else { continue };
            line += text[std::mem::replace(&mut counted, first.range.start)..first.range.start]
                .matches('\n')
                .count();
            let place = || format!("{}:{line}", file.display());
            if syntax.unfinished.is_some()
                && statement.iter().any(|token| token.range.end == text.len())
            {
                self.problems.push(format!(
                    "{}: a quote or a block is never closed, so the rest of the file is ignored",
                    place()
                ));
                continue;
            }
            // A condition, a loop or a function would have to be run to know what it defines.
            if !matches!(first.role, Role::Command | Role::Assignment)
                || (first.role == Role::Assignment
                    && statement
                        .iter()
                        .any(|token| token.role == Role::Command && token.depth == 0))
                || statement
                    .iter()
                    .any(|token| matches!(token.role, Role::Operator | Role::Redirection))
            {
                self.skipped.extend((first.role != Role::Comment).then(place));
                continue;
            }
            let mut words = statement
                .iter()
                .filter(|token| token.is_word() && token.depth == 0)
                .map(|token| &text[token.range.clone()]);
            let directive =
                if first.role == Role::Assignment { "=" } else { words.next().unwrap_or_default() };
            self.skipped.extend(
                (!matches!(directive, "=" | "alias" | "export" | "source" | ".")).then(place),
            );
            for word in words.take(if matches!(directive, "source" | ".") { 1 } else { usize::MAX })
            {
                if let Err(cause) = self.define(directive, word, file, environment) {
                    self.problems.push(format!("{}: {cause}", place()));
                }
            }
        }
    }

    fn define(
        &mut self,
        directive: &str,
        word: &str,
        file: &Path,
        environment: &mut Environment,
    ) -> Result<(), String> {
        let value = |word, subject| {
            let room = Cell::new(MAX_VALUE_BYTES as isize);
            let lookup = |name: &str| {
                let found = self
                    .variables
                    .get(name)
                    .cloned()
                    .or_else(|| Some(environment.get(name)?.to_string_lossy().into()))?;
                room.update(|room| room - found.len() as isize);
                Some(found).filter(|_| room.get() >= 0)
            };
            match unquote(word, &lookup) {
                Some(value) if room.get() >= 0 && value.len() <= MAX_VALUE_BYTES => Ok(value),
                None if room.get() >= 0 => Err(format!(
                    "{subject} is skipped, since only a shell could work out its value"
                )),
                _ => Err(format!("{subject} is skipped, since its value is longer than 128 kB")),
            }
        };
        match (directive, word.split_once('=')) {
            ("source" | ".", _) => {
                let path = file.parent().unwrap_or(file).join(value(word, "source")?);
                self.read(&path, environment)
                    .map_err(|error| format!("cannot source {}: {error}", path.display()))?;
            }
            ("alias", Some(_)) => {
                let definition = value(word, "an alias")?;
                let named = definition.split_once('=').filter(|(name, _)| is_alias_name(name));
                self.aliases.extend(named.map(|(name, text)| (name.into(), text.into())));
            }
            ("export", None) => {
                self.variables.remove(word).into_iter().for_each(|text| environment.set(word, text))
            }
            ("export" | "=", Some((name, text))) if is_name(name) => {
                // As in an assignment, `~` also counts after each colon.
                let text = if text.contains(['\'', '"']) {
                    text.into()
                } else {
                    text.replace(":~/", ":${HOME}/")
                };
                let text = value(&text, name)?;
                if directive == "export" || environment.get(name).is_some() {
                    self.variables.remove(name);
                    environment.set(name, text);
                } else {
                    self.variables.insert(name.into(), text);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_alias_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || "/$`'\"\\;&|<>()".contains(c))
}

/// Whatever a file holds, its values stay within the limit, and every alias can be defined.
#[cfg(any(test, fuzzing))]
pub fn check_any_rc_file(bytes: &[u8]) {
    // With the count of files used up, `source` reads nothing.
    let mut rc = Rc { files: vec![PathBuf::new(); MAX_FILES], ..Rc::default() };
    let text = String::from_utf8_lossy(bytes);
    let origin = kward_proto::job::Origin { cwd: "/".into(), env: Vec::new(), umask: 0 };
    rc.apply(
        Path::new("/kwshrc"),
        &text,
        &mut Environment::new(&origin, &origin.cwd, kward_proto::ids::TabId(1)),
    );
    assert!(rc.variables.values().all(|value| value.len() <= MAX_VALUE_BYTES));
    assert!(rc.aliases.keys().all(|name| is_alias_name(name)));
    // Warnings read a line with the same lexer.
    kward_proto::risk::risks(&text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_doubles_on_each_line_stops_growing() {
        check_any_rc_file(format!("a=x\n{}", "a=$a$a\n".repeat(64)).as_bytes());
    }
}
