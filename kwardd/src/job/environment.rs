//! The variables that a job starts with.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use kward_proto::ids::{JobId, TabId};
use kward_proto::job::Origin;

/// What turns paging off in git, man, systemd's tools and programs that follow `PAGER`.
pub const NO_PAGERS: [(&str, &str); 5] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("GH_PAGER", "cat"),
];

/// These describe the client's terminal, and would override the size of the job's own.
const STALE: [&str; 2] = ["COLUMNS", "LINES"];

pub struct Environment(Origin);

impl Environment {
    /// The client's variables, for a job that runs in `cwd`.
    pub fn new(origin: &Origin, cwd: &Path, tab: TabId, job: JobId) -> Self {
        let mut environment = Self(origin.clone());
        STALE.into_iter().for_each(|name| environment.remove(name));
        if origin.var("TERM").is_none_or(|term| term == "dumb") {
            environment.set("TERM", "xterm-256color");
        }
        for (name, value) in [("CLICOLOR", "1"), ("COLORTERM", "truecolor")] {
            if origin.var(name).is_none() {
                environment.set(name, value);
            }
        }
        // The client's own value may keep the name of a link that leads to the same folder.
        if cwd != origin.cwd {
            environment.set("PWD", cwd);
        }
        environment.set("KWARD_TAB", tab.to_string());
        environment.set("KWARD_JOB", job.to_string());
        environment
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.var(name)
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.remove(name);
        self.0.env.push((name.into(), value.into()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.env.retain(|(other, _)| other != name);
    }

    pub fn into_pairs(self) -> Vec<(OsString, OsString)> {
        self.0.env
    }
}
