//! alacritty's grid, run without scrollback. Whatever can push a row off the top passes through
//! here, so that the row's text is taken first.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::{Dimensions, Grid as Cells};
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, Hyperlink, Processor, StandardCharset};
use kward_proto::screen::Size;
use kward_proto::style::{Color, Style};
use kward_proto::text::{MAX_MARKS, next_tab_stop};
use unicode_width::UnicodeWidthChar;

use super::Effects;
use super::cells::{self, Purpose, WRITTEN};
use super::saved::SavedScreen;

/// What the links on one screen may hold. Each cell could have its own, of 2 kB.
const MAX_LINK_BYTES: usize = 2 << 20;
/// Tabs that move nothing, but belong to the line, as the empty fields of a wide table do.
const MAX_TABS_AT_EDGE: usize = 1000;

thread_local! {
    /// It only ever gets whole sequences, so all grids can share it and its 2 MiB buffer.
    static PARSER: RefCell<Processor> = RefCell::default();
}

#[derive(Clone, Default)]
pub struct Replies(Rc<RefCell<Vec<u8>>>);

impl EventListener for Replies {
    fn send_event(&self, event: Event) {
        if let Event::PtyWrite(reply) = event {
            self.0.borrow_mut().extend_from_slice(reply.as_bytes());
        }
    }
}

pub struct Grid {
    pub term: Term<Replies>,
    pub effects: Effects,
    replies: Replies,
    pen: Style,
    /// Of the links that have begun since those on the screen were counted.
    new_link_bytes: usize,
    /// alacritty keeps these three to itself.
    pub region: Range<i32>,
    pub charset: CharsetIndex,
    pub default_tab_stops: bool,
    /// The last row that scrolled off continues in the top row.
    pub line_is_open: bool,
    /// The primary screen's lines while the alternate screen hides them.
    hidden_lines: String,
    /// That screen itself, which alacritty does not show.
    pub hidden: Option<SavedScreen>,
    /// Each row as last displayed, and whether it has changed since.
    rows: Vec<String>,
    stale: Vec<bool>,
}

impl Grid {
    pub fn new(size: Size) -> Self {
        let replies = Replies::default();
        let mut grid = Self {
            term: Term::new(with_history(0), &dimensions(size), replies.clone()),
            effects: Effects::default(),
            replies,
            pen: Style::default(),
            new_link_bytes: 0,
            region: 0..size.rows.into(),
            charset: CharsetIndex::G0,
            default_tab_stops: true,
            line_is_open: false,
            hidden_lines: String::new(),
            hidden: None,
            rows: vec![String::new(); size.rows.into()],
            stale: vec![false; size.rows.into()],
        };
        grid.set_pen(Style::default());
        grid
    }

    pub fn size(&self) -> Size {
        Size { cols: self.term.columns() as u16, rows: self.term.screen_lines() as u16 }
    }

    /// The cursor's row and column.
    #[inline]
    pub fn cursor(&self) -> (i32, usize) {
        let point = self.term.grid().cursor.point;
        (point.line.0, point.column.0)
    }

    #[inline]
    pub fn has(&self, mode: TermMode) -> bool {
        self.term.mode().contains(mode)
    }

    pub fn pen(&self) -> Style {
        self.pen
    }

    #[inline]
    pub fn set_pen(&mut self, pen: Style) {
        self.pen = pen;
        cells::set_style(&mut self.term.grid_mut().cursor.template, pen);
    }

    /// An empty target ends the link.
    pub fn set_link(&mut self, target: &str) {
        self.new_link_bytes += target.len();
        if self.new_link_bytes > MAX_LINK_BYTES {
            self.new_link_bytes = 0;
            self.limit_links();
        }
        self.term.set_hyperlink(
            (!target.is_empty()).then(|| Hyperlink { id: Some(String::new()), uri: target.into() }),
        );
    }

    /// Keeps the lowest links, which are likely the newest.
    fn limit_links(&mut self) {
        let (mut bytes, mut last) = (0, None);
        for row in (0..self.size().rows).rev() {
            for cell in &mut self.term.grid_mut()[Line(row.into())][..] {
                let Some(link) = cell.hyperlink() else { continue };
                if last.replace(link.uri().as_ptr()) != Some(link.uri().as_ptr()) {
                    bytes += link.uri().len();
                }
                if bytes > MAX_LINK_BYTES {
                    cell.set_hyperlink(None);
                }
            }
        }
        self.stale.fill(true);
    }

