//! The variables and the umask that a job starts with.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use kward_proto::ids::TabId;
use kward_proto::job::Origin;
use kward_proto::screen::Size;
use nix::unistd::{AccessFlags, access};

use crate::keeper::channel::{Spawn, Wiring};

/// What turns paging off in git, man, systemd's tools and programs that follow `PAGER`.
pub const NO_PAGERS: [(&str, &str); 5] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("GH_PAGER", "cat"),
];

/// These describe the client's terminal or job, not the new one.
const STALE: [&str; 3] = ["COLUMNS", "LINES", "KWARD_JOB"];

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Environment(Origin);

impl Environment {
    /// The client's variables, for a job that runs in `cwd`.
    pub fn new(origin: &Origin, cwd: &Path, tab: TabId) -> Self {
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

    pub fn pairs(&self) -> &[(OsString, OsString)] {
        &self.0.env
    }

    pub fn path(&self) -> Vec<PathBuf> {
        self.get("PATH").map(|path| std::env::split_paths(path).collect()).unwrap_or_default()
    }

    /// What a test has put in place of a time limit. Only a debug build lets it.
    pub fn test_time(&self, limit: &str) -> Option<Duration> {
        let seconds =
            self.get(&format!("KWARD_TEST_{limit}_SECONDS")).filter(|_| cfg!(debug_assertions));
        seconds?.to_str()?.parse().ok().map(Duration::from_secs)
    }

    /// rbenv is usually set up by a startup file, which sh does not read.
    pub fn add_rbenv(&mut self) {
        let root = self
            .get("RBENV_ROOT")
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(self.get("HOME")?).join(".rbenv")));
        let Some(root) = root.filter(|root| root.is_dir()) else { return };
        let path = self.path();
        let missing = ["shims", "bin"]
            .map(|name| root.join(name))
            .into_iter()
            .filter(|folder| folder.is_dir() && !path.contains(folder));
        if let Ok(joined) = std::env::join_paths(missing.chain(path.iter().cloned())) {
            self.set("PATH", joined);
        }
        self.set("RBENV_ROOT", root);
    }
}

pub fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

impl Spawn {
    pub fn new(
        argv: Vec<OsString>,
        environment: Environment,
        cwd: &Path,
        size: Size,
        wiring: Wiring,
    ) -> anyhow::Result<Self> {
        let mut argv = argv.into_iter();
        let (program, Origin { env, umask, .. }) =
            (argv.next().context("there is no program to run")?, environment.0);
        Ok(Self {
            program,
            args: argv.collect(),
            env,
            cwd: cwd.into(),
            umask,
            size,
            wiring,
            tag: String::new(),
        })
    }
}
