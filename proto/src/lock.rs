//! The lock that makes a daemon the only one for its socket, and what passes through its holder.
//!
//! It is a POSIX record lock, because the kernel can then name its holder: a client needs the
//! keeper's pid when the socket is gone or speaks another protocol.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::Signal;
use nix::unistd::{Pid, Uid};

use crate::paths::{Paths, private_file};

/// Asks the keeper to put its socket file back.
pub const REBIND: Signal = Signal::SIGUSR1;

/// Asks the keeper to move to the installed program. It needs no worker, and no protocol.
pub const RESTART: Signal = Signal::SIGHUP;

/// Stands in a restart's report for a cause, though the new worker serves.
pub const OLD_WORKER_HUNG: &str =
    "the old worker did not answer and was killed, so scrollback was lost as in a crash";

/// One write of this size replaces the last report whole.
const REPORT_BYTES: usize = 1024;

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

/// Names a `kwardd` for the next restart, in case Kward has been installed in a new place.
pub fn offer_program(paths: &Paths, program: &Path) -> io::Result<()> {
    private_file()
        .write(true)
        .truncate(true)
        .custom_flags(libc::O_NOFOLLOW)
        .open(offer_path(paths))?
        .write_all(program.as_os_str().as_bytes())
}

/// The socket may be in a folder that others can write to, so only this user's offer counts.
pub fn take_offered_program(paths: &Paths) -> Option<PathBuf> {
    let mut file = File::options()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(offer_path(paths))
        .ok()?;
    _ = std::fs::remove_file(offer_path(paths));
    file.metadata().ok().filter(|metadata| metadata.uid() == Uid::effective().as_raw())?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)
        .ok()
        .filter(|length| *length > 0)
        .map(|_| OsString::from_vec(bytes).into())
}

/// The lock's file tells how the last restart went: a time, then the cause if it failed.
pub fn report_restart(lock: &File, failure: Option<&str>) {
    let now = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let report = format!("{now} {}", failure.unwrap_or_default());
    _ = lock.write_all_at(format!("{report:REPORT_BYTES$.REPORT_BYTES$}").as_bytes(), 0);
}

/// The time of the last restart, and the cause if it failed.
pub fn last_restart(path: &Path) -> Option<(String, Option<String>)> {
    let report = std::fs::read_to_string(path).ok()?;
    let (time, failure) = report.split_once(' ')?;
    Some((time.into(), Some(failure.trim().to_owned()).filter(|failure| !failure.is_empty())))
}

fn offer_path(paths: &Paths) -> PathBuf {
    paths.socket.with_added_extension("next")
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