    /// Leaves a whole sequence to alacritty.
    pub fn forward(&mut self, sequence: &[u8]) {
        PARSER.with_borrow_mut(|parser| parser.advance(&mut self.term, sequence));
        self.effects.replies.append(&mut self.replies.0.borrow_mut());
        // Restoring the cursor restores a pen as well.
        self.set_pen(cells::style_of(&self.term.grid().cursor.template));
        self.stale.fill(true);
    }

    #[inline]
    pub fn touch_cursor_row(&mut self) {
        let (row, _) = self.cursor();
        self.stale[row as usize] = true;
    }

    /// Whether a line feed now would open an empty last row, in which text behaves as by default.
    pub fn scrolls_plainly(&self) -> bool {
        let rows = i32::from(self.size().rows);
        self.cursor() == (rows - 1, 0)
            && self.region == (0..rows)
            && !self.has(TermMode::ALT_SCREEN)
            && self.writes_plainly()
            && self.charset == CharsetIndex::G0
            && self.default_tab_stops
            && self.pen.background == Color::Default
            && self.term.grid().cursor.template.hyperlink().is_none()
            && !cells::wraps(self.row(rows - 1))
    }

    #[inline]
    fn writes_plainly(&self) -> bool {
        *self.term.mode() & (TermMode::LINE_WRAP | TermMode::INSERT) == TermMode::LINE_WRAP
            && self.term.grid().cursor.charsets[self.charset] == StandardCharset::Ascii
    }

    pub fn print(&mut self, text: &[u8]) {
        let writes_plainly = self.writes_plainly();
        if writes_plainly && text.is_ascii() {
            return self.print_ascii(text);
        }
        for chunk in text.utf8_chunks() {
            let replacement = (!chunk.invalid().is_empty()).then_some(char::REPLACEMENT_CHARACTER);
            for character in chunk.valid().chars().chain(replacement) {
                match character {
                    ' '..='~' if writes_plainly => self.print_ascii(&[character as u8]),
                    _ => self.print_char(character),
                }
            }
        }
    }

    /// Fills a row at a time, which takes a third of the time of a call for each character.
    fn print_ascii(&mut self, mut text: &[u8]) {
        let cols = self.term.columns();
        while !text.is_empty() {
            if self.term.grid().cursor.input_needs_wrap {
                self.wrap();
            }
            self.touch_cursor_row();
            let (line, start) = self.cursor();
            let end = cols.min(start + text.len());
            let grid = self.term.grid_mut();
            let template = grid.cursor.template.clone();
            let row = &mut grid[Line(line)];
            if start > 0 && row[Column(start)].flags.contains(Flags::WIDE_CHAR_SPACER) {
                row[Column(start - 1)].clear_wide();
            }
            if end < cols && row[Column(end - 1)].flags.contains(Flags::WIDE_CHAR) {
                row[Column(end)].flags.remove(Flags::WIDE_CHAR_SPACER);
            }
            for (cell, &byte) in row[Column(start)..Column(end)].iter_mut().zip(text) {
                // A space over earlier text is there to erase it.
                let erases = (byte == b' ') & cell.flags.contains(WRITTEN);
                cell.flags = if erases { template.flags - WRITTEN } else { template.flags };
                (cell.c, cell.fg, cell.bg) = (byte.into(), template.fg, template.bg);
                if cell.extra.is_some() || template.extra.is_some() {
                    cell.extra.clone_from(&template.extra);
                }
            }
            grid.cursor.point.column = Column(end.min(cols - 1));
            grid.cursor.input_needs_wrap = end == cols;
            text = &text[end - start..];
        }
    }

    pub fn print_char(&mut self, character: char) {
        let Some(width) = character.width() else { return };
        if width == 0 {
            return self.add_mark(character);
        }
        let at_edge = self.term.grid().cursor.input_needs_wrap;
        let too_wide = width > 1 && self.cursor().1 + 1 == self.term.columns();
        if self.has(TermMode::LINE_WRAP) && (at_edge || too_wide) {
            if !at_edge {
                self.term.input(' ');
                self.term.grid_mut().cursor_cell().flags.insert(Flags::LEADING_WIDE_CHAR_SPACER);
            }
            self.wrap();
        }
        self.term.input(character);
        self.touch_cursor_row();
    }

