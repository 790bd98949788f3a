//! A tab's stored transcript: its entries, and pages of them along with its cards.

use std::ops::Range;

use kward_proto::agent::Entry;
use kward_proto::ids::{JobId, TabId};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::json::Json;
use super::tabs::number;
use super::{Database, StoredJob, jobs};

#[derive(Default)]
pub struct Page {
    /// Every run of each card, oldest first.
    pub jobs: Vec<StoredJob>,
    pub entries: Vec<(JobId, Entry)>,
    /// Where it starts, unless there is nothing before it.
    pub start: Option<JobId>,
}

impl Database {
    pub fn save_entry(&self, id: JobId, tab: TabId, entry: Entry) {
        self.write(move |store| {
            let mut insert = store.prepare_cached("REPLACE INTO entries VALUES (?, ?, ?)")?;
            insert.execute(params![id.0 as i64, tab.0 as i64, Json(entry)]).map(drop)
        });
    }

    pub fn remove_entry(&self, id: JobId) {
        self.change("DELETE FROM entries WHERE id = ?", id.0);
    }

    pub fn remove_transcript(&self, tab: TabId) {
        self.write(move |store| {
            let delete = |table| {
                store
                    .execute(&format!("DELETE FROM {table} WHERE tab = ?"), [tab.0 as i64])
                    .map(drop)
            };
            ["jobs", "entries", "turns", "conversations"].into_iter().try_for_each(delete)
        });
        // Until then, the deleted text would linger in the write-ahead log.
        drop(self.checkpoint());
    }

    /// A tab's newest `count` cards and entries before `end`.
    pub fn page_before(
        &self,
        tab: TabId,
        end: JobId,
        count: u32,
    ) -> impl Future<Output = Page> + use<> {
        self.read(move |store| {
            let mut query = store.prepare_cached(
                "SELECT card FROM jobs WHERE tab = ?1 AND card < ?2 UNION SELECT id FROM entries WHERE tab = ?1 AND id < ?2
                 ORDER BY 1 DESC LIMIT 1 OFFSET ?3",
            )?;
            let start = query.query_row(params![tab.0 as i64, end.0 as i64, count - 1], |row| number(row, "card")).optional()?;
            Ok(Page { start: start.map(JobId), ..page(store, tab, start.unwrap_or(0)..end.0)? })
        })
    }

    /// One card or entry, in whichever tab it is.
    pub fn page_of(&self, id: JobId) -> impl Future<Output = Option<(TabId, Page)>> + use<> {
        self.read(move |store| {
            let mut query = store.prepare_cached(
                "SELECT tab FROM entries WHERE id = ?1 UNION ALL SELECT tab FROM jobs WHERE tab IN (SELECT id FROM tabs) AND card = ?1",
            )?;
            let tab = query.query_row([id.0 as i64], |row| number(row, "tab")).optional()?.map(TabId);
            tab.map(|tab| Ok((tab, page(store, tab, id.0..id.0 + 1)?))).transpose()
        })
    }
}

fn page(store: &Connection, tab: TabId, ids: Range<u64>) -> rusqlite::Result<Page> {
    let bounds = [tab.0, ids.start, ids.end].map(|number| number as i64);
    let mut entries = store
        .prepare_cached("SELECT id, entry FROM entries WHERE tab = ? AND id >= ? AND id < ?")?;
    let entry = |row: &Row<'_>| Ok((JobId(number(row, "id")?), row.get::<_, Json<_>>("entry")?.0));
    Ok(Page {
        jobs: jobs::select(store, "tab = ? AND card >= ? AND card < ?", bounds)?,
        entries: entries.query_map(bounds, entry)?.collect::<Result<_, _>>()?,
        start: None,
    })
}
