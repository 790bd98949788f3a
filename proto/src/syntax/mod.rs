//! Shell syntax, as far as colours, continuation lines, aliases, completion, rc files and warnings need it.
//!
//! Any text gives a result, since a line is looked at while it is still being typed.

mod command;
mod word;

use std::ops::Range;

pub use command::{SimpleCommand, Word, simple_commands};
pub use word::{escape, is_name, quote, unquote, without_prompt};

/// Substitutions nested deeper than this are taken as plain text.
const MAX_NESTING: usize = 64;

/// These need no space before a bracket.
const KEYWORDS: [&str; 10] =
    ["if", "then", "elif", "else", "while", "until", "do", "for", "!", "{"];

const OPERATORS: [&str; 26] = [
    "<<<", "<<-", "&>>", ";;&", "&&", "&|", "&!", "||", "|&", ";;", ";&", "<<", ">>", "<&", ">&",
    "<>", ">|", "&>", "<", ">", "|", "&", ";", "(", ")", "\n",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Command,
    Keyword,
    Assignment,
    Argument,
    /// The word after a redirection.
    Target,
    Operator,
    Redirection,
    Comment,
    /// Part of a word, or the body of a heredoc.
    Quoted,
    /// Part of a word.
    Variable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub range: Range<usize>,
    pub role: Role,
    /// How many blocks and substitutions it is in.
    pub depth: usize,
}

/// Why a shell would ask for another line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfinished {
    Quote(char),
    Heredoc,
    /// After `|`, `&&`, `||` or a backslash.
    Continued,
    Block,
}

#[derive(Debug, Default)]
pub struct Syntax {
    /// In the order of their starts. The parts of a word follow it.
    pub tokens: Vec<Token>,
    pub unfinished: Option<Unfinished>,
    /// What a word would be, if one began at the end of the text.
    pub next_role: Option<Role>,
}

impl Token {
    pub fn is_word(&self) -> bool {
        matches!(
            self.role,
            Role::Command | Role::Keyword | Role::Assignment | Role::Argument | Role::Target
        )
    }
}

pub fn parse(text: &str) -> Syntax {
    let mut lexer = Lexer { text, at: 0, nesting: 0, depth: 0, syntax: Syntax::default() };
    lexer.commands(None);
    lexer.syntax
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    nesting: usize,
    depth: usize,
    syntax: Syntax,
}

