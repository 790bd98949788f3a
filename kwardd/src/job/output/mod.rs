//! Where a job's output goes: its screen, then its ring and its log.

use kward_proto::bulk::count_lines;
use kward_proto::job::Privacy;
use kward_proto::screen::{Alert, OuterTerminal, Screen, ScreenChange, Size};

use super::ring::{KEPT_LINES, Ring, line_offset};
use crate::fault;
use crate::store::{FinalLines, Log};
use crate::terminal::{Modes, Terminal};

mod saved;

pub use saved::SavedOutput;

pub struct Output {
    /// Gone once the job has ended.
    terminal: Option<Box<Terminal>>,
    size: Size,
    ring: Ring,
    pub log: Option<Log>,
    /// All that may be shown to anyone but the user, once the rest is private.
    public: Option<Box<Public>>,
    pub is_folded: bool,
    /// How much text has left the screen.
    pub scrolled_bytes: u64,
}

struct Public {
    ring: Ring,
    rows: Vec<String>,
}

impl Output {
    pub fn new(size: Size, is_captured: bool, log: Option<Log>) -> Self {
        // A capture is limited by its bytes alone.
        let (terminal, max_lines) = match is_captured {
            true => (Terminal::for_lines_only(size), u64::MAX),
            false => (Terminal::new(size), KEPT_LINES),
        };
        let terminal = Some(Box::new(terminal));
        Self {
            terminal,
            size,
            ring: Ring::new(max_lines),
            log,
            public: None,
            is_folded: false,
            scrolled_bytes: 0,
        }
    }

    pub fn ended(ring: Ring, log: Option<Log>) -> Self {
        Self {
            terminal: None,
            size: Size::DEFAULT,
            ring,
            log,
            public: None,
            is_folded: false,
            scrolled_bytes: 0,
        }
    }

    pub fn replace_ring(&mut self, mut ring: Ring) {
        ring.pack_all();
        self.ring = ring;
    }

    /// The end of the output, with the lines that are still on the screen.
    pub fn final_lines(&mut self, max_bytes: usize) -> FinalLines {
        const MAX_LINES: u64 = 300;
        let screen = self.screen_lines(false);
        let kept = self.ring.kept();
        let start = kept.start.max(kept.end.saturating_sub(MAX_LINES));
        let mut ring =
            Ring::of_lines(start, &self.ring.text(start..kept.end), self.ring.is_whole());
        [self.ring.unfinished_line(), screen.as_bytes()]
            .into_iter()
            .for_each(|text| ring.push(text));
        let mut text = ring.text(0..u64::MAX);
        // The last line stays, however long it is.
        let last_start = memchr::memrchr_iter(b'\n', &text).nth(1).map_or(0, |end| end + 1);
        let over = text.len().saturating_sub(max_bytes);
        let cut =
            if over == 0 { 0 } else { (over + line_offset(&text[over..], 1)).min(last_start) };
        let dropped = count_lines(text.drain(..cut).as_slice());
        FinalLines { first: start + dropped, text, is_whole: ring.is_whole() && cut == 0 }
    }

    /// The text of the cursor's row, unless the program is on the alternate screen.
    pub fn unfinished_row(&mut self) -> Option<String> {
        self.with_terminal(|terminal| {
            let (state, rows) = terminal.screen();
            (!state.alternate)
                .then(|| kward_proto::text::plain(&rows[usize::from(state.cursor.row)]))
        })?
    }

    /// All the public lines so far, those on the screen too.
    pub fn public_copy(&mut self) -> Ring {
        let lines = self.public_screen_lines(false);
        let mut ring = self.public_ring().clone();
        ring.push(lines.as_bytes());
        ring
    }

    /// Returns the replies for the program, and the alerts for the user's terminal.
    pub fn feed(&mut self, bytes: &[u8], outer: OuterTerminal) -> (Vec<u8>, Vec<Alert>) {
        self.with_terminal(|terminal| {
            terminal.feed(bytes, outer);
            let effects = terminal.effects();
            (std::mem::take(&mut effects.replies), std::mem::take(&mut effects.alerts))
        })
        .unwrap_or_default()
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.with_terminal(|terminal| terminal.resize(size));
    }

    pub fn modes(&self) -> Option<Modes> {
        self.terminal.as_ref().map(|terminal| terminal.modes())
    }

    pub fn has_screen(&self) -> bool {
        self.terminal.is_some()
    }

