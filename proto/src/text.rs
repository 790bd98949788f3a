//! Styled text, the one form of rows, ring lines and logs.
//!
//! It is UTF-8 with tabs, SGR sequences and OSC 8 links. Each line starts and ends unstyled.
//! Whatever else a line holds is dropped on reading, so it cannot reach the user's terminal.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

use crate::ansi::{self, Token};
use crate::style::Style;

pub const TAB_WIDTH: usize = 8;
/// Zero-width characters on one cell: enough for any script and for flags spelt with tags.
pub const MAX_MARKS: usize = 16;

/// Text in one style.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    pub text: &'a str,
    pub style: Style,
    pub link: &'a str,
}

pub fn spans(line: &str) -> impl Iterator<Item = Span<'_>> {
    let (mut style, mut link, mut offset) = (Style::default(), "", 0);
    ansi::tokens(line.as_bytes()).filter_map(move |(token, raw)| {
        offset += raw.len();
        let text = line.get(offset - raw.len()..offset)?;
        match token {
            Token::Text(_) | Token::Control(b'\t') => return Some(Span { text, style, link }),
            Token::Csi(csi) if csi.action == b'm' && csi.is_standard() => style.apply(csi.body),
            Token::Osc(payload) => link = link_target(payload).unwrap_or(link),
            _ => {}
        }
        None
    })
}

/// The address in an OSC 8 payload. It is empty where a link ends, or is unfit to pass on.
pub fn link_target(payload: &[u8]) -> Option<&str> {
    /// What common terminals accept.
    const MAX_LINK: usize = 2083;
    let (_, target) = str::from_utf8(payload.strip_prefix(b"8;")?).ok()?.split_once(';')?;
    Some(if target.len() > MAX_LINK || target.contains(char::is_control) { "" } else { target })
}

/// Builds one line, with a sequence only where the style or the link changes.
#[derive(Default)]
pub struct LineWriter {
    text: String,
    style: Style,
    link: String,
}

impl LineWriter {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ..Self::default() }
    }

    #[inline]
    pub fn set(&mut self, style: Style, link: &str) {
        if style != self.style {
            self.style = style;
            style.write(&mut self.text);
        }
        // An empty string has no real address, on which glibc's AVX-512 comparison stalls.
        if !(link.is_empty() && self.link.is_empty()) && link != self.link {
            link.clone_into(&mut self.link);
            self.text.extend(["\x1b]8;;", link, "\x1b\\"]);
        }
    }

    #[inline]
    pub fn push(&mut self, character: char) {
        self.text.push(character);
    }

    pub fn push_str(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn bytes_written(&self) -> usize {
        self.text.len()
    }

    pub fn finish(&mut self) -> String {
        self.set(Style::default(), "");
        std::mem::take(&mut self.text)
    }
}

/// Styled text that is safe to send to a terminal, with the columns that it takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub text: String,
    pub width: usize,
}

/// Breaks a line into rows as a terminal would. An empty line gives one empty row.
pub fn wrap(line: &str, cols: usize) -> Vec<Row> {
    wrap_up_to(line, cols, usize::MAX)
}

/// As much of a line as fits in one row.
pub fn crop(line: &str, cols: usize) -> Row {
    wrap_up_to(line, cols, 1).swap_remove(0)
}

fn wrap_up_to(line: &str, cols: usize, max_rows: usize) -> Vec<Row> {
    let (mut rows, mut writer) = (Vec::new(), LineWriter::default());
    let (mut width, mut marks) = (0, 0);
    for span in spans(line) {
        if span.text == "\t" {
            let stop = next_tab_stop(width, cols).max(width);
            writer.set(Style::default(), "");
            (width..stop).for_each(|_| writer.push(' '));
            width = stop;
            continue;
        }
        writer.set(span.style, span.link);
        if span.text.is_ascii() && width + span.text.len() <= cols {
            writer.push_str(span.text);
            (width, marks) = (width + span.text.len(), 0);
            continue;
        }
        for character in span.text.chars() {
            let Some(cells) = character.width().filter(|cells| *cells <= cols) else { continue };
            marks = if cells == 0 { marks + 1 } else { 0 };
            if cells == 0 && (width == 0 || marks > MAX_MARKS) {
                continue;
            }
            if width + cells > cols {
                rows.push(Row { text: writer.finish(), width });
                if rows.len() == max_rows {
                    return rows;
                }
                writer.set(span.style, span.link);
                width = 0;
            }
            writer.push(character);
            width += cells;
        }
    }
    rows.push(Row { text: writer.finish(), width });
    rows
}

/// Breaks a line between words, and inside those that are longer than a row.
pub fn wrap_words(line: &str, cols: usize) -> Vec<String> {
    let characters: Vec<_> = spans(line)
        .flat_map(|span| span.text.chars().map(move |character| (character, span)))
        .collect();
    let (mut rows, mut rest) = (Vec::new(), characters.as_slice());
    loop {
        let mut width = 0;
        let overflow = rest.iter().position(|(character, _)| {
            width += character.width().unwrap_or(0);
            width > cols
        });
        let blank = overflow
            .and_then(|at| rest[..=at].iter().rposition(|(character, _)| *character == ' '))
            .filter(|at| *at > 0);
        let (row, after) =
            rest.split_at(blank.or(overflow.map(|at| at.max(1))).unwrap_or(rest.len()));
        let mut writer = LineWriter::default();
        for (character, span) in row {
            writer.set(span.style, span.link);
            writer.push(*character);
        }
        rows.push(writer.finish());
        rest = &after[usize::from(blank.is_some())..];
        if rest.is_empty() {
            return rows;
        }
    }
}

