//! A terminal window that throws away what it is sent, and answers only the status queries.

use std::fs::File;
use std::io::Write;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use memchr::memmem;

use crate::pty;

/// Quicker than anyone types, and slow enough for every process to go back to sleep.
pub const KEY_PAUSE: Duration = Duration::from_millis(8);
const DEADLINE: Duration = Duration::from_secs(60);
const ANSWERS: [(&[u8], &[u8]); 2] = [(b"\x1b[5n", b"\x1b[0n"), (b"\x1b[c", b"\x1b[?62;22c")];
/// Longer than any marker, so that one split between two reads is still found.
const OVERLAP: usize = 3;
const SLOW_READ: usize = 512;

pub struct Window {
    master: File,
    pub child: Child,
    buffer: Vec<u8>,
    pub bytes_a_second: Option<f64>,
}

impl Window {
    pub fn open(command: Command) -> Self {
        let (master, child) = pty::spawn(command, 120, 40);
        Self { master, child, buffer: vec![0; 64 << 10], bytes_a_second: None }
    }

    pub fn send(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// A marker is one rare character, since a multiplexer may redraw a word in pieces.
    pub fn wait_for(&mut self, marker: char) {
        let (needle, deadline) = (marker.to_string(), Instant::now() + DEADLINE);
        while !self.read(deadline, needle.as_bytes()) {
            assert!(Instant::now() < deadline, "never saw {marker}");
        }
    }

    /// The milliseconds from sending keys until the marker shows. A pause follows.
    pub fn time(&mut self, keys: &str, marker: char) -> f64 {
        let start = Instant::now();
        self.send(keys);
        self.wait_for(marker);
        let time = milliseconds(start);
        self.idle(KEY_PAUSE);
        time
    }

    pub fn idle(&mut self, time: Duration) {
        let deadline = Instant::now() + time;
        while Instant::now() < deadline {
            self.read(deadline, b"\xff");
        }
    }

    fn read(&mut self, deadline: Instant, needle: &[u8]) -> bool {
        let timeout =
            deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        let end = if self.bytes_a_second.is_some() { SLOW_READ } else { self.buffer.len() };
        let count = pty::read(&self.master, &mut self.buffer[OVERLAP..end], timeout)
            .expect("the program has ended");
        if let Some(rate) = self.bytes_a_second {
            std::thread::sleep(Duration::from_secs_f64(count as f64 / rate));
        }
        let ending_in_this_read = |needle: &[u8]| {
            memmem::find(&self.buffer[OVERLAP + 1 - needle.len()..OVERLAP + count], needle)
                .is_some()
        };
        for (_, answer) in ANSWERS.iter().filter(|(query, _)| ending_in_this_read(query)) {
            (&self.master).write_all(answer).unwrap();
        }
        let found = ending_in_this_read(needle);
        self.buffer.copy_within(count..count + OVERLAP, 0);
        found
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// A rare character that differs from its neighbours in the sequence.
pub fn marker(index: usize) -> char {
    char::from_u32(0x410 + index as u32 % 64).unwrap()
}
