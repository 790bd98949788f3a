//! The task that owns a tab's shell: it starts one, feeds it commands, and replaces one that dies.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use kward_proto::job::Origin;
use tokio::time::{sleep, timeout};

use super::live::{LiveShell, unless_hung};
use super::pipes::{Exited, Pipes};
use super::suspended::PrivateGroups;
use super::{Inventory, Profile, Turn};
use crate::job::Job;
use crate::job::supervise::{self, HUNG_UP};
use crate::journal::Kind;
use crate::process::Pty;
use crate::tab::Tab;

/// The status of a command for which no shell could be started.
const NOT_STARTED: u8 = 125;
const STATE_LOST: &str = "The shell ended, and its state was lost. The next command starts a new one in the same folder.";
/// Startup files get the keys once they have been quiet this long after printing, as after a question.
const QUESTION_PAUSE: Duration = Duration::from_millis(300);
/// Or once they have taken this long, so that Ctrl+C can reach them.
const SLOW_STARTUP: Duration = Duration::from_secs(3);

struct Task {
    tab: Rc<Tab>,
    shell: Option<LiveShell>,
    /// The shell has been asked for its inventory, and has not answered.
    owes_inventory: bool,
    /// The card for what the shell prints between commands.
    background: RefCell<Option<Rc<Job>>>,
}

/// `shell` and the job that it runs come from an earlier worker.
pub async fn serve(tab: Rc<Tab>, shell: Option<LiveShell>, job: Option<Rc<Job>>) {
    let mut task =
        Task { tab: tab.clone(), shell, owes_inventory: false, background: RefCell::default() };
    let in_progress = RefCell::new(Vec::from_iter(job.clone()));
    let work = async {
        task.resume(job).await;
        task.take_turns(&in_progress).await;
    };
    tab.closed.run_until_cancelled(work).await;
    let queued = tab.shell.queue.take().into_iter().filter_map(|turn| turn.job);
    in_progress.take().into_iter().chain(queued).for_each(|job| job.finish(HUNG_UP));
    if let Some(shell) = task.shell {
        supervise::hang_up(shell.into_process()).await;
    }
}

impl Task {
    async fn resume(&mut self, job: Option<Rc<Job>>) {
        let Some(job) = job else { return self.set_up(None).await };
        if let Some(shell) = &mut self.shell {
            // A signal may be on its way, which could make the shell drop the first question.
            job.input.borrow_mut().note_signal();
            let ended = shell.finish(&job).await;
            if !self.conclude(&job, ended).await {
                match job.is_startup {
                    true => self.read_startup_files(&job).await,
                    false => self.run_typed(&job, None).await,
                }
            }
        } else {
            self.conclude(&job, Err(Exited(HUNG_UP))).await;
        }
        if job.is_startup {
            self.set_up(Some((&job, None))).await;
        }
    }

    async fn take_turns(&mut self, in_progress: &RefCell<Vec<Rc<Job>>>) {
        loop {
            let Turn { job, origin } = self.idle().await;
            in_progress.replace(job.iter().cloned().collect());
            let started = if self.shell.is_some() {
                Ok(())
            } else {
                self.start(&origin, job.as_deref(), in_progress).await
            };
            match (started, job.filter(|job| job.is_running())) {
                (Ok(()), Some(job)) => self.run_typed(&job, Some(&origin)).await,
                (Ok(()), None) => {}
                (Err(problem), Some(job)) => {
                    job.note(problem);
                    job.finish(NOT_STARTED);
                }
                (Err(problem), None) => background_card(&self.tab, &self.background).note(problem),
            }
            in_progress.take();
        }
    }

