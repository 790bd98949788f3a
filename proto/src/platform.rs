//! The calls that differ between Linux and macOS.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::PathBuf;

use nix::libc;
use nix::unistd::{Pid, Uid};

/// What `sockaddr_un` holds.
pub const MAX_SOCKET_PATH: usize = if cfg!(target_os = "linux") { 107 } else { 103 };

/// Whether a program is blocked in a read of this terminal, which is open without blocking. Linux
/// turns a second reader away meanwhile, even one that asks for nothing. macOS does not tell.
pub fn is_being_read(terminal: &File) -> bool {
    cfg!(target_os = "linux")
        && nix::unistd::read(terminal, &mut []) == Err(nix::errno::Errno::EAGAIN)
}

/// Whether the other end of a Unix socket runs as this user.
pub fn peer_is_same_user(socket: &impl AsFd) -> io::Result<bool> {
    #[cfg(target_os = "linux")]
    let uid = {
        use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
        Uid::from_raw(getsockopt(socket, PeerCredentials)?.uid())
    };
    #[cfg(not(target_os = "linux"))]
    let uid = nix::unistd::getpeereid(socket)?.0;
    Ok(uid == Uid::effective())
}

/// Keeps every descriptor past standard error from the programs that this process starts.
pub fn seal_inherited_descriptors() {
    let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for fd in entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()) {
        if fd > libc::STDERR_FILENO {
            // SAFETY: Setting a flag touches no memory, and fails cleanly on a closed descriptor.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

/// Whether a process is known to be suspended, as by Ctrl+Z.
pub fn is_suspended(pid: Pid) -> bool {
    #[cfg(target_os = "linux")]
    return std::fs::read(format!("/proc/{pid}/stat")).is_ok_and(|stat| {
        memchr::memrchr(b')', &stat).is_some_and(|name_end| stat.get(name_end + 2) == Some(&b'T'))
    });
    #[cfg(not(target_os = "linux"))]
    return std::process::Command::new("/bin/ps")
        .args(["-o", "state=", "-p", &pid.to_string()])
        .output()
        .is_ok_and(|output| output.stdout.starts_with(b"T"));
}

/// Hands freed memory back to the system, which glibc does not do by itself.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: The call has no preconditions.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Asks the scheduler for short turns, so that this thread gets a core at once when a key arrives
/// on a busy machine. It gains no larger share by it. Linux before 6.12 ignores the request.
pub fn prefer_short_turns() {
    #[cfg(target_os = "linux")]
    {
        const SHORTEST_TURN_NS: u64 = 100_000;
        let size = size_of::<libc::sched_attr>();
        // SAFETY: The struct is plain numbers, and both calls get its real size.
        unsafe {
            let mut attributes: libc::sched_attr = std::mem::zeroed();
            let is_known =
                libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0;
            if is_known && attributes.sched_policy == libc::SCHED_OTHER as u32 {
                attributes.sched_runtime = SHORTEST_TURN_NS;
                libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
            }
        }
    }
}

/// A file that lies in memory. macOS has none that can be written to, so there it is a deleted one.
pub fn anonymous_memory() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(
        nix::sys::memfd::memfd_create(c"kward", nix::sys::memfd::MFdFlags::MFD_CLOEXEC)?.into()
    );
    #[cfg(not(target_os = "linux"))]
    {
        let (file, path) = nix::unistd::mkstemp(&std::env::temp_dir().join("kward.XXXXXX"))?;
        std::fs::remove_file(path)?;
        nix::fcntl::fcntl(&file, nix::fcntl::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC))?;
        Ok(file.into())
    }
}

/// The program that a process runs, even if it has been deleted. macOS has no way to run it again.
pub fn program_of(pid: Pid) -> Option<File> {
    cfg!(target_os = "linux").then(|| File::open(format!("/proc/{pid}/exe")).ok())?
}

/// A path that starts the program in an open file.
pub fn program_in(file: &File) -> Option<PathBuf> {
    cfg!(target_os = "linux").then(|| format!("/proc/self/fd/{}", file.as_raw_fd()).into())
}

/// For a process that was started from an open file, and so is named for its descriptor.
pub fn name_process(name: &CStr) {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_name(name);
    #[cfg(not(target_os = "linux"))]
    let _ = name;
}
