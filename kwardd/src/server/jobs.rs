use std::collections::BTreeMap;

use kward_proto::job::JobInfo;
use kward_proto::request::Reply;

use crate::daemon::Daemon;

/// What fits in one reply with room to spare. Older jobs can still be named by their ids.
const MAX_LISTED: u32 = 100_000;

pub async fn handle(all: bool, daemon: &Daemon) -> Reply {
    Reply::Jobs(if all {
        newest(daemon, MAX_LISTED).await
    } else {
        with_positions(notable(daemon), daemon)
    })
}

/// Stored jobs too, oldest first, each with the position of its tab.
pub async fn newest(daemon: &Daemon, count: u32) -> Vec<(JobInfo, usize)> {
    let stored = daemon.database.job_infos(count).await;
    let in_memory: Vec<_> =
        daemon.jobs.borrow().values().rev().take(count as usize).map(|job| job.info()).collect();
    let mut jobs =
        with_positions(stored.into_iter().chain(in_memory).chain(notable(daemon)), daemon);
    let mut surplus = jobs.len().saturating_sub(count as usize);
    jobs.retain(|(job, _)| {
        job.is_running() || surplus.checked_sub(1).map(|left| surplus = left).is_none()
    });
    jobs
}

fn notable(daemon: &Daemon) -> Vec<JobInfo> {
    let of_tab = |tab: &std::rc::Rc<crate::tab::Tab>| {
        let cards = tab.cards();
        cards
            .running
            .values()
            .chain(cards.unseen.values())
            .map(|job| job.info())
            .collect::<Vec<_>>()
    };
    daemon.tabs.borrow().iter().flat_map(of_tab).collect()
}

/// Of two with one id, the later counts.
fn with_positions(
    jobs: impl IntoIterator<Item = JobInfo>,
    daemon: &Daemon,
) -> Vec<(JobInfo, usize)> {
    let by_id: BTreeMap<_, _> =
        jobs.into_iter().filter(|job| !job.command.is_empty()).map(|job| (job.id, job)).collect();
    by_id
        .into_values()
        .filter_map(|job| daemon.position(job.tab).map(|position| (job, position)))
        .collect()
}
