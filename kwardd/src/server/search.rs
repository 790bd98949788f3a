//! `kward search`: every job's log, and the lines that no log holds.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use kward_proto::ansi::ESC;
use kward_proto::ids::JobId;
use kward_proto::job::Privacy;
use kward_proto::request::{Reply, Search};
use kward_proto::text;
use regex::bytes::{Regex, RegexBuilder};
use tokio::sync::mpsc;

use super::connection::Connection;
use super::logs::WITHHELD;
use crate::daemon::Daemon;
use crate::job::{Ring, line_offset};
use crate::store::Mark;

/// Jobs taken from the store at a time, which bounds the memory that a search needs.
const BATCH: u32 = 1000;
/// Fits in the processor's cache, between reading and searching.
const READ_SIZE: usize = 128 << 10;

type LogFiles = BTreeMap<JobId, Vec<(Mark, PathBuf)>>;

/// A job's last lines. Its log is searched too, unless they are all of it.
struct Source {
    job: JobId,
    ring: Ring,
    is_logged: bool,
}

pub async fn handle(
    search: Search,
    daemon: &Daemon,
    client: &mut Connection,
) -> anyhow::Result<Reply> {
    let pattern = if search.is_literal { regex::escape(&search.pattern) } else { search.pattern };
    let regex = RegexBuilder::new(&pattern)
        .case_insensitive(search.ignores_case)
        .multi_line(true)
        .build()
        .map_err(|error| {
            let text = error.to_string();
            anyhow!(
                "the pattern is not a regular expression ({}); add -F for plain text",
                text.lines().last().unwrap_or_default().trim_start_matches("error: ")
            )
        })?;
    daemon.running_jobs().iter().for_each(|job| job.output.borrow_mut().flush_log());
    let (mut files, mut after, mut has_match, mut has_private) =
        (None::<Arc<LogFiles>>, JobId(0), false, false);
    loop {
        let stored = daemon.database.final_lines_after(after, BATCH).await;
        let last = stored.last().map(|(job, _)| *job).filter(|_| stored.len() == BATCH as usize);
        let mut sources: BTreeMap<_, _> = (stored.into_iter())
            .map(|(job, lines)| {
                (
                    job,
                    Source {
                        job,
                        ring: Ring::of_lines(lines.first, &lines.text, lines.is_whole),
                        is_logged: true,
                    },
                )
            })
            .collect();
        for (&id, job) in
            daemon.jobs.borrow().range(JobId(after.0 + 1)..=last.unwrap_or(JobId(u64::MAX)))
        {
            let mut output = job.output.borrow_mut();
            has_private |= output.privacy() != Privacy::Public;
            sources.insert(
                id,
                Source { job: id, ring: output.public_copy(), is_logged: job.policy.is_logged },
            );
        }
        if files.is_none() && sources.values().any(Source::needs_log) {
            files = Some(Arc::new(daemon.logs.files().await));
        }
        let (sender, mut found) = mpsc::channel(2);
        let (regex, files) = (regex.clone(), files.clone().unwrap_or_default());
        let work = tokio::task::spawn_blocking(move || {
            let mut searcher =
                Searcher { regex, sender, out: Vec::new(), buffer: Vec::new(), plain: Vec::new() };
            sources
                .into_values()
                .try_for_each(|source| searcher.job(&source, &files))
                .and_then(|()| searcher.send())
        });
        while let Some(lines) = client.unless_gone(found.recv()).await? {
            has_match = true;
            client.send(&Reply::Output(lines)).await?;
        }
        work.await.context("the search failed")?;
        match last {
            Some(last) => after = last,
            None => break,
        }
    }
    if has_private {
        client.send(&Reply::Note(WITHHELD.into())).await?;
    }
    Ok(Reply::Ended { exit_code: (!has_match).into() })
}

impl Source {
    fn needs_log(&self) -> bool {
        self.is_logged && !self.ring.is_whole()
    }
}

/// Its methods return `None` once the client has gone.
struct Searcher {
    regex: Regex,
    sender: mpsc::Sender<Vec<u8>>,
    out: Vec<u8>,
    buffer: Vec<u8>,
    plain: Vec<u8>,
}

impl Searcher {
    fn job(&mut self, source: &Source, files: &LogFiles) -> Option<()> {
        let mut searched = 0;
        for (start, path) in
            files.get(&source.job).filter(|_| source.needs_log()).into_iter().flatten()
        {
            // A file may have gone since the folder was read.
            if let Ok(file) = File::open(path) {
                searched = self.file(source.job, start.line, file)?;
            }
        }
        let kept = source.ring.kept();
        let first = searched.max(kept.start);
        self.lines(source.job, first, &source.ring.text(first..kept.end)).map(drop)
    }

    /// Returns the number of the line after the file's last whole one.
    fn file(&mut self, job: JobId, mut line: u64, mut file: File) -> Option<u64> {
        let (mut buffer, mut held) = (std::mem::take(&mut self.buffer), 0);
        loop {
            buffer.resize(buffer.len().max(held + READ_SIZE), 0);
            let count = file.read(&mut buffer[held..held + READ_SIZE]).unwrap_or(0);
            let whole =
                memchr::memrchr(b'\n', &buffer[held..held + count]).map_or(0, |end| held + end + 1);
            if count == 0 {
                // Only a line that is longer than a file is left without its end.
                self.lines(job, line, &buffer[..held])?;
                self.buffer = buffer;
                return Some(line);
            }
            line = self.lines(job, line, &buffer[..whole])?;
            buffer.copy_within(whole..held + count, 0);
            held = held + count - whole;
        }
    }

    /// Returns the number of the line that follows.
    fn lines(&mut self, job: JobId, mut line: u64, styled: &[u8]) -> Option<u64> {
        let mut rest = styled;
        if memchr::memchr(ESC, styled).is_some() {
            self.plain.clear();
            text::strip(styled, false, &mut self.plain);
            rest = &self.plain;
        }
        let count_lines = |text: &[u8]| memchr::memchr_iter(b'\n', text).count() as u64;
        while let Some(found) = self.regex.find(rest).filter(|_| !rest.is_empty()) {
            let start = memchr::memrchr(b'\n', &rest[..found.start()]).map_or(0, |end| end + 1);
            let (before, from) = rest.split_at(start);
            let (whole, after) = from.split_at(line_offset(from, 1));
            let text = whole.strip_suffix(b"\n").unwrap_or(whole);
            line += count_lines(before);
            // The match may have gone on past the end of the line.
            if !whole.is_empty() && (found.end() <= start + text.len() || self.regex.is_match(text))
            {
                _ = write!(self.out, "{job}:{}:", line + 1);
                self.out.extend_from_slice(text);
                self.out.push(b'\n');
            }
            (line, rest) = (line + count_lines(whole), after);
        }
        line += count_lines(rest);
        if self.out.len() > READ_SIZE / 2 {
            self.send()?;
        }
        (!self.sender.is_closed()).then_some(line)
    }

    fn send(&mut self) -> Option<()> {
        std::mem::take(&mut self.out)
            .chunks(1 << 20)
            .try_for_each(|piece| self.sender.blocking_send(piece.into()).ok())
    }
}