/// Where the lexer is in a list of commands.
#[derive(Default)]
struct List<'a> {
    /// The word or bracket that ends each open block.
    blocks: Vec<&'a str>,
    has_command: bool,
    /// The redirection that waits for its word.
    redirection: Option<&'a str>,
    /// Each delimiter, and whether tabs may come before it.
    heredocs: Vec<(String, bool)>,
    is_continued: bool,
    /// Between `in` or `;;` and the `)` of a case.
    in_pattern: bool,
    last_word: &'a str,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn push(&mut self, start: usize, role: Role) -> usize {
        self.syntax.tokens.push(Token { range: start..self.at, role, depth: self.depth });
        self.syntax.tokens.len() - 1
    }

    /// The innermost reason is found first, and stands.
    fn leave_open(&mut self, reason: Unfinished) {
        self.syntax.unfinished.get_or_insert(reason);
    }

    /// Reads up to and including `closer`, or to the end.
    fn commands(&mut self, closer: Option<char>) {
        let (mut list, outer_depth) = (List::default(), self.depth);
        while let Some(next) = self.rest().chars().next() {
            let (start, rest) = (self.at, self.rest());
            self.depth = outer_depth + list.blocks.len();
            if Some(next) == closer && (next == '`' || list.blocks.is_empty()) {
                self.at += 1;
                self.depth = outer_depth;
                return;
            } else if matches!(next, ' ' | '\t' | '\r') || rest.starts_with("\\\n") {
                self.at += if next == '\\' { 2 } else { 1 };
            } else if next == '#' {
                self.at += rest.find('\n').unwrap_or(rest.len());
                self.push(start, Role::Comment);
            } else if rest.starts_with("((") && (!list.has_command || list.last_word == "for") {
                self.balanced('(', ')');
                self.push(start, Role::Argument);
                list.take_group();
            } else if list.last_word == "[["
                && let Some(end) = rest.find(" ]]")
            {
                // A condition has operators of its own, and no commands.
                self.at += end + " ]]".len();
                self.push(start, Role::Argument);
                list.take_group();
            } else if next == '('
                && list.has_command
                && !list.in_pattern
                && !rest[1..].trim_start().starts_with(')')
            {
                // zsh has glob flags and lists here.
                self.balanced('(', ')');
                self.push(start, Role::Argument);
                list.take_group();
            } else if let Some(operator) = operator_at(rest) {
                self.operator(operator, &mut list);
            } else {
                self.word_in(&mut list, closer);
            }
        }
        let next_role = if list.redirection.is_some() {
            Role::Target
        } else if list.has_command {
            Role::Argument
        } else {
            Role::Command
        };
        self.syntax.next_role.get_or_insert(next_role);
        match () {
            () if !list.heredocs.is_empty() => self.leave_open(Unfinished::Heredoc),
            () if list.is_continued => self.leave_open(Unfinished::Continued),
            () if !list.blocks.is_empty() || closer.is_some() => self.leave_open(Unfinished::Block),
            () => {}
        }
        self.depth = outer_depth;
    }

    fn operator(&mut self, operator: &'a str, list: &mut List<'a>) {
        let start = self.at;
        self.at += operator.len();
        if operator.contains(['<', '>']) {
            list.redirection =
                Some(operator.trim_start_matches(|digit: char| digit.is_ascii_digit()));
            self.push(start, Role::Redirection);
            return;
        }
        self.push(start, Role::Operator);
        match operator {
            "(" | "|" if list.in_pattern => return,
            ")" if list.in_pattern => list.in_pattern = false,
            "(" => list.blocks.push(")"),
            ")" => drop(list.blocks.pop_if(|closer| *closer == ")")),
            ";;" | ";&" | ";;&" => list.in_pattern = list.blocks.last() == Some(&"esac"),
            "\n" => std::mem::take(&mut list.heredocs)
                .into_iter()
                .for_each(|(end, strips)| self.heredoc(&end, strips)),
            _ => {}
        }
        (list.has_command, list.redirection, list.last_word) = (false, None, "");
        list.is_continued =
            matches!(operator, "|" | "|&" | "&&" | "||") || (operator == "\n" && list.is_continued);
    }

    fn heredoc(&mut self, delimiter: &str, strips_tabs: bool) {
        let start = self.at;
        let is_closed = self.rest().split_inclusive('\n').any(|line| {
            self.at += line.len();
            line.trim_start_matches(|tab| strips_tabs && tab == '\t').trim_end_matches(['\r', '\n'])
                == delimiter
        });
        self.push(start, Role::Quoted);
        if !is_closed {
            self.leave_open(Unfinished::Heredoc);
        }
    }

    fn word_in(&mut self, list: &mut List<'a>, closer: Option<char>) {
        let start = self.at;
        let index = self.push(start, Role::Argument);
        self.word(closer);
        let word = &self.text[start..self.at];
        let role = list.take_word(word);
        self.syntax.tokens[index] = Token { range: start..self.at, role, depth: self.depth };
    }

    fn word(&mut self, closer: Option<char>) {
        let start = self.at;
        while let Some(next) = self.rest().chars().next() {
            match next {
                '`' if closer == Some('`') => return,
                '<' | '>' if self.rest()[1..].starts_with('(') => self.substitution(2, ')'),
                // An array or a glob, unless it is the `()` of a function.
                '(' if self.at > start
                    && (self.text[..self.at].ends_with('=')
                        || !self.rest()[1..].trim_start().starts_with(')'))
                    && !KEYWORDS.contains(&&self.text[start..self.at]) =>
                {
                    self.balanced('(', ')');
                }
                // A subscript can hold arithmetic.
                '[' if is_name(&self.text[start..self.at])
                    && self
                        .rest()
                        .split_whitespace()
                        .next()
                        .is_some_and(|word| word.contains("]=")) =>
                {
                    self.balanced('[', ']')
                }
                ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')' => return,
                '\'' | '"' => self.quoted(0, next),
                '$' if self.rest().starts_with("$'") => self.quoted(1, '\''),
                _ => self.character(next),
            }
        }
    }

    /// One character, or the escape or expansion that it begins.
    fn character(&mut self, next: char) {
        let (start, rest) = (self.at, self.rest());
        match next {
            '\\' if rest == "\\" => {
                self.at += 1;
                self.leave_open(Unfinished::Continued);
            }
            '\\' => self.at += 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            '`' => self.substitution(1, '`'),
            '$' if rest.starts_with("$(") && !rest.starts_with("$((") => self.substitution(2, ')'),
            '$' => {
                self.at += 1;
                match self.rest().chars().next() {
                    Some('(') => self.balanced('(', ')'),
                    Some('{') => self.balanced('{', '}'),
                    Some('[') if self.rest().contains(']') => self.balanced('[', ']'),
                    Some('?' | '$' | '!' | '#' | '@' | '*' | '-') => self.at += 1,
                    _ => self.at += word::name_length(self.rest()),
                }
                self.push(start, Role::Variable);
            }
            _ => self.at += next.len_utf8(),
        }
    }

    fn quoted(&mut self, prefix: usize, quote: char) {
        let index = self.push(self.at, Role::Quoted);
        self.at += prefix + 1;
        loop {
            match self.rest().chars().next() {
                None => {
                    self.syntax.unfinished.take_if(|reason| *reason == Unfinished::Continued);
                    break self.leave_open(Unfinished::Quote(quote));
                }
                Some(next) if next == quote => break self.at += 1,
                Some(next) if quote == '"' || (prefix > 0 && next == '\\') => self.character(next),
                Some(next) => self.at += next.len_utf8(),
            }
        }
        self.syntax.tokens[index].range.end = self.at;
    }

    fn substitution(&mut self, opener: usize, closer: char) {
        self.at += opener;
        if self.nesting < MAX_NESTING {
            (self.nesting, self.depth) = (self.nesting + 1, self.depth + 1);
            self.commands(Some(closer));
            (self.nesting, self.depth) = (self.nesting - 1, self.depth - 1);
        }
    }

    /// Skips from an opening bracket to its partner.
    fn balanced(&mut self, open: char, close: char) {
        let (mut level, mut quote, mut is_escaped) = (0, None, false);
        let end = self.rest().find(|next| {
            match quote {
                _ if std::mem::take(&mut is_escaped) => {}
                Some(open_quote) if next == open_quote => quote = None,
                _ if next == '\\' => is_escaped = quote != Some('\''),
                // In `${x:-it's}` within double quotes, an apostrophe is plain.
                None if next == '"' || (next == '\'' && open == '(') => quote = Some(next),
                None => level += i32::from(next == open) - i32::from(next == close),
                Some(_) => {}
            }
            level == 0
        });
        self.at += end.map_or(self.rest().len(), |end| end + 1);
        if end.is_none() {
            self.leave_open(Unfinished::Block);
        }
    }
}

