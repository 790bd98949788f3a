//! What a picture lacked, and the requests that will supply it.

use std::ops::Range;
use std::time::Instant;

use kward_proto::ids::JobId;
use kward_proto::session::{Action, Update};

/// Lines fetched beyond those in view, so that scrolling on finds them there.
const MARGIN: u64 = 100;

#[derive(Default)]
pub struct Needs {
    pub lines: Vec<(JobId, Range<u64>)>,
    pub older_cards: bool,
    /// The running jobs that are out of view.
    pub hidden: Vec<JobId>,
    /// When a spinner in view takes its next step.
    pub redraw_at: Option<Instant>,
}

impl Needs {
    pub fn add_line(&mut self, job: JobId, line: u64) {
        match self.lines.iter_mut().find(|(other, _)| *other == job) {
            Some((_, range)) => *range = range.start.min(line)..range.end.max(line + 1),
            None => self.lines.push((job, line..line + 1)),
        }
    }

    /// Takes on a newer picture's needs, and returns the requests that are not already under way.
    pub fn replace(&mut self, new: Self) -> Vec<Action> {
        let old = std::mem::replace(self, new);
        let not_asked =
            self.lines.iter().filter(|(job, _)| old.lines.iter().all(|(asked, _)| asked != job));
        let mut actions: Vec<_> = not_asked
            .map(|(job, lines)| {
                Action::FetchLines(*job, lines.start.saturating_sub(MARGIN)..lines.end + MARGIN)
            })
            .collect();
        actions.extend((self.older_cards && !old.older_cards).then_some(Action::FetchOlderCards));
        actions.extend((self.hidden != old.hidden).then(|| Action::Hidden(self.hidden.clone())));
        actions
    }

    pub fn forget_answered(&mut self, update: &Update) {
        match update {
            Update::Opened(..) => *self = Self::default(),
            Update::Lines(job, _) => self.lines.retain(|(asked, _)| asked != job),
            Update::CompleteFrom(_) => self.older_cards = false,
            _ => {}
        }
    }
}
