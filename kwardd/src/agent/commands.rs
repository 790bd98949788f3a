//! Finding the commands in a reply.

use std::path::{Path, PathBuf};

use kward_proto::agent::Offer;
use kward_proto::syntax::{parse, simple_commands, without_prompt};
use kward_proto::text::{is_what_it_seems, printable};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::job::environment::is_program;

/// Nobody checks a longer command before they run it.
const MAX_COMMAND_BYTES: usize = 16 << 10;
const MAX_TITLE_CHARS: usize = 200;
/// Each costs a look through `PATH`.
const MAX_LOOKUPS: usize = 200;
const SHELLS: [&str; 8] =
    ["sh", "bash", "zsh", "shell", "console", "terminal", "shell-session", "shellscript"];
const BUILT_INS: [&str; 16] = [
    "cd", "export", "source", ".", "alias", "unalias", "unset", "set", "echo", "printf", "pwd",
    "type", "ulimit", "umask", "eval", "exec",
];

/// The surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    RunBlock,
    ShellBlock,
    PlainBlock,
    Sentence,
}

pub struct Place<'a> {
    pub path: Vec<PathBuf>,
    pub workspace: &'a Path,
}

/// Why a command may not be offered.
pub fn check(command: &str) -> Result<(), &'static str> {
    match command {
        _ if command.trim().is_empty() => Err("it is empty"),
        _ if command.len() > MAX_COMMAND_BYTES => Err("it is longer than 16 kB"),
        _ if !is_what_it_seems(command) => {
            Err("it holds control, invisible or bidirectional characters")
        }
        _ if parse(command).unfinished.is_some() => {
            Err("it is unfinished, such as by a quote that is not closed")
        }
        _ => Ok(()),
    }
}

pub fn title(text: &str) -> String {
    printable(text.trim()).chars().take(MAX_TITLE_CHARS).collect()
}

/// Each command once, by source and then in order. They have yet to pass [`check`].
pub fn find(replies: &[String], place: &Place<'_>) -> Vec<(Source, Offer)> {
    let mut found: Vec<_> = replies.iter().flat_map(|markdown| candidates(markdown)).collect();
    found.sort_by_key(|(source, _)| *source);
    let (mut seen, mut lookups) = (std::collections::HashSet::new(), 0..MAX_LOOKUPS);
    found.retain(|(source, offer)| {
        let is_remark = offer
            .command
            .lines()
            .all(|line| line.trim_start().starts_with('#') || line.trim().is_empty());
        let is_new = !is_remark && seen.insert(offer.command.clone());
        is_new
            && (*source <= Source::ShellBlock
                || (lookups.next().is_some() && place.can_start(&offer.command)))
    });
    found
}

fn candidates(markdown: &str) -> Vec<(Source, Offer)> {
    let (mut found, mut block, mut quotes) = (Vec::new(), None::<(Source, String)>, 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            Event::Start(Tag::CodeBlock(kind)) => {
                let source = match &kind {
                    CodeBlockKind::Indented => Some(Source::PlainBlock),
                    CodeBlockKind::Fenced(info) => {
                        source_of(info).filter(|_| is_closed(&markdown[range]))
                    }
                };
                // What an agent quotes is not what it hands over.
                block = source.map(|source| {
                    (
                        if quotes > 0 { source.max(Source::ShellBlock) } else { source },
                        String::new(),
                    )
                });
            }
            Event::Text(text) => block.iter_mut().for_each(|(_, code)| code.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => {
                found.extend(block.take().map(|(source, code)| (source, offer(&code))))
            }
            // A passing mention of a program has no second word.
            Event::Code(code) if without_prompt(code.trim()).contains(' ') => {
                found.push((Source::Sentence, offer(&code)))
            }
            _ => {}
        }
    }
    found
}

fn source_of(info: &str) -> Option<Source> {
    match info.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] => Some(Source::PlainBlock),
        [language, "run", ..] if SHELLS.contains(&language) => Some(Source::RunBlock),
        [language, ..] => SHELLS.contains(&language).then_some(Source::ShellBlock),
    }
}