    fn add_mark(&mut self, mark: char) {
        let (line, col) = self.cursor();
        let Some(mut col) =
            (col + usize::from(self.term.grid().cursor.input_needs_wrap)).checked_sub(1)
        else {
            return;
        };
        let row = &mut self.term.grid_mut()[Line(line)];
        if row[Column(col)].flags.contains(Flags::WIDE_CHAR_SPACER) {
            col = col.saturating_sub(1);
        }
        let marks = |cell: &Cell| cell.zerowidth().map_or(0, <[char]>::len);
        let has_room = match marks(&row[Column(col)]) {
            ..MAX_MARKS => true,
            _ if mark != '\t' => false,
            // Only the last two cells take tabs, but a program can shift them along to fill the row.
            MAX_MARKS => row[..].iter().filter(|cell| marks(cell) > MAX_MARKS).count() < 2,
            count => count < MAX_TABS_AT_EDGE,
        };
        if has_room {
            row[Column(col)].push_zerowidth(mark);
        }
        self.touch_cursor_row();
    }

    /// Moves to the next stop, and leaves a trace so that the line is recorded with its tab.
    pub fn tab(&mut self) {
        let (line, col) = self.cursor();
        let stop = next_tab_stop(col, self.term.columns());
        if !self.default_tab_stops {
            self.term.move_forward_tabs(1);
        } else if stop == col {
            self.add_mark('\t');
        } else {
            let grid = self.term.grid_mut();
            if grid[Line(line)][Column(col)..Column(stop)].iter().all(cells::is_erased) {
                grid.cursor_cell().c = '\t';
            }
            grid.cursor.point.column = Column(stop);
            self.touch_cursor_row();
        }
    }

    fn wrap(&mut self) {
        self.term.grid_mut().cursor_cell().flags.insert(Flags::WRAPLINE);
        self.touch_cursor_row();
        // Unlike a line feed, wrapping does not paint the new row in the pen's background.
        let pen = self.pen;
        self.set_pen(Style::default());
        self.line_feed();
        self.set_pen(pen);
        self.term.carriage_return();
    }

    pub fn line_feed(&mut self) {
        if self.cursor().0 + 1 == self.region.end {
            self.scroll_up(1);
        } else {
            self.term.linefeed();
        }
    }

    pub fn scroll_up(&mut self, count: usize) {
        let count = count.min(self.region.len());
        if self.region.start == 0 && !self.has(TermMode::ALT_SCREEN) {
            self.record(0..count as i32);
        }
        self.term.scroll_up(count);
        self.stale.fill(true);
    }

    /// Takes the numbers of DECSTBM.
    pub fn set_region(&mut self, top: u32, bottom: u32) {
        let rows = u32::from(self.size().rows);
        let (top, bottom) = (top.max(1), if bottom == 0 { rows } else { bottom.min(rows) });
        if top < bottom {
            self.region = top as i32 - 1..bottom as i32;
            self.term.set_scrolling_region(top as usize, Some(bottom as usize));
        }
    }

    pub fn scroll_off_all_above_cursor(&mut self) {
        let (row, _) = self.cursor();
        if row > 0 {
            self.scroll_up(row as usize);
            self.term.grid_mut().cursor.point.line = Line(0);
        }
    }

    /// Erases the screen. What it held stays in the scrollback.
    pub fn clear(&mut self) {
        if !self.has(TermMode::ALT_SCREEN) {
            let text = self.lines(0..self.filled_rows());
            self.effects.scrolled.extend_from_slice(text.as_bytes());
            self.line_is_open = false;
        }
        self.term.grid_mut().reset_region(..);
        self.stale.fill(true);
    }

    pub fn reset(&mut self) {
        self.set_alternate(false);
        self.clear();
        self.forward(b"\x1bc");
        self.region = 0..self.size().rows.into();
        (self.charset, self.default_tab_stops) = (CharsetIndex::G0, true);
    }

    pub fn set_alternate(&mut self, alternate: bool) {
        if alternate == self.has(TermMode::ALT_SCREEN) {
            return;
        }
        self.hidden_lines = if alternate { self.remaining_lines() } else { String::new() };
        self.hidden = alternate.then(|| SavedScreen::of(self));
        let size = self.size();
        self.forward(if alternate { b"\x1b[?1049h" } else { b"\x1b[?1049l" });
        if self.size() != size {
            self.replace_cells(size);
        }
        self.record_history();
    }

