//! The task that owns a tab's shell: it starts one, feeds it commands, and replaces one that dies.

use std::cell::RefCell;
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

pub async fn serve(tab: Rc<Tab>) {
    let mut task = Task {
        tab: tab.clone(),
        shell: None,
        owes_inventory: false,
        background: RefCell::default(),
    };
    let in_progress = RefCell::new(Vec::<Rc<Job>>::new());
    tab.closed.run_until_cancelled(task.take_turns(&in_progress)).await;
    let queued = tab.shell.queue.take().into_iter().filter_map(|turn| turn.job);
    in_progress.take().into_iter().chain(queued).for_each(|job| job.finish(HUNG_UP));
    if let Some(shell) = task.shell {
        supervise::hang_up(shell.into_process()).await;
    }
}

impl Task {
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
                (Ok(()), Some(job)) => self.run_typed(&job).await,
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
        let shell = LiveShell::start(&tab, &profile, &cwd).await.map_err(|error| {
            tab.shell.cwd.replace(tab.workspace.clone());
            tab.changed();
            format!("The shell did not start: {error:#}.")
        })?;
        self.shell = Some(shell);
        tab.shell.change_inventory(|inventory| {
            *inventory = Inventory { dialect: profile.dialect, ..Inventory::default() }
        });
        for problem in profile.problems {
            waiting.map_or_else(
                || background_card(&tab, &self.background).note(problem.clone()),
                |job| job.note(problem.clone()),
            );
        }
        if let Some(line) = profile.dialect.startup() {
            let job =
                Job::for_startup_files(&tab, waiting.is_some_and(|job| job.policy.is_captured));
            in_progress.borrow_mut().push(job.clone());
            tab.shell.change_inventory(|inventory| inventory.has_read_native_file = true);
            tokio::select! {
                () = self.run(&job, line) => {}
                never = take_keys_if_needed(&job) => never,
            }
            self.await_inventory(waiting).await;

            job.vanish_if_silent();
        }
        let shell = self.shell.as_mut().ok_or("The shell's startup files ended it.")?;
        shell.pipes.commands.send(shell.pipes.script.define_aliases(&profile.aliases).as_bytes());
        self.ask_for_inventory();
        Ok(())
    }

    async fn run_typed(&mut self, job: &Rc<Job>) {
        job.dequeue(self.tab.shell.cwd());
        if job.input.borrow().wants_keys && self.tab.foreground().is_none() {
            self.tab.set_foreground(Some(job.id));
        }
        self.await_inventory(Some(job)).await;
        let line = self.tab.shell.inventory.borrow().expand(&job.info().command).line;
        self.tab
            .shell
            .change_inventory(|inventory| inventory.note_line(&line, &self.tab.shell.cwd()));
        self.run(job, &line).await;
    }

    async fn run(&mut self, job: &Rc<Job>, line: &str) {
        self.background.take().inspect(Job::close_output);
        let ended = match &mut self.shell {
            Some(shell) => shell.run(job, line).await.map(|cwd| (cwd, shell.last_status)),
            None => Err(Exited(NOT_STARTED)),
        };
        match ended {
            Ok((cwd, status)) => {
                if cwd.is_absolute() {
                    self.tab.shell.cwd.replace(cwd);
                }
                job.finish(status);
                self.tab.shell.is_inventory_current.send_replace(false);
                // The card reaches the screen before the shell is put to work again.
                tokio::task::yield_now().await;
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
            }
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
