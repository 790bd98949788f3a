//! What each tab's model has been told.

use std::collections::BTreeMap;

use kward_proto::ids::TabId;
use rusqlite::{Connection, Row, params};

use super::Database;
use super::json::Json;
use super::tabs::number;
use crate::agent::Saved;
use crate::agent::history::Turn;

impl Database {
    pub fn save_conversation(&self, tab: TabId, state: Saved) {
        self.write(move |store| {
            store
                .prepare_cached("REPLACE INTO conversations VALUES (?, ?)")?
                .execute(params![tab.0 as i64, Json(state)])
                .map(drop)
        });
    }

    /// With `replace`, they take the place of the tab's earlier turns.
    pub fn add_turns(&self, tab: TabId, turns: Vec<Turn>, replace: bool) {
        self.write(move |store| {
            if replace {
                store.execute("DELETE FROM turns WHERE tab = ?", [tab.0 as i64])?;
            }
            let mut insert = store.prepare_cached("INSERT INTO turns (tab, turn) VALUES (?, ?)")?;
            turns
                .into_iter()
                .try_for_each(|turn| insert.execute(params![tab.0 as i64, Json(turn)]).map(drop))
        });
    }

    pub fn turns(&self, tab: TabId) -> impl Future<Output = Vec<Turn>> + use<> {
        self.read(move |store| {
            let mut query = store.prepare("SELECT turn FROM turns WHERE tab = ? ORDER BY id")?;
            query.query_map([tab.0 as i64], |row| Ok(row.get::<_, Json<_>>(0)?.0))?.collect()
        })
    }
}

pub(super) fn all(store: &Connection) -> rusqlite::Result<BTreeMap<TabId, Saved>> {
    let state = |row: &Row<'_>| Ok((TabId(number(row, "tab")?), row.get::<_, Json<_>>("state")?.0));
    store.prepare("SELECT * FROM conversations")?.query_map([], state)?.collect()
}
