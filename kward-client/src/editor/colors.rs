//! Syntax colours for the text in view.

use std::ops::Range;

use ratatui::style::Style;

use super::languages::Language;

/// The parts of `text` that have a colour, in order. Keywords are looked up only from `shown` on,
/// as the text before is there just to tell whether the view starts inside a comment or a string.
pub fn of(text: &str, shown: usize, language: &Language) -> Vec<(Range<usize>, Style)> {
    let (mut parts, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (length, style) = if first.is_alphanumeric() || first == '_' {
            let word = &rest[..rest
                .find(|next: char| !next.is_alphanumeric() && next != '_')
                .unwrap_or(rest.len())];
            let is_keyword =
                || at >= shown && language.keywords.split(' ').any(|keyword| keyword == word);
            (
                word.len(),
                if first.is_ascii_digit() {
                    Some(Style::new().cyan())
                } else {
                    is_keyword().then_some(Style::new().magenta())
                },
            )
        } else if first.is_whitespace() {
            (first.len_utf8(), None)
        } else {
            delimited(rest, &text[..at], language)
                .map_or((first.len_utf8(), None), |(length, style)| (length, Some(style)))
        };
        parts.extend(style.filter(|_| at + length > shown).map(|style| (at..at + length, style)));
        at += length;
    }
    parts
}

/// The length and colour of the comment or string that `rest` starts with.
fn delimited(rest: &str, before: &str, language: &Language) -> Option<(usize, Style)> {
    let (comment, string) = (Style::new().dim().italic(), Style::new().green());
    let through = |opener: &str, closer: &str| {
        Some(
            opener.len()
                + rest
                    .strip_prefix(opener)?
                    .find(closer)
                    .map_or(rest.len() - opener.len(), |end| end + closer.len()),
        )
    };
    let line = || crate::buffer::first_line(rest);
    // In `$#` and `a#b`, a hash starts nothing.
    let may_comment =
        language.line_comment != "#" || before.chars().next_back().is_none_or(char::is_whitespace);
    if !language.line_comment.is_empty() && rest.starts_with(language.line_comment) && may_comment {
        return Some((line().len(), comment));
    }
    let block = language
        .block_comments
        .iter()
        .find_map(|(opener, closer)| through(opener, closer))
        .map(|length| (length, comment));
    block
        .or_else(|| {
            language
                .long_strings
                .iter()
                .find_map(|quote| through(quote, quote))
                .map(|length| (length, string))
        })
        .or_else(|| {
            let quote = rest.chars().next().filter(|quote| language.quotes.contains(*quote))?;
            let mut is_escaped = false;
            let end = line()[1..].find(|next| {
                !std::mem::replace(&mut is_escaped, false) && {
                    is_escaped = next == '\\';
                    next == quote
                }
            })?;
            Some((end + 2, string))
        })
}
