//! A tab's persistent shell: it starts when it is first wanted, and runs one command at a time.

mod carried;
mod dialect;
mod inventory;
mod live;
mod login;
mod pipes;
mod profile;
pub mod rc;
mod script;
mod suspended;
mod task;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use kward_proto::job::Origin;
use tokio::sync::{Notify, watch};

use crate::job::Job;
use crate::tab::Tab;
pub use dialect::Dialect;
pub use inventory::{BUILT_INS, Inventory, without_marker};
pub use profile::{DEFAULT_SHELL, Profile};

/// How long a question about aliases waits for the shell to say what its last command has changed.
const INVENTORY_WAIT: Duration = Duration::from_millis(250);

pub struct Shell {
    cwd: RefCell<PathBuf>,
    queue: RefCell<VecDeque<Turn>>,
    queued: Notify,
    has_task: Cell<bool>,
    last_origin: RefCell<Option<Rc<Origin>>>,
    inventory: RefCell<Rc<Inventory>>,
    /// False from a command's end until the shell has said what it now has.
    is_inventory_current: watch::Sender<bool>,
}

/// If no shell is alive at its turn, one starts with `origin`'s environment.
struct Turn {
    job: Option<Rc<Job>>,
    origin: Rc<Origin>,
}

impl Shell {
    pub fn new(cwd: PathBuf) -> Self {
        Self {
            cwd: RefCell::new(cwd),
            queue: RefCell::default(),
            queued: Notify::new(),
            has_task: Cell::new(false),
            last_origin: RefCell::default(),
            inventory: RefCell::default(),
            is_inventory_current: watch::Sender::new(false),
        }
    }

    pub fn cwd(&self) -> PathBuf {
        self.cwd.borrow().clone()
    }

    /// Without a job, it only sees to it that a shell is alive.
    pub fn enqueue(tab: &Rc<Tab>, job: Option<Rc<Job>>, origin: Rc<Origin>) {
        if !tab.shell.has_task.replace(true) {
            tokio::task::spawn_local(task::serve(tab.clone(), None, None));
        }
        tab.shell.note_origin(tab, &origin);
        tab.shell.queue.borrow_mut().push_back(Turn { job, origin });
        tab.shell.queued.notify_one();
    }

    pub fn has_been_started(&self) -> bool {
        self.has_task.get()
    }

    pub async fn inventory(&self) -> Rc<Inventory> {
        let mut is_current = self.is_inventory_current.subscribe();
        _ = tokio::time::timeout(
            INVENTORY_WAIT,
            is_current.wait_for(|is_current| *is_current || !self.has_task.get()),
        )
        .await;
        self.inventory.borrow().clone()
    }

    fn change_inventory(&self, change: impl FnOnce(&mut Inventory)) {
        change(Rc::make_mut(&mut self.inventory.borrow_mut()));
    }

    async fn next(&self) -> Turn {
        loop {
            let next = self.queue.borrow_mut().pop_front();
            match next {
                Some(turn) if turn.job.as_ref().is_none_or(|job| job.is_running()) => return turn,
                Some(_stopped_while_queued) => {}
                None => self.queued.notified().await,
            }
        }
    }
}
