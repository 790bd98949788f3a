//! Asking the user for a yes or a no.

use anyhow::{Context as _, ensure};
use kward_proto::agent::{Approval, Entry, Wish};
use kward_proto::ids::JobId;
use tokio::sync::oneshot;

use super::turn::Context;
use crate::tab::Tab;

/// Takes the question away however the wait ends, a cancelled turn included.
struct Pending<'a> {
    tab: &'a Tab,
    entry: JobId,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.tab.agents.approvals.borrow_mut().retain(|(entry, _)| *entry != self.entry);
        self.tab.remove_entry(self.entry);
        self.tab.changed();
    }
}

/// Fails, in words for the model, unless the user agrees.
pub(super) async fn ask(context: &Context, wish: Wish) -> anyhow::Result<()> {
    let (tab, (answer, answered)) = (&context.tab, oneshot::channel());
    let (Wish::Run(subject) | Wish::Read(subject)) = wish.clone();
    let entry =
        tab.add_entry(Entry::Approval(Approval { agent: context.name.clone(), wish }), false);
    let pending = Pending { tab, entry };
    tab.agents.approvals.borrow_mut().push((entry, answer));
    tab.changed();
    tab.call_user(format!("{} waits for your answer", context.name));
    let is_allowed = answered.await.unwrap_or(false);
    drop(pending);
    if !is_allowed {
        context.show(Entry::Remark(format!("Declined: {subject}")));
    }
    ensure!(is_allowed, "the user declined this");
    Ok(())
}

/// An answer names its question, so a late one never counts for the next.
pub fn answer(tab: &Tab, entry: JobId, is_allowed: bool) -> anyhow::Result<()> {
    let asked =
        tab.agents.approvals.borrow_mut().extract_if(.., |(asked, _)| *asked == entry).next();
    _ = asked.context("that question is no longer open")?.1.send(is_allowed);
    Ok(())
}

pub(super) fn ensure_none(tab: &Tab) -> anyhow::Result<()> {
    ensure!(
        tab.agents.approvals.borrow().is_empty(),
        "the agent is waiting for your approval; answer that first"
    );
    Ok(())
}
