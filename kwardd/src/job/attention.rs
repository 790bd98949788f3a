//! Getting the user's attention for a job that has ended or waits for input while nobody looks.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use kward_proto::job::{JobInfo, State, Waiting};
use kward_proto::screen::Size;
use kward_proto::session::Update;
use nix::sys::termios::LocalFlags;
use tokio::time::timeout;

use super::environment::Environment;
use super::{Job, supervise};
use crate::daemon::Daemon;
use crate::keeper::channel::{Spawn, Wiring};
use crate::process::Pty;
use crate::shell::DEFAULT_SHELL;

/// A `notify.command` that takes longer is ended.
const HOOK_TIME: Duration = Duration::from_secs(30);

/// The config's `notify.command`, with the environment of the job that it is for.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Hook {
    pub line: String,
    pub environment: Environment,
}

impl Job {
    /// `is_quiet` says that the job has printed nothing for a while.
    pub(super) fn look_for_prompt(self: &Rc<Self>, pty: &Pty, is_quiet: bool) {
        let has_password_modes = if self.policy.is_captured {
            !pty.has(LocalFlags::ECHO)
        } else {
            pty.asks_for_password()
        };
        let is_question = || {
            let prompt = self.output.borrow_mut().unfinished_row();
            // A program in raw mode waits in `poll`, which cannot be told from its waiting for anything else.
            prompt.is_some_and(|prompt| {
                pty.is_being_read() || (!pty.has(LocalFlags::ICANON) && prompt.contains('?'))
            })
        };
        self.set_waiting(match () {
            () if has_password_modes && (is_quiet || !self.policy.is_captured) => {
                Some(Waiting::Password)
            }
            () if is_quiet && !self.policy.is_captured && is_question() => Some(Waiting::Question),
            () => None,
        });
    }

    pub fn waiting(&self) -> Option<Waiting> {
        self.status.borrow().info.waiting
    }

    pub(super) fn set_waiting(self: &Rc<Self>, waiting: Option<Waiting>) {
        let before = self.waiting();
        if waiting == before || (self.policy.is_captured && *self.stop_requests.borrow() > 0) {
            return;
        }
        self.update(|status| status.info.waiting = waiting);
        self.changed();
        if waiting.is_some() && self.policy.is_captured {
            self.note(
                "It asks for a password or for keys, so it needs a terminal: run it without capture.".into(),
            );
            self.stop();
        } else if before.is_none() {
            self.call_for_attention();
        }
    }

    pub(super) fn call_for_attention(&self) {
        let (info, daemon) = (self.info(), self.tab.daemon);
        // Whoever waits for a job's end hears of that, but may not see its question.
        let is_awaited = !info.is_running() && Rc::strong_count(&self.awaited) > 1;
        let is_shown = self.alerts.borrow().strong_count() > 0
            || self.tab.viewers().iter().any(|viewer| viewer.has_focus.get());
        if is_awaited || is_shown || self.is_startup || info.state == State::Stopped {
            return;
        }
        for viewer in daemon.tabs.borrow().iter().flat_map(|tab| tab.viewers()) {
            viewer.tell(Update::Attention(info.clone()));
        }
        if let Some(hook) = self.hook.borrow().clone() {
            tokio::task::spawn_local(run_hook(daemon, *hook, info, self.tab.name()));
        }
    }
}

/// The facts go in the environment and never into the line, so no command can inject another.
async fn run_hook(
    daemon: &'static Daemon,
    Hook { line, mut environment }: Hook,
    job: JobInfo,
    tab_name: String,
) {
    let Ok(_turn) = daemon.hooks.acquire().await else { return };
    let facts = [
        ("KWARD_EVENT", if job.is_running() { "waiting" } else { "ended" }.into()),
        ("KWARD_JOB", job.id.to_string()),
        ("KWARD_TAB_NAME", tab_name),
        ("KWARD_COMMAND", job.command[..job.command.floor_char_boundary(4096)].into()),
        ("KWARD_STATE", format!("{:?}", job.state).to_lowercase()),
        ("KWARD_EXIT_CODE", job.exit_code.map(|code| code.to_string()).unwrap_or_default()),
        ("KWARD_DURATION_MS", job.elapsed().as_millis().to_string()),
    ];
    facts.into_iter().for_each(|(name, value)| environment.set(name, value));
    environment.set("KWARD_CWD", job.cwd);
    let home = environment.get("HOME").map_or("/".into(), PathBuf::from);
    let argv = [DEFAULT_SHELL, "-c", &line].map(Into::into).into();
    let started = async {
        daemon
            .keeper
            .spawn(Spawn::new(argv, environment, &home, Size::DEFAULT, Wiring::NoInput)?)
            .await
    };
    let Ok(mut process) =
        started.await.inspect_err(|_| tracing::warn!("cannot start notify.command"))
    else {
        return;
    };
    let ended = async {
        loop {
            tokio::select! {
                code = process.exit.code() => return code,
                _ = process.pty.read(1, |_unwanted| ()) => {}
            }
        }
    };
    match timeout(HOOK_TIME, ended).await {
        Ok(0) => {}
        Ok(code) => tracing::warn!(code, "notify.command failed"),
        Err(_) => supervise::hang_up(process).await,
    }
}
