//! The SQLite file: opening it, and the thread that uses it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail};
use kward_proto::ids::TabId;
use kward_proto::paths::private_file;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use tokio::sync::watch;

use super::thread::Thread;
use super::{StoredJob, StoredTab, conversations, jobs, tabs};
use crate::agent::Saved;

/// Each entry takes the schema one version further. Entries are only ever added.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];
/// How long the worker of a daemon that has just been killed may take to let go of the store.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Database {
    thread: Thread<Open>,
    /// What the user must be told about the store.
    pub problem: watch::Receiver<Option<String>>,
}

struct Open {
    connection: Connection,
    path: PathBuf,
    problem: watch::Sender<Option<String>>,
    _lock: Option<File>,
}

/// What a daemon starts from.
#[derive(Default)]
pub struct Restored {
    pub tabs: Vec<StoredTab>,
    pub unseen: Vec<StoredJob>,
    pub conversations: BTreeMap<TabId, Saved>,
    pub last_job: u64,
}

impl Database {
    /// A store that cannot be used is replaced by one in memory, since jobs must run regardless.
    pub fn open(path: &Path) -> anyhow::Result<(Self, Restored)> {
        let opened = lock(path).and_then(|lock| Ok((Some(lock), open_or_replace(path)?)));
        let (_lock, ((connection, restored), problem)) = opened.or_else(|error| {
            let mut connection = Connection::open_in_memory()?;
            migrate(&mut connection)?;
            let problem = format!(
                "{} is left untouched, and nothing is saved until the daemon restarts: {error:#}",
                path.display()
            );
            anyhow::Ok((None, ((connection, Restored::default()), Some(problem))))
        })?;
        problem.iter().for_each(|problem| tracing::warn!("{problem}"));
        let (sender, problem) = watch::channel(problem);
        let open = Open { connection, path: path.into(), problem: sender, _lock };
        Ok((Self { thread: Thread::spawn("store", || open)?, problem }, restored))
    }

    /// A failure costs the change, and never a job.
    pub(super) fn write(
        &self,
        change: impl FnOnce(&Connection) -> rusqlite::Result<()> + Send + 'static,
    ) {
        self.thread.run(|open| {
            let transaction =
                open.connection.transaction_with_behavior(TransactionBehavior::Immediate);
            let result = transaction
                .and_then(|transaction| change(&transaction).and_then(|()| transaction.commit()));
            open.check(result);
        });
    }

    /// Sees every write that was asked for before.
    pub(super) fn read<T, F>(&self, query: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Default + Send + 'static,
        F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let answer = self.thread.ask(|open| open.check(query(&open.connection)));
        async { answer.await.unwrap_or_default() }
    }

    /// Completes when all that was asked before is done.
    pub fn flushed(&self) -> impl Future<Output = ()> + use<> {
        self.read(|_| Ok(()))
    }

    /// The same, but it blocks, so that no task runs meanwhile.
    pub fn wait_until_written(&self) {
        self.thread.wait();
    }

