//! Going on as the newly installed client, once the daemon has moved to another protocol.

use std::os::unix::process::CommandExt;
use std::process::Command;

use kward_proto::ids::{JobId, TabId};
use kward_proto::job::RESUME_VARIABLE;
use kward_proto::request::Position;
use serde::{Deserialize, Serialize};

use super::{Address, Trouble};

/// How far a command had got. A newer client reads it, so fields are only ever added.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resume {
    /// The job that it has started, or has asked to stop.
    pub job: Option<JobId>,
    pub position: Option<Position>,
    pub tab: Option<TabId>,
}

/// It travels up as an error, so that the terminal is put back on the way.
#[derive(Debug, thiserror::Error)]
#[error("the daemon has been upgraded")]
pub struct Upgraded(Resume);

impl Resume {
    /// What the client that this one replaced has passed on.
    pub fn inherited() -> Self {
        std::env::var(RESUME_VARIABLE)
            .ok()
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_default()
    }
}

impl Upgraded {
    /// For a failure to reconnect. A first connection never leads here, so there is no loop.
    pub fn instead_of(error: anyhow::Error, address: &Address, resume: Resume) -> anyhow::Error {
        match Trouble::of(&error) {
            Some(Trouble::OtherProtocol(_)) if address.host.is_none() => Self(resume).into(),
            _ => error,
        }
    }

    /// Returns only if it fails.
    pub fn exec(&self) -> anyhow::Error {
        let mut arguments = std::env::args_os();
        let mut command = Command::new(arguments.next().unwrap_or("kward".into()));
        let error = command
            .args(arguments)
            .env(RESUME_VARIABLE, serde_json::to_string(&self.0).unwrap_or_default())
            .exec();
        anyhow::Error::from(error).context(
            "the daemon has been upgraded, and the new kward does not start; your jobs go on",
        )
    }
}
