//! The tab's conversation: what the user can do to it.

use std::rc::Rc;

use anyhow::{bail, ensure};
use kward_proto::agent::Entry;
use kward_proto::tab::Mode;

use super::history::Message;
use super::thread::{Role, Thread};
use super::{Saved, approval, auto, reading, send, tools};
use crate::tab::Tab;

pub static ROLE: Role = Role {
    system: include_str!("conversation.txt"),
    tools: tools::chat::TOOLS,
    is_conversation: true,
    // More than the largest context holds.
    max_bytes: 6 << 20,
};

/// Sends the user's text, along with what they have attached.
pub async fn say(tab: &Rc<Tab>, text: &str) -> anyhow::Result<()> {
    let _in_order = tab.agents.sending.lock().await;
    let settings = tab.settings()?;
    let (target, masker) = (settings.target(&tab.choice())?, settings.masker());
    approval::ensure_none(tab)?;
    tab.agents.chat.load(tab).await;
    let (ids, mut attachments) = (tab.agents.attached.borrow().clone(), Vec::new());
    for id in ids {
        let Ok(job) = tab.daemon.any_job(id).await else {
            send::toggle_attachment(tab, id);
            bail!("job {id} is gone, so it is no longer attached; press Enter to send without it");
        };
        attachments.push((reading::attachment(&job, None, &masker).await?, job));
    }
    tab.agents.attached.take();
    tab.moved_on();
    auto::leave_pause(tab);
    let mut message = Message { text: masker.mask(text), ..Message::default() };
    tab.add_entry(Entry::Question(message.text.clone()), true);
    for (attachment, job) in attachments {
        send::record(&job, &attachment, tab.agent(), tab);
        message.quotes.push(attachment.quote);
        message.jobs.push(job.id);
    }
    tab.agents.chat.post(tab, Some(message), settings, target);
    Ok(())
}

/// Asks again for the answer to the last message, in shell mode that of the assistant first.
pub async fn retry(tab: &Rc<Tab>) -> anyhow::Result<()> {
    let agents = &tab.agents;
    agents.chat.load(tab).await;
    let prefers_assistant = tab.info().mode == Mode::Shell || !agents.chat.is_unanswered();
    ask_again(
        tab,
        if prefers_assistant && agents.assistant.is_unanswered() {
            &agents.assistant
        } else {
            &agents.chat
        },
    )
    .await
}

pub(super) async fn ask_again(tab: &Rc<Tab>, thread: &Thread) -> anyhow::Result<()> {
    thread.load(tab).await;
    ensure!(!thread.is_busy(), "a reply is on its way");
    ensure!(thread.is_unanswered(), "no message is left without an answer");
    let (settings, choice) = (tab.settings()?, tab.choice());
    let target = if thread.role.is_conversation {
        settings.target(&choice)
    } else {
        settings.assistant_target(&choice)
    }?;
    thread.post(tab, None, settings, target);
    Ok(())
}

pub async fn begin_anew(tab: &Tab) {
    auto::cancel(tab);
    tab.agents.chat.cancel().await;
    tab.agents.chat.load(tab).await;
    tab.agents.chat.rewrite(tab, Vec::clear);
    tab.agents.attached.take();
    let sent = tab.agents.saved.borrow().sent.clone();
    send::withdraw(tab, sent).await;
    let began_at = Some(tab.add_entry(
        Entry::Remark("A new conversation begins here. The model sees nothing above.".into()),
        true,
    ));
    tab.change_saved(|saved| {
        *saved = Saved { choice: saved.choice.clone(), began_at, ..Saved::default() }
    });
    tab.changed();
}
