use std::os::fd::AsFd;

use anyhow::bail;
use kward_proto::ids::JobId;
use kward_proto::request::{Input, Reply};

use super::connection::Connection;
use crate::daemon::Daemon;

/// A sender is held up past this backlog. Below it, typing never waits for the program.
const MAX_BACKLOG: usize = 8 << 20;

pub async fn type_in(
    input: Input,
    daemon: &Daemon,
    client: &mut Connection,
) -> anyhow::Result<Reply> {
    let job = daemon.running_job(input.job)?;
    if job.policy.is_captured {
        bail!("job {} is a capture, which takes no input; `kward stop {0}` ends it", job.id);
    }
    job.type_keys(&input.bytes)?;
    if let Some(pty) = job.pty().filter(|pty| pty.input.queued() > MAX_BACKLOG) {
        let taken = async {
            tokio::select! {
                () = pty.input.emptied() => {}
                _ = job.ended() => {}
            }
        };
        // The bytes have been taken, so the reply is due even if a hand-over ends the wait.
        _ = client.unless_gone(taken).await;
    }
    Ok(Reply::Done)
}

/// The client writes to the pipe itself, so the job's input does not depend on this worker.
pub fn pipe(id: JobId, daemon: &Daemon, client: &mut Connection) -> anyhow::Result<Reply> {
    let job = daemon.running_job(id)?;
    let Some(pipe) = job.input.borrow_mut().pipe.take() else {
        bail!("job {id} has no piped input")
    };
    // With the keeper's copy closed, the client's closing its own is the job's EOF.
    job.pty().inspect(|pty| pty.close_piped_input());
    client.send_with(&Reply::Done, pipe.as_fd())?;
    Ok(Reply::Done)
}
