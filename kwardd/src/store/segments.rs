//! The files of one log: a head that stays, and a few tail files of which the oldest goes.
//!
//! The head is `JOB.log`. A tail file is `JOB.OFFSET-LINE.log`, named for where in the whole output
//! it starts. All hold styled text. Everything here blocks, and so runs on the disk thread.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use kward_proto::bulk::count_lines;
use kward_proto::ids::JobId;
use kward_proto::paths::{create_private_folder, private_file};

const TAIL_FILES: u64 = 4;
const READ_SIZE: u64 = 256 << 10;

/// A place in a job's whole output, counting what the log has dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mark {
    pub offset: u64,
    pub line: u64,
}

impl Mark {
    pub fn advance(&mut self, bytes: &[u8]) {
        self.offset += bytes.len() as u64;
        self.line += count_lines(bytes);
    }
}

#[derive(Clone, Copy)]
struct Segment {
    start: Mark,
    length: u64,
}

impl Segment {
    fn end(&self) -> u64 {
        self.start.offset + self.length
    }
}

pub struct Segments {
    folder: PathBuf,
    job: JobId,
    max_bytes: u64,
    list: Vec<Segment>,
}

impl Segments {
    pub fn new(folder: PathBuf, job: JobId, max_bytes: u64) -> Self {
        Self { folder, job, max_bytes, list: Vec::new() }
    }

    /// Of the head, and of each tail file.
    pub fn capacities(&self) -> (u64, u64) {
        (self.max_bytes / 2, self.max_bytes / 2 / TAIL_FILES)
    }

    /// Takes stock of the files that an earlier daemon has written, unless there are some already.
    pub fn find_files(&mut self) {
        if self.list.is_empty() {
            let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
            let own = files.filter_map(|file| {
                Some((parse_name(&file.file_name()).filter(|(job, _)| *job == self.job)?.1, file))
            });
            self.list = own
                .filter_map(|(start, file)| {
                    Some(Segment { start, length: file.metadata().ok()?.len() })
                })
                .collect();
            self.list.sort_by_key(|segment| segment.start.offset);
        }
    }

    /// Writes `bytes`, which start at `at`. After bytes that were lost, a new file begins.
    pub fn append(&mut self, mut at: Mark, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let open = self.list.last().copied().filter(|last| last.end() == at.offset);
            let (segment, count) = match open.map(|open| (open, self.fitting(open, bytes))) {
                Some(fits @ (_, 1..)) => fits,
                _ => {
                    let segment = self.begin(at)?;
                    (segment, self.fitting(segment, bytes))
                }
            };
            let (now, later) = bytes.split_at(count);
            private_file().append(true).open(self.path(segment))?.write_all(now)?;
            self.list.last_mut().into_iter().for_each(|last| last.length += count as u64);
            at.advance(now);
            bytes = later;
        }
        Ok(())
    }

    /// The next bytes from `from` on, and the mark of the file that they start if there is a gap.
    pub fn read(&self, from: u64) -> io::Result<(Option<Mark>, Vec<u8>)> {
        let segment = *self
            .list
            .iter()
            .find(|segment| segment.end() > from && segment.length > 0)
            .ok_or(io::ErrorKind::NotFound)?;
        let skip = from.saturating_sub(segment.start.offset);
        let mut bytes = vec![0; (segment.length - skip).min(READ_SIZE) as usize];
        File::open(self.path(segment))?.read_exact_at(&mut bytes, skip)?;
        Ok(((segment.start.offset > from).then_some(segment.start), bytes))
    }

    /// Where the last file starts.
    pub fn last_start(&self) -> Mark {
        self.list
            .iter()
            .rfind(|segment| segment.length > 0)
            .map_or(Mark::default(), |segment| segment.start)
    }

    /// The start of the file in which to look for a line.
    pub fn before_line(&self, line: u64) -> Mark {
        self.list
            .iter()
            .rfind(|segment| segment.start.line < line)
            .map_or(Mark::default(), |segment| segment.start)
    }

    /// How many of the bytes go into a file: whole lines, unless one line outgrows an empty file.
    fn fitting(&self, segment: Segment, bytes: &[u8]) -> usize {
        let (head, tail) = self.capacities();
        let capacity = if segment.start.offset == 0 { head } else { tail };
        let room = capacity.saturating_sub(segment.length) as usize;
        if bytes.len() <= room {
            return bytes.len();
        }
        let whole_lines = memchr::memrchr(b'\n', &bytes[..room]).map(|end| end + 1);
        whole_lines.unwrap_or(if segment.length == 0 { room } else { 0 })
    }

    fn begin(&mut self, start: Mark) -> io::Result<Segment> {
        create_private_folder(&self.folder)?;
        self.list.retain(|segment| segment.length > 0);
        let first_tail =
            usize::from(self.list.first().is_some_and(|first| first.start.offset == 0));
        if (self.list.len() - first_tail) as u64 == TAIL_FILES {
            let oldest = self.list.remove(first_tail);
            _ = fs::remove_file(self.path(oldest));
        }
        let segment = Segment { start, length: 0 };
        private_file().write(true).truncate(true).open(self.path(segment))?;
        self.list.push(segment);
        Ok(segment)
    }

    pub fn first_file(&self) -> PathBuf {
        self.path(Segment { start: Mark::default(), length: 0 })
    }

    fn path(&self, segment: Segment) -> PathBuf {
        self.folder.join(match segment.start {
            Mark { offset: 0, .. } => format!("{}.log", self.job),
            Mark { offset, line } => format!("{}.{offset}-{line}.log", self.job),
        })
    }
}

/// Whose log a file is part of, and where in it the file starts.
pub fn parse_name(name: &OsStr) -> Option<(JobId, Mark)> {
    let stem = name.to_str()?.strip_suffix(".log")?;
    let (job, start) = stem.split_once('.').unwrap_or((stem, "0-0"));
    let (offset, line) = start.split_once('-')?;
    Some((job.parse().ok()?, Mark { offset: offset.parse().ok()?, line: line.parse().ok()? }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_keeps_whole_lines_of_its_start_and_its_end() {
        let folder = tempfile::tempdir().unwrap();
        let mut segments = Segments::new(folder.path().into(), JobId(1), 800);
        let output: String = (0..1000).map(|number| format!("{number}\n")).collect();
        let mut end = Mark::default();
        for piece in output.split_inclusive("7\n") {
            segments.append(end, piece.as_bytes()).unwrap();
            end.advance(piece.as_bytes());
        }
        let on_disk: u64 = fs::read_dir(folder.path())
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum();
        assert!((650..=800).contains(&on_disk), "{on_disk}");

        let (mut at, mut gaps) = (Mark::default(), 0);
        while at != end {
            let (jump, bytes) = segments.read(at.offset).unwrap();
            gaps += usize::from(jump.is_some());
            at = jump.unwrap_or(at);
            assert!(bytes.starts_with(format!("{}\n", at.line).as_bytes()));
            at.advance(&bytes);
        }
        assert_eq!(gaps, 1);
    }
}
