//! Floods give way for a moment after a key, so that the programs on its path get the cores.

use std::cell::Cell;
use std::time::Duration;

use kward_proto::ids::JobId;
use tokio::time::{Instant, sleep_until};

/// Long enough for an echo to reach the screen.
const PAUSE: Duration = Duration::from_millis(1);
/// However fast keys come, floods run for this long between pauses.
const BETWEEN_PAUSES: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct RightOfWay(Cell<Option<(JobId, Instant)>>);

impl RightOfWay {
    /// A key has been typed into the job.
    pub fn claim(&self, job: JobId) {
        let now = Instant::now();
        if self.0.get().is_none_or(|(_, until)| now > until + BETWEEN_PAUSES) {
            self.0.set(Some((job, now + PAUSE)));
        }
    }

    /// For a job in a flood, between its turns.
    pub async fn give_way(&self, job: JobId) {
        if let Some((_, until)) =
            self.0.get().filter(|(typed_into, until)| *typed_into != job && Instant::now() < *until)
        {
            sleep_until(until).await;
        }
    }
}