/// Where a tab moves the cursor. It never passes the last column.
pub fn next_tab_stop(col: usize, cols: usize) -> usize {
    ((col / TAB_WIDTH + 1) * TAB_WIDTH).min(cols.saturating_sub(1))
}

/// The line with some of its characters in inverse video. `is_marked` gets each in turn.
pub fn invert(line: &str, mut is_marked: impl FnMut(char) -> bool) -> String {
    let mut writer = LineWriter::default();
    for span in spans(line) {
        for character in span.text.chars() {
            let inverse = if is_marked(character) { Style::INVERSE } else { 0 };
            writer.set(
                Style { attributes: span.style.attributes ^ inverse, ..span.style },
                span.link,
            );
            writer.push(character);
        }
    }
    writer.finish()
}

/// Makes links of the web addresses that a line holds as plain text.
pub fn link_addresses(line: Cow<'_, str>) -> Cow<'_, str> {
    if !line.contains("://") || line.contains("\x1b]8;") {
        return line;
    }
    let text = plain(&line);
    let address_at = |(start, _): (usize, &str)| {
        let rest = Some(&text[start..])
            .filter(|rest| rest.starts_with("http://") || rest.starts_with("https://"))?;
        let address = rest
            .split(|next: char| {
                next.is_whitespace() || next.is_control() || "<>\"'`".contains(next)
            })
            .next()?;
        // What ends a sentence or a bracket around the address is not part of it.
        let address = address.trim_end_matches(|last| {
            ".,;:!?]".contains(last) || (last == ')' && !address.contains('('))
        });
        Some(start..start + address.len())
    };
    let (mut addresses, mut writer, mut offset) =
        (text.match_indices("http").filter_map(address_at).peekable(), LineWriter::default(), 0);
    for span in spans(&line) {
        for character in span.text.chars() {
            while addresses.next_if(|address| address.end <= offset).is_some() {}
            writer.set(
                span.style,
                addresses
                    .peek()
                    .filter(|address| address.contains(&offset))
                    .map_or("", |address| &text[address.clone()]),
            );
            writer.push(character);
            offset += character.len_utf8();
        }
    }
    writer.finish().into()
}

/// A line without its styles and links.
pub fn plain(line: &str) -> String {
    spans(line).map(|span| span.text).collect()
}

/// Text from a user or a file name, with each control character replaced by a visible sign.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let sign = |character: char| match character {
        '\n' => '↵',
        '\t' => ' ',
        '\0'..='\x1f' => char::from_u32(0x2400 + character as u32).unwrap_or('\u{fffd}'),
        _ if is_unprintable(character) => '\u{fffd}',
        _ => character,
    };
    text.chars().map(sign).collect()
}

/// Whether a command looks on the screen like what it is. Lines and tabs do.
pub fn is_what_it_seems(command: &str) -> bool {
    let is_invisible = |character| matches!(character, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
    !command.contains(|character| {
        !matches!(character, '\n' | '\t') && (is_unprintable(character) || is_invisible(character))
    })
}

/// Controls, and the characters that make text read in another order than it runs.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Where `query` is in unstyled text. Case matters only if the query has a capital.
pub fn matches(text: &str, query: &str) -> Vec<std::ops::Range<usize>> {
    let folded: Cow<'_, str> = if query.contains(char::is_uppercase) {
        text.into()
    } else {
        text.to_ascii_lowercase().into()
    };
    let found =
        memchr::memmem::find_iter(folded.as_bytes(), query).take_while(|_| !query.is_empty());
    found.map(|start| start..start + query.len()).collect()
}

/// The columns that unstyled text takes.
pub fn width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(line: &str, cols: usize) -> Vec<String> {
        wrap(line, cols).into_iter().map(|row| row.text).collect()
    }

    #[test]
    fn each_wrapped_row_carries_its_own_style() {
        assert_eq!(rows("a\x1b[31mbcd", 2), ["a\x1b[0;31mb\x1b[0m", "\x1b[0;31mcd\x1b[0m"]);
    }

    #[test]
    fn wide_characters_and_marks_stay_whole() {
        assert_eq!(rows("a日e\u{301}x", 2), ["a", "日", "e\u{301}x"]);
        assert_eq!(rows("a日b", 1), ["a", "b"]);
    }

    #[test]
    fn no_control_but_style_and_links_gets_through() {
        let hostile = "a\x1b]52;c;eA==\x07\x1b[2J\r\u{9b}\x1b]8;;u\u{9c}\x07b\x1bPq\x1b\\";
        assert_eq!(rows(hostile, 80), ["ab"]);
        assert_eq!(printable("a\x1b[2J\u{202e}\n"), "a␛[2J\u{fffd}↵");
    }
}
