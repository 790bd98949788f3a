//! Selecting a card, and what can be done to it.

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
use crate::label;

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
        self.transcript.cards.get(&self.selected?)
    }

    /// The run on view in the selected card, or else in the last one.
    pub fn current_job(&self) -> Option<JobId> {
        let last =
            || self.transcript.upwards(None, None).find(|card| !card.info.command.is_empty());
        self.foreground().or(self.selected_card()).or_else(last).map(|card| card.info.id)
    }

    /// Selects the lowest card in view, or the one above the selected one.
    pub fn select_upwards(&mut self) {
        let from = self.selected.or(self.scroll.map(|position| position.card));
        let above = self.transcript.upwards(from, None).nth(self.selected.is_some().into());
        self.select(above.map(|card| card.info.card).or(self.selected));
    }

    pub fn select(&mut self, card: Option<JobId>) {
        self.selected = card;
        self.scroll = card.and_then(|card| view::revealing(self, card));
    }

    pub fn act_on(&mut self, card: JobId, action: OnCard) {
        let Some(Card { info, runs, .. }) = self.transcript.cards.get(&card) else { return };
        let (job, index) = (info.id, runs.iter().position(|run| *run == info.id).unwrap_or(0));
        let page = view::box_height(self, card) as isize - 1;
        match action {
            OnCard::Above => self.select_upwards(),
            OnCard::Below => {
                let below =
                    self.transcript.downwards(card, None).nth(1).map(|below| below.info.card);
                self.select(below);
            }
            OnCard::Enter if info.is_running() => self.ask(Command::Foreground(Some(job))),
            OnCard::Enter => self.fetch_scrollback(job, Purpose::Read),
            OnCard::Rerun => {
                // A transient job runs again in a new card.
                self.selected = self.selected.filter(|_| self.transcript.cards[&card].has_box());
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
                self.transcript.cards.entry(card).and_modify(|card| card.is_tall ^= true);
                if view::box_height(self, card) as isize - 1 == page {
                    self.inform("The box is as tall as this window allows.".into());
                }
                self.scroll = view::revealing(self, card);
            }
            OnCard::PageUp => self.scroll_in(card, -page.max(1)),
            OnCard::PageDown => self.scroll_in(card, page.max(1)),
            OnCard::Latest => self.scroll_in(card, isize::MAX),
            OnCard::Back => self.select(None),
        }
    }

    /// Scrolls a card's box, or the transcript for a card that has none. Positive is down.
    pub fn scroll_in(&mut self, id: JobId, lines: isize) {
        match self
            .transcript
            .cards
            .get(&id)
            .filter(|card| card.has_box())
            .map(|card| view::scrolled_box(self, card, lines))
        {
            Some(end) => {
                self.transcript.cards.get_mut(&id).into_iter().for_each(|card| card.box_end = end)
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
        let tab = self.tabs.iter().position(|tab| tab.id == job.tab).map_or(0, |index| index + 1);
        let news = if job.is_running() { "Waiting for input".into() } else { label::state(job) };
        let text = format!("{news} in tab {tab}: {}", crate::rows::shorten(&job.command, 60));
        self.notices.retain(|notice| notice.is_problem);
        self.inform(text.clone());
        self.alerts.push(Alert::Notify(text));
    }
}
