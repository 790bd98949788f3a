//! A job's output for the next worker: all of it after a hand-over, and what is left after a crash.

use kward_proto::screen::Size;
use serde::{Deserialize, Serialize};

use super::{Output, Public};
use crate::job::ring::{Ring, SavedRing, line_offset};
use crate::journal::Blobs;
use crate::store::{FinalLines, Log, LogEnd};
use crate::terminal::{Modes, SavedTerminal, Terminal};

#[derive(Serialize, Deserialize)]
pub struct SavedOutput {
    terminal: Option<SavedTerminal>,
    ring: SavedRing,
    public: Option<(SavedRing, Vec<String>)>,
    is_folded: bool,
    log: Option<LogEnd>,
}

impl Output {
    /// Gets all that has left the screen on its way to the disk.
    pub fn settle(&mut self) {
        self.with_terminal(Terminal::shrink);
        self.flush_log();
    }

    pub fn save_terminal(&mut self) -> Option<SavedTerminal> {
        self.with_terminal(Terminal::save)
    }

    /// After [`Self::settle`]. It leaves this one without its lines.
    pub fn hand_over(&mut self, blobs: &mut Blobs) -> SavedOutput {
        SavedOutput {
            terminal: self.save_terminal(),
            ring: std::mem::replace(&mut self.ring, Ring::new(0)).into_saved(blobs),
            public: self
                .public
                .as_ref()
                .map(|public| (public.ring.clone().into_saved(blobs), public.rows.clone())),
            is_folded: self.is_folded,
            log: self.log.as_ref().map(Log::end),
        }
    }

    pub fn take_over(
        saved: SavedOutput,
        blobs: &mut Blobs,
        size: Size,
        is_captured: bool,
        open_log: impl FnOnce(LogEnd) -> Log,
    ) -> Self {
        let mut output = Self {
            ring: Ring::from_saved(saved.ring, blobs),
            log: saved.log.map(open_log),
            public: saved
                .public
                .map(|(ring, rows)| Box::new(Public { ring: Ring::from_saved(ring, blobs), rows })),
            is_folded: saved.is_folded,
            ..Self::ended(Ring::new(0), None)
        };
        output.size = size;
        if let Some(screen) = saved.terminal {
            output.terminal = Self::new(size, is_captured, None).terminal;
            output.with_terminal(|terminal| terminal.restore(screen));
        }
        output
    }

    /// `logged` holds the log's last lines. The store may have some more, which were on the screen.
    pub fn continue_log(&mut self, mut log: Log, logged: Ring, stored: FinalLines) {
        let new = &stored.text
            [line_offset(&stored.text, logged.kept().end.saturating_sub(stored.first))..];
        let missing = match new.strip_prefix(logged.unfinished_line()) {
            Some(rest) => rest.to_vec(),
            None => [b"\x1b[0m\n", &new[line_offset(new, 1)..]].concat(),
        };
        self.ring = logged;
        self.ring.push(&missing);
        log.append(&missing);
        log.flush();
        self.log = Some(log);
    }

    /// The screen is from when the job was last at rest, so the modes may be newer.
    pub fn restore_terminal(&mut self, screen: Option<SavedTerminal>, modes: Modes) {
        let size = self.size;
        self.with_terminal(|terminal| {
            screen
                .into_iter()
                .for_each(|screen| terminal.restore(screen.without_unfinished_input()));
            terminal.set_modes(modes);
            terminal.resize(size);
        });
    }
}
