//! What the user does about agents, and what their news changes.

use std::time::{Duration, Instant};

use kward_proto::agent::{AgentCommand, AgentState, Entry};
use kward_proto::ids::{JobId, TabId};
use kward_proto::screen::Alert;
use kward_proto::session::Command;
use kward_proto::tab::Mode;

use super::finder::Finder;
use super::pager::Pager;
use super::run_window::Stop;
use super::state::{Overlay, State};
use crate::keymap::{Action, OnCard};

const LETTER_PAUSE: Duration = Duration::from_millis(500);

impl State {
    pub fn ask_agent(&mut self, command: AgentCommand) {
        self.ask(Command::Agent(command));
    }

    pub fn set_agent(&mut self, agent: AgentState) {
        // The line under the focus must not turn into another command just before Enter.
        if agent.offers != self.agent.offers && matches!(self.run_window.focus, Stop::Offer(_)) {
            self.run_window.focus = Stop::Box;
        }
        self.agent = agent;
    }

    /// `y` and `n` answer only once they have stood alone on the line for a moment, since a
    /// message can begin with either.
    pub fn note_letter(&mut self, character: char) {
        let is_answer = "yYnN".contains(character) && self.composer.text().is_empty();
        self.letter = self
            .agent
            .approval
            .filter(|_| is_answer)
            .map(|question| (question, Instant::now() + LETTER_PAUSE));
    }

    /// Returns whether the line held an answer.
    pub fn answer_by_letter(&mut self) -> bool {
        let is_open =
            self.letter.take().is_some_and(|(question, _)| self.agent.approval == Some(question));
        let is_answer = is_open && matches!(self.composer.text(), "y" | "Y" | "n" | "N");
        if is_answer {
            let is_allowed = self.composer.take().eq_ignore_ascii_case("y");
            self.perform(Action::Answer(is_allowed));
        }
        is_answer
    }

    pub fn answer(&mut self, is_allowed: bool) {
        if let Some(entry) = self.agent.approval {
            self.scroll = None;
            self.ask_agent(AgentCommand::Answer(entry, is_allowed));
        }
    }

    /// Returns whether there was anything to cancel. A reply goes before the line being written.
    pub fn cancel_agent(&mut self) -> bool {
        let has_work =
            self.agent.doing.is_some() || (self.agent.has_queue && self.composer.text().is_empty());
        if has_work {
            self.ask_agent(AgentCommand::Cancel);
        }
        has_work
    }

    pub fn act_on_run_card(&mut self, card: JobId, action: OnCard) {
        let Some(Entry::RunCard(suggested)) = self.transcript.entry(card) else { return };
        match action {
            OnCard::Rerun => self.ask_agent(AgentCommand::Run(card)),
            OnCard::Copy => self.copy(suggested.command.clone()),
            OnCard::Dismiss => self.ask_agent(AgentCommand::Dismiss(card)),
            OnCard::PageUp => self.perform(Action::PageUp),
            OnCard::PageDown => self.perform(Action::PageDown),
            _ => self.warn("this command has not been run yet".into()),
        }
    }

    pub fn copy_reply(&mut self) {
        let reply = self.transcript.upwards(None, None).find_map(|(id, _)| {
            match self.transcript.entry(id)? {
                Entry::Reply { text, .. } => Some(text.clone()),
                _ => None,
            }
        });
        match reply {
            Some(text) => self.copy(text),
            None => self.warn("there is no reply to copy; scroll up to it first".into()),
        }
    }

    pub fn show_preview(&mut self, title: String, text: &str) {
        let lines = text.lines().map(|line| {
            line.split('\t').map(kward_proto::text::printable).collect::<Vec<_>>().join("\t")
        });
        let mut pager = Pager::new(title, 0, lines.collect(), self.size);
        (pager.top, pager.cursor) = (0, 0);
        self.overlay = Overlay::Pager(Box::new(pager));
    }

    pub fn show_models(&mut self, choices: Vec<String>, is_first: bool) {
        match &mut self.overlay {
            _ if is_first => self.overlay = Overlay::Finder(Box::new(Finder::of_models(choices))),
            Overlay::Finder(finder) => finder.add_models(choices),
            _ => {}
        }
    }

    /// What the user is writing stays, and the command then waits to be yanked.
    pub fn take_prepared(&mut self, tab: TabId, command: String) {
        if self.active == Some(tab) && self.mode() == Mode::Shell && self.composer.text().is_empty()
        {
            return self.composer.recall_text(&command);
        }
        self.composer.buffer.killed = command;
        if let Some(hint) = self.keymap.hint(Action::Yank, "pastes the prepared command.") {
            self.inform(hint);
        }
    }

    pub fn call_to_tab(&mut self, tab: TabId, news: &str, subject: &str) {
        let position =
            self.tabs.iter().position(|other| other.id == tab).map_or(0, |index| index + 1);
        let text = format!(
            "{news} in tab {position}{}{subject}",
            if subject.is_empty() { "" } else { ": " }
        );
        self.notices.retain(|notice| notice.is_problem);
        self.inform(text.clone());
        self.alerts.push(Alert::Notify(text));
    }
}