    async fn start(
        &mut self,
        origin: &Origin,
        waiting: Option<&Job>,
        in_progress: &RefCell<Vec<Rc<Job>>>,
    ) -> Result<(), String> {
        let (tab, cwd) = (self.tab.clone(), self.tab.shell.cwd());
        let profile = Profile::load(origin, &cwd, tab.id);
        let shell = LiveShell::start(&tab, origin, &profile, &cwd).await.map_err(|error| {
            tab.shell.cwd.replace(tab.workspace.clone());
            tab.changed();
            format!("The shell did not start: {error:#}.")
        })?;
        self.shell = Some(shell);
        tab.shell.change_inventory(|inventory| {
            *inventory = Inventory { dialect: profile.dialect, ..Inventory::default() }
        });
        for problem in profile.problems() {
            waiting.map_or_else(
                || background_card(&tab, &self.background).note(problem.clone()),
                |job| job.note(problem.clone()),
            );
        }
        let is_captured = waiting.is_some_and(|job| job.policy.is_captured);
        let startup = profile.dialect.startup().map(|_| Job::for_startup_files(&tab, is_captured));
        tab.shell.change_inventory(|inventory| inventory.has_read_native_file = startup.is_some());
        self.journal();
        if let Some(job) = &startup {
            in_progress.borrow_mut().push(job.clone());
            self.read_startup_files(job).await;
        }
        self.set_up(startup.as_ref().map(|job| (job, waiting))).await;
        self.shell.as_ref().map(drop).ok_or("The shell's startup files ended it.".into())
    }

    async fn read_startup_files(&mut self, job: &Rc<Job>) {
        let line = self.tab.shell.inventory.borrow().dialect.startup().unwrap_or_default();
        tokio::select! {
            () = self.run(job, line, "") => {}
            never = take_keys_if_needed(job) => never,
        }
    }

    /// Defines kwshrc's aliases, after the job that read the startup files and before the one that waits.
    async fn set_up(&mut self, startup: Option<(&Rc<Job>, Option<&Job>)>) {
        if let Some((job, waiting)) = startup {
            self.await_inventory(waiting).await;
            job.vanish_if_silent();
        }
        if let Some(shell) = &mut self.shell
            && let Some(aliases) = shell.undefined_aliases.take()
        {
            shell.pipes.commands.send(shell.pipes.script.define_aliases(&aliases).as_bytes());
        }
        self.ask_for_inventory();
    }

    async fn run_typed(&mut self, job: &Rc<Job>, origin: Option<&Origin>) {
        job.dequeue(self.tab.shell.cwd());
        if job.input.borrow().wants_keys && self.tab.foreground().is_none() {
            self.tab.set_foreground(Some(job.id));
        }
        self.await_inventory(Some(job)).await;
        let line = self.tab.shell.inventory.borrow().expand(&job.info().command).line;
        self.tab
            .shell
            .change_inventory(|inventory| inventory.note_line(&line, &self.tab.shell.cwd()));
        let dialect = self.tab.shell.inventory.borrow().dialect;
        let refresh = self
            .shell
            .as_mut()
            .zip(origin)
            .map(|(shell, origin)| shell.login.follow(origin, dialect));
        self.run(job, &line, &refresh.unwrap_or_default()).await;
    }

    async fn run(&mut self, job: &Rc<Job>, line: &str, refresh: &str) {
        self.background.take().inspect(Job::close_output);
        let ended = async {
            let shell = self.shell.as_mut().ok_or(Exited(NOT_STARTED))?;
            shell.begin(job, line, refresh).await?;
            // Only a line that has unset Kward's own variables leaves the shell without its job.
            Ok(shell.finish(job).await?.or(Some(PathBuf::new())))
        };
        let ended = ended.await;
        self.conclude(job, ended).await;
    }

    /// Returns whether the job has ended.
    async fn conclude(&mut self, job: &Rc<Job>, ended: Result<Option<PathBuf>, Exited>) -> bool {
        match ended {
            Ok(None) => return false,
            Ok(Some(cwd)) => {
                let status = self.shell.as_ref().map_or(0, |shell| shell.last_status);
                if cwd.is_absolute() {
                    self.tab.shell.cwd.replace(cwd);
                }
                job.finish(status);
                self.tab.shell.is_inventory_current.send_replace(false);
                // The card reaches the screen before the shell is put to work again.
                tokio::task::yield_now().await;
                self.journal();
                let was_signalled = job.input.borrow().was_signalled;
                if let Some(shell) = self.shell.as_mut().filter(|_| was_signalled) {
                    shell.pipes.settle_signal().await;
                }
                self.ask_for_inventory();
            }
            Err(Exited(status)) => {
                job.note(STATE_LOST.into());
                job.finish(status);
                self.shell = None;
                self.journal();
            }
        }
        true
    }

