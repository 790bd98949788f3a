use anyhow::{Context, bail};
use kward_proto::ids::JobId;
use kward_proto::request::{Input, Reply, Request};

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
        client.unless_gone(taken).await?;
    }
    Ok(Reply::Done)
}

/// Copies the client's `Input` messages into the job's standard input, until the client closes.
pub async fn pipe(id: JobId, daemon: &Daemon, client: &mut Connection) -> anyhow::Result<Reply> {
    let job = daemon.running_job(id)?;
    let pipe = job
        .input
        .borrow_mut()
        .pipe
        .take()
        .with_context(|| format!("job {id} has no piped input"))?;
    // From here on, writing fails if the program has closed its end, and closing ours is its EOF.
    job.pty().inspect(|pty| pty.close_piped_input());
    let copy = async {
        while let Ok(Request::Input(input)) = client.receive().await {
            pipe.send(&input.bytes);
            pipe.emptied().await;
        }
    };
    tokio::select! {
        () = copy => {}
        _ = job.ended() => {}
    }
    Ok(Reply::Done)
}
