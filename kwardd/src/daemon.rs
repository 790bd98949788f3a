//! All that the worker holds, and how to find things in it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, bail};
use kward_proto::config::ConfigFile;
use kward_proto::ids::{JobId, TabId, TabRef};
use kward_proto::job::Origin;
use kward_proto::paths::Paths;
use kward_proto::screen::OuterTerminal;
use kward_proto::session::{Place, Update};
use kward_proto::tab::{History, Mode};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::job::{Job, RightOfWay};
use crate::journal::{Journal, Kind};
use crate::process::KeeperLink;
use crate::store::{Counter, Database, Logs, Restored, StoredTab};
use crate::tab::{Tab, Viewer};
use crate::takeover::DaemonRecord;

/// Each tab can hold a shell, so there is a limit, far above what a tab bar can show.
const MAX_TABS: usize = 1000;

const MAX_HOOKS: usize = 4;

pub struct Daemon {
    pub keeper: &'static KeeperLink,
    pub journal: Journal,
    pub state_folder: PathBuf,
    pub logs: Logs,
    pub database: Database,
    /// The turns for running `notify.command`.
    pub hooks: Semaphore,
    pub job_ids: Counter,
    tab_ids: Counter,
    clock: Cell<u64>,
    /// In the order of the tab bar.
    pub tabs: RefCell<Vec<Rc<Tab>>>,
    pub jobs: RefCell<BTreeMap<JobId, Rc<Job>>>,
    /// What the last client to report found out about its terminal.
    pub outer: Cell<OuterTerminal>,
    /// Fires when anything in the tab bar may have changed.
    pub tabs_changed: watch::Sender<()>,
    pub right_of_way: RightOfWay,
    pub is_stopping: Cell<bool>,
    /// Fires when this worker begins to make way for the next.
    pub handing_over: CancellationToken,
    /// How many clients are connected.
    pub connections: watch::Sender<usize>,
    /// The tokens of the latest requests to run something, so that one that comes again starts nothing.
    pub started: RefCell<BTreeMap<JobId, u64>>,
}

