//! The private channel between keeper and worker: length-prefixed JSON, with descriptors attached.
//!
//! A newer worker must work with an older keeper, so fields are only ever added, with defaults.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use kward_proto::screen::Size;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// A terminal and a shell's two pipes.
const MAX_DESCRIPTORS: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToKeeper {
    /// The worker accepts clients.
    Ready,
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
    /// Carries the listening socket. It comes first, and again if the socket is replaced.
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
    let fds: Vec<_> = fds.iter().map(AsRawFd::as_raw_fd).collect();
    let sent = match fds.is_empty() {
        true => 0,
        false => {
            let rights = [ControlMessage::ScmRights(&fds)];
            sendmsg::<()>(
                channel.as_raw_fd(),
                &[IoSlice::new(&bytes)],
                &rights,
                MsgFlags::empty(),
                None,
            )?
        }
    };
    channel.write_all(&bytes[sent..])
}

/// Fails with `WouldBlock` unless a message has begun. Its sender is already writing the rest.
pub fn receive<T: DeserializeOwned>(mut channel: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut header = [0; 4];
    let mut space = nix::cmsg_space!([RawFd; MAX_DESCRIPTORS]);
    let mut buffers = [IoSliceMut::new(&mut header)];
    let received =
        recvmsg::<()>(channel.as_raw_fd(), &mut buffers, Some(&mut space), MsgFlags::MSG_DONTWAIT)?;
    let mut fds = Vec::new();
    for control in received.cmsgs().into_iter().flatten() {
        if let ControlMessageOwned::ScmRights(raw) = control {
            // SAFETY: The kernel has just opened these for this process, and nothing else has them.
            fds.extend(raw.into_iter().map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }));
        }
    }
    for fd in &fds {
        fcntl(fd, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    let filled = received.bytes;
    channel.read_exact(&mut header[filled..])?;
    let mut body = vec![0; u32::from_be_bytes(header) as usize];
    channel.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body)?, fds))
}
