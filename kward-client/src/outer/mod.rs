//! The outer terminal: the one that the user is looking at.

pub mod clipboard;
pub mod input;
pub mod key;
mod painter;
mod picture;
mod terminal;

use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Instant;

use kward_proto::screen::Size;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{
    InputFlags, LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr,
};

pub use painter::Painter;
pub use picture::Picture;
pub use terminal::{Terminal, reporting_panics};

/// For a terminal that does not know its size, such as a serial line.
const UNKNOWN_SIZE: Size = Size { cols: 80, rows: 24 };

pub fn size() -> Size {
    let size =
        crossterm::terminal::window_size().map(|size| Size { cols: size.columns, rows: size.rows });
    size.ok().filter(|size| size.cols > 0 && size.rows > 0).unwrap_or(UNKNOWN_SIZE)
}

pub fn is_in_foreground(terminal: &File) -> bool {
    nix::unistd::tcgetpgrp(terminal) == Ok(nix::unistd::getpgrp())
}

pub fn allows_color() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Waits until a source can be read or the deadline passes, and says which can.
pub fn wait<const N: usize>(
    sources: [BorrowedFd<'_>; N],
    deadline: Option<Instant>,
) -> io::Result<[bool; N]> {
    let mut fds = sources.map(|source| PollFd::new(source, PollFlags::POLLIN));
    let milliseconds = deadline.map(|deadline| {
        deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000)
    });
    let timeout = milliseconds.map_or(PollTimeout::NONE, |milliseconds| {
        milliseconds.try_into().unwrap_or(PollTimeout::MAX)
    });
    match poll(&mut fds, timeout) {
        Ok(_) | Err(Errno::EINTR) => Ok(fds.map(|fd| fd.any().unwrap_or(true))),
        Err(error) => Err(error.into()),
    }
}

/// Keys arrive one by one and unechoed until this is dropped. Output is left as it is, since other
/// programs of a pipeline write to the same terminal.
pub struct QuietKeys {
    terminal: File,
    before: Termios,
}

impl QuietKeys {
    pub fn enable(terminal: &File, with_signal_keys: bool) -> io::Result<Self> {
        let before = tcgetattr(terminal)?;
        let mut modes = before.clone();
        modes.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::IEXTEN);
        modes.local_flags.set(LocalFlags::ISIG, !with_signal_keys);
        modes.input_flags.remove(InputFlags::ICRNL | InputFlags::IXON);
        modes.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
        modes.control_chars[SpecialCharacterIndices::VTIME as usize] = 0;
        tcsetattr(terminal, SetArg::TCSANOW, &modes)?;
        Ok(Self { terminal: terminal.try_clone()?, before })
    }
}

impl Drop for QuietKeys {
    fn drop(&mut self) {
        _ = tcsetattr(&self.terminal, SetArg::TCSANOW, &self.before);
    }
}
