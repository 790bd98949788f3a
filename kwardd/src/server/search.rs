//! `kward search`: every job's log, and the lines that no log holds.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::anyhow;
use kward_proto::ansi::ESC;
use kward_proto::bulk::count_lines;
use kward_proto::bulk::strip;
use kward_proto::ids::JobId;
use kward_proto::job::Privacy;
use kward_proto::request::{Reply, Search};
use regex::bytes::{Regex, RegexBuilder};
use tokio::sync::mpsc;

use super::connection::Connection;
use super::logs::WITHHELD;
use crate::daemon::Daemon;
use crate::job::{Ring, line_offset};
use crate::store::{FinalLines, Mark};

/// Jobs taken from the store at a time, which bounds the memory that a search needs.
const BATCH: u32 = 1000;
/// Enough for all the files of one log, whose first is the largest.
const AT_ONCE: usize = 6;
/// Fits in the processor's cache, between reading and searching.
const READ_SIZE: usize = 128 << 10;

/// What one thread searches in one go: a log file, then the lines that come after it.
struct Part {
    job: JobId,
    file: Option<(Mark, PathBuf)>,
    last_lines: Option<Ring>,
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
    let (mut files, mut after, mut has_match, mut has_private) = (None, JobId(0), false, false);
    loop {
        let stored = daemon.database.final_lines_after(after, BATCH).await;
        let last = stored.last().map(|(job, _)| *job).filter(|_| stored.len() == BATCH as usize);
        let restore = |(job, lines): (JobId, FinalLines)| {
            (job, (Ring::of_lines(lines.first, &lines.text, lines.is_whole), true))
        };
        let mut rings: BTreeMap<_, _> = stored.into_iter().map(restore).collect();
        for (&id, job) in
            daemon.jobs.borrow().range(JobId(after.0 + 1)..=last.unwrap_or(JobId(u64::MAX)))
        {
            let mut output = job.output.borrow_mut();
            has_private |= output.privacy() != Privacy::Public;
            rings.insert(id, (output.public_copy(), job.policy.is_logged));
        }
        let mut parts = Vec::new();
        for (job, (ring, is_logged)) in rings {
            let needs_log = is_logged && !ring.is_whole();
            if needs_log && files.is_none() {
                files = Some(daemon.logs.files().await);
            }
            let mut own = files
                .as_mut()
                .filter(|_| needs_log)
                .and_then(|files| files.remove(&job))
                .unwrap_or_default();
            let last_file = own.pop();
            parts.extend(own.into_iter().map(|file| Part {
                job,
                file: Some(file),
                last_lines: None,
            }));
            parts.push(Part { job, file: last_file, last_lines: Some(ring) });
        }
        has_match |= send_matches(parts, &regex, client).await?;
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

/// Searches several parts at once, and sends what they find in order. Returns whether there was any.
async fn send_matches(
    parts: Vec<Part>,
    regex: &Regex,
    client: &mut Connection,
) -> anyhow::Result<bool> {
    let (mut parts, mut under_way, mut has_match) =
        (parts.into_iter().peekable(), VecDeque::new(), false);
    loop {
        while under_way.len() < AT_ONCE && parts.peek().is_some() {
            // A thread is worth starting for a file, or for all the short outputs up to the next one.
            let short: Vec<_> =
                std::iter::from_fn(|| parts.next_if(|part| part.file.is_none())).collect();
            let (share, (sender, found)) =
                (short.into_iter().chain(parts.next()), mpsc::channel(2));
            let mut searcher =
                Searcher { regex: regex.clone(), sender, out: Vec::new(), plain: Vec::new() };
            tokio::task::spawn_blocking(move || {
                share
                    .into_iter()
                    .try_for_each(|part| searcher.part(part))
                    .and_then(|()| searcher.send())
            });
            under_way.push_back(found);
        }
        let Some(mut found) = under_way.pop_front() else { return Ok(has_match) };
        while let Some(lines) = client.unless_gone(found.recv()).await? {
            has_match = true;
            client.send(&Reply::Output(lines)).await?;
        }
    }
}

/// Its methods return `None` once the client has gone.
struct Searcher {
    regex: Regex,
    sender: mpsc::Sender<Vec<u8>>,
    out: Vec<u8>,
    plain: Vec<u8>,
}

impl Searcher {
    fn part(&mut self, Part { job, file, last_lines }: Part) -> Option<()> {
        // A file may have gone since the folder was read.
        let searched = match file.and_then(|(start, path)| Some((start, File::open(path).ok()?))) {
            Some((start, file)) => self.file(job, start.line, file)?,
            None => 0,
        };
        let Some(ring) = last_lines else { return Some(()) };
        let first = searched.max(ring.kept().start);
        self.lines(job, first, &ring.text(first..u64::MAX)).map(drop)
    }

    /// Returns the number of the line after the file's last whole one.
    fn file(&mut self, job: JobId, mut line: u64, mut file: File) -> Option<u64> {
        let (mut buffer, mut held) = (Vec::new(), 0);
        loop {
            buffer.resize(buffer.len().max(held + READ_SIZE), 0);
            let count = file.read(&mut buffer[held..held + READ_SIZE]).unwrap_or(0);
            let whole =
                memchr::memrchr(b'\n', &buffer[held..held + count]).map_or(0, |end| held + end + 1);
            if count == 0 {
                // Only a line that is longer than a file is left without its end.
                self.lines(job, line, &buffer[..held])?;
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
            strip(styled, false, &mut self.plain);
            rest = &self.plain;
        }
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