    /// alacritty always holds an alternate screen, which most jobs never use.
    pub fn free_alternate(&mut self) {
        if !self.has(TermMode::ALT_SCREEN) {
            let saved_cursor = self.term.grid().saved_cursor.clone();
            self.term.swap_alt();
            self.replace_cells(Size { cols: 2, rows: 1 });
            self.term.grid_mut().cursor = Default::default();
            self.term.swap_alt();
            self.term.grid_mut().saved_cursor = saved_cursor;
        }
    }

    fn replace_cells(&mut self, size: Size) {
        let old = std::mem::replace(
            self.term.grid_mut(),
            Cells::new(size.rows.into(), size.cols.into(), 0),
        );
        let grid = self.term.grid_mut();
        (grid.cursor, grid.saved_cursor) = (old.cursor, old.saved_cursor);
        grid.reset_region(..);
    }

    pub fn resize(&mut self, size: Size) {
        let old = self.size();
        if size == old {
            return;
        }
        // Rewrapping pushes rows off the top, so alacritty gets scrollback for just this call.
        self.term.set_options(with_history(usize::from(old.rows) * usize::from(old.cols)));
        self.term.resize(dimensions(size));
        self.record_history();
        self.region = 0..size.rows.into();
        self.rows.resize(size.rows.into(), String::new());
        self.stale = vec![true; size.rows.into()];
    }

    fn record_history(&mut self) {
        if !self.has(TermMode::ALT_SCREEN) {
            self.record(-(self.term.history_size() as i32)..0);
            self.term.grid_mut().update_history(0);
            self.term.grid_mut().truncate();
        }
    }

    fn record(&mut self, rows: Range<i32>) {
        for row in rows {
            let text = cells::row_text(self.row(row), Purpose::Record);
            self.line_is_open = cells::wraps(self.row(row));
            self.effects.scrolled.extend_from_slice(text.as_bytes());
            self.effects.scrolled.extend((!self.line_is_open).then_some(b'\n'));
        }
    }

    pub fn display_rows(&mut self) -> &[String] {
        for row in 0..self.rows.len() {
            if std::mem::take(&mut self.stale[row]) {
                self.rows[row] = cells::row_text(self.row(row as i32), Purpose::Display);
            }
        }
        &self.rows
    }

    pub fn wrapped_rows(&self) -> Vec<u16> {
        // Looking at a row's end is slow when it is not in the cache, and an empty row does not wrap.
        let has_text =
            |row: &u16| self.stale[usize::from(*row)] || !self.rows[usize::from(*row)].is_empty();
        (0..self.size().rows)
            .filter(has_text)
            .filter(|&row| cells::wraps(self.row(row.into())))
            .collect()
    }

    pub fn remaining_lines(&self) -> String {
        match self.has(TermMode::ALT_SCREEN) {
            true => self.hidden_lines.clone(),
            false => self.lines(0..self.filled_rows().max(self.cursor().0)),
        }
    }

    /// The whole lines that end more than `reach` rows above the cursor.
    pub fn completed_lines(&self, reach: u16) -> String {
        let rows = if self.has(TermMode::ALT_SCREEN) {
            0..0
        } else {
            0..self.cursor().0 - i32::from(reach)
        };
        let last = rows.rev().find(|&row| !cells::wraps(self.row(row)));
        last.map(|last| self.lines(0..last + 1)).unwrap_or_default()
    }

    fn lines(&self, rows: Range<i32>) -> String {
        let (mut text, mut open) = (String::new(), self.line_is_open);
        for row in rows.map(|row| self.row(row)) {
            text += &cells::row_text(row, Purpose::Record);
            open = cells::wraps(row);
            text.extend((!open).then_some('\n'));
        }
        text.extend(open.then_some('\n'));
        text
    }

    fn filled_rows(&self) -> i32 {
        let mut rows = 0..i32::from(self.size().rows);
        rows.rfind(|&row| !self.row(row).iter().all(cells::is_erased)).map_or(0, |row| row + 1)
    }

    pub fn row(&self, row: i32) -> &[Cell] {
        &self.term.grid()[Line(row)][..]
    }
}

fn with_history(scrolling_history: usize) -> Config {
    Config { scrolling_history, ..Config::default() }
}

fn dimensions(size: Size) -> TermSize {
    TermSize::new(size.cols.into(), size.rows.into())
}
