use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::Request;

use super::host::Where;
use crate::connection::resume::Resume;

/// Stop jobs, and return once they have ended
///
/// A job gets Ctrl+C, then SIGTERM after 5 seconds and SIGKILL after 10. A second stop kills at once.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward stop 7")]
pub struct Arguments {
    /// The jobs' ids
    #[arg(required = true, value_name = "JOB", add = super::completions::running_jobs())]
    jobs: Vec<JobId>,
    #[command(flatten)]
    place: Where,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let mut daemon = arguments.place.lasting_address(paths).connect()?;
    // A second Stop would kill them.
    if Resume::inherited().job.is_none() {
        daemon.ask(&Request::Stop(arguments.jobs.clone()))?;
    }
    daemon.resume.job = arguments.jobs.first().copied();
    daemon.ask(&Request::Wait(arguments.jobs)).map(drop)
}
