//! The keeper: the parent of every job. It holds the socket and each PTY, and restarts the worker.

mod background;
pub mod channel;
mod socket;
mod spawn;
mod succession;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kward_proto::paths::{Paths, create_private_folder};
use kward_proto::signals::Signals;
use kward_proto::{VERSION, lock, platform};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::unistd::Pid;
use sd_notify::NotifyState;

use channel::{ToKeeper, ToWorker};
use socket::Socket;
use spawn::{Child, FileLimit};
use succession::{Stage, Succession, Worker};

/// How long hung-up programs get to save their work before the daemon's end kills them.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
/// Enough for thousands of jobs. macOS refuses its own hard limit.
const WANTED_FILE_LIMIT: u64 = 10_240;

const SIGNALS: [Signal; 5] =
    [Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, lock::RESTART, lock::REBIND];

struct Keeper {
    paths: Paths,
    lock: File,
    socket: Socket,
    signals: Signals,
    /// The one that has been given the children, and the one that waits to be.
    worker: Option<Worker>,
    successor: Option<Worker>,
    succession: Succession,
    /// By terminal name, since a pid can be reused once its child is reaped.
    held: HashMap<String, Child>,
    alive: HashSet<Pid>,
    /// What the daemon started with, and so what its children get.
    file_limit: FileLimit,
    stopping: bool,
}

pub fn run(mut paths: Paths, detach: bool) -> anyhow::Result<()> {
    let activated = socket::activated()?;
    platform::seal_inherited_descriptors();
    if detach {
        background::fork_away()?;
    }
    if let Some((_, path)) = &activated {
        paths.socket.clone_from(path);
    }
    let succession = Succession::new()?;
    std::env::set_current_dir("/")?;
    // Clients signal the lock's holder, so the handlers come first.
    let signals = Signals::catch(&SIGNALS)?;
    SigSet::empty().thread_set_mask()?;

    // Jobs run without a state folder, and say that their logs are incomplete.
    _ = create_private_folder(&paths.state);
    let lock_path = paths.lock();
    let folder = lock_path.parent().map_or(Ok(()), create_private_folder);
    let lock = folder.and_then(|()| lock::acquire(&lock_path));
    let Some(lock) = lock.with_context(|| format!("cannot create {}", lock_path.display()))? else {
        bail!("a daemon already serves {}; see `kward daemon status`", paths.socket.display());
    };
    let socket = match activated {
        Some((listener, path)) => Socket::adopt(listener, &path),
        None => Socket::bind(&paths.socket)?,
    };
    if detach {
        background::release_streams(&paths)?;
    }
    let file_limit @ (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(WANTED_FILE_LIMIT)), hard);

    tracing::info!(version = VERSION, socket = %paths.socket.display(), "started");
    let (held, alive) = Default::default();
    let mut keeper = Keeper {
        paths,
        lock,
        succession,
        successor: None,
        socket,
        signals,
        worker: None,
        held,
        alive,
        file_limit,
        stopping: false,
    };
    let result = keeper.serve();
    keeper.shut_down();
    result
}

impl Keeper {
    fn serve(&mut self) -> anyhow::Result<()> {
        while !self.stopping {
            self.advance()?;
            let deadline = self.next_deadline();
            self.step(deadline)?;
        }
        Ok(())
    }

    fn step(&mut self, deadline: Option<Instant>) -> anyhow::Result<()> {
        let channels =
            self.worker.iter().chain(&self.successor).filter_map(|worker| worker.channel.as_ref());
        let sources = channels.map(AsFd::as_fd).chain([self.signals.as_fd()]);
        let mut fds: Vec<_> =
            sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
        let left = deadline.map(|deadline| {
            deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(1)
        });
        // A signal interrupts the wait, and is picked up below.
        _ = poll(&mut fds, left.and_then(|left| left.try_into().ok()).unwrap_or(PollTimeout::NONE));
        self.read_channels();
        for signal in self.signals.take() {
            match signal {
                Signal::SIGCHLD => self.reap()?,
                lock::REBIND => self.restore_socket(),
                // A closed terminal sends this too, and a restart does it no harm.
                lock::RESTART => self.succession.is_restart_wanted = true,
                _ => self.stopping = true,
            }
        }
        Ok(())
    }

    fn read_channels(&mut self) {
        while let Some((message, fds)) = self.worker.as_mut().and_then(next_message) {
            message.into_iter().zip([fds]).for_each(|(message, fds)| self.handle(message, fds));
        }
        while let Some(successor) = &mut self.successor
            && let Some((message, _)) = next_message(successor)
        {
            if matches!(message, Some(ToKeeper::Standby)) {
                successor.enter(Stage::Standby);
            }
        }
    }

