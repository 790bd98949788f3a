//! The parts of a tab's transcript that are not jobs.

use kward_proto::agent::Entry;
use kward_proto::ids::JobId;

use super::Tab;

/// Past this, the oldest leaves memory. A stored one is read again when it is wanted.
const MAX_ENTRIES: usize = 20_000;

pub struct Kept {
    pub entry: Entry,
    pub is_stored: bool,
}

impl Tab {
    pub fn add_entry(&self, entry: Entry, is_stored: bool) -> JobId {
        let id = JobId(self.daemon.job_ids.next());
        if !self.closed.is_cancelled() {
            let cards = &mut *self.cards.borrow_mut();
            cards.entries.insert(id, Kept { entry, is_stored });
            if cards.entries.len() > MAX_ENTRIES
                && let Some((oldest, _)) = cards.entries.pop_first()
            {
                cards.complete_from = cards.complete_from.max(Some(JobId(oldest.0 + 1)));
            }
        }
        self.save_entry(id);
        self.card_changed(id);
        id
    }

    /// In memory only, as is [`Self::append_to_reply`], until [`Self::save_entry`].
    pub fn replace_entry(&self, id: JobId, entry: Entry) {
        self.cards.borrow_mut().entries.entry(id).and_modify(|kept| kept.entry = entry);
        self.card_changed(id);
    }

    pub fn append_to_reply(&self, id: JobId, more: &str) {
        if let Some(Kept { entry: Entry::Reply { text, .. }, .. }) =
            self.cards.borrow_mut().entries.get_mut(&id)
        {
            text.push_str(more);
        }
        self.card_changed(id);
    }

    pub fn save_entry(&self, id: JobId) {
        if let Some(kept) = self.cards().entries.get(&id).filter(|kept| kept.is_stored) {
            self.daemon.database.save_entry(id, self.id, kept.entry.clone());
        }
    }

    pub fn remove_entry(&self, id: JobId) {
        let Some(kept) = self.cards.borrow_mut().entries.remove(&id) else { return };
        if kept.is_stored {
            self.daemon.database.remove_entry(id);
        }
        self.card_changed(id);
    }

    /// Those already in memory are newer than these, and so is a job that a Run card has become.
    pub(super) fn restore_entries(&self, stored: Vec<(JobId, Entry)>) {
        let cards = &mut *self.cards.borrow_mut();
        for (id, entry) in stored
            .into_iter()
            .filter(|(id, _)| !cards.all.contains_key(id) && !self.closed.is_cancelled())
        {
            cards.entries.entry(id).or_insert(Kept { entry, is_stored: true });
        }
    }

    pub(super) fn clear_entries(&self) {
        let is_transient =
            |kept: &Kept| !kept.is_stored && !matches!(kept.entry, Entry::Approval(_));
        let transient: Vec<_> = self
            .cards()
            .entries
            .iter()
            .filter(|(_, kept)| is_transient(kept))
            .map(|(id, _)| *id)
            .collect();
        transient.into_iter().for_each(|id| self.remove_entry(id));
    }
}
