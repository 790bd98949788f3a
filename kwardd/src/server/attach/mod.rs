//! The session of an attached TUI.

mod agent;
mod command;
mod mirror;
mod suggest;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::bail;
use kward_proto::job::Origin;
use kward_proto::request::Reply;
use kward_proto::session::{Action, Attach, Command, Target, Update};
use kward_proto::tab::Mode;
use tokio::time::{Instant, sleep_until, timeout};

use super::connection::Connection;
use super::pacer::Pacer;
use crate::daemon::Daemon;
use crate::fault;
use crate::shell::{Profile, Shell};
use crate::tab::{Tab, Viewer};
use mirror::Mirror;

/// A client that has this many answers waiting is not listened to until it reads them.
const MAX_ANSWERS: usize = 256;
/// How long a client gets to read why its session ends.
const FAREWELL: Duration = Duration::from_millis(200);
/// Enough for a full frame rate over a link with a round trip of 200 ms.
const MAX_IN_FLIGHT: u32 = 6;
const SWEEP_DELAY: Duration = Duration::from_millis(200);

struct Session {
    daemon: &'static Daemon,
    origin: Rc<Origin>,
    viewer: Rc<Viewer>,
    tab: Rc<Tab>,
    /// Where the tab was last seen in the bar, to find its neighbour when it closes.
    position: usize,
    mirror: Mirror,
    /// They follow the next state that is sent.
    answers: Vec<Update>,
    pacer: Pacer,
    /// The frames that a remote client has yet to acknowledge.
    in_flight: Option<u32>,
    /// Those that were last reported.
    config_problems: RefCell<Vec<String>>,
}

pub async fn handle(
    attach: Attach,
    daemon: &'static Daemon,
    client: &mut Connection,
) -> anyhow::Result<Reply> {
    let is_own_terminal =
        daemon.running_jobs().iter().filter_map(|job| job.pty()).any(|pty| pty.name == attach.tty);
    if is_own_terminal || daemon.enclosing_job(&attach.origin).is_some() {
        bail!(
            "this terminal is inside Kward, which would show itself; use /tab N, or attach from another terminal"
        );
    }
    let tab = match (&attach.target, daemon.last_used_tab()) {
        (Target::Tab(reference), _) => daemon.tab(reference)?,
        (Target::LastUsed, Some(tab)) => tab,
        _ if attach.is_read_only => bail!("there is no tab to watch; `kward` opens one"),
        (Target::LastUsed | Target::ThisFolder, _) => daemon.tab_of_folder(&attach.origin.cwd)?,
    };
    let origin = Rc::new(attach.origin);
    let viewer = Rc::new(Viewer::new(attach.size.clamped(), origin.clone(), attach.is_read_only));
    tab.join(&viewer);
    let (mirror, pacer) = (Mirror::default(), Pacer::new());
    let mut session = Session {
        daemon,
        origin,
        viewer,
        tab,
        position: 1,
        mirror,
        answers: Vec::new(),
        pacer,
        in_flight: attach.is_remote.then_some(0),
        config_problems: RefCell::default(),
    };
    session.send_history();
    session.revive_shell();
    if matches!(attach.target, Target::ThisFolder) {
        session.point_out_wide_workspace();
    }
    if !attach.is_read_only {
        sweep_logs_soon(&session);
    }
    client.outgoing.queue(&Reply::Done)?;
    // The client reads only updates from here on, so it could not read a refusal.
    let reason = fault::contain_task(session.serve(client))
        .await
        .unwrap_or_else(|| Ok(fault::ENDED_REQUEST.into()));
    let reason = reason.unwrap_or_else(|error| error.to_string());
    drop(session);
    if daemon.handing_over.is_cancelled() {
        return Ok(Reply::Done);
    }
    _ = timeout(FAREWELL, client.send(&[Update::Closed(reason)].as_slice())).await;
    Ok(Reply::Done)
}

