//! The active tab's cards, as far as this client has fetched them.

use std::collections::BTreeMap;
use std::ops::Range;

use kward_proto::ids::JobId;
use kward_proto::job::JobInfo;
use kward_proto::screen::{Frame, Lines, Screen};

/// A card's cache is emptied past this many lines, and filled again with what is in view.
const MAX_CACHED_LINES: usize = 2000;

pub struct Card {
    pub info: JobInfo,
    /// The lines that the daemon has. The screen's rows are numbered on from their end.
    pub kept: Range<u64>,
    pub lines: BTreeMap<u64, String>,
    pub screen: Option<Screen>,
}

#[derive(Default)]
pub struct Transcript {
    pub cards: BTreeMap<JobId, Card>,
    /// Older cards are missing, apart from those that run.
    pub complete_from: Option<JobId>,
}

impl Transcript {
    pub fn set_info(&mut self, info: JobInfo) {
        match self.cards.get_mut(&info.id) {
            Some(card) => {
                // Folding changes which lines the numbers stand for.
                if card.info.privacy != info.privacy {
                    card.lines.clear();
                }
                card.info = info;
            }
            None => {
                drop(self.cards.insert(
                    info.id,
                    Card { info, kept: 0..0, lines: BTreeMap::new(), screen: None },
                ))
            }
        }
    }

    pub fn apply(&mut self, frame: Frame) {
        let Some(card) = self.cards.get_mut(&frame.job) else { return };
        card.kept = frame.kept;
        frame.screen.apply_to(&mut card.screen);
        self.add_lines(frame.job, frame.recent);
    }

    pub fn add_lines(&mut self, job: JobId, Lines { start, lines }: Lines) {
        let Some(card) = self.cards.get_mut(&job) else { return };
        if card.lines.len() > MAX_CACHED_LINES {
            card.lines.clear();
        }
        card.lines.extend((start..).zip(lines));
    }

    /// In the order shown: by age, but with the job that has the keys next to the composer.
    pub fn in_order(
        &self,
        foreground: Option<JobId>,
    ) -> impl DoubleEndedIterator<Item = &Card> + Clone {
        let complete =
            self.cards.range(self.complete_from.unwrap_or(JobId(0))..).map(|(_, card)| card);
        complete
            .filter(move |card| Some(card.info.id) != foreground)
            .chain(foreground.and_then(|id| self.cards.get(&id)))
    }
}
