use anyhow::bail;
use kward_proto::request::Reply;
use nix::unistd::{getpid, getppid};

use crate::daemon::Daemon;
use crate::keeper::channel::ToKeeper;

pub fn status(daemon: &Daemon) -> Reply {
    let store_problem = daemon.database.problem.borrow().clone();
    Reply::Status { pid: getppid().as_raw(), worker_pid: getpid().as_raw(), store_problem }
}

pub fn stop(daemon: &Daemon) -> anyhow::Result<Reply> {
    match daemon.running_jobs().len() {
        0 => daemon.keeper.send(&ToKeeper::Shutdown),
        1 => bail!("1 job is running; stop it, or end it with `kward daemon stop --force`"),
        count => bail!(
            "{count} jobs are running; stop them, or end them with `kward daemon stop --force`"
        ),
    }
    Ok(Reply::Done)
}
