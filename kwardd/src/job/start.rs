//! Starting a job, in any of the ways that [`Policy`] lists.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, bail};
use kward_proto::config::ConfigFile;
use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use kward_proto::screen::Size;
use kward_proto::session::Launch;
use nix::unistd::{AccessFlags, access};
use tokio::task::spawn_local;

use super::environment::{Environment, NO_PAGERS};
use super::policy::Policy;
use super::{Job, NewJob, supervise};
use crate::keeper::channel::{Spawn, Wiring};
use crate::shell::DEFAULT_SHELL;
use crate::tab::Tab;

pub struct Start<'a> {
    pub launch: Launch,
    pub command: Command,
    pub origin: &'a Origin,
    pub cwd: PathBuf,
    /// A job with a size of its own does not follow its tab's.
    pub size: Option<Size>,
    pub piped_input: bool,
}

pub enum Command {
    Line(OsString),
    Argv(Vec<OsString>),
}

pub async fn start(tab: &Rc<Tab>, start: Start<'_>) -> anyhow::Result<Rc<Job>> {
    let daemon = tab.daemon;
    let ConfigFile { config, problems, .. } = daemon.config(start.origin);
    let limit = config.jobs.max_running.get();
    if daemon.tabs.borrow().iter().map(|tab| tab.activity().running).sum::<u32>() >= limit {
        bail!(
            "{limit} jobs are running, which is the limit; stop one, or raise jobs.max_running in the config"
        );
    }
    let policy = Policy::of(start.launch);
    let id = JobId(daemon.job_ids.next());
    let new = NewJob {
        id,
        policy,
        command: start.command.to_text(),
        cwd: start.cwd.clone(),
        size: start.size,
        log: policy.is_logged.then(|| daemon.logs.create(tab.id, id, &config.logs)),
    };
    let job = if policy.in_tab_shell {
        let job = Job::register(tab, new);
        tab.shell.enqueue(job.clone(), start.origin.clone());
        job
    } else {
        let mut process = daemon.keeper.spawn(spawn_request(tab, id, start)?).await?;
        let job = Job::register(tab, new);
        job.connect(&process.pty);
        job.input.borrow_mut().pipe = process.stdin.take();
        let running = job.clone();
        spawn_local(async move {
            supervise::own_process(&running, process).await;
            // A broken config may have meant to keep more.
            if policy.is_logged && problems.is_empty() {
                daemon.logs.sweep_if_due(&config.logs, || {
                    daemon.running_jobs().iter().map(|job| job.id).collect()
                });
            }
        });
        job
    };
    if policy.is_captured {
        spawn_local(supervise::limit_time(job.clone()));
    }
    Ok(job)
}

fn spawn_request(tab: &Tab, id: JobId, start: Start<'_>) -> anyhow::Result<Spawn> {
    let policy = Policy::of(start.launch);
    let mut environment = Environment::new(start.origin, &start.cwd, tab.id, id);
    if !policy.keeps_pagers {
        NO_PAGERS.into_iter().for_each(|(name, value)| environment.set(name, value));
    }
    let argv = match start.command {
        Command::Argv(argv) => argv,
        Command::Line(line) => {
            let users_shell = environment.get("SHELL").filter(|_| start.launch == Launch::Card);
            match users_shell {
                Some(shell) if shell != DEFAULT_SHELL => vec![shell.into(), "-c".into(), line],
                _ => {
                    vec![DEFAULT_SHELL.into(), "-c".into(), replacing_the_shell(line, &environment)]
                }
            }
        }
    };
    let (program, args) = argv.split_first().context("there is no program to run")?;
    Ok(Spawn {
        program: program.clone(),
        args: args.into(),
        env: environment.into_pairs(),
        cwd: start.cwd.into(),
        umask: start.origin.umask,
        size: start.size.unwrap_or_else(|| tab.size()),
        wiring: match (policy.is_captured, start.piped_input) {
            (true, _) => Wiring::NoInput,
            (false, true) => Wiring::PipedInput,
            (false, false) => Wiring::Terminal,
        },
    })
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
        .filter(|word| !ALSO_BUILT_IN.contains(word));
    let folders = std::env::split_paths(environment.get("PATH").unwrap_or_default());
    let mut candidates = folders.filter_map(|folder| Some(folder.join(word?)));
    let is_path = word.is_some_and(|word| word.starts_with(['/', '.']) && word.contains('/'));
    if is_simple
        && (is_path
            || candidates.any(|path| path.is_file() && access(&path, AccessFlags::X_OK).is_ok()))
    {
        [OsStr::new("exec"), &line].join(OsStr::new(" "))
    } else {
        line
    }
}

impl Command {
    fn to_text(&self) -> String {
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
