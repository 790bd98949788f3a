use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::Request;

use crate::connection::Connection;

/// Stop jobs, and return once they have ended
///
/// A job gets Ctrl+C, then SIGTERM after 5 seconds and SIGKILL after 10. A second stop kills at once.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward stop 7")]
pub struct Arguments {
    /// The jobs' ids
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<JobId>,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let mut daemon = Connection::open(paths)?;
    daemon.ask(&Request::Stop(arguments.jobs.clone()))?;
    daemon.ask(&Request::Wait(arguments.jobs)).map(drop)
}
