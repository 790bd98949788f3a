//! What a client knows of the daemon's state, and so what it must be sent.

use std::collections::HashMap;
use std::ops::{Bound, Range};

use kward_proto::ids::{JobId, TabId};
use kward_proto::screen::{Frame, Lines, Screen, ScreenUpdate};
use kward_proto::session::Update;
use kward_proto::tab::TabInfo;

use crate::job::{Job, Output};
use crate::tab::{Tab, Viewer};

/// More than any screen shows.
const MAX_FETCH: u64 = 1000;
/// A card takes at least its header and the row after it.
const MIN_CARD_ROWS: u64 = 2;

#[derive(Default)]
pub struct Mirror {
    pub hidden: Vec<JobId>,
    pub wants_older_cards: bool,
    tabs: Vec<TabInfo>,
    tabs_version: Option<tokio::sync::watch::Receiver<()>>,
    tab: Option<TabId>,
    /// The oldest card that the client has been sent in order.
    complete_from: Option<JobId>,
    /// The jobs that the client shows with a screen.
    live: HashMap<JobId, Live>,
}

#[derive(Default)]
struct Live {
    screen: Option<Screen>,
    kept: Range<u64>,
}

impl Mirror {
    pub fn updates(&mut self, tab: &Tab, viewer: &Viewer) -> Vec<Update> {
        let mut updates = Vec::new();
        self.update_tabs(tab, &mut updates);
        let rows = u64::from(viewer.size.get().rows);
        let (mut changed_cards, cards) = (viewer.changed_cards.take(), tab.cards());
        if self.tab.replace(tab.id) != Some(tab.id) {
            updates.push(Update::Opened(tab.id, tab.draft.borrow().clone()));
            viewer.changed_output.take();
            (self.live, self.hidden) = Default::default();
            self.send_page(tab, Bound::Unbounded, rows, &mut updates);
            changed_cards =
                cards.running.keys().copied().filter(|id| !self.live.contains_key(id)).collect();
        } else if let Some(oldest) = self.complete_from.filter(|_| self.wants_older_cards) {
            self.send_page(tab, Bound::Excluded(oldest), 2 * rows, &mut updates);
        }
        self.wants_older_cards = false;
        for id in changed_cards {
            match cards.all.get(&id) {
                Some(job) => self.send_card(job, rows, &mut updates),
                None => {
                    self.live.remove(&id);
                    updates.push(Update::Removed(id));
                }
            }
        }
        // A hidden job stays marked, so its output wakes nobody until it is shown again.
        let mut changed_output = viewer.changed_output.borrow_mut();
        let shown: Vec<_> = changed_output.extract_if(.., |id| !self.is_hidden(tab, *id)).collect();
        for job in shown.iter().filter_map(|id| cards.all.get(id)) {
            if self.live.contains_key(&job.id) {
                updates.extend(self.frame(job, rows));
            }
        }
        updates
    }

    /// Whether the job that has the keys is halfway through drawing.
    pub fn is_mid_update(&self, tab: &Tab) -> bool {
        let cards = tab.cards();
        tab.foreground()
            .and_then(|id| cards.running.get(&id))
            .is_some_and(|job| job.output.borrow().is_mid_update())
    }

    fn is_hidden(&self, tab: &Tab, job: JobId) -> bool {
        self.hidden.contains(&job) && tab.foreground() != Some(job)
    }

    fn update_tabs(&mut self, tab: &Tab, updates: &mut Vec<Update>) {
        if self.tabs_version.as_ref().is_some_and(|version| !version.has_changed().unwrap_or(true))
        {
            return;
        }
        self.tabs_version = Some(tab.daemon.tabs_changed.subscribe());
        let tabs: Vec<_> = tab.daemon.tabs.borrow().iter().map(|tab| tab.info()).collect();
        if tabs != self.tabs {
            self.tabs.clone_from(&tabs);
            updates.push(Update::Tabs(tabs));
        }
    }

    /// Sends the newest cards before `end`, until they fill `rows`.
    fn send_page(&mut self, tab: &Tab, end: Bound<JobId>, rows: u64, updates: &mut Vec<Update>) {
        let cards = tab.cards();
        let mut older = cards.all.range((Bound::Unbounded, end)).rev().peekable();
        let mut filled = 0;
        while let Some((&id, job)) = older.next_if(|_| filled < rows) {
            self.send_card(job, rows - filled, updates);
            // The client may show no more than the end of a long card.
            filled +=
                MIN_CARD_ROWS + job.output.borrow().shown_ring().kept().count().min(10) as u64;
            self.complete_from = Some(id);
        }
        self.complete_from = older.peek().and(self.complete_from);
        updates.push(Update::CompleteFrom(self.complete_from));
    }

    fn send_card(&mut self, job: &Job, rows: u64, updates: &mut Vec<Update>) {
        updates.push(Update::Card(job.info()));
        updates.extend(self.frame(job, rows));
    }

    fn frame(&mut self, job: &Job, rows: u64) -> Option<Update> {
        let mut output = job.output.borrow_mut();
        if !output.has_screen() {
            self.live.remove(&job.id);
            let kept = output.shown_ring().kept();
            let recent = read(&output, kept.end.saturating_sub(rows)..kept.end);
            return Some(Update::Frame(Frame {
                job: job.id,
                kept,
                recent,
                screen: ScreenUpdate::Closed,
            }));
        }
        let live = self.live.entry(job.id).or_default();
        let screen = output
            .update_screen(&mut live.screen)
            .map_or(ScreenUpdate::Unchanged, ScreenUpdate::Changed);
        let kept = output.shown_ring().kept();
        let known = std::mem::replace(&mut live.kept, kept.clone());
        let room = rows
            .saturating_sub(live.screen.as_ref().map_or(0, |screen| screen.state.used_rows.into()));
        let recent = read(&output, known.end.max(kept.end.saturating_sub(room))..kept.end);
        let is_news = screen != ScreenUpdate::Unchanged || known != kept;
        is_news.then_some(Update::Frame(Frame { job: job.id, kept, recent, screen }))
    }
}

pub fn lines(tab: &Tab, job: JobId, lines: Range<u64>) -> Option<Update> {
    let lines = lines.start.max(lines.end.saturating_sub(MAX_FETCH))..lines.end;
    Some(Update::Lines(job, read(&tab.cards().all.get(&job)?.output.borrow(), lines)))
}

pub fn scrollback(tab: &Tab, job: JobId) -> Option<Update> {
    let cards = tab.cards();
    let mut output = cards.all.get(&job)?.output.borrow_mut();
    let screen = output.screen_lines(false);
    let mut lines = read(&output, 0..u64::MAX);
    let screen = String::from_utf8_lossy(output.shown_ring().unfinished_line()) + screen.as_str();
    lines.lines.extend(screen.split_terminator('\n').map(Into::into));
    Some(Update::Scrollback(job, lines))
}

fn read(output: &Output, lines: Range<u64>) -> Lines {
    let ring = output.shown_ring();
    let start = lines.start.max(ring.kept().start);
    let text = ring.text(start..lines.end);
    Lines {
        start,
        lines: String::from_utf8_lossy(&text).split_terminator('\n').map(Into::into).collect(),
    }
}
