//! The keeper: the parent of every job. It holds the socket and each PTY, and restarts the worker.

mod background;
pub mod channel;
mod socket;
mod spawn;

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kward_proto::paths::{Paths, create_private_folder};
use kward_proto::signals::Signals;
use kward_proto::{VERSION, lock, platform};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::unistd::Pid;
use sd_notify::NotifyState;

use channel::{ToKeeper, ToWorker};
use socket::Socket;
use spawn::{Child, FileLimit};

/// How long hung-up programs get to save their work before the daemon's end kills them.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
/// A worker that reads nothing for this long is hung.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// Enough for thousands of jobs. macOS refuses its own hard limit.
const WANTED_FILE_LIMIT: u64 = 10_240;

const SIGNALS: [Signal; 5] =
    [Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, lock::REBIND];

struct Keeper {
    paths: Paths,
    program: PathBuf,
    socket: Socket,
    signals: Signals,
    worker: Option<Worker>,
    /// By terminal name, since a pid can be reused once its child is reaped.
    held: HashMap<String, Child>,
    alive: HashSet<Pid>,
    /// What the daemon started with, and so what its children get.
    file_limit: FileLimit,
    stopping: bool,
}

struct Worker {
    pid: Pid,
    channel: Option<UnixStream>,
    is_ready: bool,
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
    let program = std::env::current_exe()?;
    std::env::set_current_dir("/")?;
    // Clients signal the lock's holder, so the handlers come first.
    let signals = Signals::catch(&SIGNALS)?;
    SigSet::empty().thread_set_mask()?;

    // Jobs run without a state folder, and say that their logs are incomplete.
    _ = create_private_folder(&paths.state);
    let lock_path = paths.lock();
    let folder = lock_path.parent().map_or(Ok(()), create_private_folder);
    let lock = folder.and_then(|()| lock::acquire(&lock_path));
    let Some(_lock) = lock.with_context(|| format!("cannot create {}", lock_path.display()))?
    else {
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
        program,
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
        self.start_worker()?;
        while !self.stopping {
            self.step(PollTimeout::NONE)?;
        }
        Ok(())
    }

    fn step(&mut self, timeout: PollTimeout) -> anyhow::Result<()> {
        let sources = [Some(self.signals.as_fd()), self.channel().map(AsFd::as_fd)];
        let mut fds: Vec<_> = sources
            .into_iter()
            .flatten()
            .map(|source| PollFd::new(source, PollFlags::POLLIN))
            .collect();
        // A signal interrupts the wait, and is picked up below.
        _ = poll(&mut fds, timeout);
        self.read_channel();
        for signal in self.signals.take() {
            match signal {
                Signal::SIGCHLD => self.reap()?,
                lock::REBIND => self.restore_socket(),
                Signal::SIGTERM | Signal::SIGINT => self.stopping = true,
                // A closed terminal must not end the jobs.
                _ => {}
            }
        }
        Ok(())
    }

    fn start_worker(&mut self) -> anyhow::Result<()> {
        let (channel, theirs) = UnixStream::pair()?;
        channel.set_write_timeout(Some(SEND_TIMEOUT))?;
        let worker = Command::new(&self.program)
            .arg("--worker")
            .env("KWARD_SOCKET", &self.paths.socket)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            // Ctrl+C at a foreground daemon is for the keeper, which ends things in order.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        self.worker = Some(Worker {
            pid: Pid::from_raw(worker.id() as i32),
            channel: Some(channel),
            is_ready: false,
        });
        self.send_socket();
        Ok(())
    }

    fn read_channel(&mut self) {
        while let Some(received) = self.channel().map(channel::receive) {
            match received {
                Ok((message, _)) => self.handle(message),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return;
                }
                Err(_) => {
                    self.kill_worker();
                    self.worker.iter_mut().for_each(|worker| worker.channel = None);
                }
            }
        }
    }

    fn handle(&mut self, message: ToKeeper) {
        match message {
            ToKeeper::Ready => {
                self.worker.iter_mut().for_each(|worker| worker.is_ready = true);
                _ = sd_notify::notify(&[NotifyState::Ready]);
            }
            ToKeeper::Spawn(request) => match spawn::spawn(request, self.file_limit) {
                Ok(child) => {
                    let spawned =
                        ToWorker::Spawned { pid: child.pid.as_raw(), tty: child.tty.clone() };
                    self.send(
                        &spawned,
                        &child.descriptors.iter().map(AsFd::as_fd).collect::<Vec<_>>(),
                    );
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
            if let Some(worker) = self.worker.take_if(|worker| worker.pid == pid) {
                self.replace_worker(&worker, exit_code)?;
            } else if self.alive.remove(&pid) {
                self.send(&ToWorker::Exited { pid: pid.as_raw(), exit_code }, &[]);
            }
        }
        Ok(())
    }

    fn replace_worker(&mut self, old: &Worker, exit_code: u8) -> anyhow::Result<()> {
        // The new worker will not know these jobs, and nobody could reach them.
        self.held.clear();
        if self.stopping {
            return Ok(());
        }
        if !old.is_ready {
            bail!("the worker ended with status {exit_code} before it was ready");
        }
        tracing::error!(exit_code, "the worker ended; starting another");
        self.start_worker()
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
        self.held.clear();
        let deadline = Instant::now() + SHUTDOWN_GRACE;
        while (self.worker.is_some() || !self.alive.is_empty())
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            _ = self.step(left.try_into().unwrap_or(PollTimeout::ZERO));
        }
        self.kill_worker();
        self.alive.iter().for_each(|&pid| _ = killpg(pid, Signal::SIGKILL));
        tracing::info!("stopped");
    }

    fn channel(&self) -> Option<&UnixStream> {
        self.worker.as_ref()?.channel.as_ref()
    }

    fn send_socket(&self) {
        self.send(&ToWorker::Listen { version: channel::VERSION }, &[self.socket.listener.as_fd()]);
    }

    fn send(&self, message: &ToWorker, fds: &[BorrowedFd<'_>]) {
        if self.channel().is_some_and(|to_worker| channel::send(to_worker, message, fds).is_err()) {
            self.kill_worker();
        }
    }

    fn kill_worker(&self) {
        self.worker.iter().for_each(|worker| _ = kill(worker.pid, Signal::SIGKILL));
    }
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