impl<'a> List<'a> {
    /// After something in brackets, the body of a short `for` or `if` may follow at once.
    fn take_group(&mut self) {
        let may_begin_body = self.blocks.last() == Some(&"do")
            || (matches!(self.last_word, "[[" | "if" | "while") && !self.blocks.is_empty());
        (self.is_continued, self.has_command, self.last_word) = (false, !may_begin_body, "()");
    }

    fn take_word(&mut self, word: &'a str) -> Role {
        self.is_continued = false;
        if let Some(redirection) = self.redirection.take() {
            if matches!(redirection, "<<" | "<<-") {
                self.heredocs.push((word.replace(['\'', '"', '\\'], ""), redirection == "<<-"));
            }
            return Role::Target;
        }
        let (last_word, open) =
            (std::mem::replace(&mut self.last_word, word), self.blocks.last().copied());
        if open == Some("in") && word == "in" {
            self.blocks.pop();
            (self.in_pattern, self.has_command) = (true, false);
            return Role::Keyword;
        }
        if open == Some(word) && word != "do" && (!self.has_command || word == "}") {
            self.blocks.pop();
            (self.in_pattern, self.has_command) = (false, true);
            return Role::Keyword;
        }
        if self.has_command || self.in_pattern {
            // The body of a function follows its name.
            self.has_command &= last_word != "function";
            return Role::Argument;
        }
        match (open, word) {
            (Some("do"), "do") => {
                self.blocks.splice(self.blocks.len() - 1.., ["done"]).for_each(drop)
            }
            // The short forms end with their one command, or their braces.
            (Some("do"), _) => drop(self.blocks.pop()),
            (Some("fi" | "done"), "{") if last_word == "()" => drop(self.blocks.pop()),
            _ => {}
        }
        if word
            .split_once('=')
            .is_some_and(|(name, _)| is_name(name.split(['+', '[']).next().unwrap_or(name)))
        {
            return Role::Assignment;
        }
        match word {
            "if" => self.blocks.push("fi"),
            "for" | "select" => self.blocks.push("do"),
            "while" | "until" => self.blocks.push("done"),
            "case" => self.blocks.extend(["esac", "in"]),
            "{" => self.blocks.push("}"),
            "then" | "elif" | "else" | "do" | "!" | "time" | "function" => {}
            _ => {
                self.has_command = true;
                return Role::Command;
            }
        }
        self.has_command = matches!(word, "for" | "select" | "case" | "function");
        Role::Keyword
    }
}

