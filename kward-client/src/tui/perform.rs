//! What each bound action and each submitted line does.

use kward_proto::ids::TabRef;
use kward_proto::job::Kind;
use kward_proto::session::{self, Command};
use kward_proto::tab::Mode;

use super::keymap::Action;
use super::slash::{self, Intent};
use super::state::{Overlay, State};
use super::view;
use crate::buffer::Motion;
use crate::label;

impl State {
    pub fn perform(&mut self, action: Action) {
        let page = (self.size.rows.saturating_sub(view::CHROME_ROWS + 2)).max(1) as isize;
        match action {
            Action::Prefix => self.is_after_prefix = true,
            Action::NewTab => self.ask(Command::NewTab),
            Action::Tab(position) => self.ask(Command::SwitchTab(TabRef::Position(position))),
            Action::NextTab => self.cycle_tabs(1),
            Action::PreviousTab => self.cycle_tabs(self.tabs.len().saturating_sub(1)),
            Action::Detach => self.detach(),
            Action::Background => self.ask(Command::Background),
            Action::Stop => self.ask(Command::Stop(None)),
            Action::Scrollback => self.open_scrollback(),
            Action::Help => self.overlay = Overlay::Help { top: 0 },
            Action::Submit => self.submit(),
            Action::NewLine => self.insert("\n"),
            Action::Complete => drop(self.composer.accept_pick()),
            Action::Cancel => {
                self.composer.buffer.set("");
                self.scroll = None;
            }
            Action::DeleteOrLeave => match (self.composer.text(), self.mode()) {
                ("", Mode::Shell) => self.ask(Command::SetMode(Mode::Chat)),
                ("", Mode::Chat) => self.detach(),
                _ => self.composer.buffer.delete(Motion::Right),
            },
            Action::Dismiss if self.composer.dismiss_picker() => {}
            Action::Dismiss => self.scroll = None,
            Action::Clear => {
                self.ask(Command::Clear);
                self.wants_repaint = true;
            }
            Action::Reveal => self.ask(Command::TogglePrivateOutput),
            Action::PageUp => self.scroll_by(-page),
            Action::PageDown => self.scroll_by(page),
            Action::Go(motion) => {
                let (mode, transcript) = (self.mode(), &self.transcript);
                self.composer.go(motion, || {
                    let cards = transcript
                        .cards
                        .values()
                        .rev()
                        .map(|card| &card.info)
                        .filter(|job| !job.command.is_empty());
                    let lines = cards.filter_map(|job| match (mode, job.kind) {
                        (Mode::Shell, Kind::Shell) => Some(job.command.clone()),
                        (Mode::Chat, Kind::Oneoff) => Some(format!("!{}", job.command)),
                        _ => None,
                    });
                    lines.collect()
                });
            }
            Action::Delete(motion) => self.composer.buffer.delete(motion),
            Action::Kill(motion) => self.composer.buffer.kill(motion),
            Action::Yank => self.composer.buffer.yank(),
            Action::Transpose => self.composer.buffer.transpose(),
            Action::Undo => self.composer.buffer.undo(),
        }
    }

    fn submit(&mut self) {
        self.scroll = None;
        if self.composer.accept_pick().is_some_and(|slash| slash.needs_argument()) {
            return;
        }
        if self.composer.text().trim().is_empty() {
            return drop(self.composer.take());
        }
        let intent = match slash::interpret(self.composer.text(), self.mode()) {
            Ok(intent) => intent,
            Err(problem) => return self.warn(problem),
        };
        let line = self.composer.take();
        match intent {
            Intent::Daemon(command) => self.command(command, line),
            Intent::CloseTab if self.tab().is_some_and(|tab| tab.activity.running > 0) => {
                self.overlay = Overlay::ConfirmClose
            }
            Intent::CloseTab => self.command(Command::CloseTab { force: false }, line),
            Intent::Help => self.perform(Action::Help),
            Intent::Detach => self.detach(),
        }
    }

    fn ask(&mut self, command: Command) {
        self.command(command, String::new());
    }

    fn cycle_tabs(&mut self, steps: usize) {
        if let Some(index) = self.tabs.iter().position(|tab| Some(tab.id) == self.active) {
            self.ask(Command::SwitchTab(TabRef::Id(
                self.tabs[(index + steps) % self.tabs.len()].id,
            )));
        }
    }

    /// Of the job that has the keys, or else the lowest one in view.
    fn open_scrollback(&mut self) {
        let newest = self.transcript.cards.keys().next_back().copied();
        match self
            .foreground()
            .map(|card| card.info.id)
            .or(self.scroll.map(|position| position.job))
            .or(newest)
        {
            Some(job) => {
                self.actions.push(session::Action::FetchScrollback(job));
                // Keys that follow are for the pager, so they wait for it.
                self.ask(Command::Sync);
            }
            None => self.warn("there is no output in this tab yet".into()),
        }
    }

    fn detach(&mut self) {
        let running = match self.tabs.iter().map(|tab| u64::from(tab.activity.running)).sum() {
            0 => String::new(),
            count => format!(" with {} running", label::count(count, "job")),
        };
        self.farewell = Some(format!("Detached{running}. `kward attach` returns."));
    }
}
