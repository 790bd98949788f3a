//! How jobs enter and leave a tab: new ones, reruns, and those read back from the store.

use std::rc::Rc;

use anyhow::bail;
use kward_proto::ids::JobId;
use kward_proto::job::Privacy;
use kward_proto::tab::Activity;

use super::Tab;
use crate::job::Job;
use crate::store::{Page, StoredJob};

const MAX_RUNS: usize = 10;

impl Tab {
    pub fn add(&self, job: &Rc<Job>) {
        // The tab may have closed while the job's process was being started.
        if self.closed.is_cancelled() {
            return;
        }
        self.insert(job);
        // It may have been a Run card.
        self.remove_entry(job.card);
        self.card_changed(job.id);
        let dropped = self
            .cards
            .borrow_mut()
            .all
            .get_mut(&job.card)
            .filter(|runs| runs.len() > MAX_RUNS)
            .map(|runs| runs.remove(0));
        if let Some(oldest) = dropped {
            self.forget(&oldest);
            self.daemon.database.remove_job(oldest.id);
        }
        let surplus = self.cards().surplus();
        if let Some(card) = surplus {
            // A stored card only leaves memory.
            let complete_from = self.cards().complete_from.max(Some(JobId(card.0 + 1)));
            self.cards.borrow_mut().complete_from = complete_from;
            self.unload(card);
        }
    }

    /// Takes every run of some stored cards, oldest first. Those already in memory are newer than these.
    pub fn restore(self: &Rc<Self>, mut stored: Vec<StoredJob>) {
        stored.retain(|job| {
            !self.cards().all.contains_key(&job.info.card) && !self.closed.is_cancelled()
        });
        stored.into_iter().for_each(|job| self.insert(&Job::restore(self, job)));
    }

    pub fn restore_page(self: &Rc<Self>, page: Page) {
        self.restore(page.jobs);
        self.restore_entries(page.entries);
    }

    /// Reads cards and entries from the store until `count` before `end` are in memory, or all that there are.
    pub async fn load_cards_before(self: &Rc<Self>, end: JobId, count: u32) {
        let Some(from) = self.cards().complete_from else { return };
        let missing =
            count - self.cards().upwards(from.min(end)..end).take(count as usize).count() as u32;
        if missing > 0 {
            let page = self.daemon.database.page_before(self.id, from, missing).await;
            let oldest = page.start;
            self.restore_page(page);
            let complete_from = &mut self.cards.borrow_mut().complete_from;
            *complete_from = oldest.min(*complete_from);
        }
    }

    pub fn activity_changed(&self, job: &Rc<Job>, before: Activity) {
        if self.closed.is_cancelled() {
            return;
        }
        self.cards.borrow_mut().count(job, before, job.activity());
        if !job.is_running() && self.foreground.get() == Some(job.id) {
            self.foreground.set(None);
        }
        if before.running != job.activity().running {
            self.card_changed(job.id);
        }
        self.changed();
    }

    /// Takes over an ended job whose output is complete.
    pub fn retire(&self, job: &Rc<Job>) {
        if self.holds(job) {
            let mut cards = self.cards.borrow_mut();
            if job.output.borrow().privacy() != Privacy::Public {
                cards.private.insert(job.id, job.clone());
            }
            cards.retire(job).into_iter().for_each(|id| self.card_changed(id));
        }
    }

    pub fn holds(&self, job: &Rc<Job>) -> bool {
        self.cards().runs(job.card).iter().any(|run| Rc::ptr_eq(run, job))
    }

    /// Removes a card that is not stored.
    pub fn remove(&self, card: JobId) {
        self.unload(card);
        self.card_changed(card);
    }

    /// Removes the ended jobs whose output is not stored, and the shell assistant's turns.
    pub async fn clear(&self) {
        crate::agent::assistant::forget(self).await;
        self.clear_entries();
        let is_transient = |job: &&Rc<Job>| !job.is_running() && !job.policy.is_logged;
        let transient: Vec<_> =
            self.cards().all.values().flatten().filter(is_transient).map(|job| job.card).collect();
        transient.into_iter().for_each(|card| self.remove(card));
    }

    /// Ends the tab's jobs and shell, and deletes its cards and logs.
    pub fn close(&self) {
        self.closed.cancel();
        self.leave_journal();
        for job in self.cards.take().all.into_values().flatten() {
            self.daemon.jobs.borrow_mut().remove(&job.id);
            job.leave_journal();
            job.output.borrow_mut().log = None;
        }
        self.daemon.logs.remove_tab(self.id);
        self.daemon.database.remove_transcript(self.id);
    }

    pub(super) fn mark_all_seen(&self) {
        let unseen: Vec<_> = self.cards().unseen.values().cloned().collect();
        if unseen.iter().any(|job| job.policy.is_logged) {
            self.daemon.database.mark_tab_seen(self.id);
        }
        unseen.iter().for_each(Job::mark_seen_in_memory);
    }

    /// Folds away the private output that the user has seen.
    pub fn moved_on(&self) {
        let cards = self.cards();
        let shown =
            cards.private.values().filter(|job| job.is_seen() && !job.output.borrow().is_folded);
        shown.for_each(|job| job.set_folded(true));
    }

    pub fn toggle_private_output(&self) -> anyhow::Result<()> {
        let cards = self.cards();
        if cards.private.is_empty() {
            bail!("no ended job in this tab has private output");
        }
        let fold = cards.private.values().all(|job| !job.output.borrow().is_folded);
        cards.private.values().for_each(|job| job.set_folded(fold));
        Ok(())
    }

    fn insert(&self, job: &Rc<Job>) {
        self.daemon.jobs.borrow_mut().insert(job.id, job.clone());
        let mut cards = self.cards.borrow_mut();
        cards.all.entry(job.card).or_default().push(job.clone());
        cards.count(job, Activity::default(), job.activity());
        self.changed();
    }

    fn unload(&self, card: JobId) {
        let runs = self.cards.borrow_mut().all.remove(&card);
        runs.iter().flatten().for_each(|job| self.forget(job));
    }

    fn forget(&self, job: &Rc<Job>) {
        job.leave_journal();
        job.mark_seen_in_memory();
        self.cards.borrow_mut().forget(job);
        self.daemon.jobs.borrow_mut().remove(&job.id);
    }
}
