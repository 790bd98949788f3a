//! Submitted lines, by workspace and mode.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use kward_proto::tab::{History, Mode};
use rusqlite::{Connection, params};

use super::Database;
use super::tabs::mode_name;

impl Database {
    /// A line that is already there moves to the end.
    pub fn remember(&self, workspace: &Path, mode: Mode, line: String) {
        let (workspace, mode) = (workspace.as_os_str().as_bytes().to_owned(), mode_name(mode));
        self.write(move |store| {
            let entry = params![workspace, mode, line];
            store.prepare_cached("DELETE FROM history WHERE workspace = ?1 AND mode = ?2 AND line = ?3")?.execute(entry)?;
            store.prepare_cached("INSERT INTO history (workspace, mode, line) VALUES (?1, ?2, ?3)")?.execute(entry)?;
            let trim = "DELETE FROM history WHERE id IN
                (SELECT id FROM history WHERE workspace = ?1 AND mode = ?2 ORDER BY id DESC LIMIT -1 OFFSET ?3)";
            store.prepare_cached(trim)?.execute(params![workspace, mode, History::MAX_LINES as u32]).map(drop)
        });
    }

    pub fn history(&self, workspace: &Path) -> impl Future<Output = History> + use<> {
        let workspace = workspace.as_os_str().as_bytes().to_owned();
        self.read(move |store| {
            Ok(History {
                chat: lines(store, &workspace, Mode::Chat)?,
                shell: lines(store, &workspace, Mode::Shell)?,
            })
        })
    }
}

fn lines(store: &Connection, workspace: &[u8], mode: Mode) -> rusqlite::Result<Vec<String>> {
    let mut query = store.prepare_cached(
        "SELECT line FROM history WHERE workspace = ?1 AND mode = ?2 ORDER BY id",
    )?;
    query.query_map(params![workspace, mode_name(mode)], |row| row.get(0))?.collect()
}
