//! The shell assistant's tools.

use std::rc::Rc;

use anyhow::{Context as _, anyhow, ensure};
use kward_proto::agent::{Entry, Wish};
use kward_proto::session::{Launch, Update};
use kward_proto::syntax::quote;
use kward_proto::tab::{Draft, Mode};

use super::harmless::is_harmless;
use super::{Tool, workspace_file};
use crate::agent::history::Quote;
use crate::agent::turn::Context;
use crate::agent::{approval, assistant, commands};
use crate::job::{self, Command, Job, Start};

const COMMAND: (&str, &str, &str) = ("command", "string", "A shell command line");

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "run_shell_command",
        description: "Run a command in the user's live shell, without a keyboard, and get its output.",
        arguments: &[COMMAND],
        required: 1,
    },
    Tool {
        name: "prepare_shell_command",
        description: "Put a command in the user's prompt. It runs only if they press Enter.",
        arguments: &[COMMAND],
        required: 1,
    },
    Tool {
        name: "open_editor",
        description: "Open an existing workspace file in the user's editor. You do not see it, and nothing is changed.",
        arguments: &[("path", "string", "From the shell's folder on")],
        required: 1,
    },
];

/// A cancelled turn leaves no command running.
struct StopOnDrop(Rc<Job>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if self.0.is_running() {
            self.0.stop();
        }
    }
}

pub(super) async fn run(context: &Context, command: &str) -> anyhow::Result<Quote> {
    let (command, tab) = (checked(command)?, &context.tab);
    if !is_harmless(command, &context.request) {
        approval::ask(context, Wish::Run(command.into())).await?;
    }
    ensure!(tab.shell_job().is_none(), "the shell is busy with a command of the user's");
    let job = StopOnDrop(start(context, Launch::Agent, command.into()).await?);
    let _reported = job.0.awaited.clone();
    job.0.ended().await;
    job.0.mark_seen();
    assistant::describe(&job.0, &context.masker).await
}

pub(super) fn prepare(context: &Context, command: &str) -> anyhow::Result<Quote> {
    let (command, tab) = (checked(command)?, &context.tab);
    context.show(Entry::Prepared(command.into()));
    let is_free = tab.draft.borrow().text.is_empty() && tab.info().mode == Mode::Shell;
    match tab.driver() {
        Some(viewer) => viewer.tell(Update::Prepared(tab.id, command.into())),
        None if is_free => {
            drop(tab.draft.replace(Draft { text: command.into(), cursor: command.len() }))
        }
        None => {}
    }
    Ok(Quote::remark("The user has the command. It has not run."))
}

pub(super) async fn open_editor(context: &Context, path: &str) -> anyhow::Result<Quote> {
    let tab = &context.tab;
    let (file, _) = workspace_file(context, &tab.shell.cwd(), path)?;
    ensure!(tab.foreground().is_none(), "the user is typing into another program");
    let file = file.to_str().context("its name is not UTF-8")?;
    let editor = start(context, Launch::Oneoff, format!("kward edit {}", quote(file))).await?;
    tab.set_foreground(editor.is_running().then_some(editor.id));
    Ok(Quote::remark("The editor is open."))
}

fn checked(command: &str) -> anyhow::Result<&str> {
    commands::check(command).map_err(|cause| anyhow!("the command was not offered: {cause}"))?;
    Ok(command.trim_matches(['\n', ' ']))
}

async fn start(context: &Context, launch: Launch, line: String) -> anyhow::Result<Rc<Job>> {
    let (tab, origin) =
        (context.tab.clone(), context.tab.agents.client().context("no client has attached")?);
    // In a task of its own, since a process that is being started must get its job.
    let started = tokio::task::spawn_local(async move {
        job::start(
            &tab,
            Start::new(launch, Command::Line(line.into()), &origin, tab.workspace.clone()),
        )
        .await
    });
    started.await?
}
