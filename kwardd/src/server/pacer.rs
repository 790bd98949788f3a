//! When the next frame may go out.

use std::time::Duration;

use tokio::time::Instant;

const FRAME: Duration = Duration::from_millis(16);
/// Programs answer a key in a few writes, and none of those should wait.
const BURST: u32 = 4;
/// How long a program may hold back frames with a synchronized update.
const MAX_UPDATE: Duration = Duration::from_millis(150);

/// A flood that has paused this long has probably ended, and its last frame need not wait its turn.
const FLOOD_OVER: Duration = Duration::from_millis(2);
/// Fewer reads than this between two frames are no flood.
const FLOOD_READS: u64 = 16;

/// Frames after quiet go out at once. Only a flood is held to the frame rate.
pub struct Pacer {
    /// When the frames sent so far would have been due at the frame rate.
    paid_until: Instant,
    held_since: Option<Instant>,
    reads_at_frame: u64,
    /// The count of reads when it was last seen to change.
    last_read: (u64, Instant),
}

impl Pacer {
    pub fn new() -> Self {
        Self {
            paid_until: Instant::now(),
            held_since: None,
            reads_at_frame: 0,
            last_read: (0, Instant::now()),
        }
    }

    /// Returns when to ask again, or `None` if a frame may go now, and counts it. `reads` counts the
    /// reads of output so far.
    pub fn delay(&mut self, reads: u64, is_mid_update: bool) -> Option<Instant> {
        let now = Instant::now();
        if self.last_read.0 != reads {
            self.last_read = (reads, now);
        }
        let (turn, flood_over) = (
            self.paid_until.checked_sub(FRAME * BURST).unwrap_or(now),
            self.last_read.1 + FLOOD_OVER,
        );
        match () {
            () if turn <= now => {}
            () if flood_over > now => return Some(turn.min(flood_over)),
            () if reads - self.reads_at_frame < FLOOD_READS => return Some(turn),
            () => {}
        }
        let give_up = *self.held_since.get_or_insert(now) + MAX_UPDATE;
        if is_mid_update && now < give_up {
            return Some(give_up.min(now + Duration::from_millis(2)));
        }
        // Nobody can read a flood, so it gets half the frames.
        let cost = if reads - self.reads_at_frame < FLOOD_READS { FRAME } else { 2 * FRAME };
        (self.held_since, self.reads_at_frame) = (None, reads);
        self.paid_until = self.paid_until.clamp(now, now + FRAME * BURST) + cost;
        None
    }

    /// A key earns its echo a new burst.
    pub fn typed(&mut self) {
        self.paid_until = Instant::now();
    }
}
