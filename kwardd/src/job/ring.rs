//! The last lines of a job's output, as styled text in chunks.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use kward_proto::ansi::{self, Token};
use kward_proto::bulk::count_lines;
use serde::{Deserialize, Serialize};

use crate::journal::{Blob, Blobs};

pub const KEPT_LINES: u64 = 10_000;
const MAX_BYTES: usize = 8 << 20;
const MAX_LINE_CHARS: usize = 4000;
/// Colours and links take no columns, so they need a limit of their own.
const MAX_LINE_BYTES: usize = 128 << 10;
const CUT_MARK: &[u8] = "\x1b[0m\x1b]8;;\x1b\\ … [line cut]".as_bytes();
const CHUNK: usize = 32 << 10;
/// Below this, zstd no longer shortens the common letters.
const FASTEST_PACKING: i32 = 1;

#[derive(Clone)]
pub struct Ring {
    max_lines: u64,
    chunks: VecDeque<Chunk>,
    /// The size of all chunks, unpacked.
    bytes: usize,
    /// The number of complete lines so far, dropped ones included.
    end: u64,
    unfinished: Unfinished,
    has_cut_lines: bool,
}

#[derive(Clone)]
struct Chunk {
    first: u64,
    size: usize,
    data: Vec<u8>,
    is_packed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct SavedRing {
    max_lines: u64,
    /// Each with its first line and its size. It is a zstd frame if it is packed.
    chunks: Vec<(u64, usize, Blob, bool)>,
    end: u64,
    unfinished: Unfinished,
    has_cut_lines: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Unfinished {
    text: Vec<u8>,
    chars: usize,
    is_cut: bool,
    /// The start of a character or a sequence.
    rest: Vec<u8>,
}

impl Ring {
    pub fn new(max_lines: u64) -> Self {
        Self {
            max_lines,
            chunks: VecDeque::new(),
            bytes: 0,
            end: 0,
            unfinished: Unfinished::default(),
            has_cut_lines: false,
        }
    }

    /// Holds `text`, which starts with line `first`. `is_whole` is what [`Self::is_whole`] said of it.
    pub fn of_lines(first: u64, text: &[u8], is_whole: bool) -> Self {
        let mut ring = Self { end: first, has_cut_lines: !is_whole, ..Self::new(KEPT_LINES) };
        ring.push_lines(text);
        ring
    }

    pub fn into_saved(self, blobs: &mut Blobs) -> SavedRing {
        let Self { max_lines, chunks, end, unfinished, has_cut_lines, .. } = self;
        let chunks = chunks
            .into_iter()
            .map(|chunk| (chunk.first, chunk.size, blobs.add(chunk.data), chunk.is_packed));
        SavedRing { max_lines, chunks: chunks.collect(), end, unfinished, has_cut_lines }
    }

    pub fn from_saved(
        SavedRing { max_lines, chunks, end, unfinished, has_cut_lines }: SavedRing,
        blobs: &mut Blobs,
    ) -> Self {
        let bytes = chunks.iter().map(|(_, size, ..)| size).sum();
        let chunks = chunks.into_iter().map(|(first, size, data, is_packed)| Chunk {
            first,
            size,
            data: blobs.take(data),
            is_packed,
        });
        Self { max_lines, chunks: chunks.collect(), bytes, end, unfinished, has_cut_lines }
    }

    /// Whether nothing has been dropped or cut.
    pub fn is_whole(&self) -> bool {
        self.kept().start == 0 && !self.has_cut_lines
    }

    /// The numbers of the complete lines that are kept.
    pub fn kept(&self) -> Range<u64> {
        let first = self.chunks.front().map_or(self.end, |chunk| chunk.first);
        first.max(self.end.saturating_sub(self.max_lines))..self.end
    }

    pub fn memory(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.data.capacity()).sum()
    }

    pub fn push(&mut self, mut text: &[u8]) {
        while !text.is_empty() {
            // Lines that all end within this many bytes cannot be too long.
            let short_lines = memchr::memrchr(b'\n', &text[..text.len().min(MAX_LINE_CHARS)]);
            if let Some(end) = short_lines
                .filter(|_| self.unfinished.text.is_empty() && self.unfinished.rest.is_empty())
            {
                self.push_lines(&text[..=end]);
                text = &text[end + 1..];
                continue;
            }
            let end = memchr::memchr(b'\n', text);
            self.unfinished.push(&text[..end.unwrap_or(text.len())]);
            self.has_cut_lines |= self.unfinished.is_cut;
            let Some(end) = end else { return };
            let mut line = std::mem::take(&mut self.unfinished).text;
            line.push(b'\n');
            self.push_lines(&line);
            text = &text[end + 1..];
        }
    }

    fn push_lines(&mut self, lines: &[u8]) {
        match self.chunks.back_mut() {
            Some(last) if !last.is_packed && last.size + lines.len() <= CHUNK => {
                last.data.extend_from_slice(lines);
                last.size += lines.len();
            }
            _ => {
                // A flood goes round the same buffers.
                let mut data = self.drop_surplus().unwrap_or_default();
                data.clear();
                data.extend_from_slice(lines);
                self.chunks.push_back(Chunk {
                    first: self.end,
                    size: lines.len(),
                    data,
                    is_packed: false,
                });
            }
        }
        self.bytes += lines.len();
        self.end += count_lines(lines);
    }

    fn drop_surplus(&mut self) -> Option<Vec<u8>> {
        let mut freed = None;
        while self
            .chunks
            .get(1)
            .is_some_and(|next| self.end - next.first >= self.max_lines || self.bytes > MAX_BYTES)
        {
            let oldest = self.chunks.pop_front()?;
            self.bytes -= oldest.size;
            freed = Some(oldest.data);
        }
        freed
    }

    /// Compresses the chunks that are full. In a flood they would be dropped before that paid off.
    pub fn pack(&mut self) {
        let full = self.chunks.len().saturating_sub(1);
        self.chunks.iter_mut().take(full).for_each(Chunk::pack);
    }

    /// For a ring that gets no more lines.
    pub fn pack_all(&mut self) {
        self.chunks.iter_mut().for_each(Chunk::pack);
    }

    pub fn keep_only(&mut self, lines: u64) {
        let start = self.kept().start.max(self.end.saturating_sub(lines));
        *self = Self::of_lines(start, &self.text(start..self.end), self.is_whole());
        self.pack_all();
    }

    /// Those of the lines that are kept, each ending in LF.
    pub fn text(&self, lines: Range<u64>) -> Vec<u8> {
        let lines = lines.start.max(self.kept().start)..lines.end.min(self.end);
        let first_chunk =
            self.chunks.partition_point(|chunk| chunk.first <= lines.start).saturating_sub(1);
        let mut text = Vec::new();
        for chunk in self
            .chunks
            .range(first_chunk..)
            .take_while(|chunk| chunk.first < lines.end && !lines.is_empty())
        {
            let data = chunk.unpacked();
            let [from, to] = [lines.start, lines.end]
                .map(|line| line_offset(&data, line.saturating_sub(chunk.first)));
            text.extend_from_slice(&data[from..to]);
        }
        text
    }

    /// The start of the line after the kept ones, if part of it has scrolled off the screen.
    pub fn unfinished_line(&self) -> &[u8] {
        &self.unfinished.text
    }
}

/// Where a line starts in `text`, or its end if it has fewer lines.
pub fn line_offset(text: &[u8], line: u64) -> usize {
    let Some(previous) = line.checked_sub(1) else { return 0 };
    memchr::memchr_iter(b'\n', text).nth(previous as usize).map_or(text.len(), |end| end + 1)
}

impl Chunk {
    fn pack(&mut self) {
        if !self.is_packed
            && let Ok(packed) = zstd::bulk::compress(&self.data, FASTEST_PACKING)
        {
            self.data = packed.as_slice().into();
            self.is_packed = true;
        }
    }

