//! What the command line asks, and what the daemon replies.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::agent::Mcp;
use crate::ids::{JobId, TabRef};
use crate::job::{JobInfo, Origin, Waiting};
use crate::screen::{Alert, ScreenUpdate, Size};
use crate::session::Attach;
use crate::tab::TabInfo;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// After `Reply::Done`, the connection carries a [`crate::session`].
    Attach(Attach),
    Tabs,
    Jobs {
        all: bool,
    },
    Run(Run),
    Logs(Logs),
    Wait(Vec<JobId>),
    /// Replies at once. `Wait` learns when the jobs have ended.
    Stop(Vec<JobId>),
    /// Replies once the job has taken the bytes.
    Input(Input),
    /// Asks for the pipe to the job's standard input. It comes with `Done`, which ends the connection.
    Pipe(JobId),
    Resize(JobId, Size),
    Screen(JobId),
    Status,
    /// Refused while any job runs.
    Shutdown,
    /// Ends with status 1 if nothing is found.
    Search(Search),
    Mcp(Mcp),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Search {
    pub pattern: String,
    pub is_literal: bool,
    pub ignores_case: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Random. If the request has to be sent again, it tells the daemon so.
    pub token: u64,
    pub origin: Origin,
    pub tab: Option<TabRef>,
    pub program: Program,
    pub size: Option<Size>,
    /// Standard input is a pipe, for [`Request::Pipe`], instead of the job's terminal.
    pub piped_input: bool,
    /// This connection goes on to follow the job.
    pub is_followed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Program {
    Argv(Vec<OsString>),
    /// For `$SHELL -c`.
    Line(OsString),
    /// For the tab's persistent shell.
    ShellLine(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Logs {
    pub job: JobId,
    pub last: Option<u64>,
    pub follow: Follow,
    /// Where an earlier request got to.
    pub from: Option<Position>,
}

/// A place in a job's output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: u64,
    /// In bytes.
    pub column: usize,
    /// How many of the worker's crashes the job had been through.
    pub crashes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Follow {
    No,
    /// Each line once it is complete.
    Lines,
    /// The lines that have scrolled off, and the screen below them.
    Screen,
    /// As `Lines`, but the job waits rather than let its log drop any that were not sent.
    AllLines,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub job: JobId,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    /// Names the cause and the remedy. It can stand in for any other reply.
    Refused(String),
    Done,
    /// For standard error. More replies follow it.
    Note(String),
    Tabs(Vec<TabInfo>),
    /// Each job with the position of its tab.
    Jobs(Vec<(JobInfo, usize)>),
    Started(JobId),
    Output(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Styled text, cut anywhere, and the place that it leads up to.
    Lines(#[serde(with = "serde_bytes")] Vec<u8>, Position),
    Screen(ScreenUpdate),
    Alert(Alert),
    Ended {
        exit_code: u8,
    },
    Status {
        pid: i32,
        worker_pid: i32,
        store_problem: Option<String>,
    },
    /// To `kward run`: what its job now waits for, and the unfinished line that asks for it.
    Asks(Option<Waiting>, String),
}
