use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kward_proto::lock;
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};
use nix::sys::signal::{Signal, kill};
use serde::Serialize;

use super::{print, print_json};
use crate::connection::{Connection, unexpected};

/// Well past the time that the daemon gives its jobs to end.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// Look at the daemon, or stop it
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
        Verb::Stop { force } => stop(force, paths),
    }
}

fn status(json: bool, paths: &Paths) -> anyhow::Result<()> {
    // Connecting would have systemd start it.
    lock::holder(&paths.lock()).context("the daemon is not running; `kward` starts it")?;
    let mut daemon = Connection::open(paths)?;
    let Reply::Status { pid, worker_pid } = daemon.ask(&Request::Status)? else {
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

fn stop(force: bool, paths: &Paths) -> anyhow::Result<()> {
    let Some(keeper) = lock::holder(&paths.lock()) else {
        return Ok(print("The daemon is not running.\n")?);
    };
    if force {
        // A signal also reaches a daemon that is hung, or speaks another protocol.
        _ = [Signal::SIGTERM, Signal::SIGCONT].map(|signal| kill(keeper, signal));
    } else {
        Connection::open(paths)?.ask(&Request::Shutdown)?;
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
