//! Shows a job in the user's own terminal, as if it ran there: lines that have scrolled off are
//! printed for good, and the job's screen is redrawn below them.

use std::fmt::Write;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kward_proto::screen::{Alert, InputModes, Screen, ScreenUpdate, Size};
use kward_proto::text;

use crate::outer::{self, Painter, Picture};

pub struct Inline {
    painter: Painter,
    mirrors_modes: bool,
    is_full_screen: Arc<AtomicBool>,
    screen: Option<Screen>,
    /// Styled text that has not been printed.
    scrolled: Vec<u8>,
    /// The rows now below the printed lines, and which of them holds the cursor.
    drawn: Vec<String>,
    cursor_row: usize,
}

impl Inline {
    pub fn new(mirrors_modes: bool, is_full_screen: Arc<AtomicBool>) -> Self {
        let painter = Painter::new(outer::size());
        Self {
            painter,
            mirrors_modes,
            is_full_screen,
            screen: None,
            scrolled: Vec::new(),
            drawn: Vec::new(),
            cursor_row: 0,
        }
    }

    pub fn add_lines(&mut self, text: &[u8]) {
        self.scrolled.extend_from_slice(text);
    }

    pub fn change_screen(&mut self, update: ScreenUpdate) {
        update.apply_to(&mut self.screen);
    }

    pub fn alert(&mut self, alert: &Alert) {
        self.painter.alert(alert);
    }

    pub fn resize(&mut self) -> Size {
        self.painter.resize(outer::size());
        self.drawn.clear();
        self.painter.size()
    }

    pub fn draw(&mut self) -> io::Result<()> {
        let alternate = self.screen.as_ref().is_some_and(|screen| screen.state.alternate);
        if self.is_full_screen.swap(alternate, Ordering::Relaxed) != alternate {
            self.painter.use_alternate_screen(alternate);
        }
        let state = self.screen.as_ref().map(|screen| &screen.state);
        let modes =
            state.filter(|_| self.mirrors_modes).map_or(InputModes::default(), |state| state.modes);
        // On the primary screen, the job's rows are not where mouse reports would say.
        self.painter.set_modes(if alternate {
            modes
        } else {
            InputModes { mouse: Default::default(), kitty_flags: 0, modify_other_keys: 0, ..modes }
        });
        self.painter.set_title(state.map_or("", |state| &state.title));
        match &self.screen {
            Some(screen) if alternate => {
                self.painter.paint(Picture::of_screen(screen, self.painter.size()))
            }
            _ => self.draw_primary(),
        }
        self.painter.flush()
    }

    fn draw_primary(&mut self) {
        let size = self.painter.size();
        let mut out = String::from("\r");
        move_by(&mut out, self.cursor_row, 'A');
        if let Some(end) = memchr::memrchr(b'\n', &self.scrolled) {
            out.push_str("\x1b[J");
            for line in String::from_utf8_lossy(&self.scrolled[..end]).split('\n') {
                out.extend([text::crop(line, usize::MAX).text.as_str(), "\r\n"]);
            }
            self.scrolled.drain(..=end);
            self.drawn.clear();
        }
        let rows = self.screen.as_ref().map_or(&[][..], Screen::used_rows);
        let hidden = rows.len().saturating_sub(size.rows.into());
        let rows = &rows[hidden..];
        for (index, row) in rows.iter().enumerate() {
            out.push_str(if index > 0 { "\r\n" } else { "" });
            if self.drawn.get(index) != Some(row) {
                let erase = if index + 1 < rows.len() || index + 1 == self.drawn.len() {
                    "\x1b[K"
                } else {
                    "\x1b[J"
                };
                out.extend([erase, &text::crop(row, size.cols.into()).text]);
            }
        }
        match rows.len() {
            0 => out.push_str("\x1b[J"),
            count if count < self.drawn.len() => out.push_str("\r\n\x1b[J\x1b[A"),
            _ => {}
        }
        let cursor = self.screen.as_ref().map(|screen| screen.state.cursor);
        self.cursor_row = cursor.map_or(0, |cursor| usize::from(cursor.row).saturating_sub(hidden));
        out.push('\r');
        move_by(&mut out, rows.len().saturating_sub(self.cursor_row + 1), 'A');
        move_by(&mut out, cursor.map_or(0, |cursor| cursor.col.into()), 'C');
        rows.clone_into(&mut self.drawn);
        self.painter.write(&out);
        self.painter.set_cursor_style(
            cursor.is_none_or(|cursor| cursor.visible),
            cursor.map_or(0, |cursor| cursor.shape),
        );
    }
}

impl Drop for Inline {
    /// A job that goes on running leaves its rows where they are.
    fn drop(&mut self) {
        if self.is_full_screen.load(Ordering::Relaxed) {
            self.painter.use_alternate_screen(false);
        }
        self.painter.write(&"\r\n".repeat(self.drawn.len().saturating_sub(self.cursor_row)));
        self.painter.restore();
        _ = self.painter.flush();
    }
}

fn move_by(out: &mut String, count: usize, direction: char) {
    if count > 0 {
        _ = write!(out, "\x1b[{count}{direction}");
    }
}
