//! How floods share the worker with keys and with each other.

use std::cell::Cell;
use std::time::Duration;

use kward_proto::ids::JobId;
use tokio::time::{Instant, sleep_until};

/// Long enough for an echo to reach the screen.
const PAUSE: Duration = Duration::from_millis(1);
/// However fast keys come, floods run for this long between pauses.
const BETWEEN_PAUSES: Duration = Duration::from_millis(5);
/// For this long after a key, another is likely.
const TYPING: Duration = Duration::from_secs(1);
/// A read waits for what the kernel is still delivering, which costs less than a wake-up for it.
const READS_WHEN_ALONE: usize = 4;

#[derive(Default)]
pub struct RightOfWay {
    /// The job that was last typed into, and when the pause for it ends.
    key: Cell<Option<(JobId, Instant)>>,
    last_flood: Cell<Option<JobId>>,
}

impl RightOfWay {
    /// A key has been typed into the job.
    pub fn claim(&self, job: JobId) {
        let now = Instant::now();
        if self.key.get().is_none_or(|(_, until)| now > until + BETWEEN_PAUSES) {
            self.key.set(Some((job, now + PAUSE)));
        }
    }

    /// For a job in a flood, between its turns. After a key it pauses, so that the programs on the
    /// key's path get the cores. Returns how many reads its next turn may have.
    pub async fn give_way(&self, job: JobId) -> usize {
        let is_alone = self.last_flood.replace(Some(job)) == Some(job);
        match self
            .key
            .get()
            .filter(|(typed_into, until)| *typed_into != job && until.elapsed() < TYPING)
        {
            Some((_, until)) if Instant::now() < until => sleep_until(until).await,
            None if is_alone => return READS_WHEN_ALONE,
            _ => {}
        }
        1
    }
}
