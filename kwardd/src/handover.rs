//! The end of a worker that is being replaced in good order.

use std::time::Duration;

use tokio::time::timeout;

use crate::daemon::Daemon;

/// For clients' last requests. One that is suspended or slow is not waited for.
const LAST_REQUESTS: Duration = Duration::from_millis(40);

/// Adds to the journal all that a crash would lose, and ends the process.
pub async fn hand_over(daemon: &'static Daemon) {
    daemon.handing_over.cancel();
    _ = timeout(LAST_REQUESTS, daemon.connections.subscribe().wait_for(|open| *open == 0)).await;
    for tab in daemon.tabs.clone().into_inner() {
        tab.agents.finish_sending().await;
    }

    // No task runs from here on, so nothing is read from a job that the journal does not get.
    let jobs: Vec<_> = daemon.jobs.borrow().values().cloned().collect();
    jobs.iter().for_each(|job| job.flush_for_handover());
    daemon.tabs.borrow().iter().for_each(|tab| tab.hand_over());
    daemon.database.save_tabs(daemon.stored_tabs());
    daemon.logs.wait_until_written();
    jobs.iter().for_each(|job| job.hand_over());
    daemon.database.wait_until_written();
    daemon.journal_tabs(true);
    // Destructors would hang up every terminal.
    std::process::exit(0);
}
