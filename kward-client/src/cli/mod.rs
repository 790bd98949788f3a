//! The command line: a file for each verb.

mod attach;
mod bridge;
mod completions;
mod daemon;
mod doctor;
mod edit;
mod host;
mod input;
mod jobs;
mod logs;
mod mcp;
mod run;
mod screen;
mod search;
pub mod service;
mod stop;
mod table;
mod tabs;
mod wait;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use kward_proto::paths::Paths;
use kward_proto::session::Target;
use kward_proto::text::printable;

use crate::connection::Address;
use crate::connection::resume::Upgraded;
use crate::tui::Seat;

/// A terminal workspace in which running work is never interrupted.
///
/// With no command, opens this folder's tab.
#[derive(Parser)]
#[command(
    name = "kward",
    version,
    after_help = "Example:\n  kward run -d -- make test && kward jobs"
)]
struct Arguments {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    Attach(attach::Arguments),
    Tabs(tabs::Arguments),
    Jobs(jobs::Arguments),
    Run(run::Arguments),
    Logs(logs::Arguments),
    Wait(wait::Arguments),
    Stop(stop::Arguments),
    Input(input::Arguments),
    Screen(screen::Arguments),
    Search(search::Arguments),
    Edit(edit::Arguments),
    Mcp(mcp::Arguments),
    Doctor(doctor::Arguments),
    Completions(completions::Arguments),
    Bridge(bridge::Arguments),
    #[command(subcommand)]
    Daemon(daemon::Verb),
    #[command(subcommand)]
    Service(service::Verb),
}

/// Any lower status of `kward run` could be its job's.
const RUN_FAILURE: u8 = 125;
const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;
const CLOSED_PIPE: u8 = 141;

pub fn command() -> clap::Command {
    Arguments::command()
}

pub fn main() -> ExitCode {
    completions::answer_if_asked();
    let is_run = std::env::args_os().nth(1).is_some_and(|verb| verb == "run");
    let (status, message) = match Arguments::try_parse().map(dispatch) {
        Ok(Ok(status)) => return status.into(),
        Ok(Err(error)) if is_closed_pipe(&error) => {
            return if is_run { CLOSED_PIPE } else { 0 }.into();
        }
        Ok(Err(error)) => {
            (FAILURE, format!("{:#}", error.downcast_ref().map(Upgraded::exec).unwrap_or(error)))
        }
        Err(error)
            if error.use_stderr()
                && error.kind()
                    != clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            (BAD_USAGE, usage_in_one_line(&error))
        }
        Err(help) => help.exit(),
    };
    warn(&message);
    if is_run { RUN_FAILURE } else { status }.into()
}

/// Returns the exit status.
fn dispatch(arguments: Arguments) -> anyhow::Result<u8> {
    let paths = &Paths::from_env()?;
    match arguments.verb {
        None => attach::open(
            Target::ThisFolder,
            Seat { address: Address::local(paths), is_read_only: false },
        )?,
        Some(Verb::Attach(arguments)) => attach::run(arguments, paths)?,
        Some(Verb::Tabs(arguments)) => tabs::run(arguments, paths)?,
        Some(Verb::Jobs(arguments)) => jobs::run(arguments, paths)?,
        Some(Verb::Run(arguments)) => return run::run(arguments, paths),
        Some(Verb::Logs(arguments)) => logs::run(arguments, paths)?,
        Some(Verb::Wait(arguments)) => return wait::run(arguments, paths),
        Some(Verb::Stop(arguments)) => stop::run(arguments, paths)?,
        Some(Verb::Input(arguments)) => input::run(arguments, paths)?,
        Some(Verb::Screen(arguments)) => screen::run(arguments, paths)?,
        Some(Verb::Search(arguments)) => return search::run(arguments, paths),
        Some(Verb::Edit(arguments)) => edit::run(arguments, paths)?,
        Some(Verb::Mcp(arguments)) => mcp::run(arguments, paths)?,
        Some(Verb::Doctor(arguments)) => return doctor::run(arguments, paths),
        Some(Verb::Completions(arguments)) => completions::run(arguments)?,
        Some(Verb::Bridge(arguments)) => bridge::run(arguments, paths)?,
        Some(Verb::Daemon(verb)) => daemon::run(verb, paths)?,
        Some(Verb::Service(verb)) => service::run(verb, paths)?,
    }
    Ok(0)
}

/// One line on standard error.
pub fn warn(message: &str) {
    _ = io::stderr().write_all(format!("kward: {}\n", printable(message)).as_bytes());
}

/// Unlike `print!`, this does not panic on a closed pipe.
fn print(text: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_ref())?;
    stdout.flush()
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print(serde_json::to_string_pretty(value)? + "\n")?)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn usage_in_one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let cause = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    format!("{}; see --help", cause.trim_start_matches("error: ").replace(" tip:", ";"))
}
