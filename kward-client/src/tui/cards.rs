//! Selecting a card, and what can be done to it.

use kward_proto::agent::AgentCommand;
use kward_proto::ids::JobId;
use kward_proto::job::{JobInfo, Waiting};
use kward_proto::screen::{Alert, Lines};
use kward_proto::session::Command;
use kward_proto::text;

use super::pager::Pager;
use super::state::{Overlay, State};
use super::transcript::Card;
use super::view;
use crate::keymap::OnCard;
use kward_proto::label;

/// What a job's scrollback has been asked for.
#[derive(Clone, Copy, Default)]
pub enum Purpose {
    #[default]
    Read,
    Search,
    Select,
    Copy,
}

impl State {
    pub fn selected_card(&self) -> Option<&Card> {
        self.transcript.card(self.selected?)
    }

    /// The run on view in the selected card, or else in the last one.
    pub fn current_job(&self) -> Option<JobId> {
        let last = || {
            self.transcript
                .upwards(None, None)
                .filter_map(|(_, item)| item.as_card())
                .find(|card| !card.info.command.is_empty())
        };
        self.foreground().or(self.selected_card()).or_else(last).map(|card| card.info.id)
    }

    /// What `/send` alone means, unless a card is selected.
    pub fn last_sendable(&self) -> Option<JobId> {
        let mut cards = self.transcript.upwards(None, None).filter_map(|(_, item)| item.as_card());
        cards
            .find(|card| card.has_box())
            .filter(|_| self.selected.is_none())
            .map(|card| card.info.id)
    }

    /// Selects the lowest card in view, or the one above the selected one.
    pub fn select_upwards(&mut self) {
        let from = self.selected.or(self.scroll.map(|position| position.card));
        let above = self
            .transcript
            .upwards(from, None)
            .find(|(id, item)| item.is_selectable() && Some(*id) != self.selected);
        self.select(above.map(|(id, _)| id).or(self.selected));
    }

    pub fn select(&mut self, card: Option<JobId>) {
        self.selected = card;
        self.scroll = card.and_then(|card| view::revealing(self, card));
    }

    pub fn act_on(&mut self, card: JobId, action: OnCard) {
        match action {
            OnCard::Above => self.select_upwards(),
            OnCard::Below => {
                let below = self
                    .transcript
                    .downwards(card, None)
                    .skip(1)
                    .find(|(_, item)| item.is_selectable());
                self.select(below.map(|(id, _)| id));
            }
            OnCard::Back => self.select(None),
            _ if self.transcript.card(card).is_some() => self.act_on_job(card, action),
            _ => self.act_on_run_card(card, action),
        }
    }

    fn act_on_job(&mut self, card: JobId, action: OnCard) {
        let Some(shown @ Card { info, runs, .. }) = self.transcript.card(card) else { return };
        let (job, index) = (info.id, runs.iter().position(|run| *run == info.id).unwrap_or(0));
        let page = view::box_height(self, card) as isize - 1;
        match action {
            OnCard::Send | OnCard::Attach => {
                // What follows is a reply, or the message that it goes with.
                self.select(None);
                self.ask_agent(if action == OnCard::Send {
                    AgentCommand::Send(job)
                } else {
                    AgentCommand::Attach(job)
                });
            }
            OnCard::Preview => self.ask_agent(AgentCommand::Preview(job)),
            OnCard::Dismiss => self.ask_agent(AgentCommand::Dismiss(card)),
            OnCard::Enter if info.is_running() => self.ask(Command::Foreground(Some(job))),
            OnCard::Enter => self.fetch_scrollback(job, Purpose::Read),
            OnCard::Rerun => {
                // A transient job runs again in a new card.
                self.selected = self.selected.filter(|_| shown.has_box());
                self.ask(Command::Rerun(job));
            }
            OnCard::Stop => self.ask(Command::Stop(runs.last().copied())),
            OnCard::Copy => self.fetch_scrollback(job, Purpose::Copy),
            OnCard::Search => self.fetch_scrollback(job, Purpose::Search),
            OnCard::Select => self.fetch_scrollback(job, Purpose::Select),
            OnCard::EarlierRun | OnCard::LaterRun => {
                let wanted =
                    if action == OnCard::LaterRun { Some(index + 1) } else { index.checked_sub(1) };
                if let Some(&run) = wanted.and_then(|index| runs.get(index)) {
                    self.ask(Command::Show(run));
                }
            }
            OnCard::Taller => {
                self.transcript.card_mut(card).into_iter().for_each(|card| card.is_tall ^= true);
                if view::box_height(self, card) as isize - 1 == page {
                    self.inform("The box is as tall as this window allows.".into());
                }
                self.scroll = view::revealing(self, card);
            }
            OnCard::PageUp => self.scroll_in(card, -page.max(1)),
            OnCard::PageDown => self.scroll_in(card, page.max(1)),
            OnCard::Latest => self.scroll_in(card, isize::MAX),
            OnCard::Above | OnCard::Below | OnCard::Back => {}
        }
    }

