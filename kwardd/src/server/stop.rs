use kward_proto::ids::JobId;
use kward_proto::request::Reply;

use crate::daemon::Daemon;
use crate::job::Job;

pub async fn handle(ids: &[JobId], daemon: &Daemon) -> anyhow::Result<Reply> {
    let mut jobs = daemon.jobs_by_id(ids).await?;
    // A job that is named twice has still been asked only once.
    jobs.sort_by_key(|job| job.id);
    jobs.dedup_by_key(|job| job.id);
    jobs.iter().for_each(Job::stop);
    Ok(Reply::Done)
}
