//! A job's terminal, with no I/O: bytes in; a screen, scrolled-off lines and replies out.

mod cells;
mod emulator;
mod grid;
mod keyboard;
#[cfg(any(test, fuzzing))]
pub mod laws;
mod plain;
mod query;
mod saved;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use kward_proto::ansi::{self, ESC, Token};
use kward_proto::screen::{Alert, OuterTerminal, ScreenState, Size};

use emulator::{Emulator, SELECT_ASCII};
use plain::{PlainLines, Scan};
pub use saved::{Modes, SavedTerminal};

/// The longest escape string that is kept, which is what a program may copy to the clipboard.
const MAX_STRING: usize = 1 << 20;

/// Two bytes can cost a pass over the whole screen, so a turn is limited in time as well as in bytes.
const TURN: Duration = Duration::from_millis(1);

/// What output has caused besides changing the screen. The owner drains it after each call.
#[derive(Debug, Default)]
pub struct Effects {
    /// Styled text that has left the screen. It ends without LF inside a wrapped line.
    pub scrolled: Vec<u8>,
    /// Answers to the program's queries.
    pub replies: Vec<u8>,
    pub alerts: Vec<Alert>,
}

pub struct Terminal {
    emulator: Emulator,
    plain: PlainLines,
    /// The end of the last read: part of a token, or part of a plain line.
    held: Vec<u8>,
    /// The last turn ran out, and `held` has the rest.
    is_behind: bool,
}

impl Terminal {
    pub fn new(size: Size) -> Self {
        Self {
            emulator: Emulator::new(size),
            plain: PlainLines::default(),
            held: Vec::new(),
            is_behind: false,
        }
    }

    /// One that takes text, colours and redraws of the last lines, and ignores all else.
    pub fn for_lines_only(size: Size) -> Self {
        let mut terminal = Self::new(size);
        terminal.emulator.is_lines_only = true;
        terminal
    }

    /// Works for one turn. While it is behind, the owner reads no more, and feeds it empty slices.
    pub fn feed(&mut self, bytes: &[u8], outer: OuterTerminal) {
        self.emulator.outer = outer;
        self.advance(bytes, true);
    }

    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    pub fn catch_up(&mut self) {
        while self.is_behind {
            self.advance(&[], false);
        }
    }

    pub fn effects(&mut self) -> &mut Effects {
        &mut self.emulator.grid.effects
    }

    pub fn resize(&mut self, size: Size) {
        self.settle();
        self.emulator.grid.resize(size);
    }

    /// The screen's state and rows.
    pub fn screen(&mut self) -> (ScreenState, &[String]) {
        self.settle();
        self.emulator.screen()
    }

    /// The text still on the primary screen, as it would follow `scrolled`, ending in LF.
    pub fn remaining_lines(&mut self) -> String {
        self.settle();
        self.emulator.grid.remaining_lines()
    }

    /// The first of the remaining lines, as far as the program is unlikely to redraw them.
    pub fn completed_lines(&mut self) -> String {
        self.settle();
        self.emulator.grid.completed_lines(self.emulator.extras.redraw_reach)
    }

    /// Whether the program has asked that what it is drawing be shown only once it is whole.
    pub fn is_mid_update(&self) -> bool {
        self.emulator.extras.synchronizing
    }

    /// Frees the buffers that a flood has grown.
    pub fn shrink(&mut self) {
        self.settle();
        self.plain = PlainLines::default();
        self.held.shrink_to_fit();
        self.emulator.grid.free_alternate();
    }

    /// Brings the grid up to date with all that was fed.
    fn settle(&mut self) {
        if self.plain.is_open() {
            self.plain.close(&mut self.emulator);
            self.advance(&[], false);
        }
    }

    fn advance(&mut self, bytes: &[u8], may_defer: bool) {
        let mut held = std::mem::take(&mut self.held);
        if held.is_empty() {
            let used = self.consume(bytes, may_defer);
            held.extend_from_slice(&bytes[used..]);
        } else {
            held.extend_from_slice(bytes);
            let used = self.consume(&held, may_defer);
            held.drain(..used);
        }
        if held.len() > MAX_STRING && !self.is_behind {
            // Go on as a string that nobody reads, keeping what may be half of its terminator.
            let ends_in_escape = held.last() == Some(&ESC);
            held = [ESC, b'X'].into_iter().chain(ends_in_escape.then_some(ESC)).collect();
        }
        self.held = held;
    }

    /// Returns how many bytes were used.
    fn consume(&mut self, bytes: &[u8], may_defer: bool) -> usize {
        let (mut rest, mut turn_began) = (bytes, None);
        self.is_behind = false;
        while !self.is_behind {
            if self.plain.is_open() {
                match self.plain.take_lines(&mut rest, &mut self.emulator.grid) {
                    Scan::Unfinished => break,
                    Scan::NotPlain => self.plain.close(&mut self.emulator),
                }
            }
            let Some((token, length)) = ansi::token(rest) else { break };
            if rest[0] == b'\n' && may_defer && self.emulator.grid.scrolls_plainly() {
                self.plain.open(self.emulator.grid.pen());
            }
            self.emulator.apply(token, &rest[..length]);
            rest = &rest[length..];
            self.is_behind =
                may_be_slow(token) && turn_began.get_or_insert_with(Instant::now).elapsed() > TURN;
        }
        bytes.len() - rest.len()
    }
}

/// Reading the clock after the common ones would slow them.
#[inline]
fn may_be_slow(token: Token<'_>) -> bool {
    match token {
        Token::Csi(csi) => !matches!(csi.action, b'm' | b'H' | b'K' | b'G' | b'C' | b'D'),
        Token::Escape(escape) => escape != SELECT_ASCII,
        _ => false,
    }
}
