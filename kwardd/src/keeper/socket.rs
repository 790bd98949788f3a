//! The listening socket and its file.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use listenfd::ListenFd;
use nix::sys::stat::{Mode, umask};

pub struct Socket {
    pub listener: UnixListener,
    path: PathBuf,
    file: Option<(u64, u64)>,
    /// systemd removes its own socket file.
    is_ours: bool,
}

/// The socket that systemd passed, with its path.
pub fn activated() -> anyhow::Result<Option<(UnixListener, PathBuf)>> {
    let Some(listener) =
        ListenFd::from_env().take_unix_listener(0).context("cannot use the passed socket")?
    else {
        return Ok(None);
    };
    let path =
        listener.local_addr()?.as_pathname().context("the passed socket has no path")?.into();
    Ok(Some((listener, path)))
}

impl Socket {
    pub fn adopt(listener: UnixListener, path: &Path) -> Self {
        Self { listener, path: path.into(), file: identity(path), is_ours: false }
    }

    /// The caller holds the lock, so any socket already at `path` is stale.
    pub fn bind(path: &Path) -> anyhow::Result<Self> {
        if let Ok(metadata) = fs::symlink_metadata(path) {
            if !metadata.file_type().is_socket() {
                bail!("{} is not a socket; move it, or set KWARD_SOCKET", path.display());
            }
            fs::remove_file(path)?;
        }
        let mask = umask(Mode::from_bits_truncate(0o177));
        let listener = UnixListener::bind(path);
        umask(mask);
        let listener = listener.with_context(|| format!("cannot listen on {}", path.display()))?;
        Ok(Self { listener, path: path.into(), file: identity(path), is_ours: true })
    }

    pub fn is_in_place(&self) -> bool {
        identity(&self.path) == self.file
    }

    pub fn remove(&self) {
        if self.is_ours && self.is_in_place() {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::symlink_metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}
