//! Starting a job, in any of the ways that [`Policy`] lists.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::bail;
use kward_proto::agent::{Sharing, Suggested};
use kward_proto::ids::JobId;
use kward_proto::job::{JobInfo, Origin};
use kward_proto::screen::Size;
use kward_proto::session::Launch;
use kward_proto::syntax::{SimpleCommand, simple_commands};
use tokio::task::spawn_local;

use super::environment::{Environment, NO_PAGERS, is_program};
use super::policy::Policy;
use super::{Hook, Job, NewJob};
use crate::keeper::channel::{Spawn, Wiring};
use crate::shell::{DEFAULT_SHELL, Dialect, Inventory, Profile, Shell};
use crate::tab::Tab;
use crate::takeover::job_tag;

const CAPTURE_TIME: Duration = Duration::from_secs(300);
/// The shell's end hangs up the terminal, which would kill a child before it had become `nohup`.
const AWAIT_CHILD: &str = "trap 'sleep 0.3' EXIT;";

pub struct Start<'a> {
    pub launch: Launch,
    pub command: Command,
    pub origin: &'a Origin,
    pub cwd: PathBuf,
    /// A job with a size of its own does not follow its tab's.
    pub size: Option<Size>,
    pub piped_input: bool,
    /// From `kward run`, which sends it again if it has had no answer.
    pub token: Option<u64>,
    /// The latest run of the card that this is another run of.
    pub after: Option<JobInfo>,
    /// The Run card whose place it takes.
    pub run_card: Option<(JobId, Suggested)>,
}

