use kward_proto::ids::JobId;
use kward_proto::request::Reply;

use super::connection::Connection;
use crate::daemon::Daemon;
use crate::job::Job;

pub async fn handle(
    ids: &[JobId],
    daemon: &Daemon,
    client: &mut Connection,
) -> anyhow::Result<Reply> {
    let jobs = daemon.jobs_by_id(ids).await?;
    let _awaiting: Vec<_> = jobs.iter().map(|job| job.awaited.clone()).collect();
    let mut exit_code = 0;
    for job in &jobs {
        let own = client.unless_gone(job.ended()).await?;
        exit_code = if exit_code == 0 { own } else { exit_code };
    }
    jobs.iter().for_each(Job::mark_seen);
    Ok(Reply::Ended { exit_code })
}
