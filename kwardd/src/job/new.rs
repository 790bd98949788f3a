//! Making a job, and giving it its place in a tab.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use kward_proto::ids::JobId;
use kward_proto::job::{JobInfo, State};
use kward_proto::screen::Size;
use kward_proto::session::Launch;
use tokio::sync::{Notify, watch};

use super::{Command, Hook, Job, Output, Policy, Status, supervise};
use crate::process::Process;
use crate::store::Log;
use crate::tab::Tab;

pub(super) struct NewJob {
    pub info: JobInfo,
    pub policy: &'static Policy,
    pub command: Option<Command>,
    pub size: Option<Size>,
    pub hook: Option<Hook>,
    pub is_startup: bool,
    pub token: Option<u64>,
    pub time_limit: Option<Duration>,
    pub started: Instant,
}

impl NewJob {
    pub(super) fn new(info: JobInfo, policy: &'static Policy) -> Self {
        Self {
            info,
            policy,
            command: None,
            size: None,
            hook: None,
            is_startup: false,
            token: None,
            time_limit: None,
            started: Instant::now(),
        }
    }

    /// For what the tab's shell does without being told.
    pub(super) fn of_shell(tab: &Tab, launch: Launch, command: &str) -> Self {
        let (id, policy) = (JobId(tab.daemon.job_ids.next()), Policy::of(launch));
        Self::new(
            JobInfo::starting(id, tab.id, policy.kind, command.into(), tab.shell.cwd()),
            policy,
        )
    }
}

impl Job {
    pub(super) fn new(tab: &Rc<Tab>, new: NewJob, output: Output) -> Rc<Self> {
        let NewJob { info, policy, command, size, hook, is_startup, token, time_limit, started } =
            new;
        Rc::new(Self {
            id: info.id,
            card: info.card,
            policy,
            command,
            awaited: Rc::default(),
            piped_to: RefCell::default(),
            pipe_replaced: Rc::default(),
            hook: RefCell::new(hook.map(Box::new)),
            tab: tab.clone(),
            input: RefCell::default(),
            output: RefCell::new(output),
            news: Notify::new(),
            ending: Notify::new(),
            alerts: RefCell::default(),
            status: RefCell::new(Status { info, is_queued: policy.in_tab_shell, is_seen: false }),
            stop_requests: watch::Sender::new(0),
            is_startup,
            has_own_size: size.is_some(),
            started,
            token,
            time_limit,
            stop_began: Cell::default(),
            is_journaled: Cell::new(false),
            modes: Cell::default(),
            last_crash: Cell::default(),
            retired_at: Cell::new(0),
            needs_redraw: Cell::new(false),
            received: Cell::new(0),
            received_at_rest: Cell::new(0),
        })
    }

    pub(super) fn create(tab: &Rc<Tab>, new: NewJob, log: Option<Log>) -> Rc<Self> {
        let output =
            Output::new(new.size.unwrap_or_else(|| tab.size()), new.policy.is_captured, log);
        Self::new(tab, new, output)
    }

    pub(super) fn register(tab: &Rc<Tab>, new: NewJob) -> Rc<Self> {
        let job = Self::create(tab, new, None);
        job.enter_tab();
        job
    }

    pub(super) fn enter_tab(self: &Rc<Self>) {
        self.tab.add(self);
        self.is_journaled.set(self.tab.holds(self));
        self.journal();
        self.token.inspect(|token| self.tab.daemon.note_start(*token, self.id));
        if let Some(limit) = self.time_limit.filter(|_| self.is_running()) {
            tokio::task::spawn_local(supervise::limit_time(self.clone(), limit));
        }
    }

    /// Gives the job its own process, and a task that sees it to its end.
    pub(super) fn supervise(self: &Rc<Self>, mut process: Process) {
        self.connect(&process.pty);
        self.input.borrow_mut().pipe = process.stdin.take();
        let job = self.clone();
        tokio::task::spawn_local(async move {
            supervise::own_process(&job, process).await;
            if job.policy.is_logged {
                crate::agent::send::forward(&job).await;
            }
        });
    }

    /// A card for what the tab's shell prints between commands. It never counts as running.
    pub fn for_background_output(tab: &Rc<Tab>) -> Rc<Self> {
        let job = Self::register(tab, NewJob::of_shell(tab, Launch::Shell, ""));
        job.update(|status| {
            (status.info.state, status.info.exit_code) = (State::Done, Some(0));
            (status.info.duration, status.is_seen) = (Some(Duration::ZERO), true);
        });
        job
    }

    /// If a capture is what starts the shell, nobody is there to answer a question.
    pub fn for_startup_files(tab: &Rc<Tab>, is_captured: bool) -> Rc<Self> {
        let launch = if is_captured { Launch::ShellCapture } else { Launch::Shell };
        let job = Self::register(
            tab,
            NewJob { is_startup: true, ..NewJob::of_shell(tab, launch, "(startup files)") },
        );
        job.dequeue(tab.shell.cwd());
        job
    }
}
