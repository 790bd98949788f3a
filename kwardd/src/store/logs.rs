//! The folder of logs, and the one thread that touches it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use kward_proto::config;
use kward_proto::ids::{JobId, TabId};

use super::log::{Log, LogEnd};
use super::segments::{Mark, Segments, parse_name};
use super::thread::Thread;
use crate::job::Ring;

const MB: u64 = 1_000_000;
/// Output that may wait for a slow disk. Past it a log gets a gap, since its job must not wait.
const MAX_BACKLOG: usize = 64 << 20;
/// The folder is read again only after this much growth or time, since it may hold many files.
const SWEEP_AFTER_BYTES: usize = 100_000;
const SWEEP_AFTER: Duration = Duration::from_secs(3600);

pub struct Logs {
    folder: PathBuf,
    thread: Thread<()>,
    backlog: Arc<AtomicUsize>,
    written_since_sweep: Cell<usize>,
    swept_at: Cell<SystemTime>,
}

impl Logs {
    pub fn new(folder: PathBuf) -> io::Result<Self> {
        let thread = Thread::spawn("logs", || ())?;
        Ok(Self {
            folder,
            thread,
            backlog: Arc::default(),
            written_since_sweep: Cell::new(0),
            swept_at: Cell::new(SystemTime::UNIX_EPOCH),
        })
    }

    pub fn create(&'static self, tab: TabId, job: JobId, limits: &config::Logs) -> Log {
        let max_bytes = u64::from(limits.max_mb.get()) * MB / 2;
        Log::new(self, Segments::new(self.tab_folder(tab), job, max_bytes))
    }

    pub fn reopen(&'static self, tab: TabId, job: JobId) -> Log {
        Log::ended(self, Segments::new(self.tab_folder(tab), job, 0))
    }

    pub fn resume(&'static self, tab: TabId, job: JobId, max_bytes: u64, end: LogEnd) -> Log {
        Log::resumed(self, Segments::new(self.tab_folder(tab), job, max_bytes), end)
    }

    /// Where a crash has left a log, and its last lines.
    pub async fn find_end(&self, tab: TabId, job: JobId) -> (LogEnd, Ring) {
        let mut segments = Segments::new(self.tab_folder(tab), job, 0);
        let read = move || {
            segments.find_files();
            let mut end = LogEnd::default();
            end.mark = segments.last_start();
            let mut ring = Ring::of_lines(end.mark.line, &[], true);
            while let Ok((_, bytes)) = segments.read(end.mark.offset) {
                ring.push(&bytes);
                end.mark.advance(&bytes);
            }
            (end, ring)
        };
        self.ask(read).await.unwrap_or_else(|| (LogEnd::default(), Ring::of_lines(0, &[], true)))
    }

    /// Blocks, so that no task runs meanwhile.
    pub fn wait_until_written(&self) {
        self.thread.wait();
    }

    /// The files of each log in order, once all that was asked before is written.
    pub async fn files(&self) -> BTreeMap<JobId, Vec<(Mark, PathBuf)>> {
        let folder = self.folder.clone();
        self.ask(move || list(&folder)).await.unwrap_or_default()
    }

    /// Where a log starts, unless it has been deleted.
    pub async fn first_file(&self, tab: TabId, job: JobId) -> Option<PathBuf> {
        let file = Segments::new(self.tab_folder(tab), job, 0).first_file();
        self.ask(|| Some(file).filter(|file| file.is_file())).await?
    }

    pub fn remove_tab(&self, tab: TabId) {
        let folder = self.tab_folder(tab);
        self.thread.run(move |()| _ = fs::remove_dir_all(folder));
    }

    /// Removes logs that are too old or too many, other than those of `running` jobs.
    pub fn sweep_if_due(&self, limits: &config::Logs, running: impl FnOnce() -> Vec<JobId>) {
        let is_recent = self.swept_at.get().elapsed().is_ok_and(|age| age < SWEEP_AFTER);
        if is_recent && self.written_since_sweep.get() < SWEEP_AFTER_BYTES {
            return;
        }
        self.swept_at.set(SystemTime::now());
        self.written_since_sweep.set(0);
        let max_age = Duration::from_hours(24) * limits.max_days.get();
        let (folder, max_bytes, running) =
            (self.folder.clone(), u64::from(limits.max_mb.get()) * MB, running());
        self.thread.run(move |()| sweep(&folder, max_bytes, max_age, &running));
    }

