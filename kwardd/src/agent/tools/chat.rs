//! The conversation's tools. None of them changes anything.

use std::rc::Rc;

use anyhow::{Context as _, ensure};
use kward_proto::agent::{Agent, Entry, Wish};
use kward_proto::ids::JobId;

use super::{Tool, workspace_file};
use crate::agent::approval;
use crate::agent::history::Quote;
use crate::agent::reading::{self, Page};
use crate::agent::secrets::PrivateKeys;
use crate::agent::turn::Context;
use crate::daemon::Daemon;
use crate::job::Job;

const MAX_FILE_BYTES: u64 = 16 << 20;
const JOB: (&str, &str, &str) =
    ("job", "integer", "The job's number, from the message that brought its output");
const FIRST_LINE: (&str, &str, &str) = ("first_line", "integer", "Counted from 1");
const COUNT: (&str, &str, &str) = ("count", "integer", "How many lines; 200 if left out");

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "read_log",
        description: "Read lines of a job's output that the user has sent you.",
        arguments: &[JOB, FIRST_LINE, COUNT],
        required: 1,
    },
    Tool {
        name: "search_log",
        description: "Find lines in a job's output that the user has sent you.",
        arguments: &[JOB, ("pattern", "string", "A regular expression. Case is ignored")],
        required: 2,
    },
    Tool {
        name: "read_file",
        description: "Read a text file in the workspace. The user is asked first.",
        arguments: &[("path", "string", "From the workspace folder on"), FIRST_LINE, COUNT],
        required: 1,
    },
];

/// A job, and how many of its lines the agent may read. An unsent job looks like no job at all.
pub async fn sent_job(
    daemon: &Daemon,
    id: JobId,
    agent: &Agent,
    may_reach: impl Fn(&Job) -> bool,
) -> anyhow::Result<(Rc<Job>, u64)> {
    let with_lines = |job: Rc<Job>| job.info().sharing.sent_to(agent).map(|sent| (job, sent.lines));
    daemon
        .any_job(id)
        .await
        .ok()
        .filter(|job| may_reach(job))
        .and_then(with_lines)
        .with_context(|| format!("the user has not sent you a job {id}"))
}

pub(super) async fn read_log(
    context: &Context,
    id: JobId,
    first_line: Option<u64>,
    count: Option<u64>,
) -> anyhow::Result<Quote> {
    let (job, lines) = sent_job(context.tab.daemon, id, &context.tab.agent(), |_| true).await?;
    context.show(Entry::Remark(format!(
        "{} read job {id} from line {}",
        context.name,
        first_line.unwrap_or(1)
    )));
    reading::read(&job, lines, Page::new(first_line, count), &context.masker).await
}

pub(super) async fn search_log(
    context: &Context,
    id: JobId,
    pattern: &str,
) -> anyhow::Result<Quote> {
    let (job, lines) = sent_job(context.tab.daemon, id, &context.tab.agent(), |_| true).await?;
    context.show(Entry::Remark(format!("{} searched job {id} for {pattern:.80}", context.name)));
    reading::search(&job, lines, pattern, &context.masker).await
}

pub(super) async fn read_file(
    context: &Context,
    path: &str,
    first_line: Option<u64>,
    count: Option<u64>,
) -> anyhow::Result<Quote> {
    let (file, name) = workspace_file(context, &context.tab.workspace, path)?;
    // A workspace can be the home folder, and logs that were not sent are no files to ask for.
    let is_own =
        context.tab.daemon.state_folder.canonicalize().is_ok_and(|own| file.starts_with(own));
    ensure!(!is_own, "{path:?} is one of Kward's own files");
    ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "{path:?} is larger than 16 MiB");
    approval::ask(context, Wish::Read(name.clone())).await?;
    ensure!(
        file.canonicalize()? == file && file.is_file(),
        "{path:?} was replaced while the user was asked"
    );
    let masker = context.masker.clone();
    let read = tokio::task::spawn_blocking(move || {
        let text = std::fs::read_to_string(file)?;
        let text =
            masker.private_keys(text.trim_start_matches('\u{feff}'), &mut PrivateKeys::default());
        anyhow::Ok(Page::new(first_line, count).of_text(&text, "the file", &masker))
    });
    let quote = read.await?.with_context(|| format!("cannot read {path:?}"))?;
    context.show(Entry::Remark(format!("{} read {name}", context.name)));
    Ok(quote)
}
