//! Kward's daemon: a keeper that holds the processes, and a worker that does all else.

mod agent;
mod check;
mod complete;
mod daemon;
mod fault;
mod handover;
mod job;
mod journal;
mod keeper;
mod process;
mod server;
mod shell;
mod store;
mod tab;
mod takeover;
mod terminal;
mod worker;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use kward_proto::paths::Paths;
use tracing::level_filters::LevelFilter;
#[cfg(fuzzing)]
pub use {shell::rc::check_any_rc_file, terminal::laws::check_any_output};

/// Kward's daemon, in the foreground. `kward` starts it when it is needed.
#[derive(Parser)]
#[command(name = "kwardd", version, after_help = "Example:\n  KWARD_LOG=debug kwardd")]
struct Arguments {
    /// Go to the background once the socket is open
    #[arg(long)]
    detach: bool,
    #[arg(long, hide = true)]
    worker: bool,
    #[arg(long, hide = true)]
    check: bool,
}

pub fn command() -> clap::Command {
    Arguments::command()
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let level = std::env::var("KWARD_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(LevelFilter::INFO))
        .with_writer(std::io::stderr)
        .with_target(!std::io::stderr().is_terminal())
        .log_internal_errors(false)
        .init();
    let result =
        Paths::from_env().map_err(anyhow::Error::from).and_then(|paths| match arguments.worker {
            _ if arguments.check => check::run(),
            true => worker::run(paths),
            false => keeper::run(paths, arguments.detach),
        });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("kwardd: {error:#}");
            ExitCode::FAILURE
        }
    }
}