    /// Completes when all that was asked before is done.
    pub async fn flushed(&self) {
        self.ask(|| ()).await;
    }

    /// Returns whether the backlog had room for the write.
    pub(super) fn write(&self, size: usize, write: impl FnOnce() + Send + 'static) -> bool {
        if self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG {
            return false;
        }
        self.written_since_sweep.update(|written| written + size);
        self.backlog.fetch_add(size, Ordering::Relaxed);
        let backlog = self.backlog.clone();
        self.thread.run(move |()| {
            write();
            backlog.fetch_sub(size, Ordering::Relaxed);
        });
        true
    }

    pub(super) async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        self.thread.ask(|()| work()).await
    }

    fn tab_folder(&self, tab: TabId) -> PathBuf {
        self.folder.join(tab.0.to_string())
    }
}

fn list(folder: &Path) -> BTreeMap<JobId, Vec<(Mark, PathBuf)>> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut logs = BTreeMap::<_, Vec<_>>::new();
    for file in entries(folder).flat_map(|tab| entries(&tab.path())) {
        if let Some((job, start)) = parse_name(&file.file_name()) {
            logs.entry(job).or_default().push((start, file.path()));
        }
    }
    logs.values_mut().for_each(|files| files.sort_by_key(|(start, _)| start.offset));
    logs
}

struct Found {
    files: Vec<PathBuf>,
    bytes: u64,
    modified: Option<SystemTime>,
}

fn sweep(folder: &Path, max_bytes: u64, max_age: Duration, running: &[JobId]) {
    let found = |(job, files): (JobId, Vec<(Mark, PathBuf)>)| {
        let files: Vec<_> = files.into_iter().map(|(_, path)| path).collect();
        let metadata: Vec<_> = files.iter().filter_map(|file| file.metadata().ok()).collect();
        let modified = metadata.iter().filter_map(|file| file.modified().ok()).max();
        (job, Found { files, bytes: metadata.iter().map(|file| file.len()).sum(), modified })
    };
    let mut logs: Vec<_> = list(folder).into_iter().map(found).collect();
    let mut total: u64 = logs.iter().map(|(_, log)| log.bytes).sum();
    logs.sort_by_key(|(_, log)| log.modified);
    // The newest log stays, whatever its size or age.
    logs.pop();
    for (_, log) in logs.into_iter().filter(|(job, _)| !running.contains(job)) {
        let age = log.modified.and_then(|modified| modified.elapsed().ok()).unwrap_or_default();
        if total > max_bytes || age > max_age {
            total -= log.bytes;
            log.files.iter().for_each(|file| _ = fs::remove_file(file));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_surplus_logs_go_but_running_ones_and_the_newest_stay() {
        let folder = tempfile::tempdir().unwrap();
        let tab = folder.path().join("1");
        fs::create_dir(&tab).unwrap();
        for (name, hours) in [
            ("1.log", 50),
            ("2.log", 40),
            ("3.log", 4),
            ("3.9-1.log", 3),
            ("4.log", 2),
            ("5.log", 1),
        ] {
            let file = fs::File::create(tab.join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
        }
        let left_after = |max_bytes| {
            sweep(folder.path(), max_bytes, Duration::from_hours(24), &[JobId(1)]);
            let mut names: Vec<_> =
                fs::read_dir(&tab).unwrap().map(|file| file.unwrap().file_name()).collect();
            names.sort();
            names
        };
        assert_eq!(left_after(100), ["1.log", "3.9-1.log", "3.log", "4.log", "5.log"]);
        assert_eq!(left_after(40), ["1.log", "4.log", "5.log"]);
        assert_eq!(left_after(1), ["1.log", "5.log"]);
    }
}
