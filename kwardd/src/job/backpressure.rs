//! The one case in which a job waits for a client: its output is being piped somewhere by
//! `kward run`, and the log is about to drop lines that the pipe has not taken. Any program in a
//! pipeline waits like this, and the alternative is a silently damaged result.

use std::time::Duration;

use tokio::sync::watch;

use super::Job;

/// After this, a reader that has not come back since a restart is taken to have ended.
const READER_RETURNS: Duration = Duration::from_mins(10);

/// How far into the log the pipe has read. The job goes on once this is dropped.
pub struct PipeReader(watch::Sender<u64>);

impl PipeReader {
    pub fn has_read(&self, offset: u64) {
        self.0.send_replace(offset);
    }
}

impl Job {
    pub fn add_pipe_reader(&self) -> PipeReader {
        let (sender, offset) = watch::channel(0);
        if self.piped_to.replace(Some(offset)).is_some() {
            self.pipe_replaced.notify_one();
        }
        PipeReader(sender)
    }

    pub(super) fn piped_offset(&self) -> Option<u64> {
        self.piped_to
            .borrow()
            .as_ref()
            .filter(|offset| offset.has_changed().is_ok())
            .map(|offset| *offset.borrow())
    }

    /// The reader that the last worker had comes back only once its own pipe has moved on.
    pub(super) fn await_pipe_reader(&self, offset: u64) {
        let reader = self.add_pipe_reader();
        reader.has_read(offset);
        let replaced = self.pipe_replaced.clone();
        tokio::task::spawn_local(async move {
            _ = tokio::time::timeout(READER_RETURNS, replaced.notified()).await;
            drop(reader);
        });
    }

    pub(super) async fn wait_for_pipe(&self) {
        let is_safe = |offset: &u64| {
            self.output.borrow().log.as_ref().is_none_or(|log| log.will_keep(*offset))
        };
        let behind =
            self.piped_to.borrow().as_ref().filter(|offset| !is_safe(&offset.borrow())).cloned();
        if let Some(mut offset) = behind {
            _ = offset.wait_for(is_safe).await;
        }
    }
}
