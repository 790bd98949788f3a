//! The lock that makes a daemon the only one for its socket.
//!
//! It is a POSIX record lock, because the kernel can then name its holder: a client needs the
//! keeper's pid when the socket is gone or speaks another protocol.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::paths::private_file;

/// Asks the keeper to put its socket file back.
pub const REBIND: Signal = Signal::SIGUSR1;

/// Takes the lock until the file is dropped. `None` means that another process has it.
pub fn acquire(path: &Path) -> io::Result<Option<File>> {
    let file = private_file().write(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    match fcntl(&file, FcntlArg::F_SETLK(&whole_file())) {
        Ok(_) => Ok(Some(file)),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// The keeper that holds the lock.
pub fn holder(path: &Path) -> Option<Pid> {
    let mut lock = whole_file();
    fcntl(&File::open(path).ok()?, FcntlArg::F_GETLK(&mut lock)).ok()?;
    (lock.l_type != libc::F_UNLCK as libc::c_short && lock.l_pid > 0)
        .then(|| Pid::from_raw(lock.l_pid))
}

fn whole_file() -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    }
}
