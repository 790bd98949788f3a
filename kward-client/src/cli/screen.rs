use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};

use crate::connection::Connection;

/// Print a running job's screen as plain text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward screen 7")]
pub struct Arguments {
    /// The job's id
    job: JobId,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let mut daemon = Connection::open(paths)?;
    daemon.send(&Request::Screen(arguments.job))?;
    while let Reply::Output(text) = daemon.reply()? {
        super::print(text)?;
    }
    Ok(())
}
