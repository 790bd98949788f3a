//! The private channel between keeper and worker: length-prefixed JSON, with descriptors attached.
//!
//! A newer worker must work with an older keeper, so fields are only ever added, with defaults.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use kward_proto::descriptors;
use kward_proto::screen::Size;
use nix::sys::socket::MsgFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// The largest request of a client, with its bytes spelt out in JSON.
const MAX_MESSAGE: u32 = 32 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToKeeper {
    /// The worker runs, and waits for `Begin`.
    Standby,
    /// It has taken over. Carries its journal, which the keeper holds for the next worker.
    Ready,
    /// Carries a journal that takes the last one's place.
    Keep,
    /// Answered, in order, by `Spawned` or `SpawnFailed`.
    Spawn(Spawn),
    /// Closes the keeper's copy of a child's input pipe.
    CloseInput {
        tty: String,
    },
    /// Closes the keeper's copies of a child's terminal and pipes.
    Release {
        tty: String,
    },
    Shutdown,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToWorker {
    /// One for each child that the last worker left. Carries what `Spawned` did, as far as it is open.
    Held {
        pid: i32,
        tty: String,
        tag: String,
        exit_code: Option<u8>,
    },
    /// Follows those. Carries the last worker's journal, if there was one.
    Begin {
        is_cautious: bool,
    },
    /// The worker is to complete its journal and exit.
    HandOver,
    /// Carries the listening socket. It comes after `Begin`, and again if the socket is replaced.
    Listen {
        version: u32,
    },
    /// Carries the PTY master, then the child's pipes.
    Spawned {
        pid: i32,
        tty: String,
    },
    SpawnFailed {
        reason: String,
    },
    Exited {
        pid: i32,
        exit_code: u8,
    },
    Shutdown,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Spawn {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: OsString,
    pub umask: u32,
    pub size: Size,
    pub wiring: Wiring,
    /// Tells a later worker what the child is.
    pub tag: String,
}

/// Where a child's standard streams go. The PTY is always its controlling terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wiring {
    Terminal,
    PipedInput,
    NoInput,
    /// Commands come through one pipe, and reports go back through another.
    Shell,
}

pub fn send(
    mut channel: &UnixStream,
    message: &impl Serialize,
    fds: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut bytes = vec![0; 4];
    serde_json::to_writer(&mut bytes, message)?;
    let length = (bytes.len() as u32 - 4).to_be_bytes();
    bytes[..4].copy_from_slice(&length);
    let sent = if fds.is_empty() { 0 } else { descriptors::send(channel, &bytes, fds)? };
    channel.write_all(&bytes[sent..])
}

/// Fails with `WouldBlock` unless a message has begun. Its sender is already writing the rest.
/// One that only a newer version knows is `None`.
pub fn receive<T: DeserializeOwned>(
    mut channel: &UnixStream,
) -> io::Result<(Option<T>, Vec<OwnedFd>)> {
    let mut header = [0; 4];
    let (filled, fds) = descriptors::receive(channel, &mut header, MsgFlags::MSG_DONTWAIT)?;
    channel.read_exact(&mut header[filled..])?;
    let length = Some(u32::from_be_bytes(header)).filter(|length| *length <= MAX_MESSAGE);
    let mut body = vec![0; length.ok_or(io::ErrorKind::InvalidData)? as usize];
    channel.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body).ok(), fds))
}
