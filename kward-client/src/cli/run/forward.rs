//! Getting input to the job. Each source has a thread and a connection to itself, so that a job
//! that does not read holds up nothing else.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use kward_proto::codec::{self, MAX_REQUEST};
use kward_proto::ids::JobId;
use kward_proto::request::{Input, Request};
use nix::fcntl::{FcntlArg, OFlag, fcntl};

use crate::cli::input::each_piece_of_stdin;
use crate::connection::{Address, Connection, Trouble};
use crate::outer;

/// A pager or a password prompt in the same pipeline takes its keys well within this time.
const OTHER_READERS_FIRST: Duration = Duration::from_millis(50);

/// A failure to forward shows as the job's end, or as the loss of the main connection.
fn spawn(
    address: &Address,
    forward: impl FnOnce(Connection) -> anyhow::Result<()> + Send + 'static,
) {
    let address = address.clone();
    std::thread::spawn(move || forward(address.reconnect(|_| true)?));
}

fn input(job: JobId, bytes: &[u8]) -> Request {
    Request::Input(Input { job, bytes: bytes.into() })
}

/// The thread returns whether the job got all the input that it wanted.
pub fn pipe(job: JobId, address: &Address) -> JoinHandle<bool> {
    let Address { paths, host } = address.clone();
    std::thread::spawn(move || match host {
        Some(host) => {
            host.bridge(&format!("--feed {job}"), false).is_ok_and(|(mut socket, ssh)| {
                let mut send = |bytes: &[u8]| {
                    let mut frame = Vec::new();
                    codec::encode(&Input { job, bytes: bytes.into() }, MAX_REQUEST, &mut frame)?;
                    Ok(socket.write_all(&frame)?)
                };
                _ = each_piece_of_stdin(&mut send).and_then(|()| send(&[]));
                drop(socket);
                ssh.finish()
            })
        }
        None => Connection::open(&paths)
            .and_then(|mut daemon| take_pipe(&mut daemon, job))
            .is_ok_and(|pipe| {
                // Writing fails once the job has closed its end.
                pipe.into_iter().for_each(|mut pipe| {
                    _ = each_piece_of_stdin(|bytes| Ok(pipe.write_all(bytes)?))
                });
                true
            }),
    })
}

/// The pipe to the job's standard input. `None` if the job has ended already.
pub fn take_pipe(daemon: &mut Connection, job: JobId) -> anyhow::Result<Option<File>> {
    match daemon.ask(&Request::Pipe(job)) {
        Err(error) if Trouble::of(&error).is_some() => return Err(error),
        _ => {}
    }
    let pipe = daemon.descriptor.take().map(File::from);
    pipe.iter().try_for_each(|pipe| fcntl(pipe, FcntlArg::F_SETFL(OFlag::empty())).map(drop))?;
    Ok(pipe)
}

/// For a terminal that this program has to itself.
pub fn all_keys(job: JobId, address: &Address, is_full_screen: Arc<AtomicBool>) {
    spawn(address, move |mut daemon| {
        each_piece_of_stdin(|keys| {
            // In an editor or a pager, Ctrl+C is an ordinary key.
            let stops = keys.contains(&0x03) && !is_full_screen.load(Ordering::Relaxed);
            daemon.ask(&if stops { Request::Stop(vec![job]) } else { input(job, keys) }).map(drop)
        })
    });
}

/// For a terminal that other programs of a pipeline may be reading: only what they leave.
pub fn unclaimed_keys(job: JobId, address: &Address, mut terminal: File) {
    spawn(address, move |mut daemon| {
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
