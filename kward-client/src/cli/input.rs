use std::io::{self, Read};

use anyhow::Context;
use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::{Input, Request};

use crate::connection::Connection;

/// Type standard input into a job
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo y | kward input 7")]
pub struct Arguments {
    /// The job's id
    #[arg(add = super::completions::running_jobs())]
    job: JobId,
}

pub fn run(Arguments { job }: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let mut daemon = Connection::open(paths)?;
    let mut type_in =
        |bytes: &[u8]| daemon.ask(&Request::Input(Input { job, bytes: bytes.into() })).map(drop);
    // A wrong id is reported before anything is read.
    type_in(&[])?;
    each_piece_of_stdin(type_in)
}

pub fn each_piece_of_stdin(
    mut take: impl FnMut(&[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match io::stdin().read(&mut buffer).context("cannot read standard input")? {
            0 => return Ok(()),
            count => take(&buffer[..count])?,
        }
    }
}
