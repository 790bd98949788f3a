//! The few commands that the shell assistant may run without asking. Output can talk a model into
//! anything, so this goes by the command and the user's own words alone.

use kward_proto::syntax::{Role, SimpleCommand, is_name, parse, simple_commands};

/// Setting one of these decides what later commands run. A name that ends in `_` stands for all that begin so.
const POWERFUL: [&str; 12] = [
    "PATH",
    "LD_",
    "DYLD_",
    "PS0",
    "PS1",
    "PS4",
    "PROMPT_COMMAND",
    "ENV",
    "BASH_ENV",
    "IFS",
    "path",
    "__kward_",
];

pub fn is_harmless(line: &str, request: &str) -> bool {
    // With these out, quoted or not, no shell expands anything but `~`.
    let is_literal = !line.contains(|character| "$`\\\n(){}[]<>*?!^#".contains(character));
    let syntax = parse(line);
    let is_plain_list = syntax.unfinished.is_none()
        && syntax.tokens.iter().all(|token| match token.role {
            Role::Operator => matches!(&line[token.range.clone()], "&&" | ";"),
            role => role != Role::Keyword,
        });
    let is_named = |word: &str| {
        let name = word.split('=').next().unwrap_or(word);
        let is_powerful =
            |known: &&str| name == *known || (known.ends_with('_') && name.starts_with(known));
        is_name(name)
            && !POWERFUL.iter().any(is_powerful)
            && request
                .split(|next: char| !next.is_alphanumeric() && next != '_')
                .any(|typed| typed == name)
    };
    let changes_only_state = |command: &SimpleCommand<'_>| {
        let words: Vec<_> = command.words.iter().map(|word| word.typed).collect();
        match (command.assignments.as_slice(), words.as_slice()) {
            (assignments, []) => assignments.iter().all(|word| is_named(word.typed)),
            ([], ["cd" | "pwd", ..]) => true,
            ([], ["export" | "unset", names @ ..]) => {
                !names.is_empty() && names.iter().all(|word| is_named(word))
            }
            _ => false,
        }
    };
    is_literal && is_plain_list && simple_commands(line).iter().all(changes_only_state)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[rustfmt::skip]
    fn only_moving_about_and_named_variables_need_no_approval() {
        let harmless = ["cd test", "cd 'a; b'", "cd ~/a && pwd", "cd -", "export RAILS_ENV=test", "RAILS_ENV='a b'", "unset RAILS_ENV"];
        let others = [
            "ls", "cd a; ls", "cd a & pwd", "cd a | sh", "cd $(ls)", "cd $TOKEN", "cd a\nls", "pwd >f", "export", "export -p", "export PATH=/x",
            "export RAILS=a", "RAILS_ENV=a ls", "RAILS_ENV=a PATH=b", "export RAILS_ENV=a PATH=b", "export RAILS_ENV=$TOKEN", "unset -f ls",
            "PATH=x cd a", "cdx", "./cd", "cd 'a", "while pwd; do pwd; done", "export RAILS_ENV+=a",
        ];
        let allowed = harmless.into_iter().chain(others).filter(|line| is_harmless(line, "set RAILS_ENV, and show PATH"));
        assert_eq!(allowed.collect::<Vec<_>>(), harmless);
    }
}
