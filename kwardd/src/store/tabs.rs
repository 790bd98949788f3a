//! Stored tabs.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use kward_proto::ids::TabId;
use kward_proto::paths::as_bytes;
use kward_proto::tab::Mode;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use super::Database;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredTab {
    pub id: TabId,
    /// The tab that was used last has the highest.
    pub recency: u32,
    pub name: String,
    #[serde(with = "as_bytes")]
    pub workspace: PathBuf,
    #[serde(with = "as_bytes")]
    pub shell_cwd: PathBuf,
    pub mode: Mode,
}

impl Database {
    /// Takes every tab, in the order of the bar.
    pub fn save_tabs(&self, tabs: Vec<StoredTab>) {
        self.write(move |store| {
            store.execute("DELETE FROM tabs", [])?;
            let mut insert =
                store.prepare_cached("INSERT INTO tabs VALUES (?, ?, ?, ?, ?, ?, ?)")?;
            for (tab, position) in tabs.iter().zip(1..) {
                let [workspace, shell_cwd] =
                    [&tab.workspace, &tab.shell_cwd].map(|path| path.as_os_str().as_bytes());
                insert.execute(params![
                    tab.id.0 as i64,
                    position,
                    tab.recency,
                    tab.name,
                    workspace,
                    shell_cwd,
                    mode_name(tab.mode)
                ])?;
            }
            Ok(())
        });
    }
}

pub(super) fn all(store: &Connection) -> rusqlite::Result<Vec<StoredTab>> {
    let tab = |row: &Row<'_>| {
        Ok(StoredTab {
            id: TabId(number(row, "id")?),
            recency: row.get("recency")?,
            name: row.get("name")?,
            workspace: path(row, "workspace")?,
            shell_cwd: path(row, "shell_cwd")?,
            mode: if row.get::<_, String>("mode")? == mode_name(Mode::Shell) {
                Mode::Shell
            } else {
                Mode::Chat
            },
        })
    };
    store.prepare("SELECT * FROM tabs ORDER BY position")?.query_map([], tab)?.collect()
}

pub(super) fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Chat => "chat",
        Mode::Shell => "shell",
    }
}

pub(super) fn path(row: &Row<'_>, column: &str) -> rusqlite::Result<PathBuf> {
    row.get(column).map(|bytes| OsString::from_vec(bytes).into())
}

/// SQLite's integers are signed.
pub(super) fn number(row: &Row<'_>, column: &str) -> rusqlite::Result<u64> {
    row.get(column).map(i64::unsigned_abs)
}
