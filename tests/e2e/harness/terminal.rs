use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{CursorShape, Processor, Rgb};
use base64::prelude::{BASE64_STANDARD, Engine};
use nix::libc;
use nix::sys::termios::{LocalFlags, tcgetattr};

use super::{eventually, pty, wait_until};

/// A terminal window with a program in it.
pub struct Terminal {
    master: Arc<File>,
    child: Child,
    emulator: Arc<Mutex<Emulator>>,
    reader: Option<(JoinHandle<()>, Arc<AtomicBool>)>,
}

struct Emulator {
    term: Term<Answers>,
    received: Vec<u8>,
}

struct Answers(Option<Arc<File>>);

impl EventListener for Answers {
    fn send_event(&self, event: Event) {
        let answer = match event {
            Event::PtyWrite(answer) => answer,
            Event::ColorRequest(_, format) => format(Rgb { r: 0x12, g: 0x34, b: 0x56 }),
            _ => return,
        };
        if let Some(mut master) = self.0.as_deref() {
            _ = master.write_all(answer.as_bytes());
        }
    }
}

impl Terminal {
    pub fn open(command: Command, cols: u16, rows: u16) -> Self {
        Self::start(command, cols, rows, true)
    }

    /// An 80x24 terminal that answers no query.
    pub fn open_silent(command: Command) -> Self {
        Self::start(command, 80, 24, false)
    }

    fn start(command: Command, cols: u16, rows: u16, answers: bool) -> Self {
        let (master, child) = pty::spawn(command, cols, rows);
        let master = Arc::new(master);
        let config = Config { kitty_keyboard: true, ..Config::default() };
        let term =
            Term::new(config, &dimensions(cols, rows), Answers(answers.then(|| master.clone())));
        let emulator = Arc::new(Mutex::new(Emulator { term, received: Vec::new() }));
        let is_closed = Arc::new(AtomicBool::new(false));
        let shared = (master.clone(), emulator.clone(), is_closed.clone());
        let reader = std::thread::spawn(move || {
            let ((master, emulator, is_closed), mut parser, mut buffer) =
                (shared, <Processor>::new(), [0; 4096]);
            while !is_closed.load(Ordering::Relaxed)
                && let Some(count) = pty::read(&master, &mut buffer, Duration::from_millis(5))
            {
                let Emulator { term, received } = &mut *emulator.lock().unwrap();
                parser.advance(term, &buffer[..count]);
                received.extend_from_slice(&buffer[..count]);
            }
        });
        Self { master, child, emulator, reader: Some((reader, is_closed)) }
    }

    /// Waits for the TUI's first picture.
    #[track_caller]
    pub fn drawn(self) -> Self {
        self.wait_for_mode(TermMode::ALT_SCREEN | TermMode::BRACKETED_PASTE);
        self
    }

    pub fn pid(&self) -> i64 {
        self.child.id().into()
    }

    pub fn send(&self, keys: impl AsRef<[u8]>) {
        (&*self.master).write_all(keys.as_ref()).unwrap();
    }

    pub fn submit(&self, line: &str) {
        self.send(format!("{line}\r"));
    }

    pub fn paste(&self, text: &str) {
        self.send(format!("\x1b[200~{text}\x1b[201~"));
    }