    pub fn is_behind(&self) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.is_behind())
    }

    pub fn is_mid_update(&self) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.is_mid_update())
    }

    /// Brings `copy` up to date, and returns what that took.
    pub fn update_screen(&mut self, copy: &mut Option<Screen>) -> Option<ScreenChange> {
        let change = self.with_terminal(|terminal| {
            let (state, rows) = terminal.screen();
            Screen::change(copy.as_ref(), state, rows)
        })??;
        Screen::apply(copy, change.clone());
        Some(change)
    }

    /// The screen's rows, or what they were when the output became private.
    pub fn public_rows(&mut self) -> Vec<String> {
        match &self.public {
            Some(public) => public.rows.clone(),
            None => self.with_terminal(|terminal| terminal.screen().1.to_vec()).unwrap_or_default(),
        }
    }

    /// The public text on the screen, which follows what the log and the public ring hold.
    pub fn public_screen_lines(&mut self, completed_only: bool) -> String {
        if self.public.is_none() { self.screen_lines(completed_only) } else { String::new() }
    }

    pub fn screen_lines(&mut self, completed_only: bool) -> String {
        let read =
            if completed_only { Terminal::completed_lines } else { Terminal::remaining_lines };
        self.with_terminal(read).unwrap_or_default()
    }

    pub fn public_line_count(&mut self, completed_only: bool) -> u64 {
        self.public_screen_lines(completed_only).matches('\n').count() as u64
            + self.public_ring().kept().end
    }

    pub fn public_ring(&self) -> &Ring {
        self.public.as_ref().map_or(&self.ring, |public| &public.ring)
    }

    /// The lines that the user's transcript shows.
    pub fn shown_ring(&self) -> &Ring {
        if self.is_folded { self.public_ring() } else { &self.ring }
    }

    pub fn privacy(&self) -> Privacy {
        match (&self.public, self.is_folded) {
            (None, _) => Privacy::Public,
            (Some(_), false) => Privacy::Shown,
            (Some(_), true) => Privacy::Folded,
        }
    }

    /// Makes all further output private. What is public is copied, as the program can redraw it.
    pub fn make_private(&mut self) {
        if self.public.is_none() {
            let (rows, mut ring) = (self.public_rows(), self.public_copy());
            ring.pack_all();
            self.public = Some(Box::new(Public { ring, rows }));
        }
    }

    pub fn flush_log(&mut self) {
        self.log.iter_mut().for_each(Log::flush);
    }

    /// Gives back the memory that only a busy job needs.
    pub fn shrink(&mut self) {
        self.with_terminal(|terminal| {
            terminal.shrink();
            terminal.effects().scrolled.shrink_to_fit();
        });
        self.flush_log();
        if self.has_screen() { self.ring.pack() } else { self.ring.pack_all() }
    }

    /// Moves the screen's text into the ring and the log, and drops the screen.
    pub fn close(&mut self) {
        self.with_terminal(|terminal| {
            terminal.catch_up();
            let lines = terminal.remaining_lines();
            terminal.effects().scrolled.extend_from_slice(lines.as_bytes());
        });
        self.terminal = None;
        // An editor or a pager leaves nothing behind, and then there is nothing to withhold.
        let is_same = |public: &mut Box<Public>| {
            public.ring.kept() == self.ring.kept()
                && public.ring.text(0..u64::MAX) == self.ring.text(0..u64::MAX)
        };
        self.public.take_if(is_same);
        self.flush_log();
    }

    pub fn memory(&self) -> usize {
        self.ring.memory() + self.public.as_ref().map_or(0, |public| public.ring.memory())
    }

    pub fn keep_only(&mut self, lines: u64) {
        self.ring.keep_only(lines);
        self.public.iter_mut().for_each(|public| public.ring.keep_only(lines));
    }

    /// Any call can scroll lines off, so each ends by collecting them.
    fn with_terminal<T>(&mut self, call: impl FnOnce(&mut Terminal) -> T) -> Option<T> {
        let terminal = self.terminal.as_deref_mut()?;
        let result = fault::contain(|| call(terminal));
        let scrolled = &mut terminal.effects().scrolled;
        if !scrolled.is_empty() {
            self.scrolled_bytes += scrolled.len() as u64;
            self.ring.push(scrolled);
            self.log.iter_mut().for_each(|log| log.append(scrolled));
            scrolled.clear();
        }
        if result.is_none() {
            // A fault in the emulator costs this job its screen, and nothing else.
            *terminal = Terminal::new(self.size);
        }
        result
    }
}
