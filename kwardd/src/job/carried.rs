//! A job on its way from one worker to the next.
//!
//! Its [`Record`] is always current, and is enough to go on after a crash. A hand-over adds its
//! output, so that nothing shows.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use kward_proto::ids::{JobId, TabId};
use kward_proto::job::{JobInfo, Privacy, State};
use kward_proto::screen::Size;
use kward_proto::session::Launch;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::output::SavedOutput;
use super::{Command, Hook, Job, NewJob, Output, Policy, Ring, supervise};
use crate::daemon::Daemon;
use crate::journal::{Blob, Blobs, Inherited, Kind};
use crate::process::Process;
use crate::store::{FinalLines, StoredJob};
use crate::tab::Tab;
use crate::takeover::job_tag;
use crate::terminal::{Modes, SavedTerminal};

/// What a crash leaves of an ended job that has no log. A tab may have thousands.
const LAST_BYTES: usize = 4 << 10;
const SCROLLBACK_LOST: &str = "Scrollback was lost when the daemon's worker crashed.";
const SECOND_LOST: &str =
    "Up to a second of output may have been lost when the daemon's worker crashed.";

#[derive(Serialize, Deserialize)]
struct Record {
    info: JobInfo,
    launch: Launch,
    command: Option<Command>,
    token: Option<u64>,
    hook: Option<Box<Hook>>,
    time_limit: Option<Duration>,
    log_bytes: u64,
    size: Size,
    has_own_size: bool,
    is_startup: bool,
    is_queued: bool,
    is_seen: bool,
    received: u64,
    modes: Modes,
    stop_requests: u8,
    stop_began: Option<SystemTime>,
    typed_into: Vec<i32>,
    was_hidden: bool,
    wants_keys: bool,
    last_crash: Crash,
}

/// Lines that a crash has lost are numbered again, which those who follow the job must know.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Crash {
    pub count: u32,
    pub line: u64,
}

#[derive(Serialize, Deserialize)]
struct Handed {
    output: SavedOutput,
    unwritten_keys: Blob,
    piped_offset: Option<u64>,
}

pub struct Carried {
    record: Record,
    output: Output,
    is_whole: bool,
    unwritten_keys: Vec<u8>,
    piped_offset: Option<u64>,
}

impl Job {
    pub(super) fn journal(&self) {
        if !self.is_journaled.get() {
            return;
        }
        let (status, input, output) =
            (self.status.borrow(), self.input.borrow(), self.output.borrow());
        let record = Record {
            info: JobInfo { privacy: output.privacy(), ..status.info.clone() },
            launch: self.policy.launch,
            command: self.command.clone(),
            token: self.token,
            hook: self.hook.borrow().clone(),
            time_limit: self.time_limit,
            log_bytes: output.log.as_ref().map_or(0, |log| log.max_bytes()),
            size: output.size(),
            has_own_size: self.has_own_size,
            is_startup: self.is_startup,
            is_queued: status.is_queued,
            is_seen: status.is_seen,
            received: self.received.get(),
            modes: self.modes.get(),
            stop_requests: *self.stop_requests.borrow(),
            stop_began: self.stop_began.get(),
            typed_into: input.typed_into.iter().map(|group| group.as_raw()).collect(),
            was_hidden: input.was_hidden,
            wants_keys: input.wants_keys,
            last_crash: self.last_crash.get(),
        };
        self.tab.daemon.journal.put(Kind::Job, self.id.0, &record);
    }

    /// For a job at rest. The store keeps a card's lines instead.
    pub(super) fn journal_screen(&self) {
        let has_ended = !self.policy.is_logged && !self.output.borrow().has_screen();
        if has_ended
            && self.is_journaled.get()
            && self.has_output()
            && self.output.borrow().privacy() == Privacy::Public
        {
            let FinalLines { first, text, is_whole } =
                self.output.borrow_mut().final_lines(LAST_BYTES);
            self.tab.daemon.journal.put(
                Kind::LastLines,
                self.id.0,
                &(first, String::from_utf8_lossy(&text), is_whole),
            );
        }
        let screen =
            (!self.policy.is_logged).then(|| self.output.borrow_mut().save_terminal()).flatten();
        match screen {
            Some(screen) => self.tab.daemon.journal.put(Kind::Screen, self.id.0, &screen),
            None => self.tab.daemon.journal.remove(Kind::Screen, self.id.0),
        }
    }

    pub fn leave_journal(&self) {
        self.is_journaled.set(false);
        [Kind::Job, Kind::Screen, Kind::LastLines]
            .into_iter()
            .for_each(|kind| self.tab.daemon.journal.remove(kind, self.id.0));
    }

    pub fn flush_for_handover(&self) {
        // What a shell prints between commands goes on in a new card.
        if !self.is_running() {
            self.output.borrow_mut().close();
        }
        self.output.borrow_mut().settle();
    }

    pub fn hand_over(&self) {
        if !self.is_journaled.get() {
            return;
        }
        let (mut blobs, pty) = (Blobs::default(), self.pty());
        let keys = pty.map_or_else(
            || std::mem::take(&mut self.input.borrow_mut().held),
            |pty| pty.input.take_queue(),
        );
        let output = self.output.borrow_mut().hand_over(&mut blobs);
        let handed =
            Handed { output, unwritten_keys: blobs.add(keys), piped_offset: self.piped_offset() };
        self.journal();
        self.tab.daemon.journal.put_with(Kind::Output, self.id.0, &handed, blobs);
    }

