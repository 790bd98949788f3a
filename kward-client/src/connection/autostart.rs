//! Getting a daemon to connect to.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kward_proto::lock;
use kward_proto::paths::Paths;
use nix::sys::signal::kill;

use crate::cli::service;

/// Longer than a daemon that is stopping takes to free its lock.
const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(2);

/// All that the daemon gets of this environment, so that nothing of one login lingers in it.
const DAEMON_VARIABLES: [&str; 2] = ["XDG_STATE_HOME", "KWARD_LOG"];

/// Connects after a first attempt has failed with `error`.
pub fn connect(paths: &Paths, mut error: io::Error) -> anyhow::Result<UnixStream> {
    let deadline = Instant::now() + TIMEOUT;
    while matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
        && Instant::now() < deadline
    {
        match lock::holder(&paths.lock()) {
            // It is starting or stopping, or its socket file was deleted.
            Some(keeper) => {
                _ = kill(keeper, lock::REBIND);
                std::thread::sleep(RETRY);
            }
            None => start(paths)?,
        }
        match UnixStream::connect(&paths.socket) {
            Ok(socket) => return Ok(socket),
            Err(again) => error = again,
        }
    }
    bail!(
        "cannot connect to {}: {error}; set KWARD_SOCKET to a path in a folder of your own",
        paths.socket.display()
    )
}

/// The `kwardd` that was installed with this program.
pub fn daemon_program() -> anyhow::Result<PathBuf> {
    let beside = std::env::current_exe()?.with_file_name("kwardd");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = [beside]
        .into_iter()
        .chain(std::env::split_paths(&path).map(|folder| folder.join("kwardd")));
    candidates
        .find(|file| file.is_absolute() && file.is_file())
        .context("kwardd is neither beside kward nor on PATH; install both")
}

fn start(paths: &Paths) -> anyhow::Result<()> {
    if service::start_if_installed(paths) {
        return Ok(());
    }
    let program = daemon_program()?;
    let output = Command::new(&program)
        .arg("--detach")
        .env_clear()
        .envs(
            std::env::vars_os()
                .filter(|(name, _)| DAEMON_VARIABLES.iter().any(|kept| name == kept)),
        )
        .envs([("HOME", &paths.home), ("KWARD_SOCKET", &paths.socket)])
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {}", program.display()))?;
    // Losing the race to another client's daemon is no failure.
    if lock::holder(&paths.lock()).is_none() {
        bail!(
            "the daemon did not start: {}",
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("kwardd: ")
        );
    }
    Ok(())
}
