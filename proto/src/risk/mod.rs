//! Finds what is hard to undo in a command line. It knows the common forms, not every disguise.

mod git;
mod programs;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::syntax::{SimpleCommand, Word, simple_commands};
use programs::{Call, Code};

/// Lines within lines, as with `sh -c`. Nobody honest needs more.
const MAX_DEPTH: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Administrator,
    Deletes,
    DiscardsChanges,
    ForcePushes,
    RunsDownload,
}

impl Risk {
    pub fn warning(self) -> &'static str {
        match self {
            Self::Administrator => "Runs as administrator",
            Self::Deletes => "Deletes files",
            Self::DiscardsChanges => "Throws away uncommitted changes",
            Self::ForcePushes => "Force-pushes",
            Self::RunsDownload => "Runs a script downloaded from the internet",
        }
    }
}

pub fn risks(line: &str) -> BTreeSet<Risk> {
    let mut finder = Finder::default();
    finder.line(line);
    finder.found.extend(programs::is_download_expression(line).then_some(Risk::RunsDownload));
    finder.found
}

#[derive(Default)]
struct Finder {
    found: BTreeSet<Risk>,
    /// The names under which the line has saved downloads so far.
    downloads: BTreeSet<String>,
    depth: usize,
}

/// What a command gets on its standard input.
#[derive(Clone, Default)]
struct Input {
    is_download: bool,
    text: Option<String>,
}

fn is_address(word: &str) -> bool {
    word.starts_with("https://") || word.starts_with("http://")
}

impl Finder {
    /// Returns whether the line prints a download, as do the other methods.
    fn line(&mut self, line: &str) -> bool {
        self.deeper(|finder| finder.commands(&simple_commands(line)))
    }

    fn deeper(&mut self, look: impl FnOnce(&mut Self) -> bool) -> bool {
        self.depth += 1;
        let downloads = self.depth <= MAX_DEPTH && look(self);
        self.depth -= 1;
        downloads
    }

    fn commands(&mut self, commands: &[SimpleCommand<'_>]) -> bool {
        let (mut piped, mut any_download) = (Input::default(), false);
        for command in commands {
            let mut input = if command.is_piped { piped } else { Input::default() };
            for word in &command.assignments {
                let name = word
                    .typed
                    .split_once('=')
                    .filter(|_| self.substitutions(word))
                    .map(|(name, _)| name);
                self.downloads.extend(
                    name.into_iter().flat_map(|name| [format!("${name}"), format!("${{{name}}}")]),
                );
            }
            for (redirection, word) in &command.redirections {
                let is_download = self.substitutions(word) || self.was_downloaded(&word.value);
                input.is_download |= is_download && redirection.starts_with('<');
                match *redirection {
                    "<<<" => input.text = Some(word.value.clone()),
                    // Unless its delimiter is quoted, a heredoc is expanded.
                    "<<" | "<<-" if word.typed == word.value => {
                        _ = self.expanded(command.heredoc.unwrap_or_default())
                    }
                    _ => {}
                }
            }
            input.text = command.heredoc.map(Into::into).or(input.text);
            let is_download = |word: &Word<'_>| {
                self.substitutions(word)
                    || (word.value.starts_with('$') && self.was_downloaded(&word.value))
            };
            let downloaded: Vec<_> = command.words.iter().map(is_download).collect();
            let words: Vec<_> = command.words.iter().map(|word| word.value.as_str()).collect();
            let is_echoed =
                matches!(words.first(), Some(&("echo" | "printf"))) && downloaded.contains(&true);
            let is_download =
                self.call(&words, &downloaded, &input) || input.is_download || is_echoed;
            let saved =
                command.redirections.iter().filter(|(to, _)| is_download && to.starts_with('>'));
            self.downloads.extend(saved.map(|(_, file)| programs::file_name(&file.value).into()));
            let text =
                matches!(words.first(), Some(&("echo" | "printf"))).then(|| words[1..].join(" "));
            piped = Input { is_download, text: text.or(input.text) };
            any_download |= is_download;
        }
        any_download
    }

    fn substitutions(&mut self, word: &Word<'_>) -> bool {
        // The lexer does not look inside braces, arrays and conditions.
        let is_opaque = !word.typed.contains('\'')
            && (word.typed.contains("${")
                || word.typed.contains("=(")
                || word.typed.ends_with("]]"));
        match word.substitutions.as_slice() {
            [] if is_opaque => self.expanded(word.typed),
            [] => word.typed.starts_with(['(', '[']) && programs::names_downloader(word.typed),
            inner => self.commands(inner),
        }
    }

    /// Text in which only substitutions run.
    fn expanded(&mut self, text: &str) -> bool {
        let start = text.find("$(").into_iter().chain(text.find('`')).min();
        start.is_some_and(|start| self.line(&format!(": \"{}\"", text[start..].replace('"', ""))))
    }

    /// `downloaded` says of each word whether a download fills it in.
    fn call(&mut self, words: &[&str], downloaded: &[bool], input: &Input) -> bool {
        let Some(call) = Call::of(words) else { return false };
        self.found.extend(call.risks());
        if downloaded[0]
            || is_address(words[0])
            || (words[0].contains('/') && self.was_downloaded(words[0]))
        {
            self.found.insert(Risk::RunsDownload);
        }
        let mut is_download = call.is_downloader();
        self.downloads.extend(call.saved_files(input.is_download).into_iter().map(Into::into));
        is_download |=
            call.name == "cat" && call.arguments.iter().any(|file| self.was_downloaded(file));
        for code in call.code() {
            let runs_download = match code {
                Code::Words(range) => {
                    let (words, downloaded) = (&words[1..][range.clone()], &downloaded[1..][range]);
                    is_download |= self.deeper(|finder| finder.call(words, downloaded, input));
                    false
                }
                Code::Text { words, is_shell } => {
                    let line = call.arguments[words.clone()].join(" ");
                    is_download |= is_shell && self.line(&line);
                    // A download that is only an argument within the line is not run.
                    let is_whole = !is_shell || line.starts_with(['$', '`', '(']);
                    is_whole && downloaded[1..][words].contains(&true)
                }
                Code::File(at) => downloaded[at + 1] || self.was_downloaded(call.arguments[at]),
                Code::Input { is_shell } => {
                    input.text.iter().filter(|_| is_shell).for_each(|text| _ = self.line(text));
                    input.is_download
                }
            };
            self.found.extend(runs_download.then_some(Risk::RunsDownload));
        }
        is_download
    }

    fn was_downloaded(&self, path: &str) -> bool {
        self.downloads.contains(programs::file_name(path))
    }
}
