//! The lines that Kward writes to a shell's command pipe, and the answers that come back.
//!
//! The shell's own standard output is the answer pipe, and its standard error is /dev/null, which
//! swallows its prompts. Only a user's command is connected to the terminal. Each of our words has
//! a backslash, against aliases.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use kward_proto::ids::JobId;
use kward_proto::syntax::quote;

use super::dialect::Dialect;
use crate::job::environment::NO_PAGERS;

/// An answer holds every variable's value in sh. Anything longer is not an answer.
const MAX_PENDING: usize = 16 << 20;

pub struct Run<'a> {
    pub job: JobId,
    pub line: &'a str,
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
}

impl Script {
    pub fn new(dialect: Dialect, tty: &str) -> Self {
        Self {
            dialect,
            tty: quote(tty),
            nonce: RandomState::new().hash_one(()),
            question: 0,
            pending: Vec::new(),
        }
    }

    pub fn prelude(&self) -> String {
        format!(
            "{}__kward_return() {{ return \"$1\"; }}; export KWARD_JOB\n",
            self.dialect.prelude()
        )
    }

    pub fn define_aliases(&self, aliases: &BTreeMap<String, String>) -> String {
        let define = |(name, value)| {
            format!("{} alias {}\n", self.dialect.builtin(), quote(&format!("{name}={value}")))
        };
        aliases.iter().map(define).collect()
    }

    /// From now on, only an answer to the lines made after this counts.
    pub fn next_question(&mut self) {
        self.question += 1;
    }

    /// Asks for the status and the folder. The shell reads it once it has finished the line before.
    pub fn ask(&self) -> String {
        format!(
            "{} \"${{__kward_status:-$?}}\" \"${{PWD-}}\" {}\n",
            self.begin_answer(),
            self.tag("end")
        )
    }

    /// Runs the prompt's hooks, then asks for what [`super::Inventory::update`] takes.
    pub fn ask_inventory(&self, last_status: u8) -> String {
        let (builtin, tty) = (self.dialect.builtin(), &self.tty);
        format!(
            "{{ \\__kward_hooks {last_status} {tty} </dev/null >/dev/null; {} \"${{PATH-}}\"; {builtin} alias; \
             {builtin} printf '\\0'; \\__kward_names; }} || \\:; {builtin} printf '\\0%s\\0' {}\n",
            self.begin_answer(),
            self.tag("end")
        )
    }

    /// Answers, then runs the user's line.
    pub fn run(&self, run: &Run<'_>) -> String {
        let (Run { job, line, last_status, .. }, tty) = (run, &self.tty);
        // `$?` is saved inside the eval, so that the eval itself never fails under `set -e`.
        let body = quote(&format!(
            "{{ \\__kward_return {last_status} && \\:; }} 2>/dev/null; {line}\n\n{{ __kward_status=$?; }} 2>/dev/null"
        ));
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
            "KWARD_JOB={job} __kward_status=; {}; {pagers}{builtin} eval {body} {streams}; \\__kward_after $?\n",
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
        self.pending.clear();
        Some(fields)
    }

    fn begin_answer(&self) -> String {
        format!("{} printf '%s\\0' {}", self.dialect.builtin(), self.tag("start"))
    }

    fn tag(&self, part: &str) -> String {
        format!("kward-{:x}-{}-{part}", self.nonce, self.question)
    }
}
