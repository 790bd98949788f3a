//! What a TUI user can ask the daemon to do.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, bail};
use kward_proto::ids::JobId;
use kward_proto::session::{Command, Launch, Update};
use kward_proto::tab::Mode;

use super::{Session, mirror};
use crate::job::{self, Job, Start};
use crate::server::jobs;
use crate::shell::{Profile, Shell, without_marker};

/// The picker searches this many. Older jobs are reached by their ids.
const MAX_PICKER_JOBS: u32 = 5000;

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
            Command::Clear => tab.clear().await,
            Command::TogglePrivateOutput => tab.toggle_private_output()?,
            Command::NewTab(folder) => self.switch_to(daemon.open_tab(&self.workspace(&folder)?)?),
            Command::SwitchTab(reference) => self.switch_to(daemon.tab(&reference)?),
            Command::CloseTab { force } if !force && tab.activity().running > 0 => {
                bail!("a job has just started in this tab; close it again to be asked")
            }
            Command::CloseTab { .. } => daemon.close_tab(&tab),
            Command::RenameTab(name) => tab.rename(&name)?,
            Command::MoveTab(place) => daemon.move_tab(&tab, place)?,
            Command::Sync => {}
            Command::Agent(command) => self.agent_command(command).await?,
            Command::Rerun(id) => self.rerun(&*daemon.any_job(id).await?).await?,
            Command::Show(id) => self.show(&*daemon.any_job(id).await?).await,
            Command::FetchScrollback(id) => {
                let job = daemon.any_job(id).await?;
                job.load_kept_lines().await;
                self.answers.push(mirror::scrollback(&job));
            }
            Command::ListJobs => {
                self.answers.push(Update::Jobs(jobs::newest(daemon, MAX_PICKER_JOBS).await))
            }
        }
        Ok(())
    }

    /// A relative folder counts from this tab's workspace.
    fn workspace(&self, folder: &str) -> anyhow::Result<PathBuf> {
        let path = match (Path::new(folder).strip_prefix("~"), self.origin.var("HOME")) {
            _ if folder.is_empty() => return Ok(self.tab.workspace.clone()),
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.tab.workspace.join(folder),
        };
        let found =
            path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        Some(found)
            .filter(|found| found.is_dir())
            .with_context(|| format!("{folder} is not a folder"))
    }

    /// The client has read the config only once, and it may have been edited since.
    fn report_config(&self) {
        let problems = Profile::config(&self.origin).problems;
        if self.config_problems.replace(problems.clone()) != problems {
            problems.into_iter().for_each(|problem| self.viewer.tell(Update::Notice(problem)));
        }
    }

    async fn start(&self, mut launch: Launch, mut line: String) -> anyhow::Result<()> {
        self.report_config();
        let tab = &self.tab;
        if launch == Launch::Shell {
            let expanded = tab.shell.inventory().await.expand(&line);
            match expanded
                .line
                .trim()
                .trim_start_matches('\\')
                .split_whitespace()
                .collect::<Vec<_>>()[..]
            {
                ["clear"] => {
                    tab.clear().await;
                    return Ok(());
                }
                ["exit" | "logout", ref status @ ..]
                    if status.iter().all(|status| status.parse::<u32>().is_ok()) =>
                {
                    tab.moved_on();
                    tab.set_mode(Mode::Chat);
                    return Ok(());
                }
                [] | ["capture" | "pty"] => bail!("write a command after {}", line.trim()),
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
        let job = job::start(tab, Start::new(launch, command, &self.origin, cwd)).await?;
        job.input.borrow_mut().wants_keys = true;
        let is_startup_asking = tab
            .foreground()
            .and_then(|id| self.daemon.job(id).ok())
            .is_some_and(|job| job.is_startup);
        if job.policy.takes_foreground && !is_startup_asking {
            tab.set_foreground(Some(job.id));
        }
        Ok(())
    }

    pub(super) async fn rerun(&mut self, job: &Job) -> anyhow::Result<()> {
        self.switch_to(job.tab.clone());
        let latest = job
            .tab
            .cards()
            .runs(job.card)
            .last()
            .map_or_else(|| job.info(), |latest| latest.info());
        let launch = match (&job.command, job.policy.launch) {
            _ if latest.is_running() => bail!("job {} is still running; stop it first", latest.id),
            _ if latest.command.is_empty() || job.is_startup => {
                bail!("this card has no command to run")
            }
            (Some(command), ..) => {
                let start =
                    Start::new(Launch::Card, command.clone(), &self.origin, latest.cwd.clone());
                let again = job::start(&job.tab, Start { after: Some(latest), ..start }).await?;
                self.give_keys(&again).await;
                return Ok(());
            }
            (None, Launch::Agent) => Launch::ShellCapture,
            (None, launch) => launch,
        };
        // Transient jobs have no runs: the command gets a new card.
        self.start(launch, latest.command).await
    }

    pub(super) async fn show(&mut self, job: &Job) {
        /// Cards read from the store at a time, on the way to one that is far up.
        const STRIDE: u32 = 500;
        self.switch_to(job.tab.clone());
        while let Some(from) = { job.tab.cards().complete_from }.filter(|from| *from > job.card) {
            job.tab.load_cards_before(from, STRIDE).await;
        }
        self.mirror.wanted_card = Some(job.card);
        self.mirror.wanted_run = Some(job.id);
        self.answers.push(Update::Shown(job.card));
    }

    /// The job that is named, or else the tab's newest running one.
    fn running_job(&self, id: Option<JobId>) -> anyhow::Result<Rc<Job>> {
        match id {
            Some(id) => self.daemon.running_job(id),
            None => self.tab.running_jobs().pop().context("no job is running in this tab"),
        }
    }
}
