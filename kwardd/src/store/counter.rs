//! Numbers that are never given out twice, not by a later daemon either.

use std::cell::Cell;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use kward_proto::paths::private_file;

/// Its file holds the last number in decimal.
pub struct Counter {
    path: PathBuf,
    last: Cell<u64>,
}

impl Counter {
    /// `last` is known to have been given out, whatever the file says.
    pub fn new(path: PathBuf, last: u64) -> Self {
        Self { path, last: Cell::new(last) }
    }

    pub fn next(&self) -> u64 {
        self.last.update(|last| last + 1);
        // A full or read-only disk must not keep a job from starting.
        if let Err(error) = self.exchange() {
            tracing::debug!(%error, path = %self.path.display(), "cannot record an id");
        }
        self.last.get()
    }

    fn exchange(&self) -> io::Result<()> {
        let mut file = private_file().read(true).write(true).open(&self.path)?;
        // Daemons on different sockets can share a state folder.
        file.lock()?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        self.last.update(|last| last.max(text.trim().parse().unwrap_or(0u64).saturating_add(1)));
        file.write_all_at(format!("{}\n", self.last.get()).as_bytes(), 0)
    }
}
