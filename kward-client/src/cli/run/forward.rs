//! Getting input to the job. Each source has a thread and a connection to itself, so that a job
//! that does not read holds up nothing else.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::{Input, Request};

use crate::cli::input::each_piece_of_stdin;
use crate::connection::Connection;
use crate::outer;

/// A pager or a password prompt in the same pipeline takes its keys well within this time.
const OTHER_READERS_FIRST: Duration = Duration::from_millis(50);

/// A failure to forward shows as the job's end, or as the loss of the main connection.
fn spawn(paths: &Paths, forward: impl FnOnce(Connection) -> anyhow::Result<()> + Send + 'static) {
    let paths = paths.clone();
    std::thread::spawn(move || forward(Connection::open(&paths)?));
}

fn input(job: JobId, bytes: &[u8]) -> Request {
    Request::Input(Input { job, bytes: bytes.into() })
}

pub fn pipe(job: JobId, paths: &Paths) {
    spawn(paths, move |mut daemon| {
        daemon.send(&Request::Pipe(job))?;
        each_piece_of_stdin(|bytes| daemon.send(&input(job, bytes)))
    });
}

/// For a terminal that this program has to itself.
pub fn all_keys(job: JobId, paths: &Paths, is_full_screen: Arc<AtomicBool>) {
    spawn(paths, move |mut daemon| {
        each_piece_of_stdin(|keys| {
            // In an editor or a pager, Ctrl+C is an ordinary key.
            let stops = keys.contains(&0x03) && !is_full_screen.load(Ordering::Relaxed);
            daemon.ask(&if stops { Request::Stop(vec![job]) } else { input(job, keys) }).map(drop)
        })
    });
}

/// For a terminal that other programs of a pipeline may be reading: only what they leave.
pub fn unclaimed_keys(job: JobId, paths: &Paths, mut terminal: File) {
    spawn(paths, move |mut daemon| {
        let mut buffer = [0; 4096];
        loop {
            outer::wait([terminal.as_fd()], None)?;
            std::thread::sleep(OTHER_READERS_FIRST);
            if outer::is_in_foreground(&terminal)
                && outer::wait([terminal.as_fd()], Some(Instant::now()))? == [true]
            {
                let count = terminal.read(&mut buffer)?;
                // An empty line read is Ctrl+D.
                daemon.ask(&input(job, if count == 0 { b"\x04" } else { &buffer[..count] }))?;
            }
        }
    });
}
