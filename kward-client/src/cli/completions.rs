use std::io::Write;

use anyhow::Context;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};
use kward_proto::lock;
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};
use kward_proto::text::printable;

use crate::connection::Connection;

/// With it, the shell's script asks `kward` for the candidates.
const VARIABLE: &str = "KWARD_COMPLETE";
const MAX_JOBS: usize = 50;
const MAX_HELP_CHARS: usize = 60;

/// Print a script that completes commands, options, job ids and tab names
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  source <(kward completions bash)\n  kward completions fish | source"
)]
pub struct Arguments {
    #[arg(value_parser = ["bash", "zsh", "fish"])]
    shell: String,
}

pub fn run(Arguments { shell }: Arguments) -> anyhow::Result<()> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    shells.completer(&shell).context("that shell has no completions")?.write_registration(
        VARIABLE,
        "kward",
        "kward",
        "kward",
        &mut script,
    )?;
    if shell == "zsh" {
        // As a file in `fpath`, the script is itself the function that the first Tab calls.
        writeln!(script, "[[ $funcstack[1] != _kward ]] || _clap_dynamic_completer_kward")?;
    }
    Ok(super::print(script)?)
}

/// Ends the process if the shell's script has started it.
pub fn answer_if_asked() {
    CompleteEnv::with_factory(super::command).var(VARIABLE).complete();
}

pub fn jobs() -> ArgValueCandidates {
    jobs_where(|_| true)
}

pub fn running_jobs() -> ArgValueCandidates {
    jobs_where(|is_running| is_running)
}

fn jobs_where(is_wanted: fn(bool) -> bool) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let Some(Reply::Jobs(mut jobs)) = ask(Request::Jobs { all: is_wanted(false) }) else {
            return Vec::new();
        };
        jobs.retain(|(job, _)| is_wanted(job.is_running()));
        jobs.sort_by_key(|(job, _)| std::cmp::Reverse((job.is_running(), job.id)));
        jobs.iter()
            .take(MAX_JOBS)
            .map(|(job, _)| candidate(job.id.to_string(), &job.command))
            .collect()
    })
}

pub fn tabs() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let Some(Reply::Tabs(tabs)) = ask(Request::Tabs) else { return Vec::new() };
        // bash inserts a candidate as it is, so a name that needs quoting is offered by its number.
        let is_plain = |name: &str| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|each| each.is_alphanumeric() || "-_.".contains(each))
        };
        let is_unique = |name: &str| tabs.iter().filter(|tab| tab.name == name).count() == 1;
        let offer = |(tab, number): (&kward_proto::tab::TabInfo, usize)| match is_plain(&tab.name)
            && is_unique(&tab.name)
        {
            true => candidate(tab.name.clone(), &tab.workspace.to_string_lossy()),
            false => candidate(number.to_string(), &tab.name),
        };
        tabs.iter().zip(1..).map(offer).collect()
    })
}

/// Tab starts no daemon, and logs in nowhere.
fn ask(request: Request) -> Option<Reply> {
    let is_remote = std::env::args_os().any(|word| word.as_encoded_bytes().starts_with(b"--host"));
    let paths = Paths::from_env().ok().filter(|_| !is_remote)?;
    lock::holder(&paths.lock())?;
    Connection::open(&paths).ok()?.ask(&request).ok()
}

fn candidate(value: String, help: &str) -> CompletionCandidate {
    CompletionCandidate::new(value)
        .help(Some(printable(help).chars().take(MAX_HELP_CHARS).collect::<String>().into()))
}