impl<'a> Start<'a> {
    /// As the TUI starts it.
    pub fn new(launch: Launch, command: Command, origin: &'a Origin, cwd: PathBuf) -> Self {
        Self {
            launch,
            command,
            origin,
            cwd,
            size: None,
            piped_input: false,
            token: None,
            after: None,
            run_card: None,
        }
    }
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub enum Command {
    Line(OsString),
    Argv(Vec<OsString>),
}

pub async fn start(tab: &Rc<Tab>, start: Start<'_>) -> anyhow::Result<Rc<Job>> {
    let daemon = tab.daemon;
    let mut profile = Profile::load(start.origin, &start.cwd, tab.id);
    let config_file = std::mem::take(&mut profile.config);
    let config = &config_file.config;
    let time_limit = profile.environment.test_time("CAPTURE").unwrap_or(CAPTURE_TIME);
    let limit = config.jobs.max_running.get();
    if daemon.tabs.borrow().iter().map(|tab| tab.activity().running).sum::<u32>() >= limit {
        bail!(
            "{limit} jobs are running, which is the limit; stop one, or raise jobs.max_running in the config"
        );
    }
    let policy = Policy::of(start.launch);
    let id = JobId(daemon.job_ids.next());
    let (card, suggested) = match (&start.after, start.run_card.clone()) {
        (Some(latest), _) => (latest.card, latest.sharing.suggested.clone()),
        (None, Some((card, suggested))) => (card, Some(suggested)),
        (None, None) => (id, None),
    };
    let info = JobInfo {
        card,
        sharing: Sharing { suggested, sent: Vec::new() },
        run: start.after.as_ref().map_or(1, |latest| latest.run + 1),
        is_from_cli: start
            .after
            .as_ref()
            .map_or(start.token.is_some(), |latest| latest.is_from_cli),
        ..JobInfo::starting(id, tab.id, policy.kind, start.command.to_text(), start.cwd.clone())
    };
    let hook = config
        .notify
        .command
        .clone()
        .map(|line| Hook { line, environment: profile.environment.clone() });
    let new = NewJob {
        command: policy.is_logged.then(|| start.command.clone()),
        size: start.size,
        hook,
        token: start.token,
        time_limit: policy.is_captured.then_some(time_limit),
        ..NewJob::new(info, policy)
    };
    if policy.in_tab_shell {
        let job = Job::register(tab, new);
        Shell::enqueue(tab, Some(job.clone()), Rc::new(start.origin.clone()));
        return Ok(job);
    }

    let job = Job::create(
        tab,
        new,
        policy.is_logged.then(|| daemon.logs.create(tab.id, id, &config.logs)),
    );
    let problems = profile.problems();
    let request = Spawn { tag: job_tag(id), ..spawn_request(tab, id, start, profile)? };
    // First, so that no worker ever finds a process without its record.
    job.is_journaled.set(true);
    job.journal();
    let process = daemon.keeper.spawn(request).await.inspect_err(|_| job.leave_journal())?;
    job.enter_tab();
    job.follow_tab_size(tab.size());
    tab.unreported(problems).into_iter().for_each(|problem| job.note(problem));
    job.supervise(process);
    job.save();
    if policy.is_logged {
        let running = job.clone();
        spawn_local(async move {
            running.ended().await;
            daemon.sweep_logs(&config_file);
        });
    }
    Ok(job)
}

fn spawn_request(
    tab: &Tab,
    id: JobId,
    start: Start<'_>,
    profile: Profile,
) -> anyhow::Result<Spawn> {
    let (policy, Profile { mut environment, rc, shell, dialect, .. }) =
        (Policy::of(start.launch), profile);
    environment.set("KWARD_JOB", id.to_string());
    if !policy.keeps_pagers {
        NO_PAGERS.into_iter().for_each(|(name, value)| environment.set(name, value));
    }
    let for_shell = |shell: &OsStr, line: OsString| {
        let line = match Dialect::of(shell.as_ref()) {
            Some(_) if leaves_child_behind(&line) => {
                [OsStr::new(AWAIT_CHILD), &line].join(OsStr::new(" "))
            }
            Some(Dialect::Sh) => replacing_the_shell(line, &environment),
            _ => line,
        };
        vec![shell.into(), "-c".into(), line]
    };
    let argv = match start.command {
        Command::Argv(argv) => argv,
        Command::Line(line) if start.launch == Launch::Card => {
            for_shell(environment.get("SHELL").unwrap_or(DEFAULT_SHELL.as_ref()), line)
        }
        Command::Line(line) => {
            let line = Inventory { aliases: rc.aliases, dialect, ..Inventory::default() }
                .expand(&line.to_string_lossy())
                .line;
            for_shell(shell.as_ref(), dialect.with_source(line).into())
        }
    };
    let wiring = match (policy.is_captured, start.piped_input) {
        (true, _) => Wiring::NoInput,
        (false, true) => Wiring::PipedInput,
        (false, false) => Wiring::Terminal,
    };
    Spawn::new(argv, environment, &start.cwd, start.size.unwrap_or_else(|| tab.size()), wiring)
}

fn leaves_child_behind(line: &OsStr) -> bool {
    let starts_one = |command: &SimpleCommand<'_>| {
        command
            .words
            .first()
            .is_some_and(|program| matches!(program.value.as_str(), "nohup" | "setsid"))
    };
    simple_commands(&line.to_string_lossy()).iter().any(starts_one)
}

/// Puts `exec` before a lone program. dash would stay as its parent, and report status 130 for a
/// program such as a REPL that took a Ctrl+C in its stride.
fn replacing_the_shell(line: OsString, environment: &Environment) -> OsString {
    const ALSO_BUILT_IN: [&str; 9] =
        ["echo", "printf", "test", "[", "kill", "pwd", "cd", "time", "command"];
    let is_simple = !line.as_bytes().iter().any(|byte| b";&|(`\n".contains(byte));
    let word = line
        .to_str()
        .and_then(|line| line.split_whitespace().next())
        .map(|word| word.trim_start_matches('\\'));
    let is_found = |word: &str| match word.contains('/') {
        true => word.starts_with(['/', '.', '\'']),
        false => {
            !ALSO_BUILT_IN.contains(&word)
                && environment.path().iter().any(|folder| is_program(&folder.join(word)))
        }
    };
    if is_simple && word.is_some_and(is_found) {
        [OsStr::new("exec"), &line].join(OsStr::new(" "))
    } else {
        line
    }
}

impl Command {
    pub fn to_text(&self) -> String {
        match self {
            Self::Line(line) => line.to_string_lossy().into(),
            Self::Argv(argv) => {
                let words: Vec<_> = argv.iter().map(|word| word.to_string_lossy()).collect();
                shlex::Quoter::new()
                    .allow_nul(true)
                    .join(words.iter().map(AsRef::as_ref))
                    .unwrap_or_default()
            }
        }
    }
}
