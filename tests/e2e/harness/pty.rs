//! A program on a PTY of its own, as in a terminal window. The benchmark uses this too.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use portable_pty::{PtySize, native_pty_system};

/// Returns the master, and the program. Closing the master hangs it up.
pub fn spawn(mut command: Command, cols: u16, rows: u16) -> (File, Child) {
    let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    // SAFETY: `pair` keeps the descriptor open until this function returns.
    let master = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) }
        .try_clone_to_owned()
        .unwrap();
    let slave = File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOCTTY)
        .open(pair.master.tty_name().unwrap())
        .unwrap();
    let slave_fd = slave.as_raw_fd();
    command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
    // SAFETY: The closure only makes system calls.
    unsafe {
        command.pre_exec(move || {
            libc::setsid();
            libc::ioctl(slave_fd, libc::TIOCSCTTY as _, 0);
            Ok(())
        })
    };
    (master.into(), command.spawn().unwrap())
}

/// `Some(0)` after the timeout, and `None` once the terminal has no programs left.
pub fn read(mut master: &File, buffer: &mut [u8], timeout: Duration) -> Option<usize> {
    match poll(
        &mut [PollFd::new(master.as_fd(), PollFlags::POLLIN)],
        PollTimeout::try_from(timeout).unwrap(),
    ) {
        Ok(1..) => master.read(buffer).ok().filter(|count| *count > 0),
        _ => Some(0),
    }
}
