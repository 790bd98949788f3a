use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};

use crate::connection::{Connection, unexpected};

/// Print a running job's screen as plain text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward screen 7")]
pub struct Arguments {
    /// The job's id
    #[arg(add = super::completions::running_jobs())]
    job: JobId,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let mut daemon = Connection::open(paths)?;
    let Reply::Output(text) = daemon.ask(&Request::Screen(arguments.job))? else {
        return Err(unexpected());
    };
    super::print(text)?;
    // A note may follow. Without it, the screen is still right.
    _ = daemon.reply();
    Ok(())
}
