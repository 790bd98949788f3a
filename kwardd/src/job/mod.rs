//! A job: one command that runs or ran.

mod attention;
mod backpressure;
mod carried;
pub mod environment;
mod input;
mod new;
mod output;
mod policy;
mod reader;
mod right_of_way;
mod ring;
mod start;
mod stored;
pub mod supervise;
mod typed;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant, SystemTime};

use kward_proto::ids::JobId;
use kward_proto::job::{JobInfo, State};
use kward_proto::screen::{Alert, Size};
use kward_proto::tab::Activity;
use nix::sys::signal::Signal;
use tokio::sync::{Notify, watch};

use crate::store::Log;
use crate::tab::Tab;
use crate::terminal::Modes;
use attention::Hook;
pub use backpressure::PipeReader;
pub use carried::Carried;
use carried::Crash;
use input::Input;
use new::NewJob;
pub use output::Output;
use policy::Policy;
pub use reader::{Piece, Reader};
pub use right_of_way::RightOfWay;
pub use ring::{Ring, line_offset};
pub use start::{Command, Start, start};

/// The output that a capture keeps.
const CAPTURE_BYTES: u64 = 1 << 20;
/// Output of this size leaves enough freed memory behind to be worth returning.
const GROWTH: u64 = 256 << 10;
pub const INTERRUPTED: u8 = 128 + Signal::SIGINT as u8;

pub struct Job {
    pub id: JobId,
    /// The id of its card's first run.
    pub card: JobId,
    pub policy: &'static Policy,
    /// What a rerun runs, for a job that is stored.
    pub command: Option<Command>,
    /// Cloned by each client that will report the job's end.
    pub awaited: Rc<()>,
    hook: RefCell<Option<Box<Hook>>>,
    piped_to: RefCell<Option<watch::Receiver<u64>>>,
    pipe_replaced: Rc<Notify>,
    pub tab: Rc<Tab>,
    pub input: RefCell<Input>,
    pub output: RefCell<Output>,
    /// Wakes all who wait, after output and after any other change.
    pub news: Notify,
    /// Apart from `news`, so that a flood does not wake those who only wait for the end.
    ending: Notify,
    /// Where `kward run` collects alerts, while it shows the job.
    pub alerts: RefCell<Weak<RefCell<Vec<Alert>>>>,
    status: RefCell<Status>,
    stop_requests: watch::Sender<u8>,
    /// It reads a shell's startup files.
    pub is_startup: bool,
    has_own_size: bool,
    started: Instant,
    received: Cell<u64>,
    received_at_rest: Cell<u64>,
    /// Of the request that started it.
    token: Option<u64>,
    time_limit: Option<Duration>,
    /// When the first Stop took effect.
    stop_began: Cell<Option<SystemTime>>,
    /// The store does not have all of it, so the next worker needs its record.
    is_journaled: Cell<bool>,
    modes: Cell<Modes>,
    pub last_crash: Cell<Crash>,
    /// The daemon's tick at which its tab took note of its end, and 0 before that.
    pub retired_at: Cell<u64>,
    /// A crash has lost its screen.
    needs_redraw: Cell<bool>,
}

struct Status {
    info: JobInfo,
    /// Its turn in the tab's shell has not come.
    is_queued: bool,
    is_seen: bool,
}

impl Job {
    /// Removes an ended job that has nothing to show.
    pub fn vanish_if_silent(self: &Rc<Self>) {
        let info = self.info();
        match info.state == State::Done
            && info.notes.is_empty()
            && self.output.borrow().shown_ring().kept().is_empty()
        {
            true => self.tab.remove(self.card),
            false => self.mark_seen(),
        }
    }

    pub fn has_output(&self) -> bool {
        self.received.get() > 0
    }

    pub fn info(&self) -> JobInfo {
        let output = self.output.borrow();
        let mut info = JobInfo { privacy: output.privacy(), ..self.status.borrow().info.clone() };
        if output.log.as_ref().is_some_and(Log::is_incomplete) {
            info.notes
                .push("The log is incomplete: the disk is full, read-only or too slow.".into());
        }
        info
    }

    pub fn is_running(&self) -> bool {
        self.status.borrow().info.is_running()
    }

    pub fn is_queued(&self) -> bool {
        self.status.borrow().is_queued
    }

    pub fn is_seen(&self) -> bool {
        self.status.borrow().is_seen
    }

    /// This job's share of its tab's counts.
    pub fn activity(&self) -> Activity {
        let Status { info, is_seen, .. } = &*self.status.borrow();
        let is_unseen = !info.is_running() && !is_seen;
        Activity {
            running: info.is_running().into(),
            waiting: (info.is_running() && info.waiting.is_some()).into(),
            unseen: is_unseen.into(),
            unseen_failed: (is_unseen && matches!(info.state, State::Failed | State::Interrupted))
                .into(),
        }
    }

