//! What a client knows of the daemon's state, and so what it must be sent.

use std::collections::HashMap;
use std::ops::Range;

use kward_proto::agent::{AgentState, Entry};
use kward_proto::ids::{JobId, TabId};
use kward_proto::job::Kind;
use kward_proto::screen::{Frame, Lines, Screen, ScreenUpdate};
use kward_proto::session::BOX_ROWS;
use kward_proto::session::Update;
use kward_proto::tab::TabInfo;
use tokio::sync::watch;

use crate::job::{Job, Output};
use crate::tab::{Tab, Viewer};

/// More than any screen shows.
const MAX_FETCH: u64 = 1000;
/// A card takes at least its header and the row before it.
const MIN_CARD_ROWS: u64 = 2;
/// After every card that there can be.
const NEWEST: JobId = JobId(i64::MAX as u64);

#[derive(Default)]
pub struct Mirror {
    pub hidden: Vec<JobId>,
    pub wants_older_cards: bool,
    /// The client is to have every card from this one on.
    pub wanted_card: Option<JobId>,
    /// Its card is to show this run.
    pub wanted_run: Option<JobId>,
    tabs: Vec<TabInfo>,
    tabs_version: Option<watch::Receiver<()>>,
    tab: Option<TabId>,
    /// The oldest card that the client has been sent in order.
    complete_from: Option<JobId>,
    /// The jobs that the client shows with a screen.
    live: HashMap<JobId, Live>,
    /// How much of each reply's text the client has.
    replies: HashMap<JobId, usize>,
    agent: AgentState,
}

#[derive(Default)]
struct Live {
    screen: Option<Screen>,
    kept: Range<u64>,
}

impl Mirror {
    /// Where the page of cards ends that the next updates will hold, if they hold one.
    pub fn page_end(&self, tab: &Tab) -> Option<JobId> {
        let wants_more = |oldest: &JobId| {
            self.wants_older_cards || self.wanted_card.is_some_and(|wanted| wanted < *oldest)
        };
        if self.tab == Some(tab.id) { self.complete_from.filter(wants_more) } else { Some(NEWEST) }
    }

    pub fn updates(&mut self, tab: &Tab, viewer: &Viewer) -> Vec<Update> {
        let mut updates = Vec::new();
        let has_tab_news = self.update_tabs(tab, &mut updates);
        let rows = u64::from(viewer.size.get().rows);
        let (mut changed_cards, jobs) = (viewer.changed_cards.take(), tab.daemon.jobs.borrow());
        let (page_end, is_opening) = (self.page_end(tab), self.tab.replace(tab.id) != Some(tab.id));
        if is_opening {
            updates.push(Update::Opened(tab.id, tab.draft.borrow().clone()));
            viewer.changed_output.take();
            (self.live, self.hidden, self.replies, self.agent) = Default::default();
        }
        if let Some(agent) = (has_tab_news || is_opening)
            .then(|| tab.agents.state())
            .filter(|agent| *agent != self.agent)
        {
            self.agent = agent.clone();
            updates.push(Update::Agent(agent));
        }
        if let Some(end) = page_end {
            self.send_page(tab, end, if is_opening { rows } else { 2 * rows }, &mut updates);
        }
        if is_opening {
            // The job that has the keys is shown however old it is.
            changed_cards =
                tab.foreground().filter(|id| !self.live.contains_key(id)).into_iter().collect();
        }
        (self.wants_older_cards, self.wanted_card) = (false, None);
        for id in changed_cards.into_iter().chain(self.wanted_run.take()) {
            match jobs.get(&id) {
                Some(job) => self.send_card(job, rows, &mut updates),
                None if let Some(kept) = tab.cards().entries.get(&id) => {
                    self.send_entry(id, &kept.entry, &mut updates)
                }
                // It was a Run card, and its job has taken its place.
                None if tab.cards().all.contains_key(&id) => {}
                None => {
                    self.live.remove(&id);
                    updates.push(Update::Removed(id));
                }
            }
        }
        // A hidden job stays marked, so its output wakes nobody until it is shown again.
        let mut changed_output = viewer.changed_output.borrow_mut();
        let is_shown = |id: &JobId| {
            self.live.contains_key(id)
                && (!self.hidden.contains(id) || tab.foreground() == Some(*id))
        };
        let shown: Vec<_> = changed_output.extract_if(.., is_shown).collect();
        updates.extend(shown.iter().filter_map(|id| self.frame(jobs.get(id)?, rows)));
        updates
    }

