//! A tab's persistent shell: it starts with its first command, and runs one at a time.

mod live;
mod script;
mod suspended;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;

use kward_proto::job::Origin;
use tokio::sync::Notify;

use crate::job::Job;
use crate::job::supervise::{self, HUNG_UP};
use crate::tab::Tab;
use live::{Exited, LiveShell};

pub const DEFAULT_SHELL: &str = "/bin/sh";
/// The status of a command for which no shell could be started.
const NOT_STARTED: u8 = 125;

pub struct Shell {
    cwd: RefCell<PathBuf>,
    queue: RefCell<VecDeque<(Rc<Job>, Origin)>>,
    queued: Notify,
    has_task: Cell<bool>,
}

impl Shell {
    pub fn new(cwd: PathBuf) -> Self {
        Self {
            cwd: RefCell::new(cwd),
            queue: RefCell::default(),
            queued: Notify::new(),
            has_task: Cell::new(false),
        }
    }

    pub fn cwd(&self) -> PathBuf {
        self.cwd.borrow().clone()
    }

    /// If no shell is alive at the job's turn, one starts with `origin`'s environment.
    pub fn enqueue(&self, job: Rc<Job>, origin: Origin) {
        if !self.has_task.replace(true) {
            tokio::task::spawn_local(serve(job.tab.clone()));
        }
        self.queue.borrow_mut().push_back((job, origin));
        self.queued.notify_one();
    }

    async fn next(&self) -> (Rc<Job>, Origin) {
        loop {
            let next = self.queue.borrow_mut().pop_front();
            match next {
                Some((job, origin)) if job.is_running() => return (job, origin),
                Some(_stopped_while_queued) => {}
                None => self.queued.notified().await,
            }
        }
    }
}

async fn serve(tab: Rc<Tab>) {
    let (mut shell, mut current) = (None, None);
    let commands = async {
        loop {
            let (job, origin) = idle(&tab, &mut shell).await;
            run(current.insert(job), &origin, &mut shell).await;
            current = None;
        }
    };
    tab.closed.run_until_cancelled(commands).await;
    let queued = tab.shell.queue.take().into_iter().map(|(job, _)| job);
    current.into_iter().chain(queued).for_each(|job| job.finish(HUNG_UP));
    if let Some(shell) = shell {
        supervise::hang_up(shell.into_process()).await;
    }
}

async fn run(job: &Rc<Job>, origin: &Origin, shell: &mut Option<LiveShell>) {
    let tab = &job.tab;
    job.dequeue(tab.shell.cwd());
    let live = match shell {
        Some(live) => live,
        None => match LiveShell::start(job, origin, &tab.shell.cwd()).await {
            Ok(live) => shell.insert(live),
            Err(error) => {
                job.note(format!("The shell did not start: {error:#}."));
                tab.shell.cwd.replace(tab.workspace.clone());
                return job.finish(NOT_STARTED);
            }
        },
    };
    match live.run(job).await {
        Ok(report) => {
            if report.cwd.is_absolute() {
                tab.shell.cwd.replace(report.cwd);
            }
            job.finish(report.status);
        }
        Err(Exited(status)) => {
            job.note(STATE_LOST.into());
            job.finish(status);
            *shell = None;
        }
    }
}

const STATE_LOST: &str = "The shell ended, and its state was lost. The next command starts a new one in the same folder.";

/// Waits for the next command, and meanwhile shows what background jobs print.
async fn idle(tab: &Rc<Tab>, shell: &mut Option<LiveShell>) -> (Rc<Job>, Origin) {
    let Some(live) = shell else { return tab.shell.next().await };
    let card = RefCell::new(None::<Rc<Job>>);
    let open_card = || {
        let mut card = card.borrow_mut();
        // Ctrl+L removes the card, and later output needs a new one.
        card.take_if(|card| !tab.cards().all.contains_key(&card.id));
        card.get_or_insert_with(|| Job::for_background_output(tab, tab.shell.cwd())).clone()
    };
    let (pty, private_groups) = (&live.process.pty, &live.private_groups);
    let show = |bytes: &[u8]| {
        let card = open_card();
        private_groups.guard(&card, pty);
        card.receive(bytes);
    };
    let next = loop {
        tokio::select! {
            biased;
            _ = live.process.exit.code() => break None,
            next = tab.shell.next() => break Some(next),
            _ = pty.read(show) => {}
        }
    };
    pty.drain(show);
    if next.is_none() {
        open_card().note(STATE_LOST.into());
        *shell = None;
    }
    card.take().inspect(Job::close_output);
    match next {
        Some(next) => next,
        None => tab.shell.next().await,
    }
}