    pub fn receive(&self, mut bytes: &[u8]) {
        let before = self.received.replace(self.received.get() + bytes.len() as u64);
        if self.policy.is_captured && self.received.get() > CAPTURE_BYTES {
            if before <= CAPTURE_BYTES {
                self.note(format!(
                    "Output past the limit of {} MiB was left out.",
                    CAPTURE_BYTES >> 20
                ));
            }
            bytes = &bytes[..CAPTURE_BYTES.saturating_sub(before) as usize];
        }
        let (replies, alerts) = self.output.borrow_mut().feed(bytes, self.tab.daemon.outer.get());
        let modes = self.output.borrow().modes().unwrap_or_default();
        if self.modes.replace(modes) != modes || before == 0 {
            self.journal();
        }
        if !replies.is_empty() {
            self.answer(&replies);
        }
        for alert in alerts {
            match self.alerts.borrow().upgrade() {
                Some(queue) => alert.replace_in(&mut queue.borrow_mut()),
                None => self.tab.alert(alert),
            }
        }
        self.news.notify_waiters();
        self.tab.output_changed(self.id);
    }

    /// Gets through output that is slow to draw, and lets all else run meanwhile.
    pub async fn catch_up(&self) {
        while self.output.borrow().is_behind() {
            tokio::task::yield_now().await;
            self.receive(&[]);
        }
    }

    pub fn follow_tab_size(&self, size: Size) {
        if !self.has_own_size {
            self.resize(size);
        }
    }

    pub fn resize(&self, size: Size) {
        if self.output.borrow().size() != size {
            self.output.borrow_mut().resize(size);
            self.pty().inspect(|pty| pty.resize(size));
            self.changed();
        }
    }

    pub fn note(&self, note: String) {
        self.status.borrow_mut().info.notes.push(note);
        self.changed();
    }

    /// Its turn in the tab's shell has come.
    pub fn dequeue(self: &Rc<Self>, cwd: PathBuf) {
        self.update(|status| (status.is_queued, status.info.cwd) = (false, cwd));
    }

    /// The first call interrupts the job and escalates in time. The second kills it.
    pub fn stop(self: &Rc<Self>) {
        self.stop_requests.send_modify(|count| *count = count.saturating_add(1));
        self.journal();
        if self.is_queued() {
            self.finish(INTERRUPTED);
        }
    }

    pub async fn stop_requested(&self, times: u8) {
        _ = self.stop_requests.subscribe().wait_for(|count| *count >= times).await;
    }

    pub fn finish(self: &Rc<Self>, exit_code: u8) {
        if !self.is_running() {
            return;
        }
        let state = match exit_code {
            _ if *self.stop_requests.borrow() > 0 || self.tab.closed.is_cancelled() => {
                State::Stopped
            }
            0 => State::Done,
            _ => State::Failed,
        };
        self.update(|status| {
            (status.info.state, status.info.exit_code) = (state, Some(exit_code));
            (status.info.duration, status.info.waiting) = (Some(self.started.elapsed()), None);
        });
        self.disconnect();
        self.close_output();
        self.save();
        self.call_for_attention();
        self.hook.take();
    }

    pub fn close_output(self: &Rc<Self>) {
        self.output.borrow_mut().close();
        self.journal_screen();
        self.changed();
        let job = self.clone();
        tokio::task::spawn_local(async move {
            // Clients get the last lines before any time goes into packing them.
            tokio::task::yield_now().await;
            job.output.borrow_mut().shrink();
            job.tab.retire(&job);
            if job.take_growth() {
                kward_proto::platform::release_freed_memory();
            }
            if job.policy.is_logged {
                // Only now is it known whether the log is whole.
                job.tab.daemon.logs.flushed().await;
                if job.output.borrow().log.as_ref().is_some_and(Log::is_incomplete) {
                    job.save();
                    job.changed();
                }
                let database = &job.tab.daemon.database;
                database.flushed().await;
                // Where the store is out of use, only the journal gets the card to the next worker.
                if database.problem.borrow().is_none() {
                    job.leave_journal();
                }
            }
        });
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<u8> {
        let info = &self.status.borrow().info;
        (!info.is_running()).then(|| info.exit_code.unwrap_or(supervise::HUNG_UP))
    }

    /// Returns the exit status.
    pub async fn ended(&self) -> u8 {
        loop {
            if let Some(exit_code) = self.exit_status() {
                return exit_code;
            }
            self.ending.notified().await;
        }
    }

    pub fn mark_seen(self: &Rc<Self>) {
        if self.policy.is_logged && self.activity().unseen > 0 {
            self.tab.daemon.database.mark_seen(self.id);
        }
        self.mark_seen_in_memory();
    }

    pub fn mark_seen_in_memory(self: &Rc<Self>) {
        if !self.is_running() && !self.is_seen() {
            self.update(|status| status.is_seen = true);
        }
    }

    pub fn set_folded(&self, is_folded: bool) {
        self.output.borrow_mut().is_folded = is_folded;
        self.changed();
    }

    /// Whether there has been much output since this was last asked.
    fn take_growth(&self) -> bool {
        self.received.get() - self.received_at_rest.replace(self.received.get()) > GROWTH
    }

    fn update(self: &Rc<Self>, change: impl FnOnce(&mut Status)) {
        let before = self.activity();
        change(&mut self.status.borrow_mut());
        self.journal();
        if before != self.activity() {
            self.tab.activity_changed(self, before);
            self.ending.notify_waiters();
        }
    }

    fn changed(&self) {
        self.journal();
        self.news.notify_waiters();
        self.tab.card_changed(self.id);
    }
}
