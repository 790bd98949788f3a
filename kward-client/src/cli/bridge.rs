use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;

use anyhow::bail;
use kward_proto::codec::{Decoder, MAX_REQUEST};
use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use kward_proto::paths::Paths;
use kward_proto::request::{Input, Request};

use super::run::take_pipe;
use crate::connection::remote::{HELLO, LOGIN_VARIABLES};
use crate::connection::{Connection, connect_locally};

/// The far end of --host, which ssh runs
#[derive(clap::Args)]
#[command(hide = true, after_help = "Example:\n  kward jobs --host server")]
pub struct Arguments {
    /// Write to this job's piped input instead
    #[arg(long, value_name = "JOB")]
    feed: Option<JobId>,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    if let Some(job) = arguments.feed {
        return feed(job, paths);
    }
    let mut socket = connect_locally(paths)?;
    say_hello()?;
    let (mut from_client, mut to_daemon) =
        (File::from(io::stdin().as_fd().try_clone_to_owned()?), socket.try_clone()?);
    crate::outer::wait([from_client.as_fd()], None)?;
    std::thread::spawn(move || {
        _ = copy(&mut from_client, &mut to_daemon);
        to_daemon.shutdown(Shutdown::Write)
    });
    // However the daemon's side ends, the client finds out by reconnecting.
    _ = copy(&mut socket, &mut File::from(io::stdout().as_fd().try_clone_to_owned()?));
    Ok(())
}

fn say_hello() -> anyhow::Result<()> {
    let mut origin = Origin::current();
    origin.env.retain(|(name, _)| LOGIN_VARIABLES.iter().all(|own| name != own));
    Ok(super::print(format!("\n{HELLO}{}\n", serde_json::to_string(&origin)?))?)
}

/// `io::copy` would splice, which holds a pipe's lock while it waits, and so holds up its reader.
fn copy(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..count])?;
    }
    Ok(())
}

/// The input comes in frames and ends with an empty one, so that a dropped link cannot pass for its end.
fn feed(job: JobId, paths: &Paths) -> anyhow::Result<()> {
    let (mut daemon, mut decoder) = (Connection::open(paths)?, Decoder::new(MAX_REQUEST));
    let pipe = take_pipe(&mut daemon, job)?;
    say_hello()?;
    let Some(mut pipe) = pipe else { return Ok(()) };
    loop {
        match decoder.decode::<Input>()? {
            Some(input) if input.bytes.is_empty() || pipe.write_all(&input.bytes).is_err() => {
                return Ok(());
            }
            Some(_) => {}
            None if let Ok(count @ 1..) = io::stdin().read(decoder.space()) => {
                decoder.filled(count)
            }
            None => break,
        }
    }
    // The pipe stays open meanwhile, so that the job does not act on half of its input.
    daemon.ask(&Request::Stop(vec![job]))?;
    daemon.ask(&Request::Wait(vec![job]))?;
    bail!("the input was cut short")
}