    fn unpacked(&self) -> Cow<'_, [u8]> {
        match self.is_packed {
            true => zstd::bulk::decompress(&self.data, self.size)
                .expect("the ring packed this itself")
                .into(),
            false => self.data.as_slice().into(),
        }
    }
}

impl Unfinished {
    fn push(&mut self, text: &[u8]) {
        self.rest.extend_from_slice(text);
        let mut rest = std::mem::take(&mut self.rest);
        let mut used = 0;
        for (token, raw) in ansi::tokens(&rest) {
            used += raw.len();
            if self.is_cut {
                return;
            }
            let mut fitting = raw.len();
            if matches!(token, Token::Text(_) | Token::Control(_)) {
                let mut starts = (0..raw.len()).filter(|&at| raw[at] & 0xc0 != 0x80);
                self.chars += starts.by_ref().take(MAX_LINE_CHARS - self.chars).count();
                fitting = starts.next().unwrap_or(fitting);
            }
            self.text.extend_from_slice(&raw[..fitting]);
            if fitting < raw.len() || self.text.len() > MAX_LINE_BYTES {
                self.text.extend_from_slice(CUT_MARK);
                self.is_cut = true;
            }
        }
        self.rest = rest.split_off(used);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(lines: Range<u64>) -> Vec<u8> {
        lines.flat_map(|number| format!("line {number}\n").into_bytes()).collect()
    }

    #[test]
    fn the_last_lines_read_the_same_packed_or_not() {
        let mut ring = Ring::new(KEPT_LINES);
        numbered(0..25_000).chunks(777).for_each(|piece| ring.push(piece));
        assert_eq!(ring.kept(), 15_000..25_000);
        assert_eq!(ring.text(0..u64::MAX), numbered(15_000..25_000));
        ring.pack();
        assert_eq!(ring.text(17_000..23_001), numbered(17_000..23_001));
        ring.keep_only(3);
        assert_eq!(
            (ring.kept(), ring.text(0..u64::MAX)),
            (24_997..25_000, numbered(24_997..25_000))
        );
    }

    #[test]
    fn a_line_is_cut_after_4000_characters_not_bytes() {
        let mut ring = Ring::new(KEPT_LINES);
        let line = "日".repeat(MAX_LINE_CHARS);
        ring.push(format!("{line}\n{line}x").as_bytes());
        ring.push(b"more\nnext\n");
        assert_eq!(
            ring.text(0..3),
            [format!("{line}\n{line}").as_bytes(), CUT_MARK, b"\nnext\n"].concat()
        );
    }

    #[test]
    fn long_lines_are_capped_in_bytes() {
        let mut ring = Ring::new(KEPT_LINES);
        (0..5000).for_each(|_| ring.push(&[[b'x'; 3000].as_slice(), b"\n"].concat()));
        assert!(ring.bytes <= MAX_BYTES + CHUNK && ring.kept().count() > 2500);
    }
}
