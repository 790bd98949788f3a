//! A tab: a workspace folder, a transcript of jobs, and at most one persistent shell.

mod cards;
mod carried;
mod entries;
mod jobs;
mod viewer;

use std::cell::{Cell, Ref, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::bail;
use kward_proto::ids::{JobId, TabId, TabRef};
use kward_proto::screen::{Alert, Size};
use kward_proto::tab::{Activity, Draft, Mode, TabInfo};
use kward_proto::text;
use tokio_util::sync::CancellationToken;

use crate::agent::{Agents, Saved};
use crate::daemon::Daemon;
use crate::job::Job;
use crate::shell::Shell;
use crate::store::StoredTab;
use cards::Cards;
pub use entries::Kept;
pub use viewer::Viewer;

const MAX_NAME_CHARS: usize = 64;

pub struct Tab {
    pub id: TabId,
    pub daemon: &'static Daemon,
    pub workspace: PathBuf,
    pub shell: Shell,
    pub agents: Agents,
    pub draft: RefCell<Draft>,
    pub closed: CancellationToken,
    name: RefCell<String>,
    reported_problems: RefCell<Vec<String>>,
    mode: Cell<Mode>,
    foreground: Cell<Option<JobId>>,
    last_used: Cell<u64>,
    size: Cell<Size>,
    cards: RefCell<Cards>,
    /// The one whose size the jobs follow is last.
    viewers: RefCell<Vec<Rc<Viewer>>>,
}

impl Tab {
    pub fn new(daemon: &'static Daemon, id: TabId, workspace: &Path) -> Self {
        let folder = workspace.file_name().map_or("/".into(), |name| name.to_string_lossy());
        let folder: String = text::printable(&folder).chars().take(MAX_NAME_CHARS).collect();
        let is_taken =
            |name: &String| daemon.tabs.borrow().iter().any(|tab| *tab.name.borrow() == *name);
        let mut names =
            [folder.clone()].into_iter().chain((2..).map(|number| format!("{folder}-{number}")));
        Self {
            id,
            daemon,
            workspace: workspace.into(),
            shell: Shell::new(workspace.into()),
            agents: Agents::new(Saved::default()),
            draft: RefCell::default(),
            closed: CancellationToken::new(),
            name: RefCell::new(names.find(|name| !is_taken(name)).unwrap_or_default()),
            reported_problems: RefCell::default(),
            mode: Cell::default(),
            foreground: Cell::new(None),
            last_used: Cell::new(daemon.tick()),
            size: Cell::new(Size::DEFAULT),
            cards: RefCell::default(),
            viewers: RefCell::default(),
        }
    }

    /// Its cards, which are all before `next_job`, stay in the store until they are wanted.
    pub fn restored(
        daemon: &'static Daemon,
        stored: StoredTab,
        saved: Saved,
        next_job: JobId,
    ) -> Self {
        let tab = Self {
            shell: Shell::new(stored.shell_cwd),
            agents: Agents::new(saved),
            name: RefCell::new(stored.name),
            mode: Cell::new(stored.mode),
            last_used: Cell::new(stored.recency.into()),
            ..Self::new(daemon, stored.id, &stored.workspace)
        };
        tab.cards.borrow_mut().complete_from = Some(next_job);
        tab
    }

    pub fn to_stored(&self, recency: u32) -> StoredTab {
        let TabInfo { id, name, workspace, shell_cwd, mode, .. } = self.info();
        StoredTab { id, recency, name, workspace, shell_cwd, mode }
    }

    pub fn info(&self) -> TabInfo {
        TabInfo {
            id: self.id,
            name: self.name(),
            workspace: self.workspace.clone(),
            mode: self.mode.get(),
            shell_cwd: self.shell.cwd(),
            foreground: self.foreground.get(),
            activity: self.activity(),
            agent: self.agents.activity(),
        }
    }

    pub fn name(&self) -> String {
        self.name.borrow().clone()
    }

    pub fn rename(&self, name: &str) -> anyhow::Result<()> {
        if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || text::printable(name) != name
        {
            bail!("a tab's name is 1 to {MAX_NAME_CHARS} printable characters");
        }
        if !matches!(TabRef::from(name), TabRef::Name(_)) {
            bail!("{name} would read as a tab's number or id; add a letter");
        }
        self.name.replace(name.into());
        self.changed();
        Ok(())
    }

    pub fn set_mode(&self, mode: Mode) {
        self.mode.set(mode);
        self.changed();
    }

    pub fn foreground(&self) -> Option<JobId> {
        self.foreground.get()
    }

    pub fn set_foreground(&self, job: Option<JobId>) {
        self.foreground.set(job);
        self.journal();
        // Its card may be older than those that a client has.
        job.into_iter().for_each(|job| self.card_changed(job));
        self.changed();
    }

    pub fn last_used(&self) -> u64 {
        self.last_used.get()
    }

    /// The size that jobs have in this tab.
    pub fn size(&self) -> Size {
        self.size.get()
    }

    pub fn activity(&self) -> Activity {
        self.cards.borrow().activity
    }

    pub fn cards(&self) -> Ref<'_, Cards> {
        self.cards.borrow()
    }

    pub fn running_jobs(&self) -> Vec<Rc<Job>> {
        self.cards().running.values().cloned().collect()
    }

    /// The job that occupies the persistent shell.
    pub fn shell_job(&self) -> Option<Rc<Job>> {
        self.cards()
            .running
            .values()
            .find(|job| job.policy.in_tab_shell && !job.is_startup)
            .cloned()
    }

    /// The problems with the user's files, unless this tab's last job has reported the same ones.
    pub fn unreported(&self, problems: Vec<String>) -> Vec<String> {
        if self.reported_problems.replace(problems.clone()) == problems {
            Vec::new()
        } else {
            problems
        }
    }

    pub fn is_unused(&self) -> bool {
        self.cards().all.is_empty()
            && self.cards().entries.is_empty()
            && self.viewers.borrow().is_empty()
    }

    pub fn changed(&self) {
        self.daemon.tabs_changed.send_replace(());
    }

    pub fn viewers(&self) -> Vec<Rc<Viewer>> {
        self.viewers.borrow().clone()
    }

    /// The client that typed here last, or else came last, unless it only watches.
    pub fn driver(&self) -> Option<Rc<Viewer>> {
        self.viewers.borrow().last().filter(|viewer| !viewer.is_read_only).cloned()
    }

    pub fn join(&self, viewer: &Rc<Viewer>) {
        if viewer.is_read_only {
            return self.viewers.borrow_mut().insert(0, viewer.clone());
        }
        viewer.has_typed.set(false);
        let mut viewers = self.viewers.borrow_mut();
        let before_typists = viewers.partition_point(|other| !other.has_typed.get());
        viewers.insert(before_typists, viewer.clone());
        drop(viewers);
        self.take_client(&viewer.origin);
        self.last_used.set(self.daemon.tick());
        self.follow_size();
        self.changed();
    }

    pub fn leave(&self, viewer: &Rc<Viewer>) {
        self.viewers.borrow_mut().retain(|other| !Rc::ptr_eq(other, viewer));
        // A client that leaves for a restart has not moved on.
        if !viewer.is_read_only && !self.daemon.handing_over.is_cancelled() {
            self.moved_on();
            self.follow_size();
            self.journal();
        }
    }

    /// A key was pressed in this tab.
    pub fn typed(&self, viewer: &Rc<Viewer>) {
        viewer.has_typed.set(true);
        self.viewers.borrow_mut().sort_by_key(|other| Rc::ptr_eq(other, viewer));
        self.last_used.set(self.daemon.tick());
        self.follow_size();
        self.mark_all_seen();
        self.take_client(&viewer.origin);
        self.mark_agents_seen();
    }

    pub fn follow_size(&self) {
        let size = self.driver().map(|viewer| viewer.size.get());
        if let Some(size) = size.filter(|size| *size != self.size.replace(*size)) {
            self.running_jobs().iter().for_each(|job| job.follow_tab_size(size));
        }
    }

    pub fn card_changed(&self, job: JobId) {
        for viewer in self.viewers.borrow().iter() {
            viewer.changed_cards.borrow_mut().insert(job);
            viewer.urgent.notify_one();
        }
    }

    pub fn output_changed(&self, job: JobId) {
        for viewer in self.viewers.borrow().iter() {
            viewer.reads.update(|reads| reads + 1);
            if viewer.changed_output.borrow_mut().insert(job) {
                viewer.output.notify_one();
            }
        }
    }

    pub fn alert(&self, alert: Alert) {
        if let Some(viewer) = self.driver() {
            alert.replace_in(&mut viewer.alerts.borrow_mut());
            viewer.output.notify_one();
        }
    }

    pub fn return_to_composer(&self, text: String) {
        match self.driver() {
            _ if text.is_empty() => {}
            Some(viewer) => {
                viewer.unread.borrow_mut().push_str(&text);
                viewer.urgent.notify_one();
            }
            None => {
                let mut draft = self.draft.borrow_mut();
                draft.text.push_str(text.trim_end_matches('\n'));
                draft.cursor = draft.text.len();
            }
        }
    }
}