    /// Whether the job that has the keys is halfway through drawing.
    pub fn is_mid_update(&self, tab: &Tab) -> bool {
        let cards = tab.cards();
        tab.foreground()
            .and_then(|id| cards.running.get(&id))
            .is_some_and(|job| job.output.borrow().is_mid_update())
    }

    /// Returns whether anything about a tab may have changed.
    fn update_tabs(&mut self, tab: &Tab, updates: &mut Vec<Update>) -> bool {
        if self.tabs_version.as_ref().is_some_and(|version| !version.has_changed().unwrap_or(true))
        {
            return false;
        }
        self.tabs_version = Some(tab.daemon.tabs_changed.subscribe());
        let tabs: Vec<_> = tab.daemon.tabs.borrow().iter().map(|tab| tab.info()).collect();
        if tabs != self.tabs {
            self.tabs.clone_from(&tabs);
            updates.push(Update::Tabs(tabs));
        }
        true
    }

    /// Sends the newest cards before `end`, until they fill `rows` and include the wanted one.
    fn send_page(&mut self, tab: &Tab, end: JobId, rows: u64, updates: &mut Vec<Update>) {
        let cards = tab.cards();
        let start = cards.complete_from.unwrap_or(JobId(0)).min(end);
        let mut older = cards.upwards(start..end).peekable();
        let (mut filled, mut oldest) = (0, end);
        while let Some(id) = older
            .next_if(|id| filled < rows || self.wanted_card.is_some_and(|wanted| wanted <= *id))
        {
            if let Some(job) = cards.runs(id).last() {
                self.send_card(job, rows.saturating_sub(filled), updates);
                filled += job.output.borrow().shown_ring().kept().count().min(BOX_ROWS) as u64;
            } else if let Some(kept) = cards.entries.get(&id) {
                self.send_entry(id, &kept.entry, updates);
                filled +=
                    self.replies.get(&id).map_or(0, |bytes| bytes / usize::from(tab.size().cols))
                        as u64;
            }
            (filled, oldest) = (filled + MIN_CARD_ROWS, id);
        }
        self.complete_from =
            (older.peek().is_some() || cards.complete_from.is_some()).then_some(oldest);
        updates.push(Update::CompleteFrom(self.complete_from));
    }

    /// A reply only ever grows, so only what is new of it goes.
    fn send_entry(&mut self, id: JobId, entry: &Entry, updates: &mut Vec<Update>) {
        let more = match entry {
            Entry::Reply { text, .. } => {
                self.replies.insert(id, text.len()).map(|known| &text[known..])
            }
            _ => None,
        };
        updates.push(more.map_or_else(
            || Update::Entry(id, entry.clone()),
            |more| Update::Appended(id, more.into()),
        ));
    }

    /// The job takes the place of whichever run of its card the client shows.
    fn send_card(&mut self, job: &Job, rows: u64, updates: &mut Vec<Update>) {
        let runs: Vec<_> = job.tab.cards().runs(job.card).iter().map(|run| run.id).collect();
        self.live.retain(|id, _| *id == job.id || !runs.contains(id));
        updates.push(Update::Card(job.info(), runs));
        updates.extend(self.frame(job, rows));
    }

    fn frame(&mut self, job: &Job, rows: u64) -> Option<Update> {
        let rows = if job.policy.kind == Kind::Card { rows.min(BOX_ROWS as u64) } else { rows };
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

pub fn lines(job: &Job, lines: Range<u64>) -> Update {
    Update::Lines(
        job.id,
        read(&job.output.borrow(), lines.start.max(lines.end.saturating_sub(MAX_FETCH))..lines.end),
    )
}

pub fn scrollback(job: &Job) -> Update {
    let mut output = job.output.borrow_mut();
    let screen = output.screen_lines(false);
    let mut lines = read(&output, 0..u64::MAX);
    let screen = String::from_utf8_lossy(output.shown_ring().unfinished_line()) + screen.as_str();
    lines.lines.extend(screen.split_terminator('\n').map(Into::into));
    Update::Scrollback(job.id, lines)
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
