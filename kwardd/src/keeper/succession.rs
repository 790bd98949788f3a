//! Replacing the worker, for an upgrade or after a crash.
//!
//! A new worker first waits in standby, which shows that its program runs. Only then is the old one
//! asked to hand over. The journal and the children stay with the keeper throughout.

use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use kward_proto::{lock, platform};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use sd_notify::NotifyState;

use super::Keeper;
use super::channel::{self, ToWorker};

/// A worker that reads nothing for this long is hung.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// A worker that lives this long has ended a run of crashes.
const STEADY_AFTER: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(5);
/// Jobs wait meanwhile, so the pause is long only where no worker gets as far as serving them.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE_UNSERVED: Duration = Duration::from_secs(5);

pub struct Worker {
    pub pid: Pid,
    pub channel: Option<UnixStream>,
    pub stage: Stage,
    /// When the stage began. `None` once it has been given up on.
    since: Option<Instant>,
    /// The installed program that it runs, until it has proved itself.
    on_trial: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Starting,
    Standby,
    Restoring,
    Serving,
    HandingOver,
}

pub struct Succession {
    /// Where `kwardd` is installed, and what was there when it last started well.
    program: PathBuf,
    identity: Option<(u64, u64)>,
    /// Held open, so that it still runs after an upgrade has deleted it.
    last_good: Option<File>,
    has_served: bool,
    was_hung: bool,
    pub journal: Option<OwnedFd>,
    pub is_restart_wanted: bool,
    crashes: u32,
    failed_starts: u32,
    next_start: Instant,
}

impl Worker {
    pub fn enter(&mut self, stage: Stage) {
        (self.stage, self.since) = (stage, self.since.map(|_| Instant::now()));
    }

    pub fn kill(&mut self) {
        _ = killpg(self.pid, Signal::SIGKILL);
        self.since = None;
    }

    /// It has ended, or is of no more use.
    pub fn lose_channel(&mut self) {
        _ = killpg(self.pid, Signal::SIGKILL);
        self.channel = None;
    }

    pub fn send(&mut self, message: &ToWorker, fds: &[std::os::fd::BorrowedFd<'_>]) {
        // The channel stays, since it may still hold what the worker said before it ended.
        if self.channel.as_ref().is_some_and(|to| channel::send(to, message, fds).is_err()) {
            _ = killpg(self.pid, Signal::SIGKILL);
        }
    }

    /// After this it counts as hung.
    fn deadline(&self) -> Option<Instant> {
        let seconds = match self.stage {
            Stage::Starting => 5,
            Stage::Restoring => 30,
            Stage::HandingOver => 3,
            Stage::Standby | Stage::Serving => return None,
        };
        Some(self.since? + Duration::from_secs(seconds))
    }
}

impl Succession {
    pub fn new() -> std::io::Result<Self> {
        // An installer may swap a link, so the name that was used counts for more than its target.
        let named = std::env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute());
        let program = named.map_or_else(std::env::current_exe, Ok)?;
        Ok(Self {
            identity: identity(&program),
            program,
            last_good: None,
            has_served: false,
            was_hung: false,
            journal: None,
            is_restart_wanted: false,
            crashes: 0,
            failed_starts: 0,
            next_start: Instant::now(),
        })
    }
}

