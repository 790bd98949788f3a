//! The lines that Kward writes to a shell's command pipe, and the answers that come back.
//!
//! The shell's own output and errors go to the answer pipe, where its prompts are dropped. Only a user's command is connected to the terminal. Each of our words has
//! a backslash, against aliases, and each line a leading space, against zsh's history.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use kward_proto::ids::JobId;
use kward_proto::syntax::{self, quote};

use super::dialect::Dialect;
use crate::job::environment::NO_PAGERS;

/// An answer holds every variable's value in sh. Anything longer is not an answer.
const MAX_PENDING: usize = 16 << 20;

pub struct Run<'a> {
    pub job: JobId,
    pub line: &'a str,
    /// For the shell's `history` built-in to list.
    pub typed: Option<&'a str>,
    /// Commands that bring the environment up to date first.
    pub refresh: &'a str,
    pub last_status: u8,
    pub is_captured: bool,
}

pub struct Script {
    dialect: Dialect,
    /// Quoted. With `/dev/tty` instead, tmux refuses to start and `$(tty)` is useless.
    tty: String,
    nonce: u64,
    question: u64,
    pending: Vec<u8>,
    job_notices: Vec<u8>,
}

impl Script {
    pub fn new(dialect: Dialect, tty: &str) -> Self {
        Self {
            dialect,
            tty: quote(tty),
            nonce: RandomState::new().hash_one(()),
            question: 0,
            pending: Vec::new(),
            job_notices: Vec::new(),
        }
    }

    pub fn prelude(&self) -> String {
        format!(
            "{}__kward_return() {{ return \"$1\"; }}; export KWARD_JOB; exec 2>&1\n{}",
            self.dialect.prelude(),
            self.dialect.forget_history()
        )
    }

    pub fn define_aliases(&self, aliases: &BTreeMap<String, String>) -> String {
        // dash has no `--`, and no need of it for a name that starts with a dash.
        let alias = format!(
            "{} alias{}",
            self.dialect.builtin(),
            if self.dialect == Dialect::Sh { "" } else { " --" }
        );
        let define = |(name, value)| format!(" {alias} {}\n", quote(&format!("{name}={value}")));
        aliases.iter().map(define).collect()
    }

    /// From now on, only an answer to the lines made after this counts.
    pub fn next_question(&mut self) {
        self.question += 1;
    }

    /// Asks for the status, the folder and the last job. The shell reads it once it has finished the
    /// line before. However often it is asked, the answer is the same.
    pub fn ask(&self) -> String {
        format!(
            " __kward_status=${{__kward_status:-$?}}; {} \"$__kward_status\" \"${{PWD-}}\" \"${{__kward_job-}}\" {}\n",
            self.begin_answer(),
            self.tag("end")
        )
    }

    /// Runs the prompt's hooks, then asks for what [`super::Inventory::update`] takes.
    pub fn ask_inventory(&self, last_status: u8) -> String {
        let (builtin, tty) = (self.dialect.builtin(), &self.tty);
        format!(
            " {{ \\__kward_hooks {last_status} {tty} </dev/null >/dev/null; {} \"${{PATH-}}\"; {builtin} alias; \
             {builtin} printf '\\0'; \\__kward_names; }} 2>/dev/null || \\:; {builtin} printf '\\0%s\\0' {}\n",
            self.begin_answer(),
            self.tag("end")
        )
    }

    /// Answers, then runs the user's line.
    pub fn run(&self, run: &Run<'_>) -> String {
        let (Run { job, line, last_status, refresh, .. }, tty) = (run, &self.tty);
        let restore = format!(
            "{{ \\__kward_return {last_status} \"${{__kward_last-}}\" && \\: \"${{__kward_last-}}\"; }} 2>/dev/null"
        );
        // `$?` is saved inside the eval, so that the eval itself never fails under `set -e`. An
        // unfinished line would take those words for its own.
        let is_whole = syntax::parse(line).unfinished.is_none();
        let save = if is_whole { self.dialect.save_status() } else { "" };
        let body = quote(&format!("{restore}; {line}{save}"));
        let remember = run
            .typed
            .zip(self.dialect.add_to_history())
            .map(|(typed, add)| format!("{add} {}; ", quote(typed)))
            .unwrap_or_default();
        let (pagers, streams) = match run.is_captured {
            true => (
                self.dialect
                    .lend(&NO_PAGERS.map(|(name, value)| format!("{name}={value} ")).concat()),
                format!("</dev/null 1<>{tty} 2>&1"),
            ),
            false => (String::new(), format!("<>{tty} >&0 2>&0")),
        };
        let (answer, builtin) = (self.ask(), self.dialect.builtin());
        format!(
            " KWARD_JOB={job} __kward_job={job}; {}; __kward_status=; {refresh}{remember}{pagers}{builtin} eval {body} {streams}; \\__kward_after $?\n",
            answer.trim_end()
        )
    }

    pub fn receive(&mut self, bytes: &[u8]) {
        if self.pending.len() > MAX_PENDING {
            self.pending.clear();
        }
        self.pending.extend_from_slice(bytes);
    }

    /// The fields of the answer to the current question, once it has arrived. Anything else on the
    /// pipe, such as the output of a trap, is dropped.
    pub fn take_answer(&mut self) -> Option<Vec<Vec<u8>>> {
        let end =
            memchr::memmem::find(&self.pending, format!("\0{}\0", self.tag("end")).as_bytes())?;
        let start = memchr::memmem::rfind(&self.pending[..end], self.tag("start").as_bytes())
            .unwrap_or(end);
        let fields =
            self.pending[start..end].split(|&byte| byte == 0).skip(1).map(Into::into).collect();
        for line in self.pending[..start].split(|&byte| byte == b'\n').filter_map(job_notice) {
            self.job_notices.extend([line, b"\r\n"].concat());
        }
        // What follows the answer may be a notice too.
        self.pending.drain(..=end);
        Some(fields)
    }

    /// What the shell has said between commands about its background jobs.
    pub fn take_job_notices(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.job_notices)
    }

    fn begin_answer(&self) -> String {
        format!("{} printf '%s\\0' {}", self.dialect.builtin(), self.tag("start"))
    }

    fn tag(&self, part: &str) -> String {
        format!("kward-{:x}-{}-{part}", self.nonce, self.question)
    }
}

/// A line such as `[1]+  Done  sleep 9`, without the prompts before it.
fn job_notice(line: &[u8]) -> Option<&[u8]> {
    let notice = &line[memchr::memchr(b'[', line)?..];
    let (number, rest) =
        notice[1..].split_at(notice[1..].iter().take_while(|byte| byte.is_ascii_digit()).count());
    let state = rest.strip_prefix(b"]")?.iter().find(|byte| !b"+- ".contains(byte))?;
    (!number.is_empty() && state.is_ascii_uppercase()).then_some(notice)
}
