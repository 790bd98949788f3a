use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request, Search};

use crate::connection::{Connection, unexpected};

/// Search the kept output of all jobs
///
/// Prints JOB:LINE:TEXT for each line that matches, and exits with 1 if none does.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward search -i 'error|panic'")]
pub struct Arguments {
    /// Ignore case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take PATTERN as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// A regular expression
    pattern: String,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<u8> {
    let mut daemon = Connection::open(paths)?;
    let mut reply = daemon.ask(&Request::Search(Search {
        pattern: arguments.pattern,
        is_literal: arguments.fixed_strings,
        ignores_case: arguments.ignore_case,
    }))?;
    loop {
        match reply {
            Reply::Output(lines) => super::print(lines)?,
            Reply::Ended { exit_code } => return Ok(exit_code),
            _ => return Err(unexpected()),
        }
        reply = daemon.reply()?;
    }
}
