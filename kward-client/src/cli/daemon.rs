use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kward_proto::lock;
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};
use nix::sys::signal::{Signal, kill};
use serde::Serialize;

use super::{print, print_json};
use crate::connection::autostart::daemon_program;
use crate::connection::{Connection, Trouble, connect_locally, unexpected};

/// Well past the time that the daemon gives its jobs to end.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);
/// Past the times that the keeper gives a new worker and a hung old one.
const RESTART_TIMEOUT: Duration = Duration::from_secs(45);

/// Look at the daemon, restart it or stop it
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  kward daemon status")]
pub enum Verb {
    /// Say whether the daemon runs, without starting it
    #[command(after_help = "Example:\n  kward daemon status --json")]
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Move the daemon to the installed kwardd. Nothing is interrupted
    #[command(after_help = "Example:\n  kward daemon restart")]
    Restart,
    /// Stop the daemon
    #[command(after_help = "Example:\n  kward daemon stop --force")]
    Stop {
        /// End running jobs too
        #[arg(long)]
        force: bool,
    },
}

#[derive(Serialize)]
struct Status {
    pid: i32,
    worker_pid: i32,
    version: String,
    socket: String,
}

pub fn run(verb: Verb, paths: &Paths) -> anyhow::Result<()> {
    match verb {
        Verb::Status { json } => status(json, paths),
        Verb::Restart => restart(paths).and_then(|()| status(false, paths)),
        Verb::Stop { force } => stop(force, paths),
    }
}

fn status(json: bool, paths: &Paths) -> anyhow::Result<()> {
    // Connecting would have systemd start it.
    lock::holder(&paths.lock()).context("the daemon is not running; `kward` starts it")?;
    let mut daemon = Connection::open(paths)?;
    let Reply::Status { pid, worker_pid, .. } = daemon.ask(&Request::Status)? else {
        return Err(unexpected());
    };
    let status = Status {
        pid,
        worker_pid,
        version: daemon.version().into(),
        socket: paths.socket.display().to_string(),
    };
    if json {
        return print_json(&status);
    }
    Ok(print(format!(
        "kwardd {} is running: pid {pid}, worker {worker_pid}, socket {}\n",
        status.version, status.socket
    ))?)
}

/// It goes by a signal to the keeper, so it also works on a worker that is hung or speaks another protocol.
pub fn restart(paths: &Paths) -> anyhow::Result<()> {
    let Some(keeper) = lock::holder(&paths.lock()) else { return connect_locally(paths).map(drop) };
    let (before, deadline) = (lock::last_restart(&paths.lock()), Instant::now() + RESTART_TIMEOUT);
    // Without it, the keeper still tries the place that it was started from.
    _ = daemon_program().map(|program| lock::offer_program(paths, &program));
    [lock::RESTART, Signal::SIGCONT].into_iter().try_for_each(|signal| kill(keeper, signal))?;
    let log = paths.daemon_log();
    loop {
        match lock::last_restart(&paths.lock()).filter(|report| Some(report) != before.as_ref()) {
            Some((_, None)) => return Ok(()),
            Some((_, Some(cause))) if cause == lock::OLD_WORKER_HUNG => {
                super::warn(&cause);
                return Ok(());
            }
            Some((_, Some(cause))) => bail!(
                "the new daemon did not start, so the old one goes on: {cause}; see {}",
                log.display()
            ),
            None if lock::holder(&paths.lock()) != Some(keeper) => {
                bail!("the daemon has stopped; see {}", log.display())
            }
            None if Instant::now() > deadline => {
                bail!("the daemon has not restarted; see {}", log.display())
            }
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn stop(force: bool, paths: &Paths) -> anyhow::Result<()> {
    let Some(keeper) = lock::holder(&paths.lock()) else {
        return Ok(print("The daemon is not running.\n")?);
    };
    if force {
        // A signal also reaches a daemon that is hung, or speaks another protocol.
        _ = [Signal::SIGTERM, Signal::SIGCONT].map(|signal| kill(keeper, signal));
    } else {
        // The daemon may end before its answer has gone out.
        Connection::open(paths)?
            .ask(&Request::Shutdown)
            .map(drop)
            .or_else(|error| if Trouble::is_lost(&error) { Ok(()) } else { Err(error) })?;
    }
    let deadline = Instant::now() + STOP_TIMEOUT;
    while lock::holder(&paths.lock()) == Some(keeper) {
        if Instant::now() > deadline {
            bail!("the daemon has not stopped; end it with `kill -9 {keeper}`");
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
