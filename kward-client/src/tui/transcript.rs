//! The active tab's cards and messages, as far as this client has fetched them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use kward_proto::agent::Entry;
use kward_proto::ids::JobId;
use kward_proto::job::{JobInfo, Kind};
use kward_proto::screen::{Frame, Lines, Screen};

use super::markdown::Layout;

/// A card's cache is emptied past this many lines, and filled again with what is in view.
const MAX_CACHED_LINES: usize = 2000;

pub struct Card {
    /// The run on view.
    pub info: JobInfo,
    /// All its runs, oldest first.
    pub runs: Vec<JobId>,
    /// The lines that the daemon has. The screen's rows are numbered on from their end.
    pub kept: Range<u64>,
    pub lines: BTreeMap<u64, String>,
    pub screen: Option<Screen>,
    /// Where the lines in its box end. `None` follows the latest.
    pub box_end: Option<u64>,
    pub is_tall: bool,
}

pub struct Message {
    pub entry: Entry,
    pub layout: OnceCell<Layout>,
}

pub enum Item {
    Card(Box<Card>),
    Message(Message),
}

#[derive(Default)]
pub struct Transcript {
    pub items: BTreeMap<JobId, Item>,
    /// Older cards may be missing.
    pub complete_from: Option<JobId>,
    /// The runs on view that have a screen.
    pub live: BTreeSet<JobId>,
    card_of_run: HashMap<JobId, JobId>,
}

impl Card {
    /// A logged card shows its output in a box. Other output is shown whole, as in a terminal.
    pub fn has_box(&self) -> bool {
        self.info.kind == Kind::Card
    }

    pub fn is_on_alternate_screen(&self) -> bool {
        self.screen.as_ref().is_some_and(|screen| screen.state.alternate)
    }

    /// A line, or a row of the screen. `None` until it has been fetched.
    pub fn line(&self, number: u64) -> Option<&str> {
        match number.checked_sub(self.kept.end) {
            Some(row) => self.screen.as_ref()?.rows.get(row as usize),
            None => self.lines.get(&number),
        }
        .map(String::as_str)
    }

    /// Whether it is a row of the screen whose line goes on in the next.
    pub fn is_wrapped(&self, number: u64) -> bool {
        let row = number.checked_sub(self.kept.end).and_then(|row| u16::try_from(row).ok());
        row.zip(self.screen.as_ref())
            .is_some_and(|(row, screen)| screen.state.wrapped.contains(&row))
    }
}

impl Item {
    pub fn as_card(&self) -> Option<&Card> {
        if let Self::Card(card) = self { Some(card) } else { None }
    }

    /// Messages have nothing to act on, so keys pass over them.
    pub fn is_selectable(&self) -> bool {
        matches!(self, Self::Card(_) | Self::Message(Message { entry: Entry::RunCard(_), .. }))
    }

    /// A message's lines are its rows.
    pub fn line(&self, number: u64) -> Option<&str> {
        match self {
            Self::Card(card) => card.line(number),
            Self::Message(message) => {
                message.layout.get()?.rows.get(number as usize).map(String::as_str)
            }
        }
    }
}

impl Transcript {
    pub fn card(&self, id: JobId) -> Option<&Card> {
        self.items.get(&id)?.as_card()
    }

    pub fn card_mut(&mut self, id: JobId) -> Option<&mut Card> {
        if let Item::Card(card) = self.items.get_mut(&id)? { Some(card) } else { None }
    }

    pub fn entry(&self, id: JobId) -> Option<&Entry> {
        if let Item::Message(message) = self.items.get(&id)? { Some(&message.entry) } else { None }
    }

    pub fn set_entry(&mut self, id: JobId, entry: Entry) {
        self.items.insert(id, Item::Message(Message { entry, layout: OnceCell::new() }));
    }

    pub fn append(&mut self, id: JobId, more: &str, cols: usize) {
        if let Some(Item::Message(Message { entry: Entry::Reply { agent, text }, layout })) =
            self.items.get_mut(&id)
        {
            text.push_str(more);
            layout
                .get_mut()
                .into_iter()
                .for_each(|layout| layout.extend(super::view::speaker(agent), text, cols));
        }
    }

    pub fn forget_layouts(&mut self) {
        for item in self.items.values_mut() {
            if let Item::Message(message) = item {
                message.layout.take();
            }
        }
    }

    /// The card that shows this run.
    pub fn showing(&self, run: JobId) -> Option<&Card> {
        self.card(*self.card_of_run.get(&run)?)
    }

    pub fn set_info(&mut self, info: JobInfo, runs: Vec<JobId>) {
        match self.card_mut(info.card).filter(|card| card.info.id == info.id) {
            Some(card) => {
                // Folding changes which lines the numbers stand for.
                if card.info.privacy != info.privacy {
                    card.lines.clear();
                }
                (card.info, card.runs) = (info, runs);
            }
            None => {
                let is_tall = self.remove(info.card).is_some_and(|old| old.is_tall);
                self.card_of_run.insert(info.id, info.card);
                self.items.insert(
                    info.card,
                    Item::Card(Box::new(Card {
                        info,
                        runs,
                        kept: 0..0,
                        lines: BTreeMap::new(),
                        screen: None,
                        box_end: None,
                        is_tall,
                    })),
                );
            }
        }
    }

    pub fn remove(&mut self, card: JobId) -> Option<Box<Card>> {
        let Item::Card(card) = self.items.remove(&card)? else { return None };
        self.card_of_run.remove(&card.info.id);
        self.live.remove(&card.info.id);
        Some(card)
    }

    pub fn apply(&mut self, frame: Frame) {
        let Some(card) =
            self.card_of_run.get(&frame.job).copied().and_then(|card| self.card_mut(card))
        else {
            return;
        };
        card.kept = frame.kept;
        frame.screen.apply_to(&mut card.screen);
        if card.screen.is_some() {
            self.live.insert(frame.job)
        } else {
            self.live.remove(&frame.job)
        };
        self.add_lines(frame.job, frame.recent);
    }

    pub fn add_lines(&mut self, run: JobId, Lines { start, lines }: Lines) {
        let Some(card) = self.card_of_run.get(&run).copied().and_then(|card| self.card_mut(card))
        else {
            return;
        };
        if card.lines.len() > MAX_CACHED_LINES {
            card.lines.clear();
        }
        card.lines.extend((start..).zip(lines));
    }

    /// The items from `id`, or from the last one, to the first. `last` is out of its turn.
    pub fn upwards(
        &self,
        id: Option<JobId>,
        last: Option<JobId>,
    ) -> impl Iterator<Item = (JobId, &Item)> {
        let from = id.filter(|id| Some(*id) != last);
        let in_turn = self
            .items
            .range(..=from.unwrap_or(JobId(u64::MAX)))
            .rev()
            .take_while(|(id, _)| Some(**id) >= self.complete_from);
        let bottom =
            last.filter(|_| from.is_none()).and_then(|last| self.items.get_key_value(&last));
        bottom
            .into_iter()
            .chain(in_turn.filter(move |(id, _)| Some(**id) != last))
            .map(|(id, item)| (*id, item))
    }

    /// The items from `id` to the last one.
    pub fn downwards(
        &self,
        id: JobId,
        last: Option<JobId>,
    ) -> impl Iterator<Item = (JobId, &Item)> {
        let in_turn = self
            .items
            .range(id..)
            .take_while(move |_| Some(id) != last)
            .filter(move |(id, _)| Some(**id) != last);
        in_turn
            .chain(last.and_then(|last| self.items.get_key_value(&last)))
            .map(|(id, item)| (*id, item))
    }
}
