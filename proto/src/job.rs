//! Jobs, as clients see them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use nix::sys::stat::{Mode, umask};
use serde::{Deserialize, Serialize};

use crate::agent::Sharing;
use crate::ids::{JobId, TabId};
use crate::paths::as_bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Oneoff,
    Shell,
    Capture,
    Agent,
    Card,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Running,
    Done,
    Failed,
    Stopped,
    /// The daemon ended while it ran.
    Interrupted,
}

/// What a running job has asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Waiting {
    Password,
    Question,
}

/// Whether a job has output that followed the user's typing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Privacy {
    Public,
    Shown,
    Folded,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobInfo {
    pub id: JobId,
    pub tab: TabId,
    /// The id of its card, which is that of its first run or of the Run card that it was, and which run it is, counted from 1.
    pub card: JobId,
    pub run: u32,
    pub is_from_cli: bool,
    pub kind: Kind,
    /// Empty for what a shell's background jobs print between commands.
    pub command: String,
    #[serde(with = "as_bytes")]
    pub cwd: PathBuf,
    pub state: State,
    /// 128 + n after signal n.
    pub exit_code: Option<u8>,
    pub pid: Option<i32>,
    pub started_at: SystemTime,
    /// Set once the job has ended.
    pub duration: Option<Duration>,
    pub privacy: Privacy,
    pub waiting: Option<Waiting>,
    /// What Kward has to say about the job, such as that a limit was reached.
    pub notes: Vec<String>,
    pub sharing: Sharing,
}

impl JobInfo {
    /// The first run of a card, starting now.
    pub fn starting(id: JobId, tab: TabId, kind: Kind, command: String, cwd: PathBuf) -> Self {
        Self {
            id,
            tab,
            card: id,
            run: 1,
            is_from_cli: false,
            kind,
            command,
            cwd,
            state: State::Running,
            exit_code: None,
            pid: None,
            started_at: SystemTime::now(),
            duration: None,
            privacy: Privacy::Public,
            waiting: None,
            notes: Vec::new(),
            sharing: Sharing::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.state == State::Running
    }

    pub fn elapsed(&self) -> Duration {
        self.duration.unwrap_or_else(|| self.started_at.elapsed().unwrap_or_default())
    }
}

/// What a job inherits from the client that starts it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(with = "as_bytes")]
    pub cwd: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub umask: u32,
}

/// How a client tells its own successor where to go on. No job inherits it.
pub const RESUME_VARIABLE: &str = "KWARD_RESUME";

impl Origin {
    /// Its folder is empty if the current one has been deleted, which the daemon refuses where it matters.
    pub fn current() -> Self {
        let mask = umask(Mode::empty());
        umask(mask);
        #[allow(clippy::useless_conversion, reason = "the mode is 16 bits wide on macOS")]
        let umask = mask.bits().into();
        let env = std::env::vars_os().filter(|(name, _)| name != RESUME_VARIABLE).collect();
        Self { cwd: std::env::current_dir().unwrap_or_default(), env, umask }
    }

    /// The value of a variable, unless it is unset or empty.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.env.iter().find(|(key, _)| key == name)?;
        (!value.is_empty()).then_some(value)
    }
}
