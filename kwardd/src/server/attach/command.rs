//! What a TUI user can ask the daemon to do.

use std::rc::Rc;

use anyhow::{Context, bail};
use kward_proto::ids::JobId;
use kward_proto::session::{Command, Launch};
use kward_proto::tab::Mode;

use super::Session;
use crate::job::{self, Job, Start};
use crate::shell::{Shell, without_marker};

impl Session {
    pub(super) async fn command(&mut self, command: Command) -> anyhow::Result<()> {
        let (daemon, tab) = (self.daemon, self.tab.clone());
        match command {
            Command::Start(launch, line) => self.start(launch, line).await?,
            Command::SetMode(mode) => {
                tab.moved_on();
                tab.set_mode(mode);
                if mode == Mode::Shell {
                    Shell::enqueue(&tab, None, self.origin.clone());
                }
            }
            Command::Foreground(id) => {
                let job = self.running_job(id)?;
                self.switch_to(job.tab.clone());
                job.follow_tab_size(job.tab.size());
                job.tab.set_foreground(Some(job.id));
            }
            Command::Background => tab.set_foreground(None),
            Command::Stop(id) => self.running_job(id.or(tab.foreground()))?.stop(),
            Command::Clear => tab.clear(),
            Command::TogglePrivateOutput => tab.toggle_private_output()?,
            Command::NewTab => self.switch_to(daemon.open_tab(&tab.workspace)?),
            Command::SwitchTab(reference) => self.switch_to(daemon.tab(&reference)?),
            Command::CloseTab { force } if !force && tab.activity().running > 0 => {
                bail!("a job has just started in this tab; close it again to be asked")
            }
            Command::CloseTab { .. } => daemon.close_tab(&tab),
            Command::RenameTab(name) => tab.rename(&name)?,
            Command::MoveTab(place) => daemon.move_tab(&tab, place)?,
            Command::Sync => {}
        }
        Ok(())
    }

    async fn start(&self, mut launch: Launch, mut line: String) -> anyhow::Result<()> {
        let tab = &self.tab;
        if launch == Launch::Shell {
            let expanded = tab.shell.inventory().await.expand(&line);
            match expanded.line.trim() {
                "clear" | "\\clear" => {
                    tab.clear();
                    return Ok(());
                }
                "" | "capture" | "pty" => bail!("write a command after {}", line.trim()),
                _ if expanded.is_capture => launch = Launch::ShellCapture,
                _ => {}
            }
            line = without_marker(&line).0.into();
        }
        if let Some(busy) =
            tab.shell_job().filter(|_| matches!(launch, Launch::Shell | Launch::ShellCapture))
        {
            bail!(
                "the shell is running job {}: /fg returns to it, and !command runs beside it",
                busy.id
            );
        }
        tab.moved_on();
        let (command, cwd) = (job::Command::Line(line.into()), tab.workspace.clone());
        let job = job::start(
            tab,
            Start { launch, command, origin: &self.origin, cwd, size: None, piped_input: false },
        )
        .await?;
        if job.policy.takes_foreground {
            tab.set_foreground(Some(job.id));
        }
        Ok(())
    }

    /// The job that is named, or else the tab's newest running one.
    fn running_job(&self, id: Option<JobId>) -> anyhow::Result<Rc<Job>> {
        match id {
            Some(id) => self.daemon.running_job(id),
            None => self.tab.running_jobs().pop().context("no job is running in this tab"),
        }
    }
}
