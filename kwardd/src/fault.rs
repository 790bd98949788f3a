//! What a panic does to the worker. A task that died unnoticed would leave its job unserved, so
//! the whole worker ends and the keeper starts another, except where the damage is known to be local.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::task::Poll;

/// As Rust's own.
const PANICKED: i32 = 101;
pub const ENDED_REQUEST: &str = "a fault in the daemon ended this request; kwardd.log says where";

thread_local! {
    static IS_VITAL: Cell<bool> = const { Cell::new(false) };
}

pub fn end_process_on_panic() {
    mark_thread_vital();
    panic::set_hook(Box::new(|panic| {
        // The message may quote output, so only the place is told.
        tracing::error!(at = panic.location().map(ToString::to_string), "a fault");
        if IS_VITAL.get() {
            // Without unwinding, which would hang up the terminals that it passed.
            std::process::exit(PANICKED);
        }
    }));
}

pub fn mark_thread_vital() {
    IS_VITAL.set(true);
}

/// `None` if `work` panics.
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    let was_vital = IS_VITAL.replace(false);
    let result = panic::catch_unwind(AssertUnwindSafe(work)).ok();
    IS_VITAL.set(was_vital);
    result
}

/// For a client's request. Otherwise a client that reconnects could crash each worker in turn.
pub async fn contain_task<T>(task: impl Future<Output = T>) -> Option<T> {
    let mut task = std::pin::pin!(task);
    std::future::poll_fn(|context| {
        contain(|| task.as_mut().poll(context)).map_or(Poll::Ready(None), |poll| poll.map(Some))
    })
    .await
}
