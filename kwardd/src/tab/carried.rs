//! What the next worker needs of a tab, besides its jobs and what the store has.

use std::rc::Rc;

use kward_proto::agent::Entry;
use kward_proto::ids::JobId;
use kward_proto::screen::Size;
use kward_proto::tab::Draft;
use serde::{Deserialize, Serialize};

use super::{Kept, Tab};
use crate::journal::{Inherited, Kind};

#[derive(Serialize, Deserialize)]
struct Record {
    foreground: Option<JobId>,
    size: Size,
    draft: Draft,
    /// Those that are not stored. Only a hand-over has them.
    entries: Vec<(JobId, Entry)>,
}

impl Tab {
    pub(super) fn journal(&self) {
        self.journal_with(Vec::new());
    }

    pub fn hand_over(&self) {
        self.hand_over_agents();
        let is_carried = |kept: &Kept| !kept.is_stored && !matches!(kept.entry, Entry::Approval(_));
        let entries = self
            .cards()
            .entries
            .iter()
            .filter(|(_, kept)| is_carried(kept))
            .map(|(id, kept)| (*id, kept.entry.clone()))
            .collect();
        self.journal_with(entries);
    }

    /// After its jobs have been taken over.
    pub fn take_over(self: &Rc<Self>, journal: &mut Inherited, has_crashed: bool) {
        if let Some(Record { foreground, size, draft, entries }) =
            journal.take(Kind::Tab, self.id.0)
        {
            self.foreground.set(foreground.filter(|job| self.cards().running.contains_key(job)));
            self.size.set(size);
            self.draft.replace(draft);
            self.cards.borrow_mut().entries.extend(
                entries.into_iter().map(|(id, entry)| (id, Kept { entry, is_stored: false })),
            );
            self.journal();
        }
        self.take_over_agents(journal, has_crashed);
    }

    pub(super) fn leave_journal(&self) {
        for kind in [Kind::Tab, Kind::Client, Kind::Agents, Kind::Shell, Kind::ShellOrigin] {
            self.daemon.journal.remove(kind, self.id.0);
        }
    }

    fn journal_with(&self, entries: Vec<(JobId, Entry)>) {
        let record = Record {
            foreground: self.foreground(),
            size: self.size(),
            draft: self.draft.borrow().clone(),
            entries,
        };
        if !self.closed.is_cancelled() {
            self.daemon.journal.put(Kind::Tab, self.id.0, &record);
        }
    }
}