    /// Scrolls a card's box, or the transcript for a card that has none. Positive is down.
    pub fn scroll_in(&mut self, id: JobId, lines: isize) {
        match self
            .transcript
            .card(id)
            .filter(|card| card.has_box())
            .map(|card| view::scrolled_box(self, card, lines))
        {
            Some(end) => {
                self.transcript.card_mut(id).into_iter().for_each(|card| card.box_end = end)
            }
            None if lines == isize::MAX => self.scroll = view::revealing(self, id),
            None => self.scroll = view::scrolled(self, lines),
        }
    }

    pub fn fetch_scrollback(&mut self, job: JobId, purpose: Purpose) {
        self.purpose = purpose;
        self.ask(Command::FetchScrollback(job));
    }

    pub fn use_scrollback(&mut self, job: JobId, Lines { start, lines }: Lines) {
        let title =
            self.transcript.showing(job).map(|card| card.info.command.clone()).unwrap_or_default();
        let mut pager = match self.purpose {
            Purpose::Copy if lines.is_empty() => {
                return self.warn(format!("job {job} has no output to copy"));
            }
            Purpose::Copy => {
                return self.copy(
                    lines.iter().map(|line| text::plain(line)).collect::<Vec<_>>().join("\n"),
                );
            }
            _ => Pager::new(title, start, lines, self.size),
        };
        pager.is_typing_query = matches!(self.purpose, Purpose::Search);
        pager.selection_start = matches!(self.purpose, Purpose::Select).then_some(pager.cursor);
        self.overlay = Overlay::Pager(Box::new(pager));
    }

    pub fn copy(&mut self, text: String) {
        self.inform(format!("Copied {}.", label::count(text.split('\n').count() as u64, "line")));
        self.alerts.push(Alert::copy(&text));
        self.for_system_clipboard = Some(text);
    }

    /// A password is about to be typed, and must not land in the composer.
    pub fn give_keys_if_asked(&mut self, job: &JobInfo) {
        let is_new =
            self.transcript.showing(job.id).is_some_and(|card| card.info.waiting != job.waiting);
        let is_free = self.composer.text().is_empty()
            && self.foreground().is_none()
            && self.paused.is_none()
            && matches!(self.overlay, Overlay::None);
        if job.waiting == Some(Waiting::Password)
            && job.kind == kward_proto::job::Kind::Card
            && !job.is_from_cli
            && is_new
            && !self.is_read_only
            && is_free
        {
            // Keys that come while the window is in the background are not meant for it.
            if self.has_focus {
                self.ask(Command::Foreground(Some(job.id)))
            } else {
                self.paused = Some(job.id)
            }
        }
    }

    pub fn call_for_attention(&mut self, job: &JobInfo) {
        let news = if job.is_running() { "Waiting for input".into() } else { label::state(job) };
        self.call_to_tab(job.tab, &news, &crate::rows::shorten(&job.command, 60));
    }
}
