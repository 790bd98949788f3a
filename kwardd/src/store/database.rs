//! The SQLite file, and its schema.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail};
use kward_proto::paths::private_file;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::thread::Thread;

/// Each entry takes the schema one version further. Entries are only ever added.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];
/// Another daemon may share the file, and holds it only for moments.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Database {
    thread: Thread<Connection>,
}

impl Database {
    /// Also returns what the user must be told, if the file could not be used as it was.
    pub fn open(path: &Path) -> anyhow::Result<(Self, Option<String>)> {
        let (connection, problem) = open_or_replace(path)?;
        Ok((Self { thread: Thread::spawn("store", || connection)? }, problem))
    }

    /// A failure costs the change, and never a job.
    pub(super) fn write(
        &self,
        change: impl FnOnce(&Connection) -> rusqlite::Result<()> + Send + 'static,
    ) {
        self.thread.run(|connection| {
            let transaction =
                connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate);
            if let Err(error) = transaction
                .and_then(|transaction| change(&transaction).and_then(|()| transaction.commit()))
            {
                tracing::warn!(code = ?error.sqlite_error_code(), "cannot write to the store");
            }
        });
    }

    /// Sees every write that was asked for before.
    pub(super) fn read<T, F>(&self, query: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Default + Send + 'static,
        F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let answer = self.thread.ask(|connection| {
            query(connection).inspect_err(
                |error| tracing::warn!(code = ?error.sqlite_error_code(), "cannot read the store"),
            )
        });
        async { answer.await.and_then(Result::ok).unwrap_or_default() }
    }

    pub async fn flushed(&self) {
        self.thread.ask(|_| ()).await;
    }
}

fn open_or_replace(path: &Path) -> anyhow::Result<(Connection, Option<String>)> {
    let error = match connect(path) {
        Ok(connection) => return Ok((connection, None)),
        Err(error) => error,
    };
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    if matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
        && let Ok(aside) = set_aside(path)
        && let Ok(connection) = connect(path)
    {
        return Ok((
            connection,
            Some(format!(
                "the store was damaged, so a new one was begun; the old one is {}",
                aside.display()
            )),
        ));
    }
    let mut connection = Connection::open_in_memory()?;
    migrate(&mut connection)?;
    Ok((
        connection,
        Some(format!(
            "{} is left untouched, and nothing is saved until the daemon restarts: {error:#}",
            path.display()
        )),
    ))
}

fn connect(path: &Path) -> anyhow::Result<Connection> {
    // SQLite gives its side files the mode of this one.
    private_file().write(true).open(path).context("cannot open it")?;
    let mut connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // A file that turns out to be damaged or newer must be closed exactly as it was found.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    migrate(&mut connection)?;
    // Deleted text is overwritten, as it may be a secret that someone wants gone.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256; PRAGMA secure_delete = FAST")?;
    Ok(connection)
}

fn migrate(connection: &mut Connection) -> anyhow::Result<()> {
    let version = |connection: &Connection| {
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    let found = version(connection)? as usize;
    if found > MIGRATIONS.len() {
        bail!(
            "it is from a newer Kward (format {found}, and this one reads {}); upgrade Kward",
            MIGRATIONS.len()
        );
    }
    if found < MIGRATIONS.len() {
        let transaction =
            connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        MIGRATIONS
            .iter()
            .skip(version(&transaction)? as usize)
            .try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}

/// Moves the file away together with its side files.
fn set_aside(path: &Path) -> std::io::Result<PathBuf> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let aside = path.with_added_extension(format!("damaged-{now}"));
    let with_suffix = |path: &Path, suffix: &str| {
        [path.as_os_str(), suffix.as_ref()].join(std::ffi::OsStr::new(""))
    };
    for suffix in ["-wal", "-shm", "-journal"] {
        _ = std::fs::rename(with_suffix(path, suffix), with_suffix(&aside, suffix));
    }
    std::fs::rename(path, &aside).map(|()| aside)
}
