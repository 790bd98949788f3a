//! What each bound action and each submitted line does.

use kward_proto::agent::AgentCommand;
use kward_proto::ids::{JobId, TabRef};
use kward_proto::session::{self, Command};
use kward_proto::syntax::{self, Unfinished};
use kward_proto::tab::{History, Mode};

use super::cards::Purpose;
use super::finder::Finder;
use super::slash::{self, Intent};
use super::state::{Overlay, State};
use super::view;
use crate::buffer::Motion;
use crate::keymap::Action;
use kward_proto::label;

impl State {
    pub fn perform(&mut self, action: Action) {
        let page = (self.size.rows.saturating_sub(view::CHROME_ROWS + 2)).max(1) as isize;
        match action {
            Action::Prefix => self.is_after_prefix = true,
            Action::NewTab => self.ask(Command::NewTab(String::new())),
            Action::Tab(position) => self.ask(Command::SwitchTab(TabRef::Position(position))),
            Action::NextTab => self.cycle_tabs(1),
            Action::PreviousTab => self.cycle_tabs(self.tabs.len().saturating_sub(1)),
            Action::Detach => self.detach(),
            Action::Background => self.ask(Command::Background),
            Action::Stop => self.ask(Command::Stop(None)),
            Action::Scrollback => {
                let in_view = self
                    .scroll
                    .filter(|_| self.foreground().is_none())
                    .and_then(|position| self.transcript.card(position.card));
                self.with_job(in_view.map(|card| card.info.id), |state, job| {
                    state.fetch_scrollback(job, Purpose::Read)
                });
            }
            Action::SelectCard => self.select_upwards(),
            Action::OnCard(action) => {
                self.selected.into_iter().for_each(|card| self.act_on(card, action))
            }
            Action::Help => self.overlay = Overlay::Help { top: 0 },
            Action::Submit => self.submit(),
            Action::NewLine => self.insert("\n"),
            Action::Complete if self.composer.accept_pick().is_some() || self.composer.cycle(1) => {
            }
            Action::Complete => {
                let asked = self.composer.ask_completion(self.mode());
                self.actions
                    .extend(asked.map(|(launch, line)| session::Action::Complete(launch, line)));
            }
            Action::CompleteBack => drop(self.composer.cycle(-1)),
            Action::SearchHistory => {
                let lines = self.history.lines(self.mode()).iter().rev().cloned().collect();
                self.overlay =
                    Overlay::Finder(Box::new(Finder::new("History", lines, self.composer.text())));
            }
            Action::RunWindow => self.open_run_window(),
            Action::Answer(is_allowed) => self.answer(is_allowed),
            Action::Cancel if self.cancel_agent() => {}
            Action::Cancel => {
                self.composer.discard();
                self.scroll = None;
            }
            Action::DeleteOrLeave => match (self.composer.text(), self.mode()) {
                ("", Mode::Shell) => self.ask(Command::SetMode(Mode::Chat)),
                ("", Mode::Chat) => self.detach(),
                _ => self.composer.buffer.delete(Motion::Right),
            },
            Action::Dismiss if self.composer.dismiss_lists() => {}
            Action::Dismiss => self.scroll = None,
            Action::Clear => {
                self.ask(Command::Clear);
                self.wants_repaint = true;
            }
            Action::Reveal => self.ask(Command::TogglePrivateOutput),
            Action::PageUp => self.scroll_by(-page),
            Action::PageDown => self.scroll_by(page),
            Action::Go(motion) => match (motion, self.suggestion().map(str::to_owned)) {
                (Motion::Right | Motion::LineEnd, Some(rest)) => self.insert(&rest),
                _ => {
                    let mode = self.mode();
                    self.composer.go(motion, self.history.lines(mode));
                }
            },
            _ => drop(self.composer.buffer.perform(action)),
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
        if let Intent::Daemon(Command::Start(_, command)) = &intent
            && needs_more(command)
        {
            self.composer.buffer.move_to(usize::MAX);
            return self.insert("\n");
        }
        let line = self.composer.take();
        if History::takes(&line) {
            self.history.add(self.mode(), line.clone());
            let is_question = matches!(
                intent,
                Intent::Daemon(Command::Agent(AgentCommand::Say(_) | AgentCommand::Ask(_)))
            );
            self.actions.push(session::Action::Remember {
                mode: self.mode(),
                line: line.clone(),
                is_question,
            });
        }
        match intent {
            Intent::Daemon(command) => self.command(command, line),
            Intent::Copy(job) => {
                self.with_job(job, |state, job| state.fetch_scrollback(job, Purpose::Copy))
            }
            Intent::CopyReply => self.copy_reply(),
            Intent::RunWindow => self.open_run_window(),
            Intent::Send(job) => self.with_job(job.or(self.last_sendable()), |state, job| {
                state.ask_agent(AgentCommand::Send(job))
            }),
            Intent::Attach(job) => self.with_job(job.or(self.last_sendable()), |state, job| {
                state.ask_agent(AgentCommand::Attach(job))
            }),
            Intent::Preview(job) => {
                self.with_job(job, |state, job| state.ask_agent(AgentCommand::Preview(job)))
            }
            Intent::Rerun(job) => {
                self.with_job(job, |state, job| state.command(Command::Rerun(job), line))
            }
            Intent::CloseTab if self.tab().is_some_and(|tab| tab.activity.running > 0) => {
                self.overlay = Overlay::ConfirmClose
            }
            Intent::CloseTab => self.command(Command::CloseTab { force: false }, line),
            Intent::Help => self.perform(Action::Help),
            Intent::Detach => self.detach(),
        }
    }

    fn cycle_tabs(&mut self, steps: usize) {
        if let Some(index) = self.tabs.iter().position(|tab| Some(tab.id) == self.active) {
            self.ask(Command::SwitchTab(TabRef::Id(
                self.tabs[(index + steps) % self.tabs.len()].id,
            )));
        }
    }

    /// Acts on the job that is named, or else the current one.
    fn with_job(&mut self, named: Option<JobId>, act: impl FnOnce(&mut Self, JobId)) {
        match named.or(self.current_job()) {
            Some(job) => act(self, job),
            None => self.warn("there is no card in this tab yet".into()),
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

/// Whether a shell would ask for another line. Outside quotes and heredocs, two empty lines end it all the same, in case it
/// is in a syntax that only that shell knows.
fn needs_more(command: &str) -> bool {
    syntax::parse(command).unfinished.is_some_and(|reason| {
        matches!(reason, Unfinished::Quote(_) | Unfinished::Heredoc) || !command.ends_with("\n\n")
    })
}
