//! What the wheel, clicks and drags do when no program has the mouse.

use kward_proto::session::{self, Command};
use terminput::{MouseButton, MouseEvent, MouseEventKind, ScrollDirection};

use super::run_window::Stop;
use super::selection::Selection;
use super::state::{Overlay, State};
use super::transcript::Item;
use super::view::{self, Hit};
use crate::keymap::{Action, OnCard};

const WHEEL_ROWS: isize = 3;

impl State {
    pub fn mouse(&mut self, MouseEvent { kind, row, column, .. }: MouseEvent) {
        let hit = view::hit(self, row, column);
        // Not at the press, since that would move the rows under a drag.
        if matches!(kind, MouseEventKind::Up(_)) && self.selection.is_some() {
            self.notices.clear();
        }
        match (kind, hit) {
            (
                MouseEventKind::Scroll(direction @ (ScrollDirection::Up | ScrollDirection::Down)),
                _,
            ) => {
                let rows = if direction == ScrollDirection::Up { -WHEEL_ROWS } else { WHEEL_ROWS };
                let active = self.foreground().or(self.selected_card()).map(|card| card.info.card);
                match hit {
                    Some(Hit::Output(card, _) | Hit::Card(card)) if Some(card) == active => {
                        self.scroll_in(card, rows)
                    }
                    _ => self.scroll_by(rows),
                }
            }
            (MouseEventKind::Down(MouseButton::Left), _) => {
                self.actions.push(session::Action::Typed);
                self.selection = match hit {
                    Some(Hit::Output(card, point)) => {
                        Some(Selection { card, anchor: point, head: point })
                    }
                    _ => None,
                };
                // On text, a press may be the start of a drag.
                hit.filter(|_| self.selection.is_none())
                    .into_iter()
                    .for_each(|hit| self.click(hit));
            }
            (MouseEventKind::Drag(MouseButton::Left), Some(Hit::Output(card, point))) => {
                self.selection
                    .iter_mut()
                    .filter(|selection| selection.card == card)
                    .for_each(|selection| selection.head = point);
            }
            (MouseEventKind::Up(MouseButton::Left), _) => match self.selection {
                Some(selection) if selection.is_empty() => {
                    self.click(Hit::Output(selection.card, selection.head))
                }
                Some(selection) => {
                    let text = self
                        .transcript
                        .items
                        .get(&selection.card)
                        .map(|item| selection.text(item, self.size.cols.into()));
                    text.into_iter().for_each(|text| self.copy(text));
                }
                None => {}
            },
            _ => {}
        }
    }

    fn click(&mut self, hit: Hit) {
        self.notices.clear();
        let typing_into = self.foreground().map(|card| (card.info.card, card.has_box()));
        let paused = self.paused.take();
        match hit {
            Hit::Tab(position) => self.perform(Action::Tab(position)),
            Hit::Stop(Stop::Box) => self.run_window.focus = Stop::Box,
            Hit::Stop(stop) => self.use_stop(stop),
            Hit::Pencil(index) => self.edit_offer(index),
            Hit::Pill => self.open_run_window(),
            Hit::Button(card, action) => self.act_on(card, action),
            // A job that runs inline keeps the keys until Alt+Z.
            _ if matches!(typing_into, Some((_, false))) => {}
            Hit::Composer
                if paused.is_some_and(|job| {
                    self.transcript.showing(job).is_some_and(|card| card.info.is_running())
                }) =>
            {
                self.ask(Command::Foreground(paused));
            }
            Hit::Output(card, _) if typing_into == Some((card, true)) => {}
            Hit::Output(card, _)
                if self.transcript.card(card).is_some_and(|card| card.info.is_running()) =>
            {
                self.act_on(card, OnCard::Enter)
            }
            Hit::Output(card, _) | Hit::Card(card) => self.leave_typing(Some(card)),
            Hit::Composer => self.leave_typing(None),
        }
    }

    fn leave_typing(&mut self, selected: Option<kward_proto::ids::JobId>) {
        if self.foreground().is_some() {
            self.ask(Command::Background);
        }
        self.selected =
            selected.filter(|id| self.transcript.items.get(id).is_some_and(Item::is_selectable));
    }

    /// Scrolls whatever is in front. Positive is down.
    pub fn scroll_by(&mut self, rows: isize) {
        let (is_full_screen, is_too_small) = (self.full_screen().is_some(), self.is_too_small());
        match &mut self.overlay {
            _ if is_too_small => {}
            Overlay::Pager(pager) => pager.scroll(rows, self.size),
            &mut Overlay::Help { top } => {
                self.overlay = Overlay::Help {
                    top: top.saturating_add_signed(rows).min(view::last_help_top(self)),
                }
            }
            _ if is_full_screen && rows < 0 => self.perform(Action::Scrollback),
            _ => self.scroll = view::scrolled(self, rows),
        }
    }
}
