//! What a running job's task does: read its terminal, tidy up when it goes quiet, and stop it.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use kward_proto::platform;
use kward_proto::screen::Size;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::termios::LocalFlags;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Job;
use crate::process::{Process, Pty};

/// Long enough for a program to clean up after Ctrl+C, and then after SIGTERM.
const STOP_STEP: Duration = Duration::from_secs(5);
/// How long a shell gets to report, once its command has been killed.
const SHELL_GRACE: Duration = Duration::from_secs(1);
/// A job with no output for this long is at rest.
const QUIET: Duration = Duration::from_millis(200);
/// Programs turn echo off just before or just after they print the prompt.
const PROMPT_SETTLED: Duration = Duration::from_millis(5);
/// What a power cut can cost a busy card.
const SAVE_EVERY: Duration = Duration::from_millis(800);
const RESIZE_NOTICED: Duration = Duration::from_millis(80);
const END_OF_FILE: &[u8] = b"\x04";

/// The status of a job whose terminal was hung up.
pub const HUNG_UP: u8 = 128 + Signal::SIGHUP as u8;

/// Runs a job that has a process and a terminal to itself, to its end.
pub async fn own_process(job: &Rc<Job>, mut process: Process) {
    let exit = job
        .tab
        .closed
        .run_until_cancelled(until(job, &process.pty, process.exit.code(), || {}))
        .await;
    job.finish(exit.unwrap_or(HUNG_UP));
    if exit.is_none() {
        hang_up(process).await;
    }
}

/// Closes a child's terminal, and kills it if that is not enough: nobody could reach it again.
pub async fn hang_up(process: Process) {
    let (pid, mut exit) = (process.pty.pid, process.exit.clone());
    drop(process);
    if timeout(STOP_STEP, exit.code()).await.is_err() {
        _ = killpg(pid, Signal::SIGKILL);
    }
}

/// Looks after a job until `end` completes. `before_output` runs between each read and its use.
pub async fn until<T>(
    job: &Rc<Job>,
    pty: &Pty,
    end: impl Future<Output = T>,
    before_output: impl Fn(),
) -> T {
    let had_output = Notify::new();
    let receive = |bytes: &[u8]| {
        before_output();
        job.receive(bytes);
        had_output.notify_one();
    };
    let read = async {
        let mut max_reads = 1;
        loop {
            job.catch_up().await;
            if pty.read(max_reads, &receive).await {
                max_reads = job.tab.daemon.right_of_way.give_way(job.id).await;
            } else if job.policy.is_logged && pty.asks_for_password() {
                job.look_for_prompt(pty, false);
            }
            job.wait_for_pipe().await;
        }
    };
    let result = tokio::select! {
        biased;
        result = end => result,
        never = escalate(job, pty) => match never {},
        never = tidy(job, pty, &had_output) => match never {},
        result = read => result,
    };
    pty.drain(&receive);
    job.catch_up().await;
    result
}

async fn tidy(job: &Rc<Job>, pty: &Pty, had_output: &Notify) -> Infallible {
    let mut saved_at = Instant::now();
    if job.needs_redraw.take() {
        ask_for_redraw(job, pty).await;
    }
    // A job that has been taken over may be at a prompt, or have a ring to pack.
    if job.has_output() {
        had_output.notify_one();
    }
    loop {
        // A capture may wait for an answer without having asked.
        if !job.policy.is_captured {
            had_output.notified().await;
        }
        let before = job.received.get();
        if job.policy.is_logged {
            // A password prompt takes the keys from the composer, so it must be noticed before typing begins.
            sleep(PROMPT_SETTLED).await;
            job.look_for_prompt(pty, false);
        }
        sleep(QUIET).await;
        let is_quiet = job.received.get() == before;
        job.look_for_prompt(pty, is_quiet);
        if is_quiet || saved_at.elapsed() > SAVE_EVERY {
            job.save();
            saved_at = Instant::now();
        }
        if !is_quiet {
            job.output.borrow_mut().flush_log();
            continue;
        }
        if job.policy.is_captured && pty.has(LocalFlags::ICANON | LocalFlags::ECHO) {
            // It may have asked a question on /dev/tty, which nobody can answer.
            pty.input.send(END_OF_FILE);
        }
        job.output.borrow_mut().shrink();
        job.journal_screen();
        if job.take_growth() {
            platform::release_freed_memory();
        }
    }
}

/// Many programs redraw only if the size has really changed.
async fn ask_for_redraw(job: &Job, pty: &Pty) {
    let size = job.output.borrow().size();
    pty.resize(Size { cols: size.cols - 1, ..size });
    sleep(RESIZE_NOTICED).await;
    pty.resize(job.output.borrow().size());
}

async fn escalate(job: &Job, pty: &Pty) -> Infallible {
    let in_shell = job.policy.in_tab_shell;
    let signal_job = |signal| {
        _ = killpg(pty.foreground(), signal);
        if !in_shell {
            _ = killpg(pty.pid, signal);
        }
    };
    job.stop_requested(1).await;
    // An earlier worker may have begun, and many programs take a second Ctrl+C as a kill.
    let began = job.stop_began.get().unwrap_or_else(|| {
        if in_shell {
            // Or else the shell would go on with the rest of the line.
            _ = kill(pty.pid, Signal::SIGINT);
            job.input.borrow_mut().note_signal();
        }
        pty.interrupt();
        SystemTime::now()
    });
    job.stop_began.set(Some(began));
    job.journal();
    let after = |time: Duration| sleep(time.saturating_sub(began.elapsed().unwrap_or_default()));
    let terminate = async {
        after(STOP_STEP).await;
        [Signal::SIGTERM, Signal::SIGCONT].into_iter().for_each(signal_job);
        after(2 * STOP_STEP).await;
    };
    tokio::select! {
        () = terminate => {}
        () = job.stop_requested(2) => {}
    }
    signal_job(Signal::SIGKILL);
    sleep(SHELL_GRACE).await;
    _ = killpg(pty.pid, Signal::SIGKILL);
    std::future::pending().await
}

/// Time spent waiting for a busy shell counts too.
pub async fn limit_time(job: Rc<Job>, limit: Duration) {
    let is_over = timeout(limit.saturating_sub(job.started.elapsed()), job.ended()).await.is_err();
    if is_over && *job.stop_requests.borrow() == 0 {
        job.note(format!("Stopped at the time limit of {} seconds.", limit.as_secs()));
        job.stop();
    }
}