    fn journal(&self) {
        match &self.shell {
            Some(shell) => shell.journal(&self.tab),
            None => self.tab.daemon.journal.remove(Kind::Shell, self.tab.id.0),
        }
    }

    fn ask_for_inventory(&mut self) {
        if let Some(shell) = &mut self.shell {
            shell.pipes.ask(|script| script.ask_inventory(shell.last_status));
            self.owes_inventory = true;
            self.tab.shell.is_inventory_current.send_replace(false);
        }
    }

    async fn await_inventory(&mut self, waiting: Option<&Job>) {
        let Some(pty) = self.shell.as_ref().map(|shell| shell.process.pty.clone()) else { return };
        let watch = async {
            while self.owes_inventory && self.shell.is_some() {
                self.watch(std::future::pending::<()>()).await;
            }
        };
        match waiting {
            Some(job) => unless_hung(watch, job, &pty).await,
            None => watch.await,
        }
    }

    async fn idle(&mut self) -> Turn {
        let tab = self.tab.clone();
        loop {
            if let Some(turn) = self.watch(tab.shell.next()).await {
                return turn;
            }
        }
    }

    /// Looks after the shell between commands. Returns `None` if it has answered or ended first.
    async fn watch<T>(&mut self, until: impl Future<Output = T>) -> Option<T> {
        let Some(LiveShell { process, private_groups, pipes, .. }) = &mut self.shell else {
            return Some(until.await);
        };
        let (tab, background, pty) = (&self.tab, &self.background, &process.pty);
        let show = |bytes: &[u8]| show_in_background(tab, background, private_groups, pty, bytes);
        let read = async {
            loop {
                pty.read(1, show).await;
                if let Some(card) = { background.borrow().clone() } {
                    card.catch_up().await;
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            answer = answer_if(pipes, self.owes_inventory) => Err(answer),
            result = until => Ok(result),
            never = read => never,
        };
        pty.drain(show);
        match outcome {
            Ok(result) => return Some(result),
            Err(Ok(fields)) => {
                let mut fields =
                    fields.into_iter().map(|field| String::from_utf8_lossy(&field).into_owned());
                tab.shell.change_inventory(|inventory| {
                    inventory.update(std::array::from_fn(|_| fields.next().unwrap_or_default()))
                });
            }
            Err(Err(Exited(_))) => {
                background_card(tab, background).note(STATE_LOST.into());
                self.shell = None;
            }
        }
        self.journal();
        self.owes_inventory = false;
        tab.shell.is_inventory_current.send_replace(true);
        None
    }
}

/// With no question open, only the shell's end is news.
async fn answer_if(pipes: &mut Pipes, is_owed: bool) -> super::pipes::Answer {
    if is_owed { pipes.answer().await } else { Err(Exited(pipes.exit.code().await)) }
}

fn show_in_background(
    tab: &Rc<Tab>,
    card: &RefCell<Option<Rc<Job>>>,
    groups: &PrivateGroups,
    pty: &Pty,
    bytes: &[u8],
) {
    // Titles and the like, from a prompt's hooks, are not worth a card.
    let has_text = || {
        kward_proto::ansi::tokens(bytes)
            .any(|(token, _)| matches!(token, kward_proto::ansi::Token::Text(_)))
    };
    if card.borrow().is_some() || has_text() {
        let card = background_card(tab, card);
        groups.guard(&card, pty);
        card.receive(bytes);
    }
}

fn background_card(tab: &Rc<Tab>, card: &RefCell<Option<Rc<Job>>>) -> Rc<Job> {
    let mut card = card.borrow_mut();
    // Ctrl+L removes the card, and later output needs a new one.
    card.take_if(|card| !tab.holds(card));
    card.get_or_insert_with(|| Job::for_background_output(tab)).clone()
}

/// Until startup files seem to need the keys, the user can go on typing commands.
async fn take_keys_if_needed(job: &Job) {
    _ = timeout(SLOW_STARTUP, async {
        while !job.has_output() {
            job.news.notified().await;
        }
        sleep(QUESTION_PAUSE).await;
    })
    .await;
    if !job.policy.is_captured && job.is_running() {
        job.tab.set_foreground(Some(job.id));
    }
    std::future::pending().await
}
