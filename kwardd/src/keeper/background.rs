//! Leaving the terminal that started the daemon.

use std::fs::File;

use kward_proto::paths::{Paths, private_file};
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{ForkResult, dup2_stderr, dup2_stdin, dup2_stdout, fork, setsid};

/// The log starts afresh past this size. It holds only starts, stops and faults.
const MAX_LOG: u64 = 1 << 20;

/// Continues in a new session, as a child of init. The lock must be taken after this, since a
/// child does not inherit it.
pub fn fork_away() -> anyhow::Result<()> {
    // SAFETY: No thread has been started yet.
    if let ForkResult::Parent { .. } = unsafe { fork() }? {
        std::process::exit(0);
    }
    setsid()?;
    // SAFETY: Restoring a default action installs no handler. Ignoring SIGCHLD would lose statuses.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    Ok(())
}

/// The client that started the daemon reads standard error to its end, so this tells it to connect.
pub fn release_streams(paths: &Paths) -> anyhow::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    dup2_stdout(&null)?;
    let log = private_file().append(true).open(paths.daemon_log()).unwrap_or(null);
    if log.metadata()?.len() > MAX_LOG {
        log.set_len(0)?;
    }
    Ok(dup2_stderr(log)?)
}
