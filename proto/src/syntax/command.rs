//! Tokens grouped into the simple commands that a line would run.

use super::{Role, Token, parse, unquote};

#[derive(Default)]
pub struct SimpleCommand<'a> {
    pub assignments: Vec<Word<'a>>,
    pub words: Vec<Word<'a>>,
    /// Each redirection, with its word.
    pub redirections: Vec<(&'a str, Word<'a>)>,
    pub heredoc: Option<&'a str>,
    /// It reads what the command before it writes.
    pub is_piped: bool,
}

pub struct Word<'a> {
    pub typed: &'a str,
    /// Without its quoting. A variable stands for its own name.
    pub value: String,
    pub substitutions: Vec<SimpleCommand<'a>>,
}

/// Blocks are flattened: their commands follow in order.
pub fn simple_commands(text: &str) -> Vec<SimpleCommand<'_>> {
    group(text, &parse(text).tokens, false)
}

fn group<'a>(text: &'a str, mut tokens: &[Token], is_in_word: bool) -> Vec<SimpleCommand<'a>> {
    let (mut commands, mut current) = (Vec::<SimpleCommand<'_>>::new(), SimpleCommand::default());
    let (mut redirection, mut awaiting_heredoc) = ("", std::collections::VecDeque::new());
    let mut pipe_depth = None;
    while let Some(token) = tokens.split_off_first() {
        let typed = &text[token.range.clone()];
        let starts_anew = matches!(token.role, Role::Command | Role::Assignment);
        if (token.role == Role::Operator && !current.is_empty())
            || (starts_anew && !current.words.is_empty())
        {
            commands.push(std::mem::take(&mut current));
        }
        if starts_anew {
            // All the commands of a block after a pipe read from that pipe.
            current.is_piped |= pipe_depth.is_some_and(|depth| token.depth > depth);
            pipe_depth.take_if(|depth| token.depth <= *depth);
        }
        match token.role {
            Role::Operator if matches!(typed, "|" | "|&") => {
                (current.is_piped, pipe_depth) = (true, Some(token.depth))
            }
            Role::Redirection => redirection = typed,
            Role::Quoted if !is_in_word || !typed.starts_with(['\'', '"']) => {
                if let Some(owner) =
                    awaiting_heredoc.pop_front().and_then(|at| commands.get_mut(at))
                {
                    let owner: &mut SimpleCommand<'_> = owner;
                    owner.heredoc = Some(typed);
                }
            }
            _ if token.is_word() => {
                let inside = tokens.partition_point(|part| part.range.start < token.range.end);
                let (parts, rest) = tokens.split_at(inside);
                tokens = rest;
                let value = unquote(typed, &|name| Some(format!("${name}")));
                let word = Word {
                    typed,
                    value: value.unwrap_or_else(|| without_outer_quotes(typed).into()),
                    substitutions: group(text, parts, true),
                };
                match token.role {
                    Role::Keyword => {}
                    Role::Assignment => current.assignments.push(word),
                    Role::Target => {
                        awaiting_heredoc
                            .extend(matches!(redirection, "<<" | "<<-").then_some(commands.len()));
                        current.redirections.push((redirection, word));
                    }
                    // The words after `for` or `case`, which run nothing themselves.
                    Role::Argument if current.words.is_empty() => current.assignments.push(word),
                    _ => current.words.push(word),
                }
            }
            _ => {}
        }
    }
    commands.extend(Some(current).filter(|last| !last.is_empty()));
    commands
}

fn without_outer_quotes(typed: &str) -> &str {
    let inner = |quote| typed.trim_start_matches('$').strip_prefix(quote)?.strip_suffix(quote);
    inner('"').or(inner('\'')).unwrap_or(typed)
}

impl SimpleCommand<'_> {
    fn is_empty(&self) -> bool {
        self.words.is_empty() && self.assignments.is_empty() && self.redirections.is_empty()
    }
}
