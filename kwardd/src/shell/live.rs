//! One shell process, and the running of one command in it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use kward_proto::ansi::number;
use kward_proto::tab::History;
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{LocalFlags, Termios};
use tokio::io::Interest;
use tokio::time::sleep;

use super::Profile;
use super::pipes::{Exited, Pipes};
use super::script::{Run, Script};
use super::suspended::PrivateGroups;
use crate::job::{Job, supervise};
use crate::keeper::channel::{Spawn, Wiring};
use crate::process::{self, Process, Pty};
use crate::tab::Tab;

/// A shell that has not begun its command this long after a Stop is hung.
const HUNG_AFTER: Duration = Duration::from_secs(1);

pub struct LiveShell {
    pub process: Process,
    pub private_groups: PrivateGroups,
    pub pipes: Pipes,
    pub last_status: u8,
    /// The terminal's modes between commands.
    modes: Option<Termios>,
}

impl LiveShell {
    pub async fn start(tab: &Tab, profile: &Profile, cwd: &Path) -> anyhow::Result<Self> {
        let mut environment = profile.environment.clone();
        // A startup file that read input would eat the first command.
        environment.remove("ENV");
        // Without its startup files, bash would cut the user's history file to 500 lines.
        environment.set("HISTFILE", "/dev/null");
        if profile.dialect == super::Dialect::Zsh {
            // zsh writes its prompts to the terminal itself.
            ["PS1", "PS2"].into_iter().for_each(|name| environment.set(name, ""));
        }
        let argv = [profile.shell.clone().into()]
            .into_iter()
            .chain(profile.dialect.arguments().iter().map(Into::into));
        let request = Spawn::new(argv.collect(), environment, cwd, tab.size(), Wiring::Shell)?;
        let mut process = tab.daemon.keeper.spawn(request).await?;
        let (commands, answers) =
            process.stdin.take().zip(process.stdout.take()).context("too many files are open")?;
        let script = Script::new(profile.dialect, &process.pty.name);
        commands.send(script.prelude().as_bytes());
        let pipes = Pipes {
            commands,
            answers: process::watch(answers, Interest::READABLE)?,
            script,
            exit: process.exit.clone(),
        };
        Ok(Self {
            modes: process.pty.modes(),
            process,
            private_groups: PrivateGroups::default(),
            pipes,
            last_status: 0,
        })
    }

    /// Returns the shell's folder afterwards. The status is in `last_status`.
    pub async fn run(&mut self, job: &Rc<Job>, line: &str) -> Result<PathBuf, Exited> {
        let pty = &self.process.pty;
        pty.resize(job.output.borrow().size());
        self.private_groups.forget_ended();
        let typed =
            Some(job.info().command).filter(|typed| !job.is_startup && History::takes(typed));
        let run = Run {
            typed: typed.as_deref(),
            job: job.id,
            line,
            last_status: self.last_status,
            is_captured: job.policy.is_captured,
        };
        self.pipes.ask(|script| script.run(&run));
        // No key or signal may reach the shell before it has read the whole line.
        unless_hung(self.pipes.answer(), job, pty).await?;
        job.connect(pty);
        let signalled = job.input.borrow().signalled.clone();
        let end = self.pipes.command_end(&signalled);
        let mut answer = supervise::until(job, pty, end, || self.private_groups.guard(job, pty))
            .await?
            .into_iter();
        job.receive(&self.pipes.script.take_job_notices());
        self.private_groups.remember(&job.input.borrow().typed_into, pty.pid);
        self.last_status = number(&answer.next().unwrap_or_default()) as u8;
        self.settle_modes();
        Ok(OsString::from_vec(answer.next().unwrap_or_default()).into())
    }

    /// Closes the shell's pipes.
    pub fn into_process(self) -> Process {
        self.process
    }

    /// Keeps what a command such as `stty erase` meant to change, and undoes what one left broken.
    fn settle_modes(&mut self) {
        let pty = &self.process.pty;
        if self.last_status == 0
            && pty.has(LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::ISIG)
        {
            self.modes = pty.modes();
        } else if let Some(modes) = &self.modes {
            pty.set_modes(modes);
        }
    }
}

/// Waits for something that `job` needs of the shell, and kills a shell that ignores its Stop.
pub async fn unless_hung<T>(work: impl Future<Output = T>, job: &Job, pty: &Pty) -> T {
    let kill_if_hung = async {
        job.stop_requested(1).await;
        sleep(HUNG_AFTER).await;
        [pty.foreground(), pty.pid]
            .into_iter()
            .for_each(|group| _ = killpg(group, Signal::SIGKILL));
        std::future::pending().await
    };
    tokio::select! {
        result = work => result,
        never = kill_if_hung => never,
    }
}
