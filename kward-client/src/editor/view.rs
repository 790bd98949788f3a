//! The editor's picture: numbered lines over a status row. Only the lines in view are looked at.

use std::ops::Range;

use kward_proto::screen::Cursor;
use kward_proto::text::{self, LineWriter, TAB_WIDTH, printable};
use ratatui::style::{Style, Stylize};

use super::colors;
use super::state::{Editor, Prompt};
use crate::buffer::first_line;
use crate::keymap::{Action, Edit};
use crate::outer::Picture;
use crate::rows::{self, ACCENT, spread};

/// How far above the view a comment or a string may begin and still be recognized.
const LOOK_BACK: usize = 16 << 10;
/// Beyond this much text in view, as in a minified file, there are no colours.
const MAX_COLORED: usize = 64 << 10;

/// The first line and column in view, counted from 0.
#[derive(Clone, Copy, Default)]
pub struct Viewport {
    line: usize,
    col: usize,
}

/// Where things are, for one picture.
struct Layout {
    viewport: Viewport,
    /// The offset of the first line in view.
    top: usize,
    cursor_line: usize,
    cursor_col: usize,
    gutter: usize,
    height: usize,
    width: usize,
}

impl Layout {
    /// With the viewport moved as little as it takes to show the cursor.
    fn of(editor: &Editor) -> Self {
        let (before, after) = editor.buffer.text().split_at(editor.buffer.cursor());
        let count_lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        let start_of = |lines_up| {
            memchr::memrchr_iter(b'\n', before.as_bytes()).nth(lines_up).map_or(0, |end| end + 1)
        };
        let cursor_line = count_lines(before);
        let cursor_col = cells(&before[start_of(0)..]).last().map_or(0, |cell| cell.cols.end);
        let gutter = (cursor_line + count_lines(after) + 1).to_string().len().max(3) + 2;
        let (height, width) = (
            usize::from(editor.size.rows).max(2) - 1,
            usize::from(editor.size.cols).saturating_sub(gutter).max(2),
        );
        let line =
            editor.viewport.line.clamp((cursor_line + 1).saturating_sub(height), cursor_line);
        let col = if cursor_col + 2 <= width {
            0
        } else {
            editor.viewport.col.clamp(cursor_col + 2 - width, cursor_col)
        };
        Self {
            viewport: Viewport { line, col },
            top: start_of(cursor_line - line),
            cursor_line,
            cursor_col,
            gutter,
            height,
            width,
        }
    }

    /// Each line in view, with its offset.
    fn lines<'a>(&self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        let next = move |&start: &usize| text[start..].find('\n').map(|end| start + end + 1);
        std::iter::successors(Some(self.top), next)
            .take(self.height)
            .map(move |start| (start, first_line(&text[start..])))
    }
}

struct Cell {
    offset: usize,
    character: char,
    cols: Range<usize>,
}

fn cells(line: &str) -> impl Iterator<Item = Cell> {
    line.char_indices().scan(0, |col, (offset, character)| {
        let start = *col;
        *col += match character {
            '\t' => TAB_WIDTH - start % TAB_WIDTH,
            ' '..='~' => 1,
            _ => text::width(&printable(character.encode_utf8(&mut [0; 4]))),
        };
        Some(Cell { offset, character, cols: start..*col })
    })
}

/// The place in the text that is drawn at a cell.
pub fn offset_at(editor: &Editor, row: u16, col: u16) -> usize {
    let layout = Layout::of(editor);
    let col = usize::from(col).saturating_sub(layout.gutter) + layout.viewport.col;
    let (start, line) =
        layout.lines(editor.buffer.text()).take(usize::from(row) + 1).last().unwrap_or_default();
    start + cells(line).find(|cell| cell.cols.end > col).map_or(line.len(), |cell| cell.offset)
}

