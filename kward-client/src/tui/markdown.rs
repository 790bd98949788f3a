//! A reply's Markdown as rows of styled text.

use kward_proto::text::{self, link_addresses};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use crate::rows::{self, ACCENT, row};

const CODE_INDENT: &str = "  ";

/// It follows a text that grows, and lays out only the blocks that can still change.
#[derive(Default)]
pub struct Layout {
    pub rows: Vec<String>,
    settled: Settled,
}

/// How much of the text, and how many of the rows, are final.
#[derive(Clone, Default)]
struct Settled {
    text: usize,
    rows: usize,
    /// If that is inside a block of code, the line that opened it.
    fence: String,
}

struct Writer<'a> {
    rows: &'a mut Vec<String>,
    cols: usize,
    line: Vec<Span<'static>>,
    /// `line` holds only the speaker's name, after which a paragraph may follow.
    is_after_name: bool,
    styles: Vec<Style>,
    /// For each list item and quote that is open: what its next row starts with, and later ones.
    margins: Vec<(String, String)>,
    /// The next number of each open list, if it has numbers.
    lists: Vec<Option<u64>>,
    /// Each open link's address, and where in `line` its text starts.
    links: Vec<(String, usize)>,
    code: Option<String>,
    table: Vec<Vec<String>>,
    wants_gap: bool,
}

impl Layout {
    pub fn extend(&mut self, speaker: Span<'static>, markdown: &str, cols: usize) {
        let Settled { text: start, rows, fence } = self.settled.clone();
        self.rows.truncate(rows);
        let rest = [&fence, &markdown[start..]].concat();
        let (styles, margins, lists, links, code, table) = Default::default();
        let (rows, line) = (&mut self.rows, if start == 0 { vec![speaker] } else { Vec::new() });
        let mut writer = Writer {
            rows,
            cols,
            line,
            is_after_name: start == 0,
            styles,
            margins,
            lists,
            links,
            code,
            table,
            wants_gap: start > 0 && fence.is_empty(),
        };
        let (mut depth, mut last_block, mut open_code) = (0, self.settled.clone(), None);
        for (event, range) in
            Parser::new_ext(&rest, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS)
                .into_offset_iter()
        {
            if depth == 0 && !writer.is_after_name && range.start >= fence.len() {
                // The last block may yet turn out to be part of the one before it.
                let text = markdown[..start + range.start - fence.len()]
                    .rfind('\n')
                    .map_or(0, |end| end + 1);
                self.settled = std::mem::replace(
                    &mut last_block,
                    Settled { text, rows: writer.rows.len(), fence: String::new() },
                );
            }
            if depth == 1 && event == Event::End(TagEnd::CodeBlock) {
                let is_open = |(first, code): &(&str, &str)| {
                    first.starts_with("```")
                        && code.contains('\n')
                        && writer.code.as_deref() == Some(code)
                };
                let is_at_margin = range.start == 0 || rest[..range.start].ends_with('\n');
                open_code = rest[range.start..]
                    .split_once('\n')
                    .filter(|block| is_at_margin && is_open(block));
            }
            depth += i32::from(matches!(event, Event::Start(_)))
                - i32::from(matches!(event, Event::End(_)));
            writer.take(event);
        }
        writer.end_line();
        if let Some((first, code)) = open_code {
            let last = code.rsplit('\n').next().unwrap_or_default();
            let rows = writer.rows.len() - writer.code_rows(last).len();
            self.settled =
                Settled { text: markdown.len() - last.len(), rows, fence: format!("{first}\n") };
        }
    }
}