/// The operator that `text` starts with. A redirection includes its descriptor's number.
fn operator_at(text: &str) -> Option<&str> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let rest = &text[digits..];
    if rest.starts_with("<(")
        || rest.starts_with(">(")
        || (digits > 0 && !rest.starts_with(['<', '>']))
    {
        return None;
    }
    OPERATORS
        .iter()
        .find(|operator| rest.starts_with(**operator))
        .map(|operator| &text[..digits + operator.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_commands_are_finished() {
        for text in [
            "echo a # it's",
            "echo \\\\",
            "sleep 1 &",
            "cat <<'E' | wc\n'\nE",
            "cat <<-E\n\tx\n\tE\n",
            "echo $((1 << 2))",
            "if a; then b; fi",
            "for i in 1 2; do echo done; done",
            "case x in (a|b) c;; *) d;; esac",
            "f() { a; }",
            "function f { a; }",
            "a=(1 ')')",
            "echo \"$(echo \")\")\" `a`",
            "echo $'\\''",
            "diff <(a) <(b)",
            "((a << 1))",
            "echo if for {",
            "a |\nb",
            "echo \"${x:-it's}\"",
            "echo $(case x in a) b;; esac)",
            "cat <<< a",
            "echo a\\\nb",
            "for ((i=0;i<2;i++)); do a; done",
            "[[ a < b && ( c ) ]]",
            "while a; do b; done <f",
            "sleep 0 &|",
            "a[1<<1]=3; echo $[1<<2]",
            "for i in 1 2; echo $i",
            "for i (1 2) echo $i",
            "if [[ -d . ]] { echo y }",
            "echo (#i)FOO",
            "for ((i=0;i<2;i++)) { echo $i; }",
            "if [[ a ]]; then { b; }; fi",
            "if(a);then b;fi",
            "a=()",
            "for i in 1\ndo a\ndone",
            "f () (a)",
        ] {
            assert_eq!(parse(text).unfinished, None, "{text:?}");
        }
    }

    #[test]
    fn open_commands_say_why() {
        use Unfinished::*;
        for (text, reason) in [
            ("echo 'a", Quote('\'')),
            ("echo \"a\\\"", Quote('"')),
            ("cat <<E", Heredoc),
            ("cat <<E\n E", Heredoc),
            ("a |", Continued),
            ("a && # c\n", Continued),
            ("a \\", Continued),
            ("if a; then", Block),
            ("f() {", Block),
            ("for i in 1 2", Block),
            ("for i in 1; do a", Block),
            ("echo $(a", Block),
            ("(a", Block),
            ("case x in a) b", Block),
        ] {
            assert_eq!(parse(text).unfinished, Some(reason), "{text:?}");
        }
    }

    #[test]
    fn commands_are_found_in_every_position() {
        let text = "A=1 2>f one x | two && if three; then echo \"$(four y)\"; fi; [[ a =~ ^(b|c)$ && d ]] *.(e|f) # five";
        let commands = parse(text).tokens.into_iter().filter(|token| token.role == Role::Command);
        assert_eq!(
            commands.map(|token| &text[token.range]).collect::<Vec<_>>(),
            ["one", "two", "three", "echo", "four", "[["]
        );
    }

    #[test]
    fn every_piece_of_a_tangled_line_parses() {
        let text = "a=(é) \"$(b `c ${d:-$'\\é'}` <(e))\" 2>&1 <<é ;; ) esac } \\\n$((1))\né\n"
            .to_owned()
            + &"$(".repeat(200);
        let starts: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
        for piece in starts.iter().flat_map(|&at| [&text[..at], &text[at..]]) {
            assert!(
                parse(piece).tokens.iter().all(|token| piece.get(token.range.clone()).is_some())
            );
        }
    }
}
