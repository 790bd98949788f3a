//! All that the TUI knows. Nothing here does I/O.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use kward_proto::agent::AgentState;
use kward_proto::ids::{JobId, TabId};
use kward_proto::screen::{Alert, InputModes, MouseEncoding, MouseTracking, Screen, Size};
use kward_proto::session::{Action, Command};
use kward_proto::tab::{Draft, History, Mode, TabInfo};

use super::cards::Purpose;
use super::composer::Composer;
use super::finder::Finder;
use super::outage::Offline;
use super::pager::Pager;
use super::run_window::{RunWindow, Stop};
use super::selection::Selection;
use super::transcript::{Card, Transcript};
use super::view::{self, Position};
use crate::keymap::Keymap;

/// The least in which a composer, a tab bar and a row of output fit.
pub const MIN_SIZE: Size = Size { cols: 20, rows: 5 };
/// Asks the terminal to tell Shift+Enter and Ctrl+Tab from Enter and Tab.
const KITTY_DISAMBIGUATE: u8 = 1;

pub struct State {
    pub keymap: Keymap,
    pub home: PathBuf,
    pub host: Option<String>,
    pub is_read_only: bool,
    pub offline: Option<Offline>,
    /// The tab that opens next is the one that was open before the link broke.
    pub is_resuming: bool,
    pub size: Size,
    pub tabs: Vec<TabInfo>,
    pub active: Option<TabId>,
    pub transcript: Transcript,
    pub agent: AgentState,
    /// The question that the letter on the line will answer, and when.
    pub letter: Option<(JobId, Instant)>,
    pub run_window: RunWindow,
    /// The lowest row in view. `None` follows the latest output.
    pub scroll: Option<Position>,
    /// The card that keys act on.
    pub selected: Option<JobId>,
    /// The card that the daemon is about to show was picked from a list.
    pub selects_shown: bool,
    pub selection: Option<Selection>,
    /// The job that was being typed into when the window lost the focus. Keys are dropped meanwhile.
    pub paused: Option<JobId>,
    pub has_focus: bool,
    /// Text has been typed into the job that has the keys.
    pub has_typed_text: bool,
    pub purpose: Purpose,
    pub for_system_clipboard: Option<String>,
    pub composer: Composer,
    pub history: History,
    /// It comes from the disk, a moment after the first picture.
    pub has_history: bool,
    pub overlay: Overlay,
    pub is_after_prefix: bool,
    pub notices: Vec<Notice>,
    pub paste: Option<Paste>,
    pub has_kitty_keyboard: bool,
    /// For the daemon and for the outer terminal.
    pub actions: Vec<Action>,
    pub alerts: Vec<Alert>,
    /// The line behind each command that awaits its outcome, to give back if it is refused.
    pub unanswered: VecDeque<String>,
    /// Keys have gone to a job since the daemon last answered, and may come back unread.
    pub has_keys_in_flight: bool,
    pub farewell: Option<String>,
    pub wants_repaint: bool,
    pub saved_draft: Draft,
}

pub enum Overlay {
    None,
    Help { top: usize },
    ConfirmClose,
    Run,
    Finder(Box<Finder>),
    Pager(Box<Pager>),
}

pub struct Notice {
    pub text: String,
    pub is_problem: bool,
}

/// Where the paste that is arriving goes. It is decided at its start, so that the rest of one
/// meant for a job never lands in the composer.
pub enum Paste {
    Job { job: JobId, is_bracketed: bool },
    Text(Vec<u8>),
}

impl State {
    pub fn new(keymap: Keymap, home: PathBuf, size: Size) -> Self {
        Self {
            keymap,
            home,
            host: None,
            is_read_only: false,
            offline: None,
            is_resuming: false,
            size,
            tabs: Vec::new(),
            active: None,
            transcript: Transcript::default(),
            agent: AgentState::default(),
            letter: None,
            run_window: RunWindow { focus: Stop::Box, input: Composer::default() },
            scroll: None,
            selected: None,
            selects_shown: false,
            selection: None,
            paused: None,
            has_focus: true,
            has_typed_text: false,
            purpose: Purpose::default(),
            for_system_clipboard: None,
            composer: Composer::default(),
            history: History::default(),
            has_history: false,
            overlay: Overlay::None,
            is_after_prefix: false,
            notices: Vec::new(),
            paste: None,
            has_kitty_keyboard: false,
            actions: Vec::new(),
            alerts: Vec::new(),
            unanswered: VecDeque::new(),
            has_keys_in_flight: false,
            farewell: None,
            wants_repaint: false,
            saved_draft: Draft::default(),
        }
    }