    /// Submits a line, and waits until it has become a card that has ended.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let last_id = |screen: &str| {
            let headers =
                screen.lines().filter(|row| !row.contains("(startup files)")).filter_map(|row| {
                    Some((
                        row.rsplit_once(" · #")?.1.parse::<u64>().ok()?,
                        ["running ·", "waiting ·", "typing  ·"]
                            .iter()
                            .any(|word| row.contains(word)),
                    ))
                });
            headers.max().unwrap_or_default()
        };
        let (before, _) = last_id(&self.text());
        self.paste(line);
        self.send("\r");
        eventually(|| {
            let screen = self.text();
            let (id, is_running) = last_id(&screen);
            if id > before && !is_running {
                Ok(Self::last_card(&screen))
            } else {
                Err(format!("the end of {line:?} in\n{screen}"))
            }
        })
    }

    /// The last card's outcome, then a line for each of its rows.
    fn last_card(screen: &str) -> String {
        let rows: Vec<_> = screen.lines().collect();
        let header = rows.iter().rposition(|row| row.contains(" · #")).unwrap();
        let outcome = rows[header].rsplit("  ").next().unwrap().split(" · ").next().unwrap().trim();
        [outcome]
            .iter()
            .chain(rows[header + 1..].iter().take_while(|row| !row.starts_with("──")))
            .copied()
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.emulator().term.resize(dimensions(cols, rows));
        let size = libc::winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: The descriptor is open, and the pointer is to a live `winsize`.
        unsafe { libc::ioctl(self.master.as_raw_fd(), libc::TIOCSWINSZ, &size) };
    }

    /// The screen, a line a row, without trailing blanks.
    pub fn text(&self) -> String {
        self.rows_from(0)
    }

    /// With the scrollback.
    pub fn all_text(&self) -> String {
        let history = self.emulator().term.history_size();
        self.rows_from(-(history as i32))
    }

    fn rows_from(&self, first: i32) -> String {
        let term = &self.emulator().term;
        let row_text = |row| {
            let cells = term.grid()[Line(row)][..]
                .iter()
                .filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER));
            let text: String = cells
                .flat_map(|cell| {
                    [cell.c].into_iter().chain(cell.zerowidth().unwrap_or_default().iter().copied())
                })
                .collect();
            text.trim_end().to_owned() + "\n"
        };
        (first..term.screen_lines() as i32).map(row_text).collect()
    }

    pub fn find(&self, text: &str) -> Result<String, String> {
        let screen = self.text();
        if screen.contains(text) { Ok(screen) } else { Err(format!("{text:?} in\n{screen}")) }
    }

    /// Returns the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        eventually(|| self.find(text))
    }

    #[track_caller]
    pub fn wait_until_gone(&self, text: &str) -> String {
        eventually(|| {
            Some(self.text())
                .filter(|screen| !screen.contains(text))
                .ok_or_else(|| format!("no {text:?} in\n{}", self.text()))
        })
    }

    /// Waits until the program has written these bytes.
    #[track_caller]
    pub fn wait_for_bytes(&self, bytes: &str) {
        wait_until(&format!("the bytes {bytes:?}"), || self.received().contains(bytes));
    }

    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.emulator().received).into()
    }

    /// The column and row at which the last `text` on the screen starts.
    #[track_caller]
    pub fn place_of(&self, text: &str) -> (usize, usize) {
        let screen = self.wait_for(text);
        let before = &screen[..screen.rfind(text).unwrap()];
        (
            kward_proto::text::width(before.rsplit('\n').next().unwrap()),
            before.matches('\n').count(),
        )
    }

    #[track_caller]
    pub fn cell_at(&self, text: &str) -> Cell {
        let (col, row) = self.place_of(text);
        self.emulator().term.grid()[Point::new(Line(row as i32), Column(col))].clone()
    }

    #[track_caller]
    pub fn click(&self, text: &str) {
        let (col, row) = self.place_of(text);
        self.send(format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", col + 1, row + 1));
    }

    /// Drags from the first cell of one text to the last cell of another.
    #[track_caller]
    pub fn drag(&self, from: &str, to: &str) {
        let ((left, top), (right, bottom)) = (self.place_of(from), self.place_of(to));
        let end = format!("{};{}", right + kward_proto::text::width(to), bottom + 1);
        self.send(format!("\x1b[<0;{};{}M\x1b[<32;{end}M\x1b[<0;{end}m", left + 1, top + 1));
    }

    /// Waits until the last text that was put on the clipboard is this.
    #[track_caller]
    pub fn wait_for_clipboard(&self, expected: &str) {
        eventually(|| {
            let received = self.received();
            let encoded = received
                .rsplit_once("\x1b]52;c;")
                .and_then(|(_, rest)| rest.split_once('\x1b'))
                .unwrap_or_default()
                .0;
            let text = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
            (text == expected).then_some(()).ok_or_else(|| {
                format!("the clipboard, which has {:?}", &text[..text.floor_char_boundary(300)])
            })
        });
    }

    pub fn cursor(&self) -> (usize, usize) {
        let point = self.emulator().term.grid().cursor.point;
        (point.column.0, point.line.0 as usize)
    }

    pub fn cursor_shape(&self) -> CursorShape {
        self.emulator().term.cursor_style().shape
    }

    pub fn modes(&self) -> TermMode {
        *self.emulator().term.mode()
    }

    #[track_caller]
    pub fn wait_for_mode(&self, modes: TermMode) {
        eventually(|| {
            self.modes()
                .contains(modes)
                .then_some(())
                .ok_or_else(|| format!("{modes:?} in {:?}\n{}", self.modes(), self.text()))
        });
    }

    /// Whether every mode is as in a new terminal.
    pub fn is_pristine(&self) -> bool {
        let is_cooked = tcgetattr(&self.master)
            .unwrap()
            .local_flags
            .contains(LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::ISIG);
        is_cooked
            && self.modes() == TermMode::default()
            && self.cursor_shape() == CursorShape::Block
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> i32 {
        let status = eventually(|| {
            self.child.try_wait().unwrap().ok_or_else(|| format!("the exit, at\n{}", self.text()))
        });
        status.code().unwrap_or(-1)
    }

    /// Closes the window.
    pub fn hang_up(self) {}

    fn emulator(&self) -> MutexGuard<'_, Emulator> {
        self.emulator.lock().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some((reader, is_closed)) = self.reader.take() {
            is_closed.store(true, Ordering::Relaxed);
            _ = reader.join();
        }
        self.emulator = Arc::new(Mutex::new(Emulator {
            term: Term::new(Config::default(), &dimensions(2, 1), Answers(None)),
            received: Vec::new(),
        }));
        self.master = Arc::new(File::open("/dev/null").unwrap());
        if std::thread::panicking() {
            _ = self.child.kill();
        }
        _ = self.child.wait();
    }
}

fn dimensions(cols: u16, rows: u16) -> TermSize {
    TermSize::new(usize::from(cols).max(2), rows.into())
}