impl Writer<'_> {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) if let Some(code) = &mut self.code => {
                code.push_str(&text)
            }
            Event::Code(code) if crate::outer::allows_color() => {
                self.add(&code, Style::new().fg(ACCENT))
            }
            Event::Code(code) => self.add(&format!("`{code}`"), Style::new()),
            Event::Text(text) | Event::InlineHtml(text) => self.add(&text, Style::new()),
            // A model that breaks a line means it.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => {
                self.add(if is_done { "[x] " } else { "[ ] " }, Style::new())
            }
            Event::Rule => {
                self.end_line();
                self.push_row(&row(["─".repeat(self.room().min(24)).dim()]));
                self.wants_gap = true;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        if matches!(
            tag,
            Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::HtmlBlock
                | Tag::List(_)
                | Tag::Table(_)
        ) {
            self.end_line();
        }
        match tag {
            Tag::Heading { .. } | Tag::Strong => self.styles.push(Style::new().bold()),
            Tag::Emphasis => self.styles.push(Style::new().italic()),
            Tag::BlockQuote(_) => {
                self.take_gap();
                self.margins.push(("│ ".into(), "│ ".into()));
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.code = Some(String::new()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.take_gap();
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                let marker = number.map_or("• ".into(), |number| format!("{number}. "));
                self.margins.push((marker.clone(), " ".repeat(text::width(&marker))));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.line.len()))
            }
            Tag::TableHead => {
                self.table.push(Vec::new());
                self.styles.push(Style::new().bold());
            }
            Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::TableHead | TagEnd::Heading(_) => {
                _ = self.styles.pop()
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::CodeBlock | TagEnd::HtmlBlock => self.end_code(),
            TagEnd::Link | TagEnd::Image => {
                // The address is always shown, so that a link cannot pose as another.
                let (address, start) = self.links.pop().unwrap_or_default();
                if self
                    .line
                    .iter()
                    .skip(start)
                    .map(|span| span.content.as_ref())
                    .collect::<String>()
                    != address
                {
                    self.add(&format!(" ({address})"), Style::new().dim());
                }
            }
            TagEnd::TableCell => {
                let cell = row(std::mem::take(&mut self.line));
                self.table.last_mut().into_iter().for_each(|cells| cells.push(cell.clone()));
            }
            TagEnd::Table => self.end_table(),
            _ => {}
        }
        let ends_block = matches!(
            tag,
            TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::CodeBlock
                | TagEnd::HtmlBlock
                | TagEnd::Table
                | TagEnd::BlockQuote(_)
        );
        if ends_block || (matches!(tag, TagEnd::List(_)) && self.lists.is_empty()) {
            self.end_line();
            self.wants_gap = true;
        }
    }

    fn add(&mut self, text: &str, style: Style) {
        self.line.push(Span::styled(
            text.to_owned(),
            self.styles.iter().fold(style, |style, outer| style.patch(*outer)),
        ));
    }

    fn end_line(&mut self) {
        self.is_after_name = false;
        if !self.line.is_empty() {
            let line = row(std::mem::take(&mut self.line));
            self.push_wrapped(&line);
        }
    }

    fn end_code(&mut self) {
        let code = self.code.take().unwrap_or_default();
        self.code_rows(&code).iter().for_each(|row| self.push_row(row));
    }

    fn code_rows(&self, code: &str) -> Vec<String> {
        let wrap = |line: &str| {
            text::wrap(&row([line.replace('\t', "    ").green()]), self.room() - CODE_INDENT.len())
        };
        code.lines().flat_map(wrap).map(|wrapped| [CODE_INDENT, &wrapped.text].concat()).collect()
    }

    /// In columns if they fit, and else a row of the table at a time.
    fn end_table(&mut self) {
        let (table, width) =
            (std::mem::take(&mut self.table), |cell: &String| text::width(&text::plain(cell)));
        let widest = |column| {
            table.iter().filter_map(|cells| cells.get(column).map(width)).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..table.first().map_or(0, Vec::len)).map(widest).collect();
        let fits = widths.iter().map(|width| width + 3).sum::<usize>() <= self.room() + 3;
        for cells in &table {
            let padded = cells.iter().zip(&widths).map(|(cell, wanted)| {
                cell.clone() + &" ".repeat(if fits { wanted - width(cell) } else { 0 })
            });
            self.push_wrapped(padded.collect::<Vec<_>>().join(&row([" │ ".dim()])).trim_end());
        }
    }

    fn push_wrapped(&mut self, line: &str) {
        text::wrap_words(&link_addresses(line.into()), self.room())
            .iter()
            .for_each(|row| self.push_row(row));
    }

    fn push_row(&mut self, text: &str) {
        self.take_gap();
        let margin: String = self
            .margins
            .iter_mut()
            .map(|(next, later)| std::mem::replace(next, later.clone()))
            .collect();
        self.rows.push(row([" ".into(), rows::shorten(&margin, self.cols / 2).dim()]) + text);
    }

    fn take_gap(&mut self) {
        self.rows.extend(std::mem::take(&mut self.wants_gap).then(String::new));
    }

    fn room(&self) -> usize {
        let margin: usize = self.margins.iter().map(|(next, _)| text::width(next)).sum();
        self.cols - 2 - margin.min(self.cols / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = "Some **bold** text, and [a link](https://a.test) that wraps.\n\n# Steps\n\n1. One\n   - inner\n2. Two\n\n\
        ```sh\nif a; then\n\tb\nfi\n```\n> quoted\n\n| a | long |\n|---|---|\n| bbb | c |\n\nTitle\n---\n\nlast \x1b[2J";

    #[test]
    fn the_whole_lines_of_an_open_block_of_code_are_final() {
        let mut layout = Layout::default();
        layout.extend("AI  ".into(), "a\n```sh\nb\n\nc", 30);
        assert_eq!((layout.settled.text, layout.settled.rows, layout.rows.len()), (11, 4, 5));
    }

    #[test]
    fn a_reply_is_laid_out_the_same_whole_or_a_character_at_a_time() {
        let (mut whole, mut streamed) = (Layout::default(), Layout::default());
        whole.extend("AI  ".into(), REPLY, 30);
        REPLY.char_indices().for_each(|(at, last)| {
            streamed.extend("AI  ".into(), &REPLY[..at + last.len_utf8()], 30)
        });
        assert_eq!(streamed.rows, whole.rows);
        assert!(streamed.settled.text > REPLY.len() / 2);
        let plain: Vec<_> = whole.rows.iter().map(|row| text::plain(row)).collect();
        let expected = " AI  Some bold text, and a\n link (https://a.test) that\n wraps.\n\n Steps\n\n 1. One\n    • inner\n 2. Two\n\n   \
            if a; then\n       b\n   fi\n\n │ quoted\n\n a   │ long\n bbb │ c\n\n Title\n\n last ␛[2J";
        assert_eq!(plain.join("\n"), expected);
    }
}
