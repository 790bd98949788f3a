//! A tab's jobs in memory, and the limits on what ended ones may keep.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use kward_proto::ids::JobId;
use kward_proto::tab::Activity;

use super::Kept;
use crate::job::Job;

const MAX_CARDS: usize = 20_000;
/// Compressed output of a tab's ended jobs. Past it, the oldest keep only their last lines.
const MAX_ENDED_BYTES: usize = 32 << 20;
const FINAL_LINES: u64 = 20;

#[derive(Default)]
pub struct Cards {
    /// The runs of each card, oldest first, by the id of its very first.
    pub all: BTreeMap<JobId, Vec<Rc<Job>>>,
    pub entries: BTreeMap<JobId, Kept>,
    /// The store may hold cards and entries before this one that are not in memory.
    pub complete_from: Option<JobId>,
    pub running: BTreeMap<JobId, Rc<Job>>,
    pub unseen: BTreeMap<JobId, Rc<Job>>,
    /// Ended jobs that have private output.
    pub private: BTreeMap<JobId, Rc<Job>>,
    pub activity: Activity,
    /// Ended jobs that still have their whole ring, by when they were retired, with its size.
    whole: BTreeMap<u64, (Rc<Job>, usize)>,
    whole_bytes: usize,
}

impl Cards {
    pub fn runs(&self, card: JobId) -> &[Rc<Job>] {
        self.all.get(&card).map_or(&[], Vec::as_slice)
    }

    /// The cards and entries among `ids`, from the newest.
    pub fn upwards(&self, ids: Range<JobId>) -> impl Iterator<Item = JobId> {
        let before = move |end: JobId| {
            let card = self.all.range(ids.start..end).next_back().map(|(id, _)| *id);
            card.max(self.entries.range(ids.start..end).next_back().map(|(id, _)| *id))
        };
        std::iter::successors(before(ids.end), move |id| before(*id))
    }

    pub fn count(&mut self, job: &Rc<Job>, before: Activity, now: Activity) {
        self.activity = self.activity.replace(before, now);
        for (set, count) in [(&mut self.running, now.running), (&mut self.unseen, now.unseen)] {
            if count > 0 {
                set.insert(job.id, job.clone())
            } else {
                set.remove(&job.id)
            };
        }
    }

    /// Takes note of an ended job's memory. Returns the jobs that were cut short to make room.
    pub fn retire(&mut self, job: &Rc<Job>) -> Vec<JobId> {
        self.release(job);
        let bytes = job.output.borrow().memory();
        job.retired_at.set(job.tab.daemon.tick());
        self.whole.insert(job.retired_at.get(), (job.clone(), bytes));
        self.whole_bytes += bytes;
        let mut cut = Vec::new();
        while self.whole_bytes > MAX_ENDED_BYTES
            && let Some((_, (oldest, bytes))) = self.whole.pop_first()
        {
            self.whole_bytes -= bytes;
            oldest.output.borrow_mut().keep_only(FINAL_LINES);
            cut.push(oldest.id);
        }
        cut
    }

    /// Drops the notes that were taken of an ended job.
    pub fn forget(&mut self, job: &Job) {
        self.private.remove(&job.id);
        self.release(job);
    }

    fn release(&mut self, job: &Job) {
        self.whole_bytes -= self.whole.remove(&job.retired_at.get()).map_or(0, |(_, bytes)| bytes);
    }

    /// The oldest card that has ended, if there are too many.
    pub fn surplus(&self) -> Option<JobId> {
        let mut cards = self.all.iter().take_while(|_| self.all.len() > MAX_CARDS);
        cards.find(|(_, runs)| runs.iter().all(|job| !job.is_running())).map(|(card, _)| *card)
    }
}
