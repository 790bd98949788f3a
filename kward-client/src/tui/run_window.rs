//! The Run window: the last reply's commands, a box for any other, and the switches.

use kward_proto::agent::{AgentCommand, Switch};
use kward_proto::session::Command;
use kward_proto::syntax::without_prompt;

use super::composer::Composer;
use super::state::{Overlay, State};
use crate::buffer::Motion;
use crate::keymap::Action;
use crate::outer::key::Key;

/// What has the focus, from the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Offer(usize),
    Box,
    Switch(Switch),
}

/// The box keeps its text while the window is closed.
pub struct RunWindow {
    pub focus: Stop,
    pub input: Composer,
}

impl State {
    pub fn open_run_window(&mut self) {
        let is_in_box = self.agent.offers.is_empty() || !self.run_window.input.text().is_empty();
        (self.overlay, self.run_window.focus) =
            (Overlay::Run, if is_in_box { Stop::Box } else { Stop::Offer(0) });
        self.ask_agent(AgentCommand::Refresh);
    }

    /// `action` is what the key does in the composer.
    pub fn press_in_run_window(&mut self, key: Key, action: Option<Action>) {
        let RunWindow { focus, input } = &mut self.run_window;
        match (action, *focus, key.text()) {
            (Some(Action::Cancel | Action::Dismiss | Action::RunWindow), ..) => {
                self.overlay = Overlay::None
            }
            (Some(Action::Submit), stop, _) | (_, stop @ Stop::Switch(_), Some(' ')) => {
                self.use_stop(stop)
            }
            (Some(Action::Complete | Action::Go(Motion::Right)), Stop::Offer(index), _) => {
                self.edit_offer(index)
            }
            (Some(Action::Go(motion)), Stop::Box, _) if input.buffer.go(motion) => {}
            (Some(Action::Go(Motion::Up) | Action::CompleteBack), ..) => self.move_focus(-1),
            (Some(Action::Go(Motion::Down) | Action::Complete), ..) => self.move_focus(1),
            (Some(Action::NewLine), ..) => self.insert_in_run_window("\n"),
            (Some(action), Stop::Box, _) => drop(input.buffer.perform(action)),
            (None, _, Some(character)) => {
                self.insert_in_run_window(character.encode_utf8(&mut [0; 4]))
            }
            _ => {}
        }
    }

    pub fn insert_in_run_window(&mut self, text: &str) {
        self.run_window.focus = Stop::Box;
        if let Err(problem) = self.run_window.input.insert(text) {
            self.warn(problem);
        }
    }

    /// Runs a command, or flips a switch.
    pub fn use_stop(&mut self, stop: Stop) {
        let is_in_view = super::view::run_window::shows_whole(self, stop);
        let had_focus = std::mem::replace(&mut self.run_window.focus, stop) == stop;
        let (line, card) = match stop {
            Stop::Switch(switch) => {
                return self
                    .ask_agent(AgentCommand::Switch(switch, !switch.is_on(self.agent.switches)));
            }
            // Nothing runs that is not on the screen. With the focus, more of it is.
            Stop::Offer(_) if !is_in_view && !had_focus => return,
            Stop::Offer(index) if !is_in_view => {
                self.inform("That command is too long to show here. Read it in the box, where Enter runs it.".into());
                return self.edit_offer(index);
            }
            Stop::Offer(index) if let Some(offer) = self.agent.offers.get(index) => {
                (offer.command.clone(), offer.card)
            }
            Stop::Box if !self.run_window.input.text().trim().is_empty() => {
                (without_prompt(self.run_window.input.take().trim_start()).into(), None)
            }
            _ => return,
        };
        (self.overlay, self.scroll) = (Overlay::None, None);
        let if_refused = if stop == Stop::Box { format!("/sh {line}") } else { String::new() };
        self.command(
            Command::Agent(card.map_or(AgentCommand::RunLine(line), AgentCommand::Run)),
            if_refused,
        );
    }

    pub fn edit_offer(&mut self, index: usize) {
        if let Some(offer) = self.agent.offers.get(index) {
            self.run_window.input.buffer.set(&offer.command);
            self.run_window.focus = Stop::Box;
        }
    }

    fn move_focus(&mut self, step: isize) {
        let offers = (0..self.agent.offers.len()).map(Stop::Offer);
        let stops: Vec<_> =
            offers.chain([Stop::Box]).chain(Switch::ALL.map(Stop::Switch)).collect();
        let at = stops.iter().position(|stop| *stop == self.run_window.focus).unwrap_or(0);
        self.run_window.focus = stops[at.saturating_add_signed(step).min(stops.len() - 1)];
    }
}