/// Logs also age while no job runs. Reading their folder can wait until the first picture is up.
fn sweep_logs_soon(session: &Session) {
    let (daemon, origin) = (session.daemon, session.origin.clone());
    tokio::task::spawn_local(async move {
        tokio::time::sleep(SWEEP_DELAY).await;
        daemon.sweep_logs(&Profile::config(&origin));
    });
}

impl Session {
    /// Returns why the session ends.
    async fn serve(&mut self, client: &mut Connection) -> std::io::Result<String> {
        let viewer = self.viewer.clone();
        let mut tabs_changed = self.daemon.tabs_changed.subscribe();
        let mut store_problem = self.daemon.database.problem.clone();
        store_problem.mark_changed();
        let (mut is_urgent, mut frame_at) = (true, None::<Instant>);
        let mut has_output = false;
        loop {
            if self.daemon.is_stopping.get() {
                return Ok("the daemon has stopped".into());
            }
            if self.tab.closed.is_cancelled() && !self.move_to_neighbour() {
                return Ok("the last tab was closed".into());
            }
            if has_output && !is_urgent && self.in_flight < Some(MAX_IN_FLIGHT) {
                frame_at =
                    self.pacer.delay(viewer.reads.get(), self.mirror.is_mid_update(&self.tab));
                is_urgent = frame_at.is_none();
            }
            // Nothing is queued behind a slow client: it gets the state of the moment it catches up.
            if is_urgent {
                (is_urgent, has_output, frame_at) = (false, false, None);
                if let Some(end) = self.mirror.page_end(&self.tab) {
                    self.tab
                        .load_cards_before(end, u32::from(viewer.size.get().rows).div_ceil(2))
                        .await;
                }
                let updates = self.updates();
                if !updates.is_empty() {
                    client.outgoing.queue(&updates)?;
                    self.in_flight = self.in_flight.map(|frames| frames + 1);
                }
            }
            loop {
                let is_idle = client.outgoing.is_empty();
                tokio::select! {
                    biased;
                    flushed = client.outgoing.flush(), if !is_idle => flushed?,
                    action = client.incoming.receive(), if self.answers.len() < MAX_ANSWERS => is_urgent |= self.act(action?).await,
                    () = viewer.urgent.notified() => is_urgent = true,
                    _ = tabs_changed.changed() => is_urgent = true,
                    Ok(()) = store_problem.changed() => store_problem.borrow().iter().for_each(|problem| viewer.tell(Update::Notice(problem.clone()))),
                    () = viewer.output.notified(), if !has_output => has_output = true,
                    () = async { sleep_until(frame_at.unwrap_or_else(Instant::now)).await }, if frame_at.is_some() => frame_at = None,
                }
                if client.outgoing.is_empty() {
                    break;
                }
            }
        }
    }

    /// Returns whether the client is owed an update now.
    async fn act(&mut self, action: Action) -> bool {
        let tab = self.tab.clone();
        match action {
            _ if self.viewer.is_read_only && !only_looks(&action) => {
                let refusal =
                    "this client is read-only; attach without --read-only to change anything";
                self.answers.extend(
                    matches!(action, Action::Command(_))
                        .then(|| Update::Outcome(Err(refusal.into()))),
                );
            }
            Action::Received => {
                self.in_flight = self.in_flight.map(|frames| frames.saturating_sub(1))
            }
            Action::Command(command) => {
                let outcome = self.command(command).await.map_err(|error| format!("{error:#}"));
                self.answers.push(Update::Outcome(outcome));
            }
            Action::Keys(job, keys) => {
                if let Ok(Err(error)) = self.daemon.job(job).map(|job| job.type_keys(&keys)) {
                    self.answers.push(Update::Notice(error.to_string()));
                }
                self.daemon.right_of_way.claim(job);
                self.pacer.typed();
                tab.typed(&self.viewer);
            }
            Action::Typed => tab.typed(&self.viewer),
            Action::Draft(draft) => drop(tab.draft.replace(draft)),
            Action::Resize(size) => {
                self.viewer.size.set(size.clamped());
                tab.follow_size();
            }
            Action::Outer(outer) => self.daemon.outer.set(outer),
            Action::FetchLines(job, lines) => {
                self.answers.extend(self.daemon.job(job).map(|job| mirror::lines(&job, lines)))
            }
            Action::Focus(has_focus) => self.viewer.has_focus.set(has_focus),
            Action::FetchOlderCards => self.mirror.wants_older_cards = true,
            // The transcript keeps such a question masked, and the history must not keep it at all.
            Action::Remember { line, is_question: true, .. } if tab.holds_secret(&line) => {}
            Action::Remember { mode, line, .. } => {
                self.daemon.remember(&tab.workspace, mode, line, &self.viewer)
            }
            Action::Complete(launch, line) => self.complete(launch, line),
            Action::Hidden(jobs) => {
                self.mirror.hidden = jobs;
                return true;
            }
        }
        !self.answers.is_empty() || self.mirror.wants_older_cards
    }

