//! A logged job on its way into the store, and back out of it.

use std::rc::Rc;

use kward_proto::agent::{Agent, Sent};
use kward_proto::job::State;
use kward_proto::session::Launch;

use super::policy::Policy;
use super::reader::{Piece, Reader};
use super::ring::{KEPT_LINES, Ring};
use super::{Job, NewJob, Output};
use crate::store::StoredJob;
use crate::tab::Tab;

const STORED_BYTES: usize = 32 << 10;

impl Job {
    /// The caller adds it to its tab.
    pub fn restore(
        tab: &Rc<Tab>,
        StoredJob { mut info, command, is_seen, lines }: StoredJob,
    ) -> Rc<Self> {
        // Only a card that has left memory since is still stored as running.
        if info.is_running() {
            info.state = State::Interrupted;
        }
        let output = Output::ended(
            Ring::of_lines(lines.first, &lines.text, lines.is_whole),
            Some(tab.daemon.logs.reopen(tab.id, info.id)),
        );
        let job = Self::new(
            tab,
            NewJob { command: Some(command), ..NewJob::new(info, Policy::of(Launch::Card)) },
            output,
        );
        job.status.borrow_mut().is_seen = is_seen;
        job
    }

    pub fn save(&self) {
        if let Some(command) = self.command.clone().filter(|_| !self.tab.closed.is_cancelled()) {
            let lines = self.output.borrow_mut().final_lines(STORED_BYTES);
            self.tab.daemon.database.save_job(StoredJob {
                info: self.info(),
                command,
                is_seen: self.is_seen(),
                lines,
            });
        }
    }

    pub fn set_sent(&self, to: &Agent, sent: Option<Sent>) {
        let mut sharing = self.info().sharing;
        sharing.sent.retain(|earlier| !earlier.to.is(to));
        sharing.sent.extend(sent);
        self.tab.daemon.database.save_sharing(self.id, sharing.clone());
        self.status.borrow_mut().info.sharing = sharing;
        self.changed();
    }

    /// The daemon is about to end.
    pub fn interrupt(self: &Rc<Self>) {
        self.pty().inspect(|pty| pty.drain(|bytes| self.receive(bytes)));
        self.output.borrow_mut().close();
        self.update(|status| {
            (status.info.state, status.info.duration) =
                (State::Interrupted, Some(self.started.elapsed()))
        });
        self.save();
    }

    /// Refills the ring from the log, for a job that has kept only its final lines in memory.
    pub async fn load_kept_lines(self: &Rc<Self>) {
        let kept = self.output.borrow().public_ring().kept();
        if self.is_running()
            || !self.policy.is_logged
            || kept.start <= kept.end.saturating_sub(KEPT_LINES)
        {
            return;
        }
        let mut reader = Reader::near(kept.end.saturating_sub(KEPT_LINES), &self.output).await;
        let mut ring = Ring::of_lines(reader.at.line, &[], false);
        while let Some(piece) = reader.next(&self.output).await {
            match piece {
                Piece::Text(text) => ring.push(&text),
                Piece::Gap { .. } => ring = Ring::of_lines(reader.at.line, &[], false),
            }
        }
        self.output.borrow_mut().replace_ring(ring);
        self.tab.retire(self);
        self.changed();
    }
}
