//! Writes to the outer terminal what differs from what it already shows.

use std::fmt::Write;
use std::io;

use kward_proto::screen::{Alert, Cursor, InputModes, Size};
use kward_proto::text;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::Picture;

/// More than this may reach the terminal in pieces, so it is marked as one update.
const SMALL_UPDATE: usize = 256;

pub struct Painter {
    out: String,
    size: Size,
    /// `None` where the terminal's row is not known.
    rows: Vec<Option<String>>,
    /// Where the terminal's cursor is, if that is known.
    at: Option<(u16, u16)>,
    is_cursor_visible: bool,
    cursor_shape: u8,
    modes: InputModes,
    title: String,
}

impl Painter {
    pub fn new(size: Size) -> Self {
        Self {
            out: String::new(),
            size,
            rows: vec![None; size.rows.into()],
            at: None,
            is_cursor_visible: true,
            cursor_shape: 0,
            modes: InputModes::default(),
            title: String::new(),
        }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// The next picture is painted whole.
    pub fn resize(&mut self, size: Size) {
        (self.size, self.rows, self.at) = (size, vec![None; size.rows.into()], None);
    }

    /// For sequences that Kward itself has made.
    pub fn write(&mut self, sequences: &str) {
        self.out.push_str(sequences);
    }

    /// There, wrapping is off: a terminal that measures an emoji differently spoils one row at most.
    pub fn use_alternate_screen(&mut self, alternate: bool) {
        use crossterm::Command;
        use crossterm::terminal::{
            DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen,
        };
        // Each screen has its own stack of keyboard flags.
        self.set_modes(InputModes { kitty_flags: 0, ..self.modes });
        _ = match alternate {
            true => EnterAlternateScreen
                .write_ansi(&mut self.out)
                .and(DisableLineWrap.write_ansi(&mut self.out)),
            false => EnableLineWrap
                .write_ansi(&mut self.out)
                .and(LeaveAlternateScreen.write_ansi(&mut self.out)),
        };
        self.resize(self.size);
    }

    pub fn paint(&mut self, picture: Picture<'_>) {
        for index in 0..self.size.rows {
            self.update_row(index, picture.rows.get(usize::from(index)).map_or("", AsRef::as_ref));
        }
        let Cursor { row, col, visible, shape } = picture.cursor;
        let visible = visible && row < self.size.rows && col < self.size.cols;
        if visible {
            self.move_to(row, col);
        }
        self.set_cursor_style(visible, shape);
    }

    /// Changes the row that the last picture's cursor is in. Returns false if it showed no cursor.
    pub fn paint_cursor_row(&mut self, text: &str, col: u16) -> bool {
        let Some((row, _)) = self.at.filter(|_| self.is_cursor_visible) else { return false };
        self.update_row(row, text);
        self.move_to(row, col);
        true
    }

    fn update_row(&mut self, index: u16, text: &str) {
        if self.rows[usize::from(index)].as_deref() != Some(text) {
            let old = self.rows[usize::from(index)].replace(text.into());
            self.paint_row(index, old.as_deref(), text);
        }
    }

    fn paint_row(&mut self, index: u16, old: Option<&str>, new: &str) {
        let cols = usize::from(self.size.cols);
        let is_simple = |text: &str| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        // Typing adds to the end of a row, and then the new letters are all that need be sent.
        let added = old.and_then(|old| new.strip_prefix(old)).filter(|added| is_simple(added));
        if let Some((old, added)) = old.zip(added).filter(|(old, _)| old.is_ascii()) {
            let start = text::crop(old, cols).width;
            if start + added.len() < cols {
                self.move_to(index, start as u16);
                self.out.push_str(added);
                self.at = Some((index, (start + added.len()) as u16));
                return;
            }
        }
        let row = text::crop(new, cols);
        self.move_to(index, 0);
        // Only ASCII is sure to cover the old text, whatever widths the terminal believes in.
        match (row.text.is_ascii(), row.width < cols) {
            (true, true) => self.out.extend([&row.text, "\x1b[K"]),
            (true, false) => self.out.push_str(&row.text),
            (false, _) => self.out.extend(["\x1b[K", &row.text]),
        }
        self.at = None;
    }

    fn move_to(&mut self, row: u16, col: u16) {
        if self.at.replace((row, col)) != Some((row, col)) {
            _ = write!(self.out, "\x1b[{};{}H", row + 1, col + 1);
        }
    }

    pub fn set_cursor_style(&mut self, is_visible: bool, shape: u8) {
        if std::mem::replace(&mut self.cursor_shape, shape) != shape {
            _ = write!(self.out, "\x1b[{shape} q");
        }
        if std::mem::replace(&mut self.is_cursor_visible, is_visible) != is_visible {
            self.set_mode(25, is_visible);
        }
    }

    pub fn set_modes(&mut self, new: InputModes) {
        let old = std::mem::replace(&mut self.modes, new);
        let (old_modes, new_modes) = (old.private_modes(), new.private_modes());
        // Mouse modes exclude each other, so the old one goes off before the new one comes on.
        for turning_on in [false, true] {
            for ((mode, was), (_, is)) in old_modes.into_iter().zip(new_modes) {
                if was != is && is == turning_on {
                    self.set_mode(mode, is);
                }
            }
        }
        if old.keypad != new.keypad {
            self.write(if new.keypad { "\x1b=" } else { "\x1b>" });
        }
        if old.kitty_flags != new.kitty_flags {
            self.write(if old.kitty_flags != 0 { "\x1b[<u" } else { "" });
            if new.kitty_flags != 0 {
                _ = write!(self.out, "\x1b[>{}u", new.kitty_flags);
            }
        }
        if old.modify_other_keys != new.modify_other_keys {
            _ = write!(self.out, "\x1b[>4;{}m", new.modify_other_keys);
        }
    }

    fn set_mode(&mut self, mode: u16, on: bool) {
        _ = write!(self.out, "\x1b[?{mode}{}", if on { 'h' } else { 'l' });
    }

    /// An empty title brings back the terminal's own.
    pub fn set_title(&mut self, title: &str) {
        if self.title == title {
            return;
        }
        self.write(if self.title.is_empty() { "\x1b[22;2t" } else { "" });
        match title {
            "" => self.write("\x1b[23;2t"),
            title => self.out.extend(["\x1b]2;", &text::printable(title), "\x1b\\"]),
        }
        title.clone_into(&mut self.title);
    }

    pub fn alert(&mut self, alert: &Alert) {
        match alert {
            Alert::Bell => self.write("\x07"),
            Alert::Notify(text) => {
                // Terminals that know both kinds would show two, so each gets the one that it prefers.
                let term = std::env::var("TERM").unwrap_or_default();
                let prefers_777 = term.starts_with("foot")
                    || term.starts_with("rxvt")
                    || std::env::var_os("VTE_VERSION").is_some();
                let opener = if prefers_777 { "\x1b]777;notify;Kward;" } else { "\x1b]9;Kward: " };
                self.out.extend([opener, &text::printable(text), "\x1b\\\x07"]);
            }
            Alert::Clipboard(base64) => {
                self.out.extend(["\x1b]52;c;", &text::printable(base64), "\x1b\\"])
            }
        }
    }

    /// Undoes every mode that was set.
    pub fn restore(&mut self) {
        self.set_modes(InputModes::default());
        self.set_cursor_style(true, 0);
        self.set_title("");
    }

    pub fn unflushed(&self) -> usize {
        self.out.len()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if self.out.len() > SMALL_UPDATE {
            self.out.insert_str(0, "\x1b[?2026h");
            self.out.push_str("\x1b[?2026l");
        }
        let written = write_all(self.out.as_bytes());
        self.out.clear();
        written
    }
}

/// Past the standard library's line buffer, and patient with a terminal left non-blocking.
fn write_all(mut bytes: &[u8]) -> io::Result<()> {
    use std::os::fd::AsFd;
    let stdout = io::stdout();
    while !bytes.is_empty() {
        match nix::unistd::write(&stdout, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::EAGAIN | Errno::EINTR) => {
                _ = poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE)
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