    /// Takes the job's own process out of `processes`. The tab's shell sees to the jobs that are in it.
    pub fn take_over(tab: &Rc<Tab>, carried: Carried, processes: &mut BTreeMap<String, Process>) {
        let Carried { record, output, is_whole, unwritten_keys, piped_offset } = carried;
        let Record { mut info, command, token, hook, time_limit, is_startup, .. } = record;
        let (policy, is_running) = (Policy::of(record.launch), info.is_running());
        let process = processes.remove(&job_tag(info.id));
        let was_never_started =
            is_running && !policy.in_tab_shell && process.is_none() && info.pid.is_none();
        if was_never_started || (!is_whole && info.command.is_empty()) {
            return;
        }
        let note = if policy.is_logged { SECOND_LOST } else { SCROLLBACK_LOST };
        if !is_whole && record.received > 0 && !info.notes.iter().any(|known| known == note) {
            info.notes.push(note.into());
        }
        let started = Instant::now()
            .checked_sub(info.started_at.elapsed().unwrap_or_default())
            .unwrap_or_else(Instant::now);
        let crash =
            Crash { count: record.last_crash.count + 1, line: output.public_ring().kept().end };
        let size = record.has_own_size.then_some(record.size);
        let new = NewJob {
            info,
            policy,
            command,
            size,
            hook: hook.map(|hook| *hook),
            is_startup,
            token,
            time_limit,
            started,
        };
        let job = Self::new(tab, new, output);
        (job.status.borrow_mut().is_queued, job.status.borrow_mut().is_seen) =
            (record.is_queued, record.is_seen);
        job.received.set(record.received);
        job.modes.set(record.modes);
        job.stop_requests.send_replace(record.stop_requests);
        job.stop_began.set(record.stop_began);
        job.last_crash.set(if is_whole { record.last_crash } else { crash });
        let mut input = job.input.borrow_mut();
        (input.held, input.typed_into) =
            (unwritten_keys, record.typed_into.into_iter().map(Pid::from_raw).collect());
        (input.was_hidden, input.wants_keys) = (record.was_hidden, record.wants_keys);
        drop(input);
        piped_offset.into_iter().for_each(|offset| job.await_pipe_reader(offset));
        job.enter_tab();
        job.save();

        match process {
            Some(process) if is_running => job.supervise(process),
            Some(process) => drop(tokio::task::spawn_local(supervise::hang_up(process))),
            None if is_running && !policy.in_tab_shell => job.finish(supervise::HUNG_UP),
            None => {}
        }
        if !is_running {
            job.close_output();
        }
        job.needs_redraw.set(!is_whole && record.modes.takeover);
    }
}

impl Carried {
    /// Adds to `stored` the other runs of the job's card. `None` if the store has all of the job.
    pub async fn read(
        id: JobId,
        journal: &mut Inherited,
        daemon: &'static Daemon,
        stored: &mut Vec<StoredJob>,
    ) -> Option<Self> {
        let record: Record = journal.take(Kind::Job, id.0)?;
        let (policy, info) = (Policy::of(record.launch), &record.info);
        let mut last_stored = None;
        if policy.is_logged {
            let mut runs = daemon
                .database
                .page_of(info.card)
                .await
                .map(|(_, page)| page.jobs)
                .unwrap_or_default();
            last_stored = runs.extract_if(.., |run| run.info.id == id).next();
            stored.extend(runs);
        }
        let open_log = |end| daemon.logs.resume(info.tab, id, record.log_bytes, end);
        if let Some((handed, mut blobs)) = journal.take_with::<Handed>(Kind::Output, id.0) {
            let output = Output::take_over(
                handed.output,
                &mut blobs,
                record.size,
                policy.is_captured,
                open_log,
            );
            let unwritten_keys = blobs.take(handed.unwritten_keys);
            return Some(Self {
                record,
                output,
                is_whole: true,
                unwritten_keys,
                piped_offset: handed.piped_offset,
            });
        }
        if let Some(ended) = last_stored
            .take_if(|job| job.info.state != State::Interrupted && !job.info.is_running())
        {
            stored.push(ended);
            return None;
        }

        if let Some((first, text, is_whole)) =
            journal.take::<(u64, String, bool)>(Kind::LastLines, id.0)
        {
            let output = Output::ended(Ring::of_lines(first, text.as_bytes(), is_whole), None);
            return Some(Self {
                record,
                output,
                is_whole,
                unwritten_keys: Vec::new(),
                piped_offset: None,
            });
        }
        let mut output = Output::new(record.size, policy.is_captured, None);
        if policy.is_logged {
            let (end, last_lines): (_, Ring) = daemon.logs.find_end(info.tab, id).await;
            output.continue_log(
                open_log(end),
                last_lines,
                last_stored.map(|job| job.lines).unwrap_or_default(),
            );
        }
        if info.privacy != Privacy::Public && info.is_running() {
            output.make_private();
        }
        output.restore_terminal(journal.take::<SavedTerminal>(Kind::Screen, id.0), record.modes);
        Some(Self {
            record,
            output,
            is_whole: false,
            unwritten_keys: Vec::new(),
            piped_offset: None,
        })
    }

    pub fn id(&self) -> JobId {
        self.record.info.id
    }

    pub fn tab(&self) -> TabId {
        self.record.info.tab
    }
}
