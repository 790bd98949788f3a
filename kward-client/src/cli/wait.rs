use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};

use super::host::Where;
use crate::connection::unexpected;

/// Wait for jobs, and exit with the first status that is not zero
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward wait 7 8")]
pub struct Arguments {
    /// The jobs' ids
    #[arg(required = true, value_name = "JOB", add = super::completions::jobs())]
    jobs: Vec<JobId>,
    #[command(flatten)]
    place: Where,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<u8> {
    match arguments.place.lasting_address(paths).connect()?.ask(&Request::Wait(arguments.jobs))? {
        Reply::Ended { exit_code } => Ok(exit_code),
        _ => Err(unexpected()),
    }
}
