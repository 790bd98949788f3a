//! The one case in which a job waits for a client: its output is being piped somewhere by
//! `kward run`, and the log is about to drop lines that the pipe has not taken. Any program in a
//! pipeline waits like this, and the alternative is a silently damaged result.

use tokio::sync::watch;

use super::Job;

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
        self.piped_to.replace(Some(offset));
        PipeReader(sender)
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
