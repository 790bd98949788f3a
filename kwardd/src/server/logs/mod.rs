//! `kward logs`, and the output of `kward run`.

mod preview;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use kward_proto::job::{Privacy, Waiting};
use kward_proto::request::{Follow, Logs, Position, Reply};
use kward_proto::screen::{Screen, ScreenUpdate};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::connection::Connection;
use super::pacer::Pacer;
use crate::daemon::Daemon;
use crate::job::{Job, Piece, PipeReader, Reader, line_offset};
use preview::Preview;

pub const WITHHELD: &str = "output that followed typing is private, and was withheld";

/// How long a line stays on the screen before a follower gets it, in case it is redrawn. Progress
/// displays redraw about ten times a second.
const PREVIEW_AFTER: Duration = Duration::from_millis(150);

struct Stream<'a> {
    job: &'a Job,
    client: &'a mut Connection,
    reader: Reader,
    pipe: Option<PipeReader>,
    preview: Preview,
    wanted: Range<u64>,
    /// Of the first wanted line, which the client has already.
    skipped_bytes: usize,
    is_mid_line: bool,
    /// What the client has been told that the job waits for.
    waiting: Option<Waiting>,
    /// A program may turn echo off before it prints its prompt.
    owes_prompt: bool,
    /// The client shows the job's screen below the lines.
    shows_screen: bool,
}

pub async fn handle(logs: Logs, daemon: &Daemon, client: &mut Connection) -> anyhow::Result<Reply> {
    let job = daemon.any_job(logs.job).await?;
    let _awaiting = (logs.follow != Follow::No).then(|| job.awaited.clone());
    let total = job.output.borrow_mut().public_line_count(false);
    let crash = job.last_crash.get();
    let (first, skipped_bytes) = match logs.from {
        // The lines that a crash has lost gave their numbers to new ones.
        Some(from) if from.crashes < crash.count && from.line >= crash.line => (crash.line, 0),
        Some(from) => (from.line, from.column),
        None => (logs.last.map_or(0, |last| total.saturating_sub(last)), 0),
    };
    client
        .send(&Reply::Lines(
            Vec::new(),
            Position { line: first, column: skipped_bytes, crashes: crash.count },
        ))
        .await?;
    let wanted =
        first..if logs.follow == Follow::No && job.is_running() { total } else { u64::MAX };
    let reader = Reader::near(first, &job.output).await;
    let mut stream = Stream {
        job: &job,
        client,
        reader,
        pipe: (logs.follow == Follow::AllLines).then(|| job.add_pipe_reader()),
        preview: Preview::default(),
        wanted,
        skipped_bytes,
        is_mid_line: false,
        waiting: None,
        owes_prompt: false,
        shows_screen: false,
    };
    match logs.follow {
        Follow::Screen if !job.policy.has_private_output => stream.follow_screen().await?,
        Follow::Screen | Follow::Lines | Follow::AllLines => stream.follow_lines().await?,
        Follow::No => {}
    }
    stream.send_all(false, u64::MAX).await?;
    drop(stream);

    if job.policy.is_logged && !job.is_running() {
        daemon.logs.flushed().await;
    }
    let info = job.info();
    let withheld = (info.privacy != Privacy::Public).then(|| WITHHELD.to_owned());
    for note in withheld.into_iter().chain(info.notes) {
        client.send(&Reply::Note(note)).await?;
    }
    job.mark_seen();
    Ok(job.exit_status().map_or(Reply::Done, |exit_code| Reply::Ended { exit_code }))
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        // The job is to go on waiting for this reader, under the next worker.
        if self.job.tab.daemon.handing_over.is_cancelled() {
            std::mem::forget(self.pipe.take());
        }
    }
}

