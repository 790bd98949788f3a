//! Where Kward keeps its files.

use std::ffi::OsString;
use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{Uid, User};

use crate::platform::MAX_SOCKET_PATH;

#[derive(Clone, Debug)]
pub struct Paths {
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub socket: PathBuf,
}

impl Paths {
    pub fn from_env() -> io::Result<Self> {
        let paths = Self::resolve(
            |name| std::env::var_os(name),
            &std::env::current_dir().unwrap_or_default(),
        )?;
        if paths.socket.as_os_str().len() > MAX_SOCKET_PATH {
            return Err(io::Error::other(format!(
                "the socket path {} is longer than {MAX_SOCKET_PATH} bytes; set KWARD_SOCKET to a shorter one",
                paths.socket.display()
            )));
        }
        Ok(paths)
    }

    /// The paths of a process that has these variables and runs in `cwd`.
    pub fn resolve(variable: impl Fn(&str) -> Option<OsString>, cwd: &Path) -> io::Result<Self> {
        let path =
            |name| variable(name).filter(|value| !value.is_empty()).map(|value| cwd.join(value));
        let home = path("HOME")
            .or_else(|| Some(User::from_uid(Uid::current()).ok()??.dir))
            .ok_or_else(|| io::Error::other("this user has no home folder; set HOME"))?;
        // The XDG specification says to ignore a relative value.
        let state = variable("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute())
            .unwrap_or_else(|| home.join(".local/state"))
            .join("kward");
        Ok(Self {
            config: path("KWARD_CONFIG_PATH").unwrap_or_else(|| home.join(".kward/config.json")),
            // The runtime folder is gone after logout, and some logins have none.
            socket: path("KWARD_SOCKET").unwrap_or_else(|| state.join("kwardd.sock")),
            state,
            home,
        })
    }

    pub fn lock(&self) -> PathBuf {
        self.socket.with_added_extension("lock")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.state.join("kwardd.log")
    }
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Options that create a file only its owner can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).truncate(false).mode(0o600);
    options
}

/// `path` with the home folder written as `~`.
pub fn abbreviate(path: &Path, home: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
        Ok(rest) if home.parent().is_some() => format!("~/{}", rest.display()),
        _ => path.display().to_string(),
    }
}

/// Serde's own `Path` impls refuse names that are not UTF-8.
pub mod as_bytes {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(path.as_os_str().as_bytes())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        serde_bytes::deserialize(deserializer).map(|bytes| OsString::from_vec(bytes).into())
    }
}
