//! One shell process, and the running of one command in it.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use kward_proto::job::Origin;
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{LocalFlags, Termios};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::{sleep, timeout};

use super::DEFAULT_SHELL;
use super::script::{PRELUDE, Report, Run, Script};
use super::suspended::PrivateGroups;
use crate::job::environment::Environment;
use crate::job::{Job, supervise};
use crate::keeper::channel::{Spawn, Wiring};
use crate::process::{self, Exit, Outlet, Process};

/// A signal makes dash drop the input that it has read ahead, so questions are asked again.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(50);
/// A shell that has not begun its command this long after a Stop is hung.
const HUNG_AFTER: Duration = Duration::from_secs(1);

pub struct LiveShell {
    pub process: Process,
    pub private_groups: PrivateGroups,
    pipes: Pipes,
    /// The terminal's modes between commands.
    modes: Option<Termios>,
    last_status: u8,
}

struct Pipes {
    commands: Outlet,
    reports: AsyncFd<OwnedFd>,
    script: Script,
    exit: Exit,
}

/// The shell has exited, with this status.
pub struct Exited(pub u8);

impl LiveShell {
    pub async fn start(job: &Job, origin: &Origin, cwd: &Path) -> anyhow::Result<Self> {
        let mut environment = Environment::new(origin, cwd, job.tab.id, job.id);
        // A startup file that read input would eat the first command.
        environment.remove("ENV");
        let request = Spawn {
            program: DEFAULT_SHELL.into(),
            args: vec!["-i".into()],
            env: environment.into_pairs(),
            cwd: cwd.into(),
            umask: origin.umask,
            size: job.tab.size(),
            wiring: Wiring::Shell,
        };
        let mut process = job.tab.daemon.keeper.spawn(request).await?;
        let (commands, reports) =
            process.stdin.take().zip(process.stdout.take()).context("too many files are open")?;
        commands.send(PRELUDE.as_bytes());
        let reports = process::watch(reports, Interest::READABLE)?;
        let pipes = Pipes { commands, reports, script: Script::new(), exit: process.exit.clone() };
        Ok(Self {
            modes: process.pty.modes(),
            process,
            private_groups: PrivateGroups::default(),
            pipes,
            last_status: 0,
        })
    }

    pub async fn run(&mut self, job: &Rc<Job>) -> Result<Report, Exited> {
        let pty = &self.process.pty;
        pty.resize(job.output.borrow().size());
        self.private_groups.forget_ended();
        let line = job.info().command;
        let run = Run {
            job: job.id,
            line: &line,
            tty: &pty.name,
            last_status: self.last_status,
            is_captured: job.policy.is_captured,
        };
        self.pipes.script.next_question();
        self.pipes.commands.send(self.pipes.script.run(&run).as_bytes());
        // No key or signal may reach the shell before it has read the whole line.
        let kill_if_hung = async {
            job.stop_requested(1).await;
            sleep(HUNG_AFTER).await;
            _ = killpg(pty.pid, Signal::SIGKILL);
            std::future::pending().await
        };
        tokio::select! {
            begun = self.pipes.report() => begun?,
            never = kill_if_hung => never,
        };
        job.connect(pty);
        let end = self.pipes.command_end(job);
        let report =
            supervise::until(job, pty, end, || self.private_groups.guard(job, pty)).await?;
        self.private_groups.remember(&job.input.borrow().typed_into, pty.pid);
        self.last_status = report.status;
        self.settle_modes(report.status);
        Ok(report)
    }

    /// Closes the shell's pipes.
    pub fn into_process(self) -> Process {
        self.process
    }

    /// Keeps what a command such as `stty erase` meant to change, and undoes what one left broken.
    fn settle_modes(&mut self, status: u8) {
        let pty = &self.process.pty;
        if status == 0 && pty.has(LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::ISIG) {
            self.modes = pty.modes();
        } else if let Some(modes) = &self.modes {
            pty.set_modes(modes);
        }
    }
}

impl Pipes {
    async fn command_end(&mut self, job: &Job) -> Result<Report, Exited> {
        let signalled = job.input.borrow().signalled.clone();
        let mut was_signalled = false;
        self.script.next_question();
        let report = loop {
            self.commands.send(self.script.ask().as_bytes());
            let ask_again = async {
                signalled.notified().await;
                was_signalled = true;
                sleep(ASK_AGAIN_AFTER).await;
            };
            tokio::select! {
                biased;
                () = ask_again => {}
                report = self.report() => break report?,
            }
        };
        // The signal may still be on its way. It must not meet the next command half read.
        if was_signalled {
            self.script.next_question();
            loop {
                self.commands.send(self.script.ask().as_bytes());
                if timeout(ASK_AGAIN_AFTER, self.report()).await.is_ok() {
                    break;
                }
            }
        }
        Ok(report)
    }

    async fn report(&mut self) -> Result<Report, Exited> {
        let read = async {
            let mut buffer = [0; 1024];
            loop {
                if let Some(report) = self.script.take_report() {
                    return report;
                }
                match self
                    .reports
                    .async_io(Interest::READABLE, |fd| Ok(nix::unistd::read(fd, &mut buffer)?))
                    .await
                {
                    Ok(count @ 1..) => self.script.receive(&buffer[..count]),
                    // After `exec`, the pipe is closed and the job lasts as long as the process.
                    _ => std::future::pending().await,
                }
            }
        };
        tokio::select! {
            biased;
            report = read => Ok(report),
            code = self.exit.code() => Err(Exited(code)),
        }
    }
}
