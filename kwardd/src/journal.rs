//! What the next worker needs and the store must not hold. It lies in anonymous memory, which the
//! keeper holds open, so a record costs one write and outlives a crash.
//!
//! After a version comes one frame a record: its kind, its id, then parts that each have a length.
//! The first part is JSON, and the rest are bytes that it refers to. A later frame replaces an
//! earlier one of its kind and id, and one with no parts removes it. A newer worker must read
//! what an older one wrote, so fields are only ever added, with defaults.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;

use anyhow::ensure;
use kward_proto::platform;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::keeper::channel::ToKeeper;
use crate::process::KeeperLink;

const VERSION: u8 = 1;
/// The kind, the id and the length of the parts.
const HEADER: usize = 1 + 8 + 4;
/// Replaced frames are dropped once they take this much more than the rest.
const SLACK: u64 = 128 << 10;

/// The numbers are part of the format.
#[derive(Clone, Copy)]
pub enum Kind {
    Daemon = 1,
    Tab = 2,
    Client = 3,
    Agents = 4,
    Job = 5,
    Screen = 6,
    Output = 7,
    Shell = 8,
    ShellOrigin = 9,
    LastLines = 10,
    Token = 11,
}

type Key = (u8, u64);

pub struct Journal {
    keeper: &'static KeeperLink,
    file: RefCell<File>,
    /// Where each record's frame is.
    frames: RefCell<BTreeMap<Key, Range<u64>>>,
    end: Cell<u64>,
    live_bytes: Cell<u64>,
}

/// Stands in JSON for bytes that would be slow to write there.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Blob(usize);

#[derive(Default)]
pub struct Blobs(Vec<Vec<u8>>);

/// The last worker's journal.
#[derive(Default)]
pub struct Inherited(BTreeMap<Key, Vec<Vec<u8>>>);

impl Blobs {
    pub fn add(&mut self, bytes: Vec<u8>) -> Blob {
        self.0.push(bytes);
        Blob(self.0.len() - 1)
    }

    pub fn take(&mut self, blob: Blob) -> Vec<u8> {
        self.0.get_mut(blob.0).map(std::mem::take).unwrap_or_default()
    }
}

impl Journal {
    pub fn new(keeper: &'static KeeperLink) -> io::Result<Self> {
        Ok(Self {
            keeper,
            file: RefCell::new(begin_file()?),
            frames: RefCell::default(),
            end: Cell::new(1),
            live_bytes: Cell::new(0),
        })
    }

    /// From here on this worker counts, and this journal takes the place of the last one's.
    pub fn announce_ready(&self) {
        self.keeper.send_with(&ToKeeper::Ready, self.file.borrow().as_fd());
    }

    pub fn put(&self, kind: Kind, id: u64, record: &impl Serialize) {
        self.put_with(kind, id, record, Blobs::default());
    }

    pub fn put_with(&self, kind: Kind, id: u64, record: &impl Serialize, blobs: Blobs) {
        if let Ok(json) = serde_json::to_vec(record) {
            self.append((kind as u8, id), [json].into_iter().chain(blobs.0).collect());
        }
    }

    pub fn remove(&self, kind: Kind, id: u64) {
        if self.frames.borrow().contains_key(&(kind as u8, id)) {
            self.append((kind as u8, id), Vec::new());
        }
    }

    fn append(&self, key @ (kind, id): Key, parts: Vec<Vec<u8>>) {
        let length: usize = parts.iter().map(|part| 4 + part.len()).sum();
        let mut frame = Vec::with_capacity(HEADER + length);
        frame.extend(
            [kind].into_iter().chain(id.to_le_bytes()).chain((length as u32).to_le_bytes()),
        );
        for part in &parts {
            frame.extend((part.len() as u32).to_le_bytes());
            frame.extend_from_slice(part);
        }
        let place = self.end.get()..self.end.get() + frame.len() as u64;
        if let Err(error) = self.file.borrow().write_all_at(&frame, place.start) {
            return tracing::warn!(%error, "cannot write the journal");
        }
        self.end.set(place.end);
        let new = Some(place).filter(|_| !parts.is_empty());
        let size =
            |frame: &Option<Range<u64>>| frame.as_ref().map_or(0, |frame| frame.end - frame.start);
        let old = self.frames.borrow_mut().remove(&key);
        self.live_bytes.update(|live| live + size(&new) - size(&old));
        self.frames.borrow_mut().extend(new.map(|new| (key, new)));
        if self.end.get() > 2 * self.live_bytes.get() + SLACK
            && let Err(error) = self.compact()
        {
            tracing::warn!(%error, "cannot compact the journal");
        }
    }

