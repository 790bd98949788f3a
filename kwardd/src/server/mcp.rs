//! The tools of `kward mcp`. A client learns nothing of a job, not even its status, until it is sent.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use kward_proto::agent::{Agent, Entry, Mcp, McpCall, Sent, Via};
use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use kward_proto::request::Reply;
use kward_proto::text::printable;
use tokio::time::timeout;

use super::connection::Connection;
use crate::agent::reading::{self, Page};
use crate::agent::tools::chat::sent_job;
use crate::agent::{Settings, run_cards};
use crate::daemon::Daemon;
use crate::job::Job;
use crate::tab::Tab;

const MAX_NAME_CHARS: usize = 32;
const MAX_WAIT_SECONDS: u64 = 3600;

enum Standing {
    Sent(Rc<Job>, Sent),
    Dismissed,
    Open(&'static str),
}

pub async fn handle(
    Mcp { origin, client: name, call }: Mcp,
    daemon: &'static Daemon,
    client: &mut Connection,
) -> anyhow::Result<Reply> {
    let agent =
        Agent { name: printable(&name).chars().take(MAX_NAME_CHARS).collect(), via: Via::Mcp };
    let text = match call {
        McpCall::Suggest { command, title } => {
            let tab = daemon.tab_of_folder(&origin.cwd)?;
            let card = run_cards::suggest(&tab, agent, &command, &title, &origin)?;
            format!(
                "Card {card} is in the user's Kward tab {:?}. Tell the user so; `kward attach` shows it. Call wait_for_result with card {card}.",
                tab.name()
            )
        }
        McpCall::Wait { card, seconds } => {
            client.unless_gone(wait(card, seconds, &agent, &origin, daemon)).await??
        }
        McpCall::Read { job, first_line, count } => {
            let (job, lines) = own_job(daemon, job, &agent, &origin).await?;
            reading::read(
                &job,
                lines,
                Page::new(first_line, count),
                &settings(&job.tab, &origin).masker(),
            )
            .await?
            .to_string()
        }
        McpCall::Search { job, pattern } => {
            let (job, lines) = own_job(daemon, job, &agent, &origin).await?;
            reading::search(&job, lines, &pattern, &settings(&job.tab, &origin).masker())
                .await?
                .to_string()
        }
    };
    Ok(Reply::Output(text.into()))
}

/// Two copies of one agent have the same name, and each may be in another project.
fn works_in(origin: &Origin, tab: &Tab) -> bool {
    origin.cwd.starts_with(&tab.workspace)
}

async fn own_job(
    daemon: &Daemon,
    id: JobId,
    agent: &Agent,
    origin: &Origin,
) -> anyhow::Result<(Rc<Job>, u64)> {
    sent_job(daemon, id, agent, |job| works_in(origin, &job.tab)).await
}

async fn wait(
    card: JobId,
    seconds: u64,
    agent: &Agent,
    origin: &Origin,
    daemon: &Daemon,
) -> anyhow::Result<String> {
    let tab = daemon
        .tab_of_card(card)
        .await
        .filter(|tab| works_in(origin, tab) && standing(tab, card, agent).is_some());
    let tab =
        tab.with_context(|| format!("you have no card {card}; its tab may have been closed"))?;
    let mut changes = daemon.tabs_changed.subscribe();
    let settled =
        changes.wait_for(|()| !matches!(standing(&tab, card, agent), Some(Standing::Open(_))));
    _ = timeout(Duration::from_secs(seconds.min(MAX_WAIT_SECONDS)), settled).await;
    Ok(match standing(&tab, card, agent) {
        Some(Standing::Sent(job, sent)) => {
            tab.agents.fetched.borrow_mut().extend(sent.was_running.then_some((job.id, sent.at)));
            reading::attachment(&job, Some(&sent), &settings(&tab, origin).masker())
                .await?
                .quote
                .to_string()
        }
        Some(Standing::Dismissed) => format!("The user dismissed card {card}. It did not run."),
        Some(Standing::Open(how)) => {
            format!("Card {card} {how}. Call wait_for_result again to go on waiting.")
        }
        None => format!("The user closed the tab of card {card}."),
    })
}

fn standing(tab: &Tab, card: JobId, agent: &Agent) -> Option<Standing> {
    let cards = tab.cards();
    let Some(latest) = cards.runs(card).last() else {
        return match &cards.entries.get(&card)?.entry {
            Entry::RunCard(card) if card.suggested.by == *agent => {
                Some(Standing::Open("has not been run"))
            }
            Entry::Dismissed(by) if by == agent => Some(Standing::Dismissed),
            _ => None,
        };
    };
    latest.info().sharing.mcp_client().filter(|by| *by == agent)?;
    let sent = cards
        .runs(card)
        .iter()
        .filter_map(|run| Some((run, run.info().sharing.sent_to(agent)?.clone())));
    Some(match sent.max_by_key(|(_, sent)| sent.at) {
        Some((run, sent)) if tab.agents.fetched.borrow().get(&run.id) == Some(&sent.at) => {
            Standing::Open("was sent to you while it ran, and the user has sent nothing since")
        }
        Some((run, sent)) => Standing::Sent(run.clone(), sent),
        None if latest.is_running() => Standing::Open("is running"),
        None => Standing::Open("has ended, and the user has not sent its output"),
    })
}

/// The user's own, where they are known, so that an MCP client cannot turn masking off.
fn settings(tab: &Tab, origin: &Origin) -> Settings {
    tab.settings().unwrap_or_else(|_| Settings::load(origin, tab).masking())
}
