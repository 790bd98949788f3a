//! Sending a card's output to an agent.

use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{bail, ensure};
use kward_proto::agent::{Agent, Entry, Sent, Via};
use kward_proto::ids::JobId;
use kward_proto::job::State;
use kward_proto::session::Update;

use super::history::{Message, Turn};
use super::reading::{self, Attachment};
use super::{approval, assistant};
use crate::job::{INTERRUPTED, Job};
use crate::tab::Tab;

/// To the MCP client that suggested the job, or else to the conversation of `tab`.
pub async fn send(tab: &Rc<Tab>, job: &Job, is_forwarded: bool) -> anyhow::Result<()> {
    ensure_sendable(job)?;
    let _in_order = tab.agents.sending.lock().await;
    let (settings, sharing) = (tab.settings()?, job.info().sharing);
    let to = sharing.mcp_client().cloned().unwrap_or_else(|| tab.agent());
    let was_sent = sharing.sent_to(&to).is_some_and(|sent| !sent.was_running);
    let sent_already = || anyhow::anyhow!("job {} has already been sent to {}", job.id, to.name);
    if was_sent && (is_forwarded || sharing.mcp_client().is_some()) {
        return Err(sent_already());
    }
    if sharing.mcp_client().is_some() {
        record(job, &reading::attachment(job, None, &settings.masker()).await?, to, &job.tab);
        return Ok(());
    }

    let (target, chat) = (settings.target(&tab.choice())?, &tab.agents.chat);
    approval::ensure_none(tab)?;
    chat.load(tab).await;
    let attachment = reading::attachment(job, None, &settings.masker()).await?;
    let holds_it = |message: &Message| message.quotes.contains(&attachment.quote);
    let is_there = chat.inbox.borrow().iter().any(holds_it)
        || chat.turns.borrow().iter().filter_map(Turn::message).any(holds_it);
    let message = match is_there {
        true if chat.is_unanswered() => None,
        true => return Err(sent_already()),
        false => {
            record(job, &attachment, to, tab);
            Some(Message {
                quotes: vec![attachment.quote],
                jobs: vec![job.id],
                text: String::new(),
            })
        }
    };
    chat.forwarded.borrow_mut().extend(is_forwarded.then_some(job.id));
    chat.post(tab, message, settings, target);
    Ok(())
}

/// For each card that has ended.
pub async fn forward(job: &Job) {
    let (info, tab) = (job.info(), &job.tab);
    // Reading the settings brings the switches up to date.
    if info.is_from_cli
        || tab.closed.is_cancelled()
        || tab.settings().is_err()
        || !tab.agents.state().forwards(&info)
    {
        return;
    }
    // Ctrl+C in the card is a way to stop it too.
    if info.state == State::Stopped || info.exit_code == Some(INTERRUPTED) {
        return tracing::info!(job = %job.id, "a result was not sent, since its job was stopped");
    }
    match send(tab, job, true).await {
        Ok(()) => tracing::info!(job = %job.id, "a result was forwarded"),
        Err(error) => {
            // The cause may quote the config, so only the user gets it.
            tracing::warn!(job = %job.id, "a result was not sent");
            tab.viewers().iter().for_each(|viewer| {
                viewer.tell(Update::Notice(format!("job {} was not forwarded: {error:#}", job.id)))
            });
        }
    }
}

/// Puts the receipt in `tab`, and opens what was sent to the agent's tools.
pub(super) fn record(job: &Job, attachment: &Attachment, to: Agent, tab: &Tab) {
    let Attachment { lines, was_running, masked, .. } = *attachment;
    if to.via != Via::Mcp {
        tab.change_saved(|saved| _ = saved.sent.insert(job.id));
    }
    job.set_sent(
        &to,
        Some(Sent { to: to.clone(), at: SystemTime::now(), lines, was_running, masked }),
    );
    tab.add_entry(Entry::Remark(attachment.receipt.clone()), true);
    tab.changed();
}

/// For jobs that have left the conversation. Its tools can no longer read them, and they can be sent again.
pub(super) async fn withdraw(tab: &Tab, jobs: impl IntoIterator<Item = JobId>) {
    for id in jobs {
        if let Ok(job) = tab.daemon.any_job(id).await {
            job.set_sent(&tab.agent(), None);
        }
    }
}

pub fn attach(tab: &Tab, job: &Job) -> anyhow::Result<()> {
    ensure_sendable(job)?;
    tab.settings()?.target(&tab.choice())?;
    toggle_attachment(tab, job.id);
    Ok(())
}

pub(super) fn toggle_attachment(tab: &Tab, job: JobId) {
    let mut attached = tab.agents.attached.borrow_mut();
    if attached.extract_if(.., |other| *other == job).count() == 0 {
        attached.push(job);
    }
    tab.changed();
}

/// For a command of the shell, it is what `?` would send.
pub async fn preview(tab: &Tab, job: &Job) -> anyhow::Result<Update> {
    let masker = tab.settings()?.masker();
    let (title, quote) = if job.policy.in_tab_shell {
        ("What ? would send".into(), assistant::context(&job.tab, &masker).await?)
    } else {
        ensure_sendable(job)?;
        (
            format!("What sending job {} would send", job.id),
            reading::attachment(job, None, &masker).await?.quote,
        )
    };
    Ok(Update::Preview(title, quote.to_string()))
}

fn ensure_sendable(job: &Job) -> anyhow::Result<()> {
    if job.policy.in_tab_shell {
        bail!("only a /sh card can be sent; in /shell, ? asks about the last command");
    }
    ensure!(
        job.policy.is_logged,
        "only a /sh card can be sent, so job {} never reaches an agent; run it with /sh",
        job.id
    );
    Ok(())
}