    fn compact(&self) -> io::Result<()> {
        let (old, mut frames, mut live) =
            (read_all(&self.file.borrow())?, self.frames.borrow().clone(), Vec::new());
        for frame in frames.values_mut() {
            let start = 1 + live.len() as u64;
            live.extend_from_slice(&old[frame.start as usize..frame.end as usize]);
            *frame = start..1 + live.len() as u64;
        }
        let file = begin_file()?;
        file.write_all_at(&live, 1)?;
        self.keeper.send_with(&ToKeeper::Keep, file.as_fd());
        self.end.set(1 + live.len() as u64);
        self.frames.replace(frames);
        self.file.replace(file);
        Ok(())
    }
}

impl Inherited {
    pub fn read(journal: OwnedFd) -> anyhow::Result<Self> {
        let (file, mut records) = (File::from(journal), BTreeMap::new());
        let (mut version, mut at) = ([0], 1);
        file.read_exact_at(&mut version, 0)?;
        ensure!(
            version[0] <= VERSION,
            "the running daemon is too new for this one to take over from"
        );
        // A crash may have cut the last frame short.
        while let Ok((key, parts)) = read_frame(&file, &mut at) {
            if parts.is_empty() {
                records.remove(&key)
            } else {
                records.insert(key, parts)
            };
        }
        Ok(Self(records))
    }

    /// In order.
    pub fn ids(&self, kind: Kind) -> Vec<u64> {
        self.0.range((kind as u8, 0)..=(kind as u8, u64::MAX)).map(|((_, id), _)| *id).collect()
    }

    pub fn take<T: DeserializeOwned>(&mut self, kind: Kind, id: u64) -> Option<T> {
        self.take_with(kind, id).map(|(record, _)| record)
    }

    pub fn take_with<T: DeserializeOwned>(&mut self, kind: Kind, id: u64) -> Option<(T, Blobs)> {
        let mut parts = self.0.remove(&(kind as u8, id))?;
        // The error would quote the record.
        let record = serde_json::from_slice(&parts.remove(0))
            .inspect_err(|_| tracing::error!(kind = kind as u8, id, "cannot read a record"));
        Some((record.ok()?, Blobs(parts)))
    }

    pub fn drop_all(&mut self, kind: Kind) {
        self.0.retain(|(other, _), _| *other != kind as u8);
    }
}

fn begin_file() -> io::Result<File> {
    let file = platform::anonymous_memory()?;
    file.write_all_at(&[VERSION], 0).map(|()| file)
}

fn read_all(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; file.metadata()?.len() as usize];
    file.read_exact_at(&mut bytes, 0).map(|()| bytes)
}

fn read_frame(file: &File, at: &mut u64) -> io::Result<(Key, Vec<Vec<u8>>)> {
    let mut header = [0; HEADER];
    file.read_exact_at(&mut header, *at)?;
    let [kind, id @ .., a, b, c, d] = header;
    let mut body = vec![0; u32::from_le_bytes([a, b, c, d]) as usize];
    file.read_exact_at(&mut body, *at + HEADER as u64)?;
    *at += (HEADER + body.len()) as u64;
    let mut rest = body.as_slice();
    let parts = std::iter::from_fn(|| {
        let (length, after) = rest.split_first_chunk()?;
        let part;
        (part, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(part.to_vec())
    });
    Ok(((kind, u64::from_le_bytes(id)), parts.collect()))
}
