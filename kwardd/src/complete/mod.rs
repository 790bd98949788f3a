//! Completion of a shell line. All of it may block, so it runs off the worker's thread.

mod bash;
mod files;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use kward_proto::session::{Candidate, Completions};
use kward_proto::syntax::{self, Role, Syntax, Token, Unfinished, escape, unquote};

use crate::job::environment::{Environment, is_program};
use crate::shell::{BUILT_INS, Inventory, without_marker};
use files::Wanted;

/// More than anyone cycles through. The rest are counted.
const MAX_CANDIDATES: usize = 500;
/// These run the command that follows them.
const WRAPPERS: [&str; 9] =
    ["sudo", "doas", "env", "exec", "command", "nohup", "which", "type", "xargs"];

pub struct Context {
    pub cwd: PathBuf,
    pub environment: Environment,
    pub inventory: Inventory,
}

/// A completed word, without quoting.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    name: String,
    /// More of the word is likely to follow, as after a folder.
    is_open: bool,
}

/// `line` ends at the cursor.
pub fn complete(line: &str, context: &Context) -> Completions {
    let text = without_marker(line).0;
    let syntax = syntax::parse(text);
    let ends_here = |token: &&Token| token.range.end == text.len();
    let last = syntax
        .tokens
        .iter()
        .rfind(|token| ends_here(token) && (token.is_word() || token.role == Role::Comment));
    // In `$(git ` the word that reaches the end is the one around the command being typed.
    let last = last.filter(|word| {
        syntax.tokens.iter().all(|inner| {
            inner.depth <= word.depth
                || inner.range.start < word.range.start
                || !text.ends_with(' ')
        })
    });
    let (start, role) = last
        .map_or((text.len(), syntax.next_role.unwrap_or(Role::Argument)), |word| {
            (word.range.start, word.role)
        });
    let quote = match syntax.unfinished {
        Some(Unfinished::Quote(quote)) => Some(quote),
        _ => None,
    };
    let completed = match syntax
        .tokens
        .iter()
        .rfind(|token| ends_here(token) && token.role == Role::Variable)
    {
        Some(variable) if !text.ends_with('}') => {
            Some(variable_names(&text[variable.range.clone()], context))
        }
        _ if role == Role::Comment || syntax.unfinished == Some(Unfinished::Heredoc) => None,
        _ => word(&text[start..], role, &words_before(text, &syntax, start), quote, context),
    };
    completed.unwrap_or_default()
}

/// The words of the command that the cursor is in, up to the one being typed.
fn words_before<'a>(text: &'a str, syntax: &Syntax, start: usize) -> Vec<&'a str> {
    let before: Vec<_> = syntax.tokens.iter().filter(|token| token.range.end <= start).collect();
    let command = before
        .iter()
        .rposition(|token| matches!(token.role, Role::Command | Role::Operator))
        .unwrap_or(0);
    let words = before[command..]
        .iter()
        .filter(|token| matches!(token.role, Role::Command | Role::Argument));
    words
        .map(|token| &text[token.range.clone()])
        .skip_while(|word| WRAPPERS.contains(word))
        .collect()
}

fn variable_names(typed: &str, context: &Context) -> Completions {
    let (prefix, closer) =
        typed.strip_prefix("${").map_or((&typed[1..], ""), |prefix| (prefix, "}"));
    let names = context.inventory.variables.iter().filter(|name| name.starts_with(prefix));
    let found = gather(
        prefix,
        names.map(|name| Found { name: name.clone(), is_open: true }).collect(),
        |name| format!("{name}{closer}"),
        false,
    );
    Completions { shared: found.shared.trim_end_matches('}').into(), ..found }
}