impl Keeper {
    /// Takes the next step, if one is due.
    pub(super) fn advance(&mut self) -> anyhow::Result<()> {
        let now = Instant::now();
        for hung in self.workers().filter(|worker| worker.deadline().is_some_and(|end| end <= now))
        {
            tracing::error!(pid = hung.pid.as_raw(), "a worker does not answer; killing it");
            hung.kill();
        }
        let stage = |worker: &Option<Worker>| worker.as_ref().map(|worker| worker.stage);
        match (stage(&self.worker), stage(&self.successor)) {
            (None | Some(Stage::Serving), None) if self.succession.is_restart_wanted => {
                self.start_installed()
            }
            (None, None) if self.succession.next_start <= now => {
                let Succession { last_good, program, .. } = &self.succession;
                let program =
                    last_good.as_ref().and_then(platform::program_in).unwrap_or(program.clone());
                if let Err(error) = self.start_successor(&program, None) {
                    self.note_failed_start(&format!("{error:#}"))?;
                }
            }
            (Some(Stage::Serving), Some(Stage::Standby)) => {
                self.send(&ToWorker::HandOver, &[]);
                self.worker.iter_mut().for_each(|old| old.enter(Stage::HandingOver));
            }
            (None, Some(Stage::Standby)) => self.promote(),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn next_deadline(&mut self) -> Option<Instant> {
        let start = (self.worker.is_none() && self.successor.is_none())
            .then_some(self.succession.next_start);
        self.workers().filter_map(|worker| worker.deadline()).chain(start).min()
    }

    pub(super) fn workers(&mut self) -> impl Iterator<Item = &mut Worker> {
        self.worker.iter_mut().chain(&mut self.successor)
    }

    fn start_installed(&mut self) {
        let Succession { program, identity: known, is_restart_wanted, .. } = &mut self.succession;
        *is_restart_wanted = false;
        // Where nothing new has been put in the old place, the client's own `kwardd` is the one installed.
        let is_replaced = identity(program).is_some_and(|now| Some(now) != *known);
        let program = lock::take_offered_program(&self.paths)
            .filter(|_| !is_replaced)
            .unwrap_or(program.clone());
        if let Err(error) = self.start_successor(&program, Some(program.clone())) {
            self.report_restart(Some(format!("{error:#}")));
        }
    }

    fn start_successor(&mut self, program: &Path, on_trial: Option<PathBuf>) -> anyhow::Result<()> {
        let (channel, theirs) = UnixStream::pair()?;
        channel.set_write_timeout(Some(SEND_TIMEOUT))?;
        channel.set_read_timeout(Some(SEND_TIMEOUT))?;
        let child = Command::new(program)
            .arg0(on_trial.as_ref().unwrap_or(&self.succession.program))
            .arg("--worker")
            .env("KWARD_SOCKET", &self.paths.socket)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            // Ctrl+C at a foreground daemon is for the keeper, which ends things in order.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let pid = Pid::from_raw(child.id() as i32);
        self.successor = Some(Worker {
            pid,
            channel: Some(channel),
            stage: Stage::Starting,
            since: Some(Instant::now()),
            on_trial,
        });
        Ok(())
    }

    fn promote(&mut self) {
        let Some(mut worker) = self.successor.take() else { return };
        worker.enter(Stage::Restoring);
        for child in self.held.values() {
            let held = ToWorker::Held {
                pid: child.pid.as_raw(),
                tty: child.tty.clone(),
                tag: child.tag.clone(),
                exit_code: child.exit_code,
            };
            worker.send(&held, &child.borrowed_descriptors());
        }
        let Succession { journal, failed_starts, .. } = &self.succession;
        worker.send(
            &ToWorker::Begin { is_cautious: *failed_starts > 1 },
            journal.as_ref().map(AsFd::as_fd).as_slice(),
        );
        self.worker = Some(worker);
        self.send_socket();
    }

    pub(super) fn note_ready(&mut self) {
        let Some(worker) = &mut self.worker else { return };
        worker.enter(Stage::Serving);
        let succession = &mut self.succession;
        (succession.has_served, succession.failed_starts) = (true, 0);
        succession.last_good = platform::program_of(worker.pid).or(succession.last_good.take());
        _ = sd_notify::notify(&[NotifyState::Ready]);
        if let Some(program) = worker.on_trial.take() {
            (succession.identity, succession.program) = (identity(&program), program);
            let was_hung = std::mem::take(&mut succession.was_hung);
            self.report_restart(was_hung.then(|| lock::OLD_WORKER_HUNG.into()));
        }
    }

    pub(super) fn note_end(&mut self, worker: Worker, exit_code: u8) -> anyhow::Result<()> {
        match (worker.stage, worker.on_trial) {
            _ if self.stopping => {}
            (_, Some(program)) => {
                let how = if worker.since.is_some() {
                    format!("ended with status {exit_code}")
                } else {
                    "did not answer as a daemon".into()
                };
                self.report_restart(Some(format!("{} {how}", program.display())));
            }
            (Stage::HandingOver, _) => self.succession.was_hung = exit_code != 0,
            (Stage::Serving, _) => {
                let was_steady = worker.since.is_some_and(|since| since.elapsed() > STEADY_AFTER);
                self.succession.crashes = if was_steady { 0 } else { self.succession.crashes + 1 };
                let pause = self.pause(self.succession.crashes, LONGEST_PAUSE);
                tracing::error!(exit_code, ?pause, "the worker crashed; starting another");
            }
            _ => self.note_failed_start(&format!(
                "the worker ended with status {exit_code} before it was ready"
            ))?,
        }
        Ok(())
    }

    fn note_failed_start(&mut self, cause: &str) -> anyhow::Result<()> {
        if !self.succession.has_served {
            bail!("{cause}");
        }
        self.succession.failed_starts += 1;
        let pause = self.pause(self.succession.failed_starts, LONGEST_PAUSE_UNSERVED);
        tracing::error!(?pause, "{cause}");
        Ok(())
    }

    fn pause(&mut self, failures: u32, longest: Duration) -> Duration {
        let pause = (FIRST_PAUSE * ((1 << failures.min(16)) - 1)).min(longest);
        self.succession.next_start = Instant::now() + pause;
        pause
    }

    fn report_restart(&self, failure: Option<String>) {
        match &failure {
            Some(cause) => tracing::error!("the restart failed: {cause}"),
            None => tracing::info!(program = %self.succession.program.display(), "restarted"),
        }
        lock::report_restart(&self.lock, failure.as_deref());
    }
}

fn identity(program: &Path) -> Option<(u64, u64)> {
    program.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}