impl Stream<'_> {
    async fn follow_lines(&mut self) -> anyhow::Result<()> {
        let job = self.job;
        let mut preview_at = Some(Instant::now() + PREVIEW_AFTER);
        // The lines that were there one interval ago.
        let mut aged = job.output.borrow_mut().public_line_count(true);
        while job.is_running() {
            // Made first, so that no news is missed while the client is written to.
            let news = job.news.notified();
            if preview_at.take_if(|at| *at <= Instant::now()).is_some() {
                let now = job.output.borrow_mut().public_line_count(true);
                self.send_all(true, aged).await?;
                preview_at = (std::mem::replace(&mut aged, now) < now)
                    .then(|| Instant::now() + PREVIEW_AFTER);
            } else {
                self.catch_up().await?;
            }
            if self.pipe.is_some() {
                self.send_question().await?;
            }
            match preview_at {
                Some(at) => _ = self.client.unless_gone(timeout_at(at, news)).await?,
                None => {
                    self.client.unless_gone(news).await?;
                    preview_at = Some(Instant::now());
                }
            }
        }
        Ok(())
    }

    async fn send_question(&mut self) -> anyhow::Result<()> {
        let waiting = self.job.waiting();
        if std::mem::replace(&mut self.waiting, waiting) != waiting || self.owes_prompt {
            if !self.shows_screen {
                // What explains the question comes before it.
                self.send_all(true, u64::MAX).await?;
            }
            let prompt = waiting.and_then(|_| self.job.output.borrow_mut().unfinished_row());
            self.owes_prompt = prompt.as_ref().is_some_and(String::is_empty);
            self.client.send(&Reply::Asks(waiting, prompt.unwrap_or_default())).await?;
        }
        Ok(())
    }

    async fn follow_screen(&mut self) -> anyhow::Result<()> {
        let job = self.job;
        let alerts = Rc::new(RefCell::default());
        self.shows_screen = true;
        job.alerts.replace(Rc::downgrade(&alerts));
        let (mut pacer, mut copy) = (Pacer::new(), None::<Screen>);
        while job.is_running() {
            let news = job.news.notified();
            self.catch_up().await?;
            let delay = pacer.delay(0, job.output.borrow().is_mid_update());
            if let Some(until) = delay {
                self.client.unless_gone(sleep_until(until)).await?;
                continue;
            }
            let change = job.output.borrow_mut().update_screen(&mut copy);
            self.catch_up().await?;
            let change = change.filter(|_| self.shows_screen);
            for reply in change
                .map(|change| Reply::Screen(ScreenUpdate::Changed(change)))
                .into_iter()
                .chain(alerts.take().into_iter().map(Reply::Alert))
            {
                self.client.send(&reply).await?;
            }
            self.send_question().await?;
            self.client.unless_gone(news).await?;
        }
        for alert in alerts.take() {
            self.client.send(&Reply::Alert(alert)).await?;
        }
        Ok(())
    }

    /// Sends what has left the screen.
    async fn catch_up(&mut self) -> anyhow::Result<()> {
        while let line = self.reader.at.line
            && line < self.wanted.end
            && let Some(piece) = self.reader.next(&self.job.output).await
        {
            self.pipe.iter().for_each(|pipe| pipe.has_read(self.reader.at.offset));
            match piece {
                Piece::Text(text) => {
                    let mut text = self.within_wanted(text, line);
                    let first_line = memchr::memchr(b'\n', &text).unwrap_or(text.len());
                    let skipped = text.drain(..self.skipped_bytes.min(first_line)).count();
                    self.skipped_bytes =
                        if text.is_empty() { self.skipped_bytes - skipped } else { 0 };
                    let text = self.preview.without_sent(text);
                    self.send(text).await?;
                }
                Piece::Gap { .. } if self.reader.at.line < self.wanted.start => {}
                Piece::Gap { lines, is_in_log } => {
                    self.preview = Preview::default();
                    let lines = lines.min(self.reader.at.line - self.wanted.start);
                    let line_end = if self.is_mid_line { "\x1b[0m\n" } else { "" };
                    if is_in_log {
                        self.send(
                            format!("{line_end}[kward: the log leaves out {lines} lines here]\n")
                                .into(),
                        )
                        .await?;
                    } else {
                        self.send(line_end.into()).await?;
                        self.client
                            .send(&Reply::Note(format!("{lines} earlier lines were not kept")))
                            .await?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Sends what has left the screen, and then the lines on it that are before line `end`.
    async fn send_all(&mut self, completed_only: bool, end: u64) -> anyhow::Result<()> {
        loop {
            self.catch_up().await?;
            let (lines, first_line, has_scrolled) = {
                let mut output = self.job.output.borrow_mut();
                let before = output.scrolled_bytes;
                (
                    output.public_screen_lines(completed_only),
                    output.public_ring().kept().end,
                    output.scrolled_bytes != before,
                )
            };
            // Looking at the screen passes on what a flood has left above it, and that comes first.
            if !has_scrolled || self.reader.at.line >= self.wanted.end {
                let aged = &lines[..line_offset(lines.as_bytes(), end.saturating_sub(first_line))];
                let new = self.preview.extend(&self.within_wanted(aged.into(), first_line));
                return self.send(new).await;
            }
        }
    }

    fn within_wanted(&self, mut text: Vec<u8>, first_line: u64) -> Vec<u8> {
        if self.wanted.end != u64::MAX {
            text.truncate(line_offset(&text, self.wanted.end.saturating_sub(first_line)));
        }
        text.drain(..line_offset(&text, self.wanted.start.saturating_sub(first_line)));
        text
    }

    async fn send(&mut self, text: Vec<u8>) -> anyhow::Result<()> {
        // The screen's text now comes as lines, and must not show twice.
        if !self.job.is_running() && std::mem::take(&mut self.shows_screen) {
            self.client.send(&Reply::Screen(ScreenUpdate::Closed)).await?;
        }
        if let Some(&last) = text.last() {
            self.is_mid_line = last != b'\n';
            let (line, column) = match self.preview.len() {
                0 => (self.reader.at.line, self.reader.column),
                early => (self.reader.at.line.max(self.wanted.start) + early as u64, 0),
            };
            let crashes = self.job.last_crash.get().count;
            self.client.send(&Reply::Lines(text, Position { line, column, crashes })).await?;
        }
        Ok(())
    }
}
