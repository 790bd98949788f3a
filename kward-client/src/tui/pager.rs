//! Scrolling, searching and copying in a copy of one job's output.

use std::ops::RangeInclusive;

use kward_proto::screen::Size;
use kward_proto::text;
use terminput::{KeyCode, KeyModifiers};

use crate::outer::key::Key;

pub struct Pager {
    pub title: String,
    pub lines: Vec<String>,
    /// The job's own number for the first line.
    pub first_number: u64,
    pub top: usize,
    pub cursor: usize,
    pub selection_start: Option<usize>,
    pub query: String,
    pub is_typing_query: bool,
    pub is_query_missing: bool,
}

pub enum Outcome {
    Stay,
    Close,
    Copy(String),
}

impl Pager {
    pub fn new(title: String, first_number: u64, mut lines: Vec<String>, size: Size) -> Self {
        lines.resize(lines.len().max(1), String::new());
        let cursor = lines.len() - 1;
        let (query, selection_start) = (String::new(), None);
        let mut pager = Self {
            title,
            lines,
            first_number,
            top: 0,
            cursor,
            selection_start,
            query,
            is_typing_query: false,
            is_query_missing: false,
        };
        pager.keep_cursor_in_view(size);
        pager
    }

    pub fn selection(&self) -> RangeInclusive<usize> {
        let start = self.selection_start.unwrap_or(self.cursor);
        start.min(self.cursor)..=start.max(self.cursor)
    }

    pub fn is_selecting(&self) -> bool {
        self.selection_start.is_some()
    }

    pub fn press(&mut self, key: Key, size: Size) -> Outcome {
        self.is_query_missing = false;
        let outcome =
            if self.is_typing_query { self.edit_query(key) } else { self.navigate(key, size) };
        self.keep_cursor_in_view(size);
        outcome
    }

    /// Moves the view, and the cursor with it.
    pub fn scroll(&mut self, lines: isize, size: Size) {
        let last = self.lines.len() - 1;
        self.top = self.top.saturating_add_signed(lines).min(self.top_for(last, size));
        self.cursor = self.cursor.saturating_add_signed(lines).min(last);
        self.keep_cursor_in_view(size);
    }

    fn navigate(&mut self, key: Key, size: Size) -> Outcome {
        let page = size.rows as isize - 2;
        match (key.code, key.modifiers == KeyModifiers::CTRL) {
            (KeyCode::Up | KeyCode::Char('k'), false) => {
                self.cursor = self.cursor.saturating_sub(1)
            }
            (KeyCode::Down | KeyCode::Char('j'), false) => {
                self.cursor = (self.cursor + 1).min(self.lines.len() - 1)
            }
            (KeyCode::PageUp | KeyCode::Char('b'), _) => self.scroll(-page, size),
            (KeyCode::PageDown | KeyCode::Char(' ' | 'f'), _) => self.scroll(page, size),
            (KeyCode::Char('u'), _) => self.scroll(-page / 2, size),
            (KeyCode::Char('d'), _) => self.scroll(page / 2, size),
            (KeyCode::Home | KeyCode::Char('g'), _) => self.cursor = 0,
            (KeyCode::End | KeyCode::Char('G'), _) => self.cursor = self.lines.len() - 1,
            (KeyCode::Char('/' | '?'), _) => {
                (self.is_typing_query, self.query) = (true, String::new())
            }
            (KeyCode::Char('n'), _) => self.find(true, 1),
            (KeyCode::Char('N'), _) => self.find(false, 1),
            (KeyCode::Char('v' | 'V'), _) => {
                self.selection_start = self.selection_start.xor(Some(self.cursor))
            }
            (KeyCode::Enter | KeyCode::Char('y' | 'c'), false) => {
                let lines: Vec<_> =
                    self.lines[self.selection()].iter().map(|line| text::plain(line)).collect();
                return Outcome::Copy(lines.join("\n"));
            }
            (KeyCode::Esc, _) if self.is_selecting() => self.selection_start = None,
            (KeyCode::Esc | KeyCode::Char('q'), _) | (KeyCode::Char('c'), true) => {
                return Outcome::Close;
            }
            _ => {}
        }
        Outcome::Stay
    }

    fn edit_query(&mut self, key: Key) -> Outcome {
        match (key.text(), key.code) {
            (Some(character), _) => self.query.push(character),
            (_, KeyCode::Backspace) => self.is_typing_query = self.query.pop().is_some(),
            (_, KeyCode::Enter) => {
                self.is_typing_query = false;
                self.find(true, 0);
            }
            (_, KeyCode::Esc | KeyCode::Char('c')) => {
                (self.is_typing_query, self.query) = (false, String::new())
            }
            _ => {}
        }
        Outcome::Stay
    }

    /// Searches start upwards, since output is read from its end. They wrap around.
    fn find(&mut self, is_upwards: bool, skip: usize) {
        let count = self.lines.len();
        let mut order = (skip..=count)
            .map(|steps| (self.cursor + if is_upwards { count - steps } else { steps }) % count);
        let found = order
            .find(|&line| !text::matches(&text::plain(&self.lines[line]), &self.query).is_empty());
        self.is_query_missing = found.is_none() && !self.query.is_empty();
        self.cursor = found.unwrap_or(self.cursor);
    }

    pub fn keep_cursor_in_view(&mut self, size: Size) {
        self.top = self.top.clamp(self.top_for(self.cursor, size), self.cursor);
    }

    /// The first line of the view that ends with `last`.
    fn top_for(&self, last: usize, size: Size) -> usize {
        let mut room = usize::from(size.rows.saturating_sub(1));
        let mut fits = |line: &String| {
            room.checked_sub(text::wrap(line, size.cols.into()).len())
                .map(|left| room = left)
                .is_some()
        };
        last + 1 - self.lines[..=last].iter().rev().take_while(|line| fits(line)).count().max(1)
    }
}