fn word(
    typed: &str,
    role: Role,
    before: &[&str],
    quote: Option<char>,
    context: &Context,
) -> Option<Completions> {
    let value =
        |word| unquote(word, &|name| Some(context.environment.get(name)?.to_string_lossy().into()));
    // In `NAME=` and `--option=`, the path is what follows.
    let is_setting = (typed.starts_with('-')
        || typed.split_once('=').is_some_and(|(name, _)| syntax::is_name(name)))
        && quote.is_none();
    let path = typed.split_once('=').filter(|_| is_setting).map_or(typed, |(_, path)| path);
    let wanted = match (role, before.first()) {
        (Role::Command | Role::Keyword, _) | (Role::Argument, None) => Wanted::Programs,
        (Role::Argument, Some(&("cd" | "pushd" | "rmdir"))) => Wanted::Folders,
        _ => Wanted::Anything,
    };
    let whole = value(path)?;
    let is_path = whole.contains('/') || path.starts_with('~');
    let named = match wanted {
        Wanted::Programs if !is_path => commands(&whole, context),
        Wanted::Anything
            if role == Role::Argument
                && !path.starts_with(['~', '.', '/', '$'])
                && path == typed =>
        {
            bash::complete(
                &before
                    .iter()
                    .map(|word| value(word))
                    .chain([Some(whole.clone())])
                    .collect::<Option<Vec<_>>>()
                    .unwrap_or_default(),
                context,
            )
        }
        _ => BTreeSet::new(),
    };
    if path == "~" {
        return Some(gather(
            "~",
            [Found { name: "~/".into(), is_open: true }].into(),
            str::to_owned,
            false,
        ));
    }
    // What was typed up to the last slash stays as it is, with its `~`, variables and quotes.
    let (kept, found) = match whole.rsplit_once('/') {
        _ if !named.is_empty() => (0, named),
        Some((folder, prefix)) => (
            path.rfind('/')? + 1,
            files::matching(&context.cwd.join(format!("{folder}/")), prefix, wanted),
        ),
        None => (
            0,
            files::matching(
                &context.cwd,
                &whole,
                if wanted == Wanted::Programs { Wanted::Folders } else { wanted },
            ),
        ),
    };
    let open_before = syntax::parse(&path[..kept])
        .unfinished
        .and_then(|open| if let Unfinished::Quote(quote) = open { Some(quote) } else { None });
    let quote = open_before.or(quote);
    let opener: String = quote.filter(|_| open_before.is_none()).into_iter().collect();
    Some(gather(
        &path[kept..],
        found,
        |name| opener.clone() + &escape(name, quote),
        quote.is_none(),
    ))
}

fn commands(prefix: &str, context: &Context) -> BTreeSet<Found> {
    let Inventory { aliases, functions, path, .. } = &context.inventory;
    let defined = BUILT_INS.into_iter().chain(aliases.keys().chain(functions).map(String::as_str));
    // Helpers are named with an underscore, and offered only to someone who types one.
    let defined = defined
        .filter(|name| name.starts_with(prefix) && !(prefix.is_empty() && name.starts_with('_')));
    let mut folder_of = BTreeMap::new();
    for folder in std::env::split_paths(path).map(|folder| context.cwd.join(folder)) {
        for file in files::matching(&folder, prefix, Wanted::Anything)
            .into_iter()
            .filter(|found| !found.is_open)
        {
            folder_of.entry(file).or_insert_with(Vec::new).push(folder.clone());
        }
    }
    // Asking for each file's mode takes most of the time, so those that are only counted are not asked.
    let mut offered = 0;
    let programs = folder_of.into_iter().filter(|(file, folders)| {
        let is_kept = offered >= MAX_CANDIDATES
            || folders.iter().any(|folder| is_program(&folder.join(&file.name)));
        offered += usize::from(is_kept);
        is_kept
    });
    defined
        .map(|name| Found { name: name.into(), is_open: false })
        .chain(programs.map(|(file, _)| file))
        .collect()
}

/// `typed` is the text that a candidate replaces, and `write` spells a name as it is to be typed.
fn gather(
    typed: &str,
    found: BTreeSet<Found>,
    write: impl Fn(&str) -> String,
    may_end_word: bool,
) -> Completions {
    let shared = found.first().zip(found.last()).map_or("", |(first, last)| {
        let same = first.name.bytes().zip(last.name.bytes()).take_while(|(a, b)| a == b).count();
        &first.name[..first.name.floor_char_boundary(same)]
    });
    let end = |found: &Found| if may_end_word && !found.is_open { " " } else { "" };
    let candidates = found.iter().take(MAX_CANDIDATES).map(|found| Candidate {
        label: found.name.clone(),
        text: write(&found.name) + end(found),
    });
    Completions {
        replaced: typed.len(),
        shared: write(shared),
        candidates: candidates.collect(),
        total: found.len(),
    }
}
