//! One job's log, as its task sees it: appending never waits for the disk.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::logs::Logs;
use super::segments::{Mark, Segments};

/// Output is handed to the disk thread in pieces of this size, or sooner when the job goes quiet.
const BATCH: usize = 256 << 10;

pub struct Log {
    logs: &'static Logs,
    files: Arc<Files>,
    /// Of the head, and of each tail file.
    capacities: (u64, u64),
    /// Where `unwritten` starts.
    handed_over: Mark,
    unwritten: Vec<u8>,
}

/// Where a log that is still being written has got to.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LogEnd {
    pub(super) mark: Mark,
    is_incomplete: bool,
}

struct Files {
    segments: Mutex<Segments>,
    is_incomplete: AtomicBool,
}

impl Files {
    fn segments(&self) -> MutexGuard<'_, Segments> {
        self.segments.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn for_reading(&self) -> MutexGuard<'_, Segments> {
        let mut segments = self.segments();
        segments.find_files();
        segments
    }
}

impl Log {
    pub(super) fn new(logs: &'static Logs, segments: Segments) -> Self {
        let capacities = segments.capacities();
        let files = Arc::new(Files {
            segments: Mutex::new(segments),
            is_incomplete: AtomicBool::new(false),
        });
        Self { logs, files, capacities, handed_over: Mark::default(), unwritten: Vec::new() }
    }

    /// The log of a job that has ended. Where it ends is found by reading it.
    pub(super) fn ended(logs: &'static Logs, segments: Segments) -> Self {
        Self { handed_over: Mark { offset: u64::MAX, line: 0 }, ..Self::new(logs, segments) }
    }

    /// The log that an earlier worker has begun.
    pub(super) fn resumed(logs: &'static Logs, mut segments: Segments, end: LogEnd) -> Self {
        segments.find_files();
        let log = Self { handed_over: end.mark, ..Self::new(logs, segments) };
        log.files.is_incomplete.store(end.is_incomplete, Ordering::Relaxed);
        log
    }

    /// After a flush.
    pub fn end(&self) -> LogEnd {
        LogEnd { mark: self.handed_over, is_incomplete: self.is_incomplete() }
    }

    pub fn max_bytes(&self) -> u64 {
        self.capacities.0 * 2
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.unwritten.extend_from_slice(bytes);
        if self.unwritten.len() >= BATCH {
            self.flush();
            self.unwritten.reserve(BATCH + BATCH / 4);
        }
    }

    pub fn flush(&mut self) {
        let (at, bytes, files) =
            (self.handed_over, std::mem::take(&mut self.unwritten), self.files.clone());
        self.handed_over.advance(&bytes);
        let accepted = bytes.is_empty()
            || self.logs.write(bytes.len(), move || {
                if files.segments().append(at, &bytes).is_err() {
                    files.is_incomplete.store(true, Ordering::Relaxed);
                }
            });
        self.files.is_incomplete.fetch_or(!accepted, Ordering::Relaxed);
    }

    pub fn is_incomplete(&self) -> bool {
        self.files.is_incomplete.load(Ordering::Relaxed)
    }

    /// Whether all from `offset` on is sure to be there after some more output.
    pub fn will_keep(&self, offset: u64) -> bool {
        let (head, tail) = self.capacities;
        // Files end at line ends, so each may hold less than it could.
        self.end_offset() < head || self.end_offset() - offset.max(head - tail) < 2 * tail
    }

    pub fn end_offset(&self) -> u64 {
        self.handed_over.offset + self.unwritten.len() as u64
    }

    /// The next bytes from `offset` on, after the mark at which they resume if there is a gap.
    /// `None` if the disk does not have them.
    pub fn read(
        &self,
        offset: u64,
    ) -> impl Future<Output = Option<(Option<Mark>, Vec<u8>)>> + use<> {
        let in_memory = offset
            .checked_sub(self.handed_over.offset)
            .map(|skip| self.unwritten[skip as usize..].to_vec());
        let (logs, files) = (self.logs, self.files.clone());
        async move {
            match in_memory {
                Some(bytes) => Some((None, bytes)),
                None => logs.ask(move || files.for_reading().read(offset).ok()).await?,
            }
        }
    }

    /// A place from which reading soon comes to the line.
    pub fn before_line(&self, line: u64) -> impl Future<Output = Mark> + use<> {
        let (logs, files) = (self.logs, self.files.clone());
        async move { logs.ask(move || files.for_reading().before_line(line)).await.unwrap_or_default() }
    }
}
