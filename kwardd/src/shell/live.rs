//! One shell process, and the running of one command in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use kward_proto::ansi::number;
use kward_proto::job::Origin;
use kward_proto::tab::History;
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{LocalFlags, Termios};
use tokio::io::Interest;
use tokio::time::sleep;

use super::login::Login;
use super::pipes::{Exited, Pipes};
use super::script::{Run, Script};
use super::suspended::PrivateGroups;
use super::{Dialect, Profile};
use crate::job::{Job, supervise};
use crate::keeper::channel::{Spawn, Wiring};
use crate::process::{self, Outlet, Process, Pty};
use crate::tab::Tab;
use crate::takeover::shell_tag;

/// A shell that has not begun its command this long after a Stop is hung.
const HUNG_AFTER: Duration = Duration::from_secs(1);

pub struct LiveShell {
    pub process: Process,
    pub private_groups: PrivateGroups,
    pub pipes: Pipes,
    pub last_status: u8,
    /// The terminal's modes between commands.
    pub modes: Option<Termios>,
    pub login: Login,
    /// kwshrc's, which wait until the startup files have been read.
    pub undefined_aliases: Option<BTreeMap<String, String>>,
}

impl LiveShell {
    pub async fn start(
        tab: &Tab,
        origin: &Origin,
        profile: &Profile,
        cwd: &Path,
    ) -> anyhow::Result<Self> {
        let mut environment = profile.environment.clone();
        // A startup file that read input would eat the first command.
        environment.remove("ENV");
        // Without its startup files, bash would cut the user's history file to 500 lines.
        environment.set("HISTFILE", "/dev/null");
        if profile.dialect == Dialect::Zsh {
            // zsh writes its prompts to the terminal itself.
            ["PS1", "PS2"].into_iter().for_each(|name| environment.set(name, ""));
        }
        let argv = [profile.shell.clone().into()]
            .into_iter()
            .chain(profile.dialect.arguments().iter().map(Into::into));
        let request = Spawn::new(argv.collect(), environment, cwd, tab.size(), Wiring::Shell)?;
        let process = tab.daemon.keeper.spawn(Spawn { tag: shell_tag(tab.id), ..request }).await?;
        let shell = Self::around(process, profile.dialect, Login::of(origin))?;
        shell.pipes.commands.send(shell.pipes.script.prelude().as_bytes());
        Ok(Self { undefined_aliases: Some(profile.rc.aliases.clone()), ..shell })
    }

    pub fn around(mut process: Process, dialect: Dialect, login: Login) -> anyhow::Result<Self> {
        let (commands, answers) =
            process.stdin.take().zip(process.stdout.take()).context("too many files are open")?;
        let pipes = Pipes {
            commands: Outlet::new(commands),
            answers: process::watch(answers, Interest::READABLE)?,
            script: Script::new(dialect, &process.pty.name),
            exit: process.exit.clone(),
        };
        let (modes, private_groups) = (process.pty.modes(), PrivateGroups::default());
        Ok(Self {
            modes,
            process,
            private_groups,
            pipes,
            last_status: 0,
            login,
            undefined_aliases: None,
        })
    }

    /// Returns once the shell has taken the line.
    pub async fn begin(&mut self, job: &Job, line: &str, refresh: &str) -> Result<(), Exited> {
        let pty = &self.process.pty;
        pty.resize(job.output.borrow().size());
        self.private_groups.forget_ended();
        let typed =
            Some(job.info().command).filter(|typed| !job.is_startup && History::takes(typed));
        let run = Run {
            typed: typed.as_deref(),
            job: job.id,
            line,
            refresh,
            last_status: self.last_status,
            is_captured: job.policy.is_captured,
        };
        self.pipes.ask(|script| script.run(&run));
        // No key or signal may reach the shell before it has read the whole line.
        unless_hung(self.pipes.answer(), job, pty).await.map(drop)
    }

    /// Returns the shell's folder afterwards, or `None` if the shell was never given this job. The
    /// status is in `last_status`.
    pub async fn finish(&mut self, job: &Rc<Job>) -> Result<Option<PathBuf>, Exited> {
        let pty = &self.process.pty;
        job.connect(pty);
        let signalled = job.input.borrow().signalled.clone();
        let end = self.pipes.command_end(&signalled);
        let answer =
            supervise::until(job, pty, end, || self.private_groups.guard(job, pty)).await?;
        let [status, cwd, last_job] = <[Vec<u8>; 3]>::try_from(answer).unwrap_or_default();
        if last_job != job.id.to_string().as_bytes() {
            return Ok(None);
        }
        job.receive(&self.pipes.script.take_job_notices());
        self.private_groups.remember(&job.input.borrow().typed_into, pty.pid);
        self.last_status = number(&status) as u8;
        self.settle_modes();
        Ok(Some(OsString::from_vec(cwd).into()))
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
