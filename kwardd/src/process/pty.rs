//! The master side of a child's terminal. Dropping it hangs the terminal up.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;

use kward_proto::screen::Size;
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{LocalFlags, SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{Pid, read, tcgetpgrp};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{KeeperLink, Outlet};
use crate::keeper::channel::ToKeeper;

/// One more than Linux ever returns from one read of a terminal.
const READ_SIZE: usize = 4096;
/// Several times what a terminal can hold, so that a flooding background process cannot keep an
/// ended job open.
const MAX_FINAL_OUTPUT: usize = 256 << 10;
/// A shorter read is an echo or a prompt, with nothing behind it.
const FLOOD_READ: usize = 512;

nix::ioctl_write_ptr_bad!(set_window_size, libc::TIOCSWINSZ, libc::winsize);

pub struct Pty {
    /// The session leader.
    pub pid: Pid,
    pub name: String,
    pub input: Outlet,
    master: AsyncFd<OwnedFd>,
    keeper: &'static KeeperLink,
}

impl Pty {
    pub(super) fn new(
        keeper: &'static KeeperLink,
        pid: Pid,
        name: String,
        master: OwnedFd,
    ) -> io::Result<Self> {
        let input = Outlet::new(master.try_clone()?);
        Ok(Self { pid, name, input, master: super::watch(master, Interest::READABLE)?, keeper })
    }

    /// Waits for output, and passes it on. Returns whether it is part of a flood.
    pub async fn read(&self, max_reads: usize, mut receive: impl FnMut(&[u8])) -> bool {
        let Ok(mut ready) = self.master.readable().await else {
            return std::future::pending().await;
        };
        let mut count = self.read_once(&mut receive);
        let is_flood = count >= FLOOD_READ;
        for _ in 1..max_reads {
            if count >= FLOOD_READ {
                count = self.read_once(&mut receive);
            }
        }
        if count == 0 && ready.ready().is_read_closed() {
            // A closed terminal stays ready for ever, with nothing to read.
            return std::future::pending().await;
        }
        // Such a read has emptied the terminal. What the kernel still holds raises a new event.
        if count < READ_SIZE {
            ready.clear_ready();
        }
        is_flood
    }

    /// Passes on all that was written before now. The kernel delivers it before it reports none.
    pub fn drain(&self, mut receive: impl FnMut(&[u8])) {
        let mut total = 0;
        while total < MAX_FINAL_OUTPUT
            && let count @ 1.. = self.read_once(&mut receive)
        {
            total += count;
        }
    }

    fn read_once(&self, receive: &mut impl FnMut(&[u8])) -> usize {
        let mut buffer = [0; READ_SIZE];
        let count = read(self.master.get_ref(), &mut buffer).unwrap_or(0);
        if count > 0 {
            receive(&buffer[..count]);
        }
        count
    }

    pub fn resize(&self, size: Size) {
        let size =
            libc::winsize { ws_row: size.rows, ws_col: size.cols, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: The descriptor is open, and the pointer is to a live `winsize`.
        _ = unsafe { set_window_size(self.master.as_raw_fd(), &size) };
    }

    pub fn modes(&self) -> Option<Termios> {
        tcgetattr(self.master.get_ref()).ok()
    }

    pub fn set_modes(&self, modes: &Termios) {
        _ = tcsetattr(self.master.get_ref(), SetArg::TCSANOW, modes);
    }

    pub fn has(&self, flags: LocalFlags) -> bool {
        self.modes().is_some_and(|modes| modes.local_flags.contains(flags))
    }

    /// Whether the program reads whole lines without showing them.
    pub fn asks_for_password(&self) -> bool {
        self.has(LocalFlags::ICANON) && !self.has(LocalFlags::ECHO)
    }

    pub fn is_being_read(&self) -> bool {
        self.open_slave().is_ok_and(|slave| kward_proto::platform::is_being_read(&slave))
    }

    fn open_slave(&self) -> io::Result<File> {
        File::options().read(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK).open(&self.name)
    }

    /// The process group that has the terminal.
    pub fn foreground(&self) -> Pid {
        tcgetpgrp(self.master.get_ref()).ok().filter(|group| group.as_raw() > 1).unwrap_or(self.pid)
    }

    /// Does what Ctrl+C does, also when unread input is in the way.
    pub fn interrupt(&self) {
        self.input.take_queue();
        if self.has(LocalFlags::ISIG) {
            _ = killpg(self.foreground(), Signal::SIGINT);
        } else {
            self.input.send(b"\x03");
        }
    }

    /// Removes the input that no program has read, so that the next one does not get it.
    pub fn take_unread_input(&self) -> Vec<u8> {
        let mut unread = Vec::new();
        if let (Ok(mut slave), Some(modes)) = (self.open_slave(), self.modes()) {
            // An unfinished line can only be read with line editing off.
            let mut raw = modes.clone();
            raw.local_flags.remove(LocalFlags::ICANON);
            self.set_modes(&raw);
            _ = slave.read_to_end(&mut unread);
            self.set_modes(&modes);
        }
        unread.extend(self.input.take_queue());
        unread
    }

    pub fn close_piped_input(&self) {
        self.keeper.send(&ToKeeper::CloseInput { tty: self.name.clone() });
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.keeper.send(&ToKeeper::Release { tty: self.name.clone() });
    }
}
