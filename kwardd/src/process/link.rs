//! The worker's end of the channel to the keeper.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use anyhow::{Context, anyhow, ensure};
use nix::unistd::Pid;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::{oneshot, watch};

use super::{Pty, set_nonblocking};
use crate::keeper::channel::{self, Spawn, ToKeeper, ToWorker};

pub struct KeeperLink {
    stream: UnixStream,
    readiness: AsyncFd<OwnedFd>,
    spawning: RefCell<VecDeque<oneshot::Sender<anyhow::Result<Process>>>>,
    exits: RefCell<HashMap<i32, watch::Sender<Option<u8>>>>,
}

pub struct Process {
    pub pty: Rc<Pty>,
    pub stdin: Option<OwnedFd>,
    pub stdout: Option<OwnedFd>,
    pub exit: Exit,
}

#[derive(Clone)]
pub struct Exit(watch::Receiver<Option<u8>>);

impl Exit {
    pub fn has_happened(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub async fn code(&mut self) -> u8 {
        let code = self.0.wait_for(Option::is_some).await;
        code.ok().and_then(|code| *code).unwrap_or(u8::MAX)
    }
}

pub enum KeeperEvent {
    Held(String, Process),
    Begin { journal: Option<OwnedFd>, is_cautious: bool },
    Listen(OwnedFd),
    HandOver,
    Shutdown,
}

impl KeeperLink {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        let readiness = super::watch(stream.try_clone()?.into(), Interest::READABLE)?;
        Ok(Self { stream, readiness, spawning: RefCell::default(), exits: RefCell::default() })
    }

    /// A failure means that the keeper is gone, which [`Self::next_event`] reports.
    pub fn send(&self, message: &ToKeeper) {
        _ = channel::send(&self.stream, message, &[]);
    }

    pub fn send_with(&self, message: &ToKeeper, fd: BorrowedFd<'_>) {
        _ = channel::send(&self.stream, message, &[fd]);
    }

    pub async fn spawn(&self, request: Spawn) -> anyhow::Result<Process> {
        let (reply, process) = oneshot::channel();
        self.spawning.borrow_mut().push_back(reply);
        self.send(&ToKeeper::Spawn(request));
        process.await.context("the daemon is stopping")?
    }

    /// Passes spawns and exits to those who wait for them, and returns anything else.
    pub async fn next_event(&'static self) -> anyhow::Result<KeeperEvent> {
        loop {
            let receive =
                self.readiness.async_io(Interest::READABLE, |_| channel::receive(&self.stream));
            let (Some(message), fds) = receive.await.context("lost the keeper")? else { continue };
            let spawned = match message {
                ToWorker::Listen { version } => {
                    ensure!(version <= channel::VERSION, "the keeper is newer than this worker");
                    return Ok(KeeperEvent::Listen(
                        fds.into_iter().next().context("got no socket")?,
                    ));
                }
                ToWorker::Held { pid, tty, tag, exit_code } => {
                    return Ok(KeeperEvent::Held(tag, self.adopt(pid, tty, fds, exit_code)?));
                }
                ToWorker::Begin { is_cautious } => {
                    return Ok(KeeperEvent::Begin { journal: fds.into_iter().next(), is_cautious });
                }
                ToWorker::HandOver => return Ok(KeeperEvent::HandOver),
                ToWorker::Shutdown => return Ok(KeeperEvent::Shutdown),
                ToWorker::Exited { pid, exit_code } => {
                    self.exits.borrow_mut().remove(&pid).map(|exit| exit.send(Some(exit_code)));
                    continue;
                }
                ToWorker::Spawned { pid, tty } => self.adopt(pid, tty, fds, None),
                ToWorker::SpawnFailed { reason } => Err(anyhow!(reason)),
            };
            self.spawning.borrow_mut().pop_front().map(|reply| reply.send(spawned));
        }
    }

    fn adopt(
        &'static self,
        pid: i32,
        tty: String,
        fds: Vec<OwnedFd>,
        exit_code: Option<u8>,
    ) -> anyhow::Result<Process> {
        fds.iter().try_for_each(set_nonblocking)?;
        let mut fds = fds.into_iter();
        let pty = (fds.next().context("too many files are open"))
            .and_then(|master| Ok(Pty::new(self, Pid::from_raw(pid), tty.clone(), master)?))
            .inspect_err(|_| self.send(&ToKeeper::Release { tty }))?;
        let (sender, exit) = watch::channel(exit_code);
        self.exits.borrow_mut().extend(exit_code.is_none().then_some((pid, sender)));
        Ok(Process { pty: Rc::new(pty), stdin: fds.next(), stdout: fds.next(), exit: Exit(exit) })
    }
}