    fn updates(&mut self) -> Vec<Update> {
        self.position = self.daemon.position(self.tab.id).unwrap_or(self.position);
        let mut updates = self.mirror.updates(&self.tab, &self.viewer);
        updates.extend(self.viewer.alerts.take().into_iter().map(Update::Alert));
        updates.extend(
            Some(self.viewer.unread.take()).filter(|text| !text.is_empty()).map(Update::Unread),
        );
        updates.append(&mut self.viewer.messages.borrow_mut());
        updates.append(&mut self.answers);
        updates
    }

    fn switch_to(&mut self, tab: Rc<Tab>) {
        if tab.id != self.tab.id {
            self.tab.leave(&self.viewer);
            self.tab.return_to_composer(self.viewer.unread.take());
            tab.join(&self.viewer);
            if std::mem::replace(&mut self.tab, tab).workspace != self.tab.workspace {
                self.send_history();
            }
            self.revive_shell();
            // Lines of the other tab's jobs are of no use now.
            self.answers
                .retain(|answer| !matches!(answer, Update::Lines(..) | Update::Scrollback(..)));
        }
    }

    /// A tab on the home folder encloses every project, and its commands would run in the wrong place.
    fn point_out_wide_workspace(&self) {
        let (workspace, folder) = (&self.tab.workspace, &self.origin.cwd);
        let home = self.origin.var("HOME").map(Path::new);
        if folder != workspace && home.is_some_and(|home| home.starts_with(workspace)) {
            self.viewer.tell(Update::Notice(format!(
                "this tab works in {}; `/tab new {}` opens one in your current folder",
                workspace.display(),
                folder.strip_prefix(workspace).unwrap_or(folder).display()
            )));
        }
    }

    /// A tab can come from the store in shell mode.
    fn revive_shell(&self) {
        if !self.viewer.is_read_only
            && self.tab.info().mode == Mode::Shell
            && !self.tab.shell.has_been_started()
        {
            Shell::enqueue(&self.tab, None, self.origin.clone());
        }
    }

    fn move_to_neighbour(&mut self) -> bool {
        let tabs = self.daemon.tabs.borrow();
        let neighbour = tabs.get(self.position - 1).or(tabs.last()).cloned();
        drop(tabs);
        neighbour.map(|tab| self.switch_to(tab)).is_some()
    }
}

/// What a read-only client may do. Anything that is not listed is refused.
fn only_looks(action: &Action) -> bool {
    match action {
        Action::Command(command) => matches!(
            command,
            Command::Sync
                | Command::SwitchTab(_)
                | Command::Show(_)
                | Command::FetchScrollback(_)
                | Command::ListJobs
        ),
        _ => matches!(
            action,
            Action::Resize(_)
                | Action::FetchLines(..)
                | Action::FetchOlderCards
                | Action::Hidden(_)
                | Action::Received
        ),
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.tab.leave(&self.viewer);
    }
}