impl Daemon {
    /// The daemon lives as long as the process, so tasks borrow it instead of counting references.
    pub fn start(
        paths: &Paths,
        keeper: &'static KeeperLink,
        database: Database,
        mut restored: Restored,
        last_id: u64,
    ) -> anyhow::Result<&'static Self> {
        let last_tab = restored.tabs.iter().map(|tab| tab.id.0).max().unwrap_or(0);
        let daemon: &'static Self = Box::leak(Box::new(Self {
            keeper,
            database,
            state_folder: paths.state.clone(),
            hooks: Semaphore::new(MAX_HOOKS),
            logs: Logs::new(paths.state.join("logs"))?,
            job_ids: Counter::new(paths.state.join("last-job"), restored.last_job.max(last_id)),
            tab_ids: Counter::new(paths.state.join("last-tab"), last_tab),
            clock: Cell::new(restored.tabs.len() as u64),
            tabs: RefCell::default(),
            jobs: RefCell::default(),
            outer: Cell::default(),
            tabs_changed: watch::Sender::new(()),
            right_of_way: RightOfWay::default(),
            is_stopping: Cell::new(false),
            journal: Journal::new(keeper)?,
            handing_over: CancellationToken::new(),
            connections: watch::Sender::new(0),
            started: RefCell::default(),
        }));
        for stored in restored.tabs {
            let saved = restored.conversations.remove(&stored.id).unwrap_or_default();
            let tab = Tab::restored(daemon, stored, saved, JobId(restored.last_job + 1));
            daemon.tabs.borrow_mut().push(Rc::new(tab));
        }
        Ok(daemon)
    }

    pub async fn keep_tabs_saved(&self) {
        let (mut changes, mut saved) = (self.tabs_changed.subscribe(), Vec::new());
        loop {
            if self.stored_tabs() != saved {
                saved = self.stored_tabs();
                self.database.save_tabs(saved.clone());
                self.journal_tabs(false);
            }
            _ = changes.changed().await;
        }
    }

    pub fn journal_tabs(&self, is_handed_over: bool) {
        self.journal.put(
            Kind::Daemon,
            0,
            &DaemonRecord { tabs: self.stored_tabs(), outer: self.outer.get(), is_handed_over },
        );
    }

    pub fn stored_tabs(&self) -> Vec<StoredTab> {
        let tabs = self.tabs.borrow();
        let mut times: Vec<_> = tabs.iter().map(|tab| tab.last_used()).collect();
        times.sort_unstable();
        tabs.iter()
            .map(|tab| tab.to_stored(times.partition_point(|time| *time < tab.last_used()) as u32))
            .collect()
    }

    /// A number that is larger at each call.
    pub fn tick(&self) -> u64 {
        self.clock.update(|clock| clock + 1);
        self.clock.get()
    }

    /// Nothing goes while the config is broken, as it may have meant to keep more.
    pub fn sweep_logs(&self, file: &ConfigFile) {
        if file.problems.is_empty() {
            self.logs.sweep_if_due(&file.config.logs, || {
                self.running_jobs().iter().map(|job| job.id).collect()
            });
        }
    }

    /// Reads the job from the store if it is not in memory.
    pub async fn any_job(&self, id: JobId) -> anyhow::Result<Rc<Job>> {
        if self.job(id).is_err() {
            let runs = self.database.card_of(id).await;
            if let Some(Ok(tab)) = runs.first().map(|run| self.tab(&TabRef::Id(run.info.tab))) {
                tab.restore(runs);
            }
        }
        self.job(id)
    }

    /// Reads the card or the entry from the store if it is not in memory.
    pub async fn tab_of_card(&self, id: JobId) -> Option<Rc<Tab>> {
        let has_it = |tab: &&Rc<Tab>| {
            tab.cards().all.contains_key(&id) || tab.cards().entries.contains_key(&id)
        };
        if let Some(tab) = self.tabs.borrow().iter().find(has_it) {
            return Some(tab.clone());
        }
        let (tab, page) = self.database.page_of(id).await?;
        self.tab(&TabRef::Id(tab)).ok().inspect(|tab| tab.restore_page(page))
    }

    pub fn job(&self, id: JobId) -> anyhow::Result<Rc<Job>> {
        let job = self.jobs.borrow().get(&id).cloned();
        job.with_context(|| format!("there is no job {id}; `kward jobs --all` lists them"))
    }

    pub async fn jobs_by_id(&self, ids: &[JobId]) -> anyhow::Result<Vec<Rc<Job>>> {
        let mut jobs = Vec::new();
        for &id in ids {
            jobs.push(self.any_job(id).await?);
        }
        Ok(jobs)
    }

    pub fn running_job(&self, id: JobId) -> anyhow::Result<Rc<Job>> {
        Some(self.job(id)?)
            .filter(|job| job.is_running())
            .with_context(|| format!("job {id} has ended; `kward logs {id}` shows its output"))
    }

    /// The job that a client runs inside, going by its environment.
    pub fn enclosing_job(&self, origin: &Origin) -> Option<Rc<Job>> {
        self.running_job(origin.var("KWARD_JOB")?.to_str()?.parse().ok()?).ok()
    }

    pub fn running_jobs(&self) -> Vec<Rc<Job>> {
        self.tabs.borrow().iter().flat_map(|tab| tab.running_jobs()).collect()
    }

    pub fn tab(&self, reference: &TabRef) -> anyhow::Result<Rc<Tab>> {
        let tabs = self.tabs.borrow();
        let mut found = tabs.iter().zip(1..).filter(|(tab, position)| match reference {
            TabRef::Id(id) => tab.id == *id,
            TabRef::Position(wanted) => position == wanted,
            TabRef::Name(name) => tab.name() == *name,
        });
        match (found.next(), found.next()) {
            (Some((tab, _)), None) => Ok(tab.clone()),
            (Some((_, one)), Some((_, other))) => {
                bail!("tabs {one} and {other} are both named {reference}; give the number")
            }
            (None, _) => bail!("there is no tab {reference}; `kward tabs` lists them"),
        }
    }

    /// Counted from 1.
    pub fn position(&self, tab: TabId) -> Option<usize> {
        self.tabs.borrow().iter().position(|other| other.id == tab).map(|index| index + 1)
    }

    pub fn last_used_tab(&self) -> Option<Rc<Tab>> {
        self.tabs.borrow().iter().max_by_key(|tab| tab.last_used()).cloned()
    }

    /// The most recently used tab with the nearest enclosing workspace, or else a new one.
    pub fn tab_of_folder(&'static self, folder: &Path) -> anyhow::Result<Rc<Tab>> {
        let nearest = (self.tabs.borrow().iter())
            .filter(|tab| folder.starts_with(&tab.workspace))
            .max_by_key(|tab| (tab.workspace.as_os_str().len(), tab.last_used()))
            .cloned();
        nearest.map_or_else(|| self.open_tab(folder), Ok)
    }

    /// A job may start and end, and two workers with it, before its client asks again.
    pub fn note_start(&self, token: u64, job: JobId) {
        /// Far more than start while one client reconnects.
        const KEPT_TOKENS: usize = 1024;
        let mut started = self.started.borrow_mut();
        started.insert(job, token);
        self.journal.put(Kind::Token, job.0, &token);
        if started.len() > KEPT_TOKENS
            && let Some((oldest, _)) = started.pop_first()
        {
            self.journal.remove(Kind::Token, oldest.0);
        }
    }

    pub fn open_tab(&'static self, workspace: &Path) -> anyhow::Result<Rc<Tab>> {
        if !workspace.is_absolute() {
            bail!("the current folder no longer exists; change to one that does");
        }
        if self.tabs.borrow().len() >= MAX_TABS {
            bail!("{MAX_TABS} tabs are open, which is the limit; close one with /tab close");
        }
        let tab = Rc::new(Tab::new(self, TabId(self.tab_ids.next()), workspace));
        self.tabs.borrow_mut().push(tab.clone());
        // Before any job of its own is.
        self.journal_tabs(false);
        self.tabs_changed.send_replace(());
        Ok(tab)
    }

    pub fn move_tab(&self, tab: &Tab, place: Place) -> anyhow::Result<()> {
        let from = self.position(tab.id).context("the tab is closed")?;
        let mut tabs = self.tabs.borrow_mut();
        let position = match place {
            Place::Left => (from - 1).max(1),
            Place::Right => (from + 1).min(tabs.len()),
            Place::At(position) => position,
        };
        if !(1..=tabs.len()).contains(&position) {
            bail!("there is no position {position}; the tabs go from 1 to {}", tabs.len());
        }
        let tab = tabs.remove(from - 1);
        tabs.insert(position - 1, tab);
        self.tabs_changed.send_replace(());
        Ok(())
    }

    pub fn close_tab(&self, tab: &Tab) {
        self.tabs.borrow_mut().retain(|other| other.id != tab.id);
        tab.close();
        self.tabs_changed.send_replace(());
    }

    /// Adds a line to a workspace's history, and tells the clients there other than its author.
    pub fn remember(&self, workspace: &Path, mode: Mode, line: String, author: &Rc<Viewer>) {
        if History::takes(&line) {
            for tab in self.tabs.borrow().iter().filter(|tab| tab.workspace == workspace) {
                let others = tab.viewers().into_iter().filter(|viewer| !Rc::ptr_eq(viewer, author));
                others.for_each(|viewer| viewer.tell(Update::Remembered(mode, line.clone())));
            }
            self.database.remember(workspace, mode, line);
        }
    }

    /// Tells clients, and gets what is on the screens of logged jobs onto the disk.
    pub async fn shut_down(&self) {
        self.is_stopping.set(true);
        self.tabs_changed.send_replace(());
        self.running_jobs().iter().for_each(Job::interrupt);
        for tab in self.tabs.clone().into_inner() {
            tab.cancel_agents().await;
        }
        self.database.save_tabs(self.stored_tabs());
        self.logs.flushed().await;
        self.database.checkpoint().await;
    }
}
