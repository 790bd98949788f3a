//! Starts a child on a new PTY, as clean as in a new terminal window.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, bail};
use nix::libc;
use nix::sys::resource::{Resource, rlim_t, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::termios::{InputFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd::{AccessFlags, Pid, access, setsid};
use portable_pty::{PtySize, native_pty_system};

use super::channel::{Spawn, Wiring};

/// Past the last real-time signal on Linux. Numbers that a system lacks fail harmlessly.
const SIGNAL_COUNT: libc::c_int = 65;

/// The soft and the hard limit on open files.
pub type FileLimit = (rlim_t, rlim_t);

pub struct Child {
    pub pid: Pid,
    pub tty: String,
    pub tag: String,
    pub exit_code: Option<u8>,
    /// The master, then the pipe to standard input and the one from standard output, if any.
    pub descriptors: Vec<OwnedFd>,
    /// While this is open, reading the master never fails because the child closed its own copies.
    _slave: File,
}

impl Child {
    pub fn borrowed_descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.descriptors.iter().map(AsFd::as_fd).collect()
    }
}

pub fn spawn(request: Spawn, file_limit: FileLimit) -> anyhow::Result<Child> {
    let cwd = Path::new(&request.cwd);
    if !cwd.is_dir() {
        bail!("the folder {} does not exist, so the command was not run", cwd.display());
    }
    access(cwd, AccessFlags::X_OK)
        .map_err(|error| anyhow!("cannot enter {}: {}", cwd.display(), error.desc()))?;
    let (master, slave, tty) = open_terminal(&request).context("cannot open a terminal")?;
    let terminal = || slave.try_clone().map(Stdio::from);
    let (stdin, stdout, stderr) = match request.wiring {
        Wiring::Terminal => (terminal()?, terminal()?, terminal()?),
        Wiring::PipedInput => (Stdio::piped(), terminal()?, terminal()?),
        Wiring::NoInput => (Stdio::null(), terminal()?, terminal()?),
        Wiring::Shell => (Stdio::piped(), Stdio::piped(), Stdio::null()),
    };
    let mut command = Command::new(&request.program);
    command.args(request.args).env_clear().envs(request.env).current_dir(cwd);
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    let (slave_fd, umask) = (slave.as_raw_fd(), request.umask);
    // SAFETY: The keeper has one thread, and the closure only makes system calls.
    unsafe { command.pre_exec(move || start_clean(slave_fd, umask, file_limit)) };
    let program = request.program.display();
    let mut child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            anyhow!("cannot run {program}: no such program; check its name and PATH")
        }
        _ => anyhow!("cannot run {program}: {error}"),
    })?;
    let pipes = [child.stdin.take().map(OwnedFd::from), child.stdout.take().map(OwnedFd::from)];
    let descriptors = [master].into_iter().chain(pipes.into_iter().flatten()).collect();
    Ok(Child {
        pid: Pid::from_raw(child.id() as i32),
        tty,
        tag: request.tag,
        exit_code: None,
        descriptors,
        _slave: slave,
    })
}

fn open_terminal(request: &Spawn) -> anyhow::Result<(OwnedFd, File, String)> {
    let size = PtySize { rows: request.size.rows, cols: request.size.cols, ..PtySize::default() };
    let pair = native_pty_system().openpty(size)?;
    let (master, tty) =
        pair.master.as_raw_fd().zip(pair.master.tty_name()).context("it has no name")?;
    // SAFETY: `pair` keeps the descriptor open until this function returns.
    let master = unsafe { BorrowedFd::borrow_raw(master) }.try_clone_to_owned()?;
    let slave = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(&tty)?;
    let mut modes = tcgetattr(&slave)?;
    // Terminal windows set this, so that Backspace erases a whole character.
    modes.input_flags |= InputFlags::IUTF8;
    tcsetattr(&slave, SetArg::TCSANOW, &modes)?;
    Ok((master, slave, tty.to_string_lossy().into()))
}

fn start_clean(slave: RawFd, umask: u32, (soft, hard): FileLimit) -> io::Result<()> {
    setsid()?;
    // SAFETY: These calls take plain numbers, and the default action is valid for any signal.
    let failed = unsafe {
        (1..SIGNAL_COUNT).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        libc::umask(umask as libc::mode_t);
        libc::ioctl(slave, libc::TIOCSCTTY as _, 0) == -1
    };
    if failed {
        return Err(io::Error::last_os_error());
    }
    SigSet::empty().thread_set_mask()?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)
}
