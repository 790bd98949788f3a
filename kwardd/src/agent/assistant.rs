//! `?` in shell mode. Its turns stay in memory, apart from the conversation.

use std::rc::Rc;

use kward_proto::agent::Entry;
use kward_proto::job::Privacy;
use kward_proto::text::printable;

use super::history::{Message, Quote, fenced};
use super::secrets::{Masker, count_masked};
use super::thread::Role;
use super::{approval, reading, tools};
use crate::job::Job;
use crate::tab::Tab;

pub static ROLE: Role = Role {
    system: include_str!("assistant.txt"),
    tools: tools::shell::TOOLS,
    is_conversation: false,
    // A few questions with a full load of output each.
    max_bytes: 160_000,
};

pub async fn ask(tab: &Rc<Tab>, request: &str) -> anyhow::Result<()> {
    let settings = tab.settings()?;
    let (target, masker) = (settings.assistant_target(&tab.choice())?, settings.masker());
    approval::ensure_none(tab)?;
    let message = Message {
        quotes: vec![context(tab, &masker).await?],
        text: masker.mask(request),
        jobs: Vec::new(),
    };
    tab.moved_on();
    tab.add_entry(Entry::Question(format!("? {}", message.text)), false);
    if let masked @ 1.. = count_masked(&message.to_string()) {
        tab.add_entry(
            Entry::Remark(format!("{} masked", kward_proto::label::count(masked.into(), "secret"))),
            false,
        );
    }
    tab.agents.assistant.post(tab, Some(message), settings, target);
    Ok(())
}

/// What is cleared from the screen is not sent again either.
pub async fn forget(tab: &Tab) {
    tab.agents.assistant.cancel().await;
    tab.agents.assistant.rewrite(tab, Vec::clear);
}

/// What goes along with a request.
pub async fn context(tab: &Tab, masker: &Masker) -> anyhow::Result<Quote> {
    let is_command = |job: &&Rc<Job>| {
        job.policy.in_tab_shell && !job.is_startup && !job.info().command.is_empty()
    };
    let last = tab.cards().all.values().rev().flatten().find(is_command).cloned();
    match last {
        Some(job) => describe(&job, masker).await,
        None => Ok(Quote::remark(format!(
            "{}\nThere is no command on its screen.",
            folder(tab, masker)
        ))),
    }
}

/// The shell after one of its commands.
pub async fn describe(job: &Job, masker: &Masker) -> anyhow::Result<Quote> {
    let (info, (output, is_whole)) = (job.info(), reading::tail(job, masker).await?);
    let (command, outcome) = (fenced(&masker.mask(&info.command)), reading::outcome(&info));
    let mut heading =
        format!("{}\nIts last command ({outcome}):\n{command}\n", folder(&job.tab, masker));
    heading.extend(info.notes.iter().map(|note| format!("{}\n", masker.mask(note))));
    if info.privacy != Privacy::Public {
        heading += "What it printed after the user typed into it is private, and is withheld.\n";
    }
    Ok(match (output.is_empty(), is_whole) {
        (true, _) => Quote::remark(heading + "There is no output."),
        (_, true) => Quote::new(heading + "Its output:", output),
        (_, false) => Quote::new(heading + "The end of its output:", output),
    })
}

fn folder(tab: &Tab, masker: &Masker) -> String {
    format!(
        "The shell is in the folder {}",
        masker.mask(&printable(&tab.shell.cwd().to_string_lossy()))
    )
}
