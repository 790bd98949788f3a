//! When the next frame may go out.

use std::time::Duration;

use tokio::time::Instant;

const FRAME: Duration = Duration::from_millis(16);
/// Programs answer a key in a few writes, and none of those should wait.
const BURST: u32 = 4;
/// How long a program may hold back frames with a synchronized update.
const MAX_UPDATE: Duration = Duration::from_millis(150);

/// Frames after quiet go out at once. Only a flood is held to the frame rate.
pub struct Pacer {
    /// When the frames sent so far would have been due at the frame rate.
    paid_until: Instant,
    held_since: Option<Instant>,
}

impl Pacer {
    pub fn new() -> Self {
        Self { paid_until: Instant::now(), held_since: None }
    }

    /// Returns when to ask again, or `None` if a frame may go now, and counts it.
    pub fn delay(&mut self, is_mid_update: bool) -> Option<Instant> {
        let now = Instant::now();
        if self.paid_until > now + FRAME * BURST {
            return Some(self.paid_until - FRAME * BURST);
        }
        let give_up = *self.held_since.get_or_insert(now) + MAX_UPDATE;
        if is_mid_update && now < give_up {
            return Some(give_up.min(now + Duration::from_millis(2)));
        }
        self.held_since = None;
        self.paid_until = self.paid_until.max(now) + FRAME;
        None
    }

    /// A key earns its echo a new burst.
    pub fn typed(&mut self) {
        self.paid_until = Instant::now();
    }
}