    pub fn tab(&self) -> Option<&TabInfo> {
        self.tabs.iter().find(|tab| Some(tab.id) == self.active)
    }

    pub fn mode(&self) -> Mode {
        self.tab().map_or(Mode::Chat, |tab| tab.mode)
    }

    /// The rest of the newest line in history that starts with the composer's text.
    pub fn suggestion(&self) -> Option<&str> {
        let text = Some(self.composer.text()).filter(|text| {
            !text.is_empty()
                && matches!(self.overlay, Overlay::None)
                && self.composer.is_at_rest_at_end()
        })?;
        self.history
            .lines(self.mode())
            .iter()
            .rev()
            .filter_map(|line| line.strip_prefix(text))
            .find(|rest| !rest.is_empty())
    }

    /// The job that has the keys.
    pub fn foreground(&self) -> Option<&Card> {
        self.transcript.showing(self.tab()?.foreground?)
    }

    /// The screen that has the whole terminal.
    pub fn full_screen(&self) -> Option<&Screen> {
        let card = self.foreground()?;
        card.screen.as_ref().filter(|Screen { state, .. }| {
            // A pager such as git's never moves the cursor, but needs every row once it has filled them.
            let is_paging =
                state.modes.cursor_keys && state.used_rows + view::CHROME_ROWS > self.size.rows;
            let needs_terminal =
                state.takeover || is_paging || state.modes.mouse != MouseTracking::Off;
            if card.has_box() { state.alternate } else { needs_terminal }
        })
    }

    /// The modes that the outer terminal should be in.
    pub fn input_modes(&self) -> InputModes {
        let screen = self
            .foreground()
            .and_then(|card| card.screen.as_ref())
            .filter(|_| matches!(self.overlay, Overlay::None));
        let own = InputModes {
            kitty_flags: if self.has_kitty_keyboard { KITTY_DISAMBIGUATE } else { 0 },
            ..InputModes::default()
        };
        let mut modes = screen.map_or(own, |screen| screen.state.modes);
        // A paste must never be taken for shortcuts, so it is bracketed whether or not the job asks.
        modes.paste = true;
        modes.focus = true;
        // On an alternate screen, the terminal turns the wheel into arrows by itself.
        if !self.job_has_mouse() && !screen.is_some_and(|screen| screen.state.alternate) {
            (modes.mouse, modes.mouse_encoding) = (MouseTracking::Drags, MouseEncoding::Sgr);
        }
        modes
    }

    /// In a box, a program's rows are not where mouse reports would say.
    pub fn job_has_mouse(&self) -> bool {
        matches!(self.overlay, Overlay::None)
            && self
                .full_screen()
                .is_some_and(|screen| screen.state.modes.mouse != MouseTracking::Off)
    }

    pub fn is_too_small(&self) -> bool {
        self.size.cols < MIN_SIZE.cols || self.size.rows < MIN_SIZE.rows
    }

    pub fn resize(&mut self, size: Size) {
        (self.size, self.selection) = (size, None);
        self.transcript.forget_layouts();
        if let Overlay::Pager(pager) = &mut self.overlay {
            pager.keep_cursor_in_view(size);
        }
        if !self.is_too_small() {
            self.actions.push(Action::Resize(size));
        }
    }

    pub fn warn(&mut self, text: String) {
        if self.notices.iter().all(|notice| notice.text != text) {
            self.notices.push(Notice { text, is_problem: true });
        }
    }

    pub fn inform(&mut self, text: String) {
        self.notices.push(Notice { text, is_problem: false });
    }

    /// `line` goes back into the composer if the command is refused.
    pub fn command(&mut self, command: Command, line: String) {
        self.save_draft();
        self.actions.push(Action::Command(command));
        self.unanswered.push_back(line);
        self.has_keys_in_flight = false;
    }

    pub fn ask(&mut self, command: Command) {
        self.command(command, String::new());
    }

    pub fn save_draft(&mut self) {
        if !self.composer.is_as(&self.saved_draft) {
            self.saved_draft = self.composer.draft();
            self.actions.push(Action::Draft(self.saved_draft.clone()));
        }
    }

    pub fn insert(&mut self, text: &str) {
        if let Err(problem) = self.composer.insert(text) {
            self.warn(problem);
        }
    }
}
