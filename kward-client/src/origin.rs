//! What this process hands on to the jobs that it starts.

use kward_proto::job::Origin;
use nix::sys::stat::{Mode, umask};

/// Its folder is empty if the current one has been deleted, which the daemon refuses where it matters.
pub fn current() -> Origin {
    let mask = umask(Mode::empty());
    umask(mask);
    #[allow(clippy::useless_conversion, reason = "the mode is 16 bits wide on macOS")]
    let umask = mask.bits().into();
    Origin {
        cwd: std::env::current_dir().unwrap_or_default(),
        env: std::env::vars_os().collect(),
        umask,
    }
}
