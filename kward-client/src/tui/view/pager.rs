//! A job's scrollback, over the whole terminal.

use kward_proto::screen::{Cursor, Size};
use kward_proto::text;
use ratatui::style::Stylize;

use crate::outer::Picture;
use crate::rows::{self, ACCENT, row, spread};
use crate::tui::pager::Pager;

pub fn draw(pager: &Pager, size: Size) -> Picture<'static> {
    let (cols, height) = (usize::from(size.cols), usize::from(size.rows) - 1);
    let mut picture = Picture::default();
    for (index, line) in pager.lines.iter().enumerate().skip(pager.top) {
        if picture.rows.len() >= height {
            break;
        }
        if index == pager.cursor {
            picture.cursor =
                Cursor { row: picture.rows.len() as u16, visible: true, ..Cursor::default() };
        }
        let marked =
            marked(pager, line, pager.is_selecting() && pager.selection().contains(&index));
        picture.rows.extend(text::wrap(&marked, cols).into_iter().map(|row| row.text.into()));
    }
    picture.rows.resize(height, "".into());
    if pager.is_typing_query {
        let prompt = [" Search: ".fg(ACCENT).bold(), pager.query.as_str().into()];
        picture.cursor =
            Cursor { row: height as u16, col: rows::width(&prompt) as u16, ..picture.cursor };
        picture.rows.push(row(prompt).into());
    } else {
        picture.rows.push(status(pager, cols).into());
    }
    picture
}

fn status(pager: &Pager, cols: usize) -> String {
    let number = |index: usize| pager.first_number + index as u64;
    let place = format!(" {}/{} ", number(pager.cursor + 1), number(pager.lines.len()));
    let hint = match cols {
        _ if pager.is_query_missing => "Not found ".yellow(),
        ..70 => "/ v y q ".dim(),
        _ => "/ search · n N next · v select · y copy · q back ".dim(),
    };
    let title = rows::shorten(&pager.title, cols.saturating_sub(place.len() + hint.width() + 2));
    spread(vec![place.fg(ACCENT).reversed(), " ".into(), title.bold()], vec![hint], cols)
}

/// The line with its matches, or all of it if it is selected, in inverse video.
fn marked(pager: &Pager, line: &str, is_selected: bool) -> String {
    let matches = text::matches(&text::plain(line), &pager.query);
    let mut offset = 0;
    text::invert(if line.is_empty() && is_selected { " " } else { line }, |character| {
        let next = matches.get(matches.partition_point(|found| found.end <= offset));
        let is_match = next.is_some_and(|found| found.contains(&offset));
        offset += character.len_utf8();
        is_match != is_selected
    })
}