    fn handle(&mut self, message: ToKeeper, mut fds: Vec<OwnedFd>) {
        match message {
            ToKeeper::Ready => {
                self.succession.journal = fds.pop();
                self.note_ready();
            }
            // A worker that fails to take over must leave everything as it was for the next.
            _ if self.worker.as_ref().is_some_and(|worker| worker.stage == Stage::Restoring) => {}
            ToKeeper::Standby => {}
            ToKeeper::Keep => self.succession.journal = fds.pop(),
            ToKeeper::Spawn(request) => match spawn::spawn(request, self.file_limit) {
                Ok(child) => {
                    let spawned =
                        ToWorker::Spawned { pid: child.pid.as_raw(), tty: child.tty.clone() };
                    self.send(&spawned, &child.borrowed_descriptors());
                    self.alive.insert(child.pid);
                    self.held.insert(child.tty.clone(), child);
                }
                Err(error) => {
                    self.send(&ToWorker::SpawnFailed { reason: format!("{error:#}") }, &[])
                }
            },
            ToKeeper::CloseInput { tty } => {
                self.held.get_mut(&tty).into_iter().for_each(|child| child.descriptors.truncate(1))
            }
            ToKeeper::Release { tty } => drop(self.held.remove(&tty)),
            ToKeeper::Shutdown => self.stopping = true,
        }
    }

    fn reap(&mut self) -> anyhow::Result<()> {
        while let Some((pid, exit_code)) = next_exit() {
            if self.alive.remove(&pid) {
                let child = self
                    .held
                    .values_mut()
                    .find(|child| child.pid == pid && child.exit_code.is_none());
                child.into_iter().for_each(|child| child.exit_code = Some(exit_code));
                self.send(&ToWorker::Exited { pid: pid.as_raw(), exit_code }, &[]);
                continue;
            }
            // Its last words may have come since they were looked for.
            self.read_channels();
            let is_it = |worker: &mut Worker| worker.pid == pid;
            if let Some(worker) =
                self.worker.take_if(is_it).or_else(|| self.successor.take_if(is_it))
            {
                self.note_end(worker, exit_code)?;
            }
        }
        Ok(())
    }

    fn restore_socket(&mut self) {
        if self.stopping || self.socket.is_in_place() {
            return;
        }
        match Socket::bind(&self.paths.socket) {
            Ok(socket) => {
                self.socket = socket;
                self.send_socket();
            }
            Err(error) => tracing::error!("{error:#}"),
        }
    }

    fn shut_down(&mut self) {
        self.stopping = true;
        _ = sd_notify::notify(&[NotifyState::Stopping]);
        self.socket.remove();
        self.send(&ToWorker::Shutdown, &[]);
        self.successor.take().into_iter().for_each(|mut successor| successor.kill());
        self.held.clear();
        let deadline = Instant::now() + SHUTDOWN_GRACE;
        while (self.worker.is_some() || !self.alive.is_empty()) && Instant::now() < deadline {
            _ = self.step(Some(deadline));
        }
        self.workers().for_each(Worker::kill);
        self.alive.iter().for_each(|&pid| _ = killpg(pid, Signal::SIGKILL));
        tracing::info!("stopped");
    }

    fn send_socket(&mut self) {
        let listen = ToWorker::Listen { version: channel::VERSION };
        self.worker
            .iter_mut()
            .for_each(|worker| worker.send(&listen, &[self.socket.listener.as_fd()]));
    }

    fn send(&mut self, message: &ToWorker, fds: &[BorrowedFd<'_>]) {
        self.worker.iter_mut().for_each(|worker| worker.send(message, fds));
    }
}

fn next_message(worker: &mut Worker) -> Option<(Option<ToKeeper>, Vec<OwnedFd>)> {
    match channel::receive(worker.channel.as_ref()?) {
        Ok(received) => return Some(received),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
        Err(_) => worker.lose_channel(),
    }
    None
}

/// A child that has ended, with its status as a shell reports it.
fn next_exit() -> Option<(Pid, u8)> {
    let mut status = 0;
    // SAFETY: The pointer is to a live integer. nix's wrapper loses children that a real-time
    // signal killed.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
    let code = if libc::WIFSIGNALED(status) {
        128 + libc::WTERMSIG(status)
    } else {
        libc::WEXITSTATUS(status)
    };
    (pid > 0).then(|| (Pid::from_raw(pid), code as u8))
}
