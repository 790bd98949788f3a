//! Tabs, as clients see them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::agent::AgentActivity;
use crate::ids::{JobId, TabId};
use crate::paths::as_bytes;

/// Where a submitted line goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    #[default]
    Chat,
    Shell,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TabInfo {
    pub id: TabId,
    pub name: String,
    #[serde(with = "as_bytes")]
    pub workspace: PathBuf,
    pub mode: Mode,
    #[serde(with = "as_bytes")]
    pub shell_cwd: PathBuf,
    /// The job that has the keys.
    pub foreground: Option<JobId>,
    pub activity: Activity,
    pub agent: AgentActivity,
}

/// Counts of a tab's jobs, for its mark in the tab bar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    pub running: u32,
    /// Running jobs that ask for a password or an answer.
    pub waiting: u32,
    pub unseen: u32,
    pub unseen_failed: u32,
}

/// The text in a tab's composer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub text: String,
    /// A byte offset into the text.
    pub cursor: usize,
}

impl Activity {
    /// These counts, after one job's share of them has gone from `old` to `new`.
    pub fn replace(self, old: Self, new: Self) -> Self {
        Self {
            running: self.running + new.running - old.running,
            waiting: self.waiting + new.waiting - old.waiting,
            unseen: self.unseen + new.unseen - old.unseen,
            unseen_failed: self.unseen_failed + new.unseen_failed - old.unseen_failed,
        }
    }
}

/// A workspace's submitted lines, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub chat: Vec<String>,
    pub shell: Vec<String>,
}

impl History {
    pub const MAX_LINES: usize = 1000;
    /// A thousand lines of this size in each mode still fit in a frame.
    const MAX_LINE_BYTES: usize = 30_000;

    /// A leading space keeps a line out, as in a shell.
    pub fn takes(line: &str) -> bool {
        !line.starts_with(' ') && !line.trim().is_empty() && line.len() <= Self::MAX_LINE_BYTES
    }

    pub fn lines(&self, mode: Mode) -> &[String] {
        match mode {
            Mode::Chat => &self.chat,
            Mode::Shell => &self.shell,
        }
    }

    pub fn add(&mut self, mode: Mode, line: String) {
        let lines = if mode == Mode::Chat { &mut self.chat } else { &mut self.shell };
        lines.retain(|older| *older != line);
        lines.push(line);
        lines.drain(..lines.len().saturating_sub(Self::MAX_LINES));
    }
}
