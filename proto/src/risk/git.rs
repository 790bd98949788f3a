//! The forms of git that lose work.

use super::Risk;
use super::programs::{first_operand, has_letter};

pub fn risk(arguments: &[&str]) -> Option<Risk> {
    let at = first_operand(arguments, "-C -c --git-dir --work-tree --namespace");
    let (verb, rest) = arguments[at..].split_first()?;
    let options = || rest.iter().take_while(|word| **word != "--");
    let has_long = |long: &str| options().any(|word| *word == long);
    let has = |short, long| has_long(long) || options().any(|word| has_letter(word, short));
    let operands: Vec<_> = options().filter(|word| !word.starts_with('-')).collect();
    let is_dry_run = has('n', "--dry-run");
    let (is_risky, risk) = match *verb {
        "push" => {
            let is_forced = has('f', "--mirror")
                || has('d', "--delete")
                || rest
                    .iter()
                    .any(|word| word.starts_with("--force") || word.starts_with(['+', ':']));
            (is_forced && !is_dry_run, Risk::ForcePushes)
        }
        "rm" => (!has_long("--cached") && !is_dry_run, Risk::Deletes),
        "worktree" => {
            (operands.first() == Some(&&"remove") && has('f', "--force"), Risk::DiscardsChanges)
        }
        "clean" => (!is_dry_run, Risk::DiscardsChanges),
        "reset" => (has_long("--hard"), Risk::DiscardsChanges),
        "restore" => (!has('S', "--staged") || has('W', "--worktree"), Risk::DiscardsChanges),
        "switch" => (has('f', "--force") || has_long("--discard-changes"), Risk::DiscardsChanges),
        "stash" => (matches!(operands.first(), Some(&&("drop" | "clear"))), Risk::DiscardsChanges),
        "checkout" => {
            let makes_branch = has('b', "--orphan") || has('B', "--track");
            let names_files = rest.iter().rev().skip(1).any(|word| *word == "--")
                || operands.len() > 1
                || has_long("--ours")
                || has_long("--theirs")
                || operands.iter().any(|word| is_path(word));
            (has('f', "--force") || (names_files && !makes_branch), Risk::DiscardsChanges)
        }
        _ => return None,
    };
    is_risky.then_some(risk)
}

/// A branch or a tag seldom starts with a dot or ends like a file's name.
fn is_path(word: &str) -> bool {
    let is_extension = |end: &str| {
        (1..=4).contains(&end.len())
            && end != "x"
            && end.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let is_branch = ["feature/", "feat/", "fix/", "release/", "origin/"]
        .iter()
        .any(|start| word.starts_with(start));
    word.starts_with('.')
        || (word.ends_with("file") && word.starts_with(char::is_uppercase))
        || word.ends_with('/')
        || word.contains('*')
        || (!is_branch && word.rsplit_once('.').is_some_and(|(_, end)| is_extension(end)))
}