/// Half a command may do something quite different from the whole.
fn is_closed(block: &str) -> bool {
    let (mut lines, fence) =
        (block.trim().lines(), block.trim_start().chars().next().unwrap_or('`'));
    let length =
        lines.next().map_or(0, |first| first.chars().take_while(|each| *each == fence).count());
    let last = lines.next_back().unwrap_or_default().trim_start_matches([' ', '\t', '>']);
    last.len() >= length && last.chars().all(|each| each == fence)
}

fn offer(code: &str) -> Offer {
    let code = code.trim_matches(['\n', ' ']);
    let (comment, code) = match code.strip_prefix('#').filter(|rest| !rest.starts_with('!')) {
        Some(rest) => rest.split_once('\n').unwrap_or((rest, "")),
        None => ("", code),
    };
    let code = code.trim_start_matches(['\n', ' ']);
    let command = if code.starts_with("$ ") {
        // A transcript: only what follows a prompt was typed.
        let (mut typed, mut last) = (Vec::new(), String::new());
        for line in code.lines() {
            if last.len() <= MAX_COMMAND_BYTES
                && (last.ends_with('\\') || parse(&last).unfinished.is_some())
            {
                last.extend(["\n", line.strip_prefix("> ").unwrap_or(line)]);
            } else if let Some(line) = line.strip_prefix("$ ") {
                typed.push(std::mem::replace(&mut last, line.into()));
            }
        }
        typed.push(last);
        typed[1..].join("\n")
    } else {
        // With a blank after it, `!` negates a status.
        if code.starts_with("! ") { code } else { without_prompt(code) }.into()
    };
    Offer { command, title: title(comment), card: None }
}

impl Place<'_> {
    fn can_start(&self, command: &str) -> bool {
        let commands = simple_commands(&command[..command.floor_char_boundary(MAX_COMMAND_BYTES)]);
        commands.first().and_then(|first| first.words.first()).is_some_and(|program| {
            let name = program.value.as_str();
            BUILT_INS.contains(&name)
                || is_program(&self.workspace.join(name))
                || (name.starts_with("./") && self.workspace.join(name).is_file())
                || (!name.contains('/')
                    && self.path.iter().any(|folder| is_program(&folder.join(name))))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Source::*;
    use super::*;

    fn commands(markdown: &str) -> Vec<(Source, String, String)> {
        let place = Place { path: vec!["/bin".into()], workspace: Path::new("/nowhere") };
        find(&[markdown.into()], &place)
            .into_iter()
            .map(|(source, offer)| (source, offer.title, offer.command))
            .collect()
    }

    #[test]
    fn blocks_come_before_sentences_and_each_command_comes_once() {
        let reply = "Try `ls -l`, `cd a`, `ls`, `package.json` or `no such`.\r\n\r\n```\r\ncat a\r\n```\r\n```\r\nplain words\r\n```\r\n\
            ```rust\r\nls a\r\n```\r\n```console\r\n$ a \\\r\n  b\r\noutput\r\n$ c\r\n```\r\n1. Then\r\n   ```sh run\r\n   # List\r\n   ls -l\r\n   ```\r\n";
        let expected = [
            (RunBlock, "List", "ls -l"),
            (ShellBlock, "", "a \\\n  b\nc"),
            (PlainBlock, "", "cat a"),
            (Sentence, "", "cd a"),
        ];
        assert_eq!(
            commands(reply),
            expected.map(|(source, title, command)| (source, title.into(), command.into()))
        );
    }

    #[test]
    fn a_prompt_does_not_cut_a_command_of_several_lines() {
        let whole = "cat > f <<EOF\n$ a\nEOF\nfor a in b; do\n  c\ndone";
        let typed = "```sh run\n$ cat > f <<EOF\n$ a\nEOF\noutput\n$ for a in b; do\n>   c\n> done\n```\n```sh run\n# a\n# b\n```";
        assert_eq!(commands(typed), [(RunBlock, "".into(), whole.into())]);
        assert!(check(whole).is_ok() && check("cat > f <<EOF").is_err());
    }

    #[test]
    fn unclosed_nested_and_quoted_blocks_are_not_handed_over() {
        assert_eq!(commands("```sh run\nrm -r /tmp"), []);
        assert_eq!(commands("````text\n```sh run\nls\n```\n````"), []);
        assert_eq!(commands("> ```sh run\n> ls\n> ```"), [(ShellBlock, "".into(), "ls".into())]);
    }
}
