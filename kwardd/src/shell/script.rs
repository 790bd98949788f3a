//! The lines that Kward writes to a shell's command pipe, and the reports that come back.
//!
//! The shell's own standard output is the report pipe, and its standard error is /dev/null, which
//! swallows its prompts. Only a user's command is connected to the terminal. Each of our words has
//! a backslash, against aliases.

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use kward_proto::ids::JobId;

use crate::job::environment::NO_PAGERS;

/// Anything else that reaches the pipe, such as the output of a trap, is dropped past this size.
const MAX_PENDING: usize = 1 << 20;

/// Keeps our lines out of the shell's history, and defines how `$?` is restored.
pub const PRELUDE: &str = "\\command [ -z \"${BASH_VERSION-}\" ] || \\command set +o history +H\n__kward_return() { \\return \"$1\"; }\n";

pub struct Run<'a> {
    pub job: JobId,
    pub line: &'a str,
    pub tty: &'a str,
    pub last_status: u8,
    pub is_captured: bool,
}

/// What the shell says of itself when asked.
#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub status: u8,
    pub cwd: PathBuf,
}

pub struct Script {
    nonce: u64,
    question: u64,
    pending: Vec<u8>,
}

impl Script {
    pub fn new() -> Self {
        Self { nonce: RandomState::new().hash_one(()), question: 0, pending: Vec::new() }
    }

    /// From now on, only an answer to the lines made after this counts.
    pub fn next_question(&mut self) {
        self.question += 1;
    }

    /// Asks for a report. The shell reads it once it has finished the line before.
    pub fn ask(&self) -> String {
        format!(
            "\\command printf '%s\\0' {} \"${{__kward_status:-$?}}\" \"${{PWD-}}\"\n",
            self.tag()
        )
    }

    /// Reports, then runs the user's line.
    pub fn run(&self, run: &Run<'_>) -> String {
        let Run { job, line, last_status, .. } = run;
        // `$?` is saved inside the eval, so that the eval itself never fails under `set -e`.
        let body = format!(
            "{{ \\__kward_return {last_status} && \\:; }} 2>/dev/null; {line}\n\n{{ __kward_status=$?; }} 2>/dev/null"
        );
        let (body, tty) = (quote(&body), quote(run.tty));
        let (pagers, streams) = match run.is_captured {
            true => (
                NO_PAGERS.map(|(name, value)| format!("{name}={value} ")).concat(),
                format!("</dev/null 1<>{tty} 2>&1"),
            ),
            false => (String::new(), format!("<>{tty} >&0 2>&0")),
        };
        format!(
            "KWARD_JOB={job} __kward_status=; {}; {pagers}\\command eval {body} {streams}\n",
            self.ask().trim_end()
        )
    }

    pub fn receive(&mut self, bytes: &[u8]) {
        if self.pending.len() > MAX_PENDING {
            self.pending.clear();
        }
        self.pending.extend_from_slice(bytes);
    }

    /// The answer to the current question, once it has arrived.
    pub fn take_report(&mut self) -> Option<Report> {
        let start = memchr::memmem::find(&self.pending, self.tag().as_bytes())?;
        let fields: Vec<_> = self.pending[start..].splitn(4, |&byte| byte == 0).collect();
        let [_, status, cwd, _] = fields[..] else { return None };
        let report = Report {
            status: kward_proto::ansi::number(status) as u8,
            cwd: OsStr::from_bytes(cwd).into(),
        };
        self.pending.clear();
        Some(report)
    }

    fn tag(&self) -> String {
        format!("kward-{:x}-{}-", self.nonce, self.question)
    }
}

/// Single quotes keep everything literal in every POSIX shell, `!` and line ends included.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace('\0', ""))
}
