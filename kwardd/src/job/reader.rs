//! Reads a job's public output in order, from its log or else its ring.

use std::cell::RefCell;

use super::Output;
use crate::store::Mark;

/// Lines taken from a ring at a time.
const RING_LINES: u64 = 1000;

pub enum Piece {
    Text(Vec<u8>),
    /// This many lines are not kept. A log keeps its start, so its gaps are in the middle.
    Gap {
        lines: u64,
        is_in_log: bool,
    },
}

pub struct Reader {
    pub at: Mark,
    /// Bytes read of the current line.
    pub column: usize,
    /// False for a job without a log, and once the disk has failed.
    uses_log: bool,
    after_gap: Option<Vec<u8>>,
}

impl Reader {
    /// Starts at `line` or somewhat before it.
    pub async fn near(line: u64, output: &RefCell<Output>) -> Self {
        let seek = output.borrow().log.as_ref().map(|log| log.before_line(line));
        let uses_log = seek.is_some();
        let at = match seek {
            Some(seek) if line > 0 => seek.await,
            _ => Mark { offset: 0, line },
        };
        Self { at, column: 0, uses_log, after_gap: None }
    }

    /// `None` once all that has left the screen is read. It does not wait before it says so, so
    /// the screen at that moment is what comes next.
    pub async fn next(&mut self, output: &RefCell<Output>) -> Option<Piece> {
        if let Some(text) = self.after_gap.take() {
            return Some(self.text(text));
        }
        let read = match output.borrow().log.as_ref().filter(|_| self.uses_log) {
            Some(log) if log.end_offset() == self.at.offset => return None,
            log => log.map(|log| log.read(self.at.offset)),
        };
        let found = match read {
            Some(read) => read.await,
            None => None,
        };
        match found {
            Some((None, text)) => Some(self.text(text)),
            Some((Some(resume), text)) => {
                self.after_gap = Some(text);
                Some(self.skip_to(resume))
            }
            None => {
                self.uses_log = false;
                self.next_from_ring(&output.borrow())
            }
        }
    }

    fn next_from_ring(&mut self, output: &Output) -> Option<Piece> {
        let ring = output.public_ring();
        if self.at.line < ring.kept().start {
            return Some(self.skip_to(Mark { line: ring.kept().start, ..self.at }));
        }
        let mut text = ring.text(self.at.line..self.at.line + RING_LINES);
        if self.at.line == ring.kept().end {
            text.extend_from_slice(ring.unfinished_line());
        }
        // The ring may have cut the line short of what was read from the log.
        text.drain(..self.column.min(memchr::memchr(b'\n', &text).unwrap_or(text.len())));
        (!text.is_empty()).then(|| self.text(text))
    }

    fn skip_to(&mut self, resume: Mark) -> Piece {
        let lines = resume.line - self.at.line;
        (self.at, self.column) = (resume, 0);
        Piece::Gap { lines, is_in_log: self.uses_log }
    }

    fn text(&mut self, text: Vec<u8>) -> Piece {
        self.at.advance(&text);
        self.column = memchr::memrchr(b'\n', &text)
            .map_or(self.column + text.len(), |end| text.len() - end - 1);
        Piece::Text(text)
    }
}
