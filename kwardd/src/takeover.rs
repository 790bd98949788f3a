//! The start of a worker: from the store, and from what the last one left with the keeper.

use std::collections::BTreeMap;

use kward_proto::ids::{JobId, TabId, TabRef};
use kward_proto::paths::Paths;
use kward_proto::screen::OuterTerminal;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_local;

use crate::daemon::Daemon;
use crate::job::{Carried, Job, supervise};
use crate::journal::{Inherited, Kind};
use crate::process::{KeeperLink, Process};
use crate::shell::Shell;
use crate::store::{Database, StoredTab};

pub struct Inheritance {
    /// Each with the tag that it was started with.
    pub processes: Vec<(String, Process)>,
    pub journal: Inherited,
    /// Workers have died over this journal, so what came from programs' output is left out.
    pub is_cautious: bool,
}

/// The tabs are in the store too, but that may lag, or be out of use.
#[derive(Serialize, Deserialize)]
pub struct DaemonRecord {
    pub tabs: Vec<StoredTab>,
    pub outer: OuterTerminal,
    pub is_handed_over: bool,
}

pub fn job_tag(job: JobId) -> String {
    format!("job {job}")
}

pub fn shell_tag(tab: TabId) -> String {
    format!("shell {tab}")
}

/// Tells the keeper when it is done. Until then it reads nothing from any job, so that another
/// worker can still start from the same journal.
pub async fn take_over(
    paths: &Paths,
    keeper: &'static KeeperLink,
    inheritance: Inheritance,
) -> anyhow::Result<&'static Daemon> {
    let Inheritance { processes, mut journal, is_cautious } = inheritance;
    if is_cautious {
        [Kind::Screen, Kind::LastLines, Kind::Output, Kind::Agents]
            .into_iter()
            .for_each(|kind| journal.drop_all(kind));
    }
    let (database, mut restored) = Database::open(&paths.state.join("store.db"))?;
    let record: Option<DaemonRecord> = journal.take(Kind::Daemon, 0);
    let has_crashed = record.as_ref().is_some_and(|record| !record.is_handed_over);
    let outer = record.as_ref().map(|record| record.outer).unwrap_or_default();
    restored.tabs = record.map_or(restored.tabs, |record| record.tabs);
    let (ids, mut stored) = (journal.ids(Kind::Job), std::mem::take(&mut restored.unseen));
    let last_id = ids.last().copied().unwrap_or(0);
    let daemon = Daemon::start(paths, keeper, database, restored, last_id)?;
    daemon.outer.set(outer);
    for id in journal.ids(Kind::Token) {
        journal.take(Kind::Token, id).inspect(|token| daemon.note_start(*token, JobId(id)));
    }

    let mut carried = Vec::new();
    for id in ids {
        carried.extend(Carried::read(JobId(id), &mut journal, daemon, &mut stored).await);
    }
    stored.sort_by_key(|job| job.info.id);
    stored.dedup_by_key(|job| job.info.id);
    stored.retain(|job| carried.binary_search_by_key(&job.info.id, Carried::id).is_err());
    let tabs = daemon.tabs.clone().into_inner();
    tabs.iter()
        .for_each(|tab| tab.restore(stored.extract_if(.., |job| job.info.tab == tab.id).collect()));

    // A shell that has ended may still be held beside the one that replaced it.
    let (mut by_tag, mut strays) = (BTreeMap::new(), Vec::new());
    let mut processes = processes;
    processes.sort_by_key(|(_, process)| !process.exit.has_happened());
    processes.into_iter().for_each(|(tag, process)| strays.extend(by_tag.insert(tag, process)));
    for job in carried {
        if let Ok(tab) = daemon.tab(&TabRef::Id(job.tab())) {
            Job::take_over(&tab, job, &mut by_tag);
        }
    }
    for tab in &tabs {
        tab.take_over(&mut journal, has_crashed);
        Shell::take_over(tab, &mut journal, &mut by_tag);
    }
    daemon.journal_tabs(false);
    daemon.journal.announce_ready();
    spawn_local(daemon.keep_tabs_saved());
    strays
        .into_iter()
        .chain(by_tag.into_values())
        .for_each(|stray| drop(spawn_local(supervise::hang_up(stray))));
    Ok(daemon)
}
