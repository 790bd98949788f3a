//! The worker's hold on a child of the keeper: its terminal, its pipes and its exit.

mod link;
mod outlet;
mod pty;

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub use link::{Exit, KeeperEvent, KeeperLink, Process};
pub use outlet::Outlet;
pub use pty::Pty;

/// Watches a descriptor in one direction only: watching for room to write as well would wake the
/// worker each time that a program reads a key, or a client a frame.
pub fn watch(fd: OwnedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: The descriptor is owned, so it stays open for as long as it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(fd, interest) }?)
}

/// Tries `write`, and watches the descriptor only if that would block.
pub async fn when_writable<T>(
    fd: &OwnedFd,
    mut write: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    match write() {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            watch(fd.try_clone()?, Interest::WRITABLE)?
                .async_io(Interest::WRITABLE, |_| write())
                .await
        }
        result => result,
    }
}

pub fn set_nonblocking(fd: impl AsFd) -> io::Result<()> {
    Ok(fcntl(fd, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map(drop)?)
}
