//! The outer terminal while the TUI or the editor has it. It is put back as it was on every way out.

use std::io;
use std::os::fd::AsFd;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use kward_proto::screen::OuterTerminal;
use kward_proto::signals::Signals;
use nix::errno::Errno;
use nix::sys::signal::{Signal, raise};

use super::input::{Input, Kind, Parser, Reply};
use crate::outer::{self, Painter};

const SIGNALS: [Signal; 7] = [
    Signal::SIGWINCH,
    Signal::SIGHUP,
    Signal::SIGTERM,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTSTP,
    Signal::SIGCONT,
];

/// Asks for the colours and for kitty keyboard support.
const PROBE: &str = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b[?u";
/// Every terminal answers this, in order, so its answer says that all before it has been read.
const STATUS_QUERY: &str = "\x1b[5n";
/// A terminal that has not answered by now is not waited for.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
/// An answer that came after the exit would be typed into the user's shell.
const ANSWER_TIMEOUT_AT_EXIT: Duration = Duration::from_millis(300);
/// What may be on its way to the terminal. A PTY would hide twenty times as much backlog.
const MAX_IN_FLIGHT: usize = 1024;

pub struct Terminal {
    pub painter: Painter,
    pub facts: OuterTerminal,
    pub signals: Signals,
    parser: Parser,
    /// When the status query that is still open was sent.
    asked_at: Option<Instant>,
    answers: bool,
    in_flight: usize,
    is_entered: bool,
}

impl Terminal {
    pub fn enter() -> io::Result<Self> {
        let signals = Signals::catch(&SIGNALS)?;
        let (painter, facts, parser) =
            (Painter::new(outer::size()), OuterTerminal::default(), Parser::new());
        let mut terminal = Self {
            painter,
            facts,
            signals,
            parser,
            asked_at: None,
            answers: false,
            in_flight: 0,
            is_entered: false,
        };
        terminal.resume()?;
        terminal.painter.write(PROBE);
        terminal.ask_status();
        Ok(terminal)
    }

    /// Follows resizes and suspensions. Returns false if a signal asks the program to end.
    pub fn handle_signals(&mut self) -> io::Result<bool> {
        for signal in self.signals.take() {
            match signal {
                Signal::SIGWINCH => self.painter.resize(outer::size()),
                Signal::SIGCONT => self.resume()?,
                Signal::SIGTSTP => {
                    self.leave();
                    raise(Signal::SIGSTOP)?;
                    self.resume()?;
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Gives the terminal back for as long as `work` takes.
    pub fn aside<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        self.leave();
        let result = work();
        // Ctrl+C was for what ran meanwhile.
        self.signals.take().for_each(drop);
        self.resume().map(|()| result)
    }

    fn resume(&mut self) -> io::Result<()> {
        // After SIGSTOP the shell has put its own modes back, unknown to crossterm.
        disable_raw_mode()?;
        enable_raw_mode()?;
        if !std::mem::replace(&mut self.is_entered, true) {
            self.painter.use_alternate_screen(true);
        }
        self.painter.resize(outer::size());
        Ok(())
    }

    fn leave(&mut self) {
        if !std::mem::take(&mut self.is_entered) {
            return;
        }
        self.painter.restore();
        self.painter.use_alternate_screen(false);
        if self.painter.flush().is_ok() {
            while let Some(deadline) =
                self.asked_at.map(|asked_at| asked_at + ANSWER_TIMEOUT_AT_EXIT)
                && outer::wait([io::stdin().as_fd()], Some(deadline))
                    .is_ok_and(|[is_ready]| is_ready)
                && self.read().is_ok()
                && Instant::now() < deadline
            {}
        }
        _ = disable_raw_mode();
    }

    /// Fails once the terminal has closed.
    pub fn read(&mut self) -> io::Result<Vec<Input>> {
        let mut buffer = [0; 4096];
        let count = match nix::unistd::read(io::stdin(), &mut buffer) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(Errno::EAGAIN | Errno::EINTR) => 0,
            result => result?,
        };
        let mut inputs = self.parser.feed(&buffer[..count], Instant::now());
        inputs.retain(|input| !self.take_reply(input));
        Ok(inputs)
    }

    /// When [`Self::expire`] is due.
    pub fn deadline(&self) -> Option<Instant> {
        self.parser
            .deadline()
            .into_iter()
            .chain(self.asked_at.map(|asked_at| asked_at + ANSWER_TIMEOUT))
            .min()
    }

    /// Stops waiting for what is overdue, and returns the keys that this settles.
    pub fn expire(&mut self) -> Vec<Input> {
        let now = Instant::now();
        if self.asked_at.take_if(|asked_at| now >= *asked_at + ANSWER_TIMEOUT).is_some() {
            (self.answers, self.parser.expects_reply) = (false, false);
        }
        if self.parser.deadline().is_some_and(|deadline| now >= deadline) {
            self.parser.give_up()
        } else {
            Vec::new()
        }
    }

    /// False while the terminal is still working through earlier frames.
    pub fn is_ready(&self) -> bool {
        self.asked_at.is_none() || !self.answers
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.in_flight += self.painter.unflushed();
        if self.in_flight > MAX_IN_FLIGHT && self.answers && self.asked_at.is_none() {
            self.ask_status();
        }
        self.painter.flush()
    }

    fn ask_status(&mut self) {
        self.painter.write(STATUS_QUERY);
        // The first answers may come late and in pieces. Later ones are too short to be split.
        (self.asked_at, self.parser.expects_reply) = (Some(Instant::now()), !self.answers);
    }

    fn take_reply(&mut self, input: &Input) -> bool {
        let Kind::Reply(reply) = &input.kind else { return false };
        match *reply {
            Reply::Status => {
                (self.asked_at, self.answers, self.in_flight, self.parser.expects_reply) =
                    (None, true, 0, false)
            }
            Reply::KittyKeyboard => self.facts.kitty_keyboard = true,
            Reply::Foreground(color) => self.facts.foreground = Some(color),
            Reply::Background(color) => self.facts.background = Some(color),
            Reply::Unknown => {}
        }
        true
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.leave();
    }
}

/// A panic's message would vanish with the alternate screen, so it becomes an error.
pub fn reporting_panics<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    static PLACE: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|panic| {
        if let (Ok(mut place), Some(location)) = (PLACE.lock(), panic.location()) {
            *place = location.to_string();
        }
    }));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let place = PLACE.lock().map(|place| place.clone()).unwrap_or_default();
        Err(anyhow!("a fault at {place} ended this program; your jobs go on, and `kward attach` returns to them"))
    })
}