    /// Writes everything through to the file itself.
    pub fn checkpoint(&self) -> impl Future<Output = ()> + use<> {
        self.read(|store| store.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"))
    }
}

impl Open {
    fn check<T: Default>(&self, result: rusqlite::Result<T>) -> T {
        result.unwrap_or_else(|error| {
            let problem = match error.sqlite_error_code() {
                // Checking every page at start-up would take as long as the store is large.
                code if is_damage(code) && fs::write(damage_mark(&self.path), "").is_ok() => {
                    "the store is damaged, and some cards cannot be read; the next daemon sets it aside and begins a new one".into()
                }
                Some(code) => format!("the store cannot be used ({code:?}), so some cards and history are not saved"),
                None => "the store holds a value that Kward cannot read".into(),
            };
            self.problem.send_if_modified(|known| known.replace(problem).as_ref() != known.as_ref());
            T::default()
        })
    }
}

/// Daemons on different sockets may be given one state folder, but a tab can have only one.
fn lock(path: &Path) -> anyhow::Result<File> {
    let file = private_file()
        .write(true)
        .open(path.with_added_extension("lock"))
        .context("cannot write in its folder")?;
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
        if Instant::now() > deadline {
            bail!("a daemon on another socket has it; give this one its own XDG_STATE_HOME");
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(file)
}

fn open_or_replace(path: &Path) -> anyhow::Result<((Connection, Restored), Option<String>)> {
    if fs::remove_file(damage_mark(path)).is_err() {
        match connect(path) {
            Err(error)
                if is_damage(error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code)) => {
            }
            result => return Ok((result?, None)),
        }
    }
    let aside = set_aside(path).context("it is damaged, and cannot be moved")?;
    Ok((
        connect(path)?,
        Some(format!(
            "the store was damaged, so a new one was begun; the old one is {}",
            aside.display()
        )),
    ))
}

fn connect(path: &Path) -> anyhow::Result<(Connection, Restored)> {
    // SQLite gives its side files the mode of this one.
    private_file().write(true).open(path).context("cannot open it")?;
    let mut connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // A file that turns out to be damaged or newer must be closed exactly as it was found.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    migrate(&mut connection)?;
    // Deleted text is overwritten, as it may be a secret that someone wants gone.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256; PRAGMA secure_delete = ON")?;
    let restored = Restored {
        tabs: tabs::all(&connection)?,
        last_job: jobs::last_id(&connection)?,
        conversations: conversations::all(&connection)?,
        unseen: jobs::recover(&connection)?,
    };
    Ok((connection, restored))
}

fn migrate(connection: &mut Connection) -> anyhow::Result<()> {
    let found =
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if found > MIGRATIONS.len() {
        bail!(
            "it is from a newer Kward (format {found}, and this one reads {}); upgrade Kward",
            MIGRATIONS.len()
        );
    }
    if found < MIGRATIONS.len() {
        let transaction = connection.transaction()?;
        MIGRATIONS[found..].iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}

fn is_damage(code: Option<ErrorCode>) -> bool {
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn damage_mark(path: &Path) -> PathBuf {
    path.with_added_extension("is-damaged")
}

/// Moves the file away together with its side files.
fn set_aside(path: &Path) -> std::io::Result<PathBuf> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let aside = path.with_added_extension(format!("damaged-{now}"));
    let with_suffix = |path: &Path, suffix: &str| {
        [path.as_os_str(), suffix.as_ref()].join(std::ffi::OsStr::new(""))
    };
    for suffix in ["-wal", "-shm", "-journal"] {
        _ = fs::rename(with_suffix(path, suffix), with_suffix(&aside, suffix));
    }
    fs::rename(path, &aside).map(|()| aside)
}

#[cfg(test)]
mod tests {
    use kward_proto::agent::Entry;

    use super::super::json::Json;
    use super::*;
    use crate::agent::history::Turn;

    fn store_of_format(format: usize, rows: &str) -> (Connection, Restored) {
        let folder = tempfile::tempdir().unwrap();
        let (path, schema) = (folder.path().join("store.db"), MIGRATIONS[..format].concat());
        Connection::open(&path)
            .unwrap()
            .execute_batch(&format!("{schema} PRAGMA user_version = {format}; {rows}"))
            .unwrap();
        connect(&path).unwrap()
    }

    #[test]
    fn format_1_opens_whole() {
        let (_, restored) = store_of_format(1, include_str!("fixtures/format-1.sql"));
        let job = &restored.unseen[0];
        assert_eq!(
            (restored.tabs[0].name.as_str(), job.info.command.as_str(), job.lines.text.as_slice()),
            ("api", "make", &b"ok\n"[..])
        );
    }

    #[test]
    fn format_2_opens_whole() {
        let (store, restored) = store_of_format(2, include_str!("fixtures/format-2.sql"));
        assert!(
            restored.last_job == 12
                && restored.unseen[0].info.sharing.sent[0].lines == 1
                && restored.conversations.len() == 1
        );
        let count = |query: &str, read: fn(&rusqlite::Row<'_>) -> rusqlite::Result<()>| {
            store.prepare(query).unwrap().query_map([], read).unwrap().map(Result::unwrap).count()
        };
        assert_eq!(
            count("SELECT entry FROM entries", |row| row.get::<_, Json<Entry>>(0).map(drop)),
            6
        );
        assert_eq!(count("SELECT turn FROM turns", |row| row.get::<_, Json<Turn>>(0).map(drop)), 3);
    }
}