pub fn draw(editor: &Editor) -> (Picture<'static>, Viewport) {
    let (layout, text) = (Layout::of(editor), editor.buffer.text());
    let end = layout.lines(text).last().map_or(layout.top, |(start, line)| start + line.len());
    let from = text[..text.floor_char_boundary(layout.top.saturating_sub(LOOK_BACK))]
        .rfind('\n')
        .map_or(0, |end| end + 1);
    let language = editor.language.filter(|_| end - from <= MAX_COLORED);
    let colors = language
        .map(|language| colors::of(&text[from..end], layout.top - from, language))
        .unwrap_or_default();
    let matches = text::matches(&text[layout.top..end], &editor.query);
    let style_at = |offset: usize| {
        let color = colors.get(colors.partition_point(|(range, _)| range.end <= offset - from));
        let style = color
            .filter(|(range, _)| range.start <= offset - from)
            .map_or(Style::new(), |(_, style)| *style);
        let found = matches.get(matches.partition_point(|range| range.end <= offset - layout.top));
        match found.is_some_and(|range| range.start <= offset - layout.top) {
            _ if editor.selection().contains(&offset) => Style::new().reversed(),
            true => style.bold().underlined(),
            false => style,
        }
    };

    let mut picture = Picture::default();
    for ((start, line), index) in layout.lines(text).zip(layout.viewport.line..) {
        let mut writer = LineWriter::default();
        writer.set(
            rows::convert(if index == layout.cursor_line {
                Style::new().fg(ACCENT)
            } else {
                Style::new().dim()
            }),
            "",
        );
        writer.push_str(&format!("{:>1$} ", index + 1, layout.gutter - 1));
        let (left, right) = (layout.viewport.col, layout.viewport.col + layout.width);
        for cell in cells(line)
            .skip_while(|cell| cell.cols.end <= left && left > 0)
            .take_while(|cell| cell.cols.end <= right)
        {
            writer.set(rows::convert(style_at(start + cell.offset)), "");
            match cell.character {
                ' '..='~' => writer.push(cell.character),
                _ if cell.character == '\t' || cell.cols.start < left => {
                    (cell.cols.start.max(left)..cell.cols.end).for_each(|_| writer.push(' '))
                }
                other => writer.push_str(&printable(other.encode_utf8(&mut [0; 4]))),
            }
        }
        picture.rows.push(writer.finish().into());
    }
    picture.rows.resize(layout.height, "".into());
    let (status, prompt_col) = status(editor, &layout);
    picture.rows.push(status.into());
    let in_text = (
        layout.cursor_line - layout.viewport.line,
        layout.gutter + layout.cursor_col - layout.viewport.col,
    );
    let (row, col) = prompt_col.map_or(in_text, |col| (layout.height, col));
    picture.cursor = Cursor { row: row as u16, col: col as u16, visible: true, shape: 0 };
    (picture, layout.viewport)
}

/// The last row, and the cursor's column if it is there.
fn status(editor: &Editor, layout: &Layout) -> (String, Option<usize>) {
    let cols = usize::from(editor.size.cols);
    let message = editor.message.as_ref().map(|message| format!(" {message} ").yellow());
    let question = match editor.prompt {
        Prompt::Find { .. } => vec![" Search: ".fg(ACCENT).bold(), editor.query.as_str().into()],
        Prompt::SaveBeforeQuit => {
            vec![" Save your changes? ".yellow().bold(), "y, n or Esc ".into()]
        }
        Prompt::Overwrite { .. } => {
            vec![" Changed on disk. Overwrite? ".yellow().bold(), "y or n ".into()]
        }
        Prompt::None => {
            let name = rows::shorten(&editor.file.path.to_string_lossy(), cols / 2);
            let mut left = vec![format!(" {name} ").fg(ACCENT).reversed()];
            left.extend(message.or_else(|| editor.is_modified().then(|| " modified".into())));
            let hints = [(Edit::Save, "save"), (Edit::Quit, "quit"), (Edit::Find, "search")];
            let mut right: Vec<_> = hints
                .iter()
                .filter_map(|(edit, what)| editor.keymap.hint(Action::Edit(*edit), what))
                .collect();
            let place = format!("{}:{} ", layout.cursor_line + 1, layout.cursor_col + 1);
            while rows::width(&left)
                + right.iter().map(|hint| hint.len() + 3).sum::<usize>()
                + place.len()
                >= cols
                && right.pop().is_some()
            {}
            right.push(place);
            return (spread(left, vec![right.join(" · ").dim()], cols), None);
        }
    };
    let col = rows::width(&question);
    (spread(question, message.into_iter().collect(), cols), Some(col))
}
