//! Stored runs of cards. No other kind of job is stored.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::{Duration, SystemTime};

use kward_proto::agent::Sharing;
use kward_proto::ids::{JobId, TabId};
use kward_proto::job::{JobInfo, Kind, State};
use rusqlite::{Connection, Params, Row, params};

use super::Database;
use super::json::Json;
use super::tabs::{number, path};
use crate::job::Command;

/// Read at start-up, so that it does not grow with the store. Older ones are read when they are shown.
const MAX_UNSEEN_AT_START: u32 = 200;

const STATES: [(State, &str); 5] = [
    (State::Running, "running"),
    (State::Done, "done"),
    (State::Failed, "failed"),
    (State::Stopped, "stopped"),
    (State::Interrupted, "interrupted"),
];

/// All but the lines, which may be large.
const FACTS: &str = "id, tab, card, run, program, is_argv, is_from_cli, cwd, state, exit_code, pid, started_ms, duration_ms, notes, sharing";

pub struct StoredJob {
    pub info: JobInfo,
    pub command: Command,
    pub is_seen: bool,
    pub lines: FinalLines,
}

/// The end of a job's output, which outlives its log.
#[derive(Default)]
pub struct FinalLines {
    pub first: u64,
    pub text: Vec<u8>,
    /// The log holds nothing more.
    pub is_whole: bool,
}

impl Database {
    pub fn save_job(&self, StoredJob { info, command, is_seen, lines }: StoredJob) {
        self.write(move |store| {
            let (program, is_argv) = match command {
                Command::Line(line) => (line, false),
                Command::Argv(argv) => (argv.join(OsStr::new("\0")), true),
            };
            let state =
                STATES.iter().find(|(state, _)| *state == info.state).map(|(_, name)| *name);
            let started =
                info.started_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            let mut insert = store.prepare_cached(
                "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            insert
                .execute(params![
                    info.id.0 as i64,
                    info.tab.0 as i64,
                    info.card.0 as i64,
                    info.run,
                    program.as_bytes(),
                    is_argv,
                    info.is_from_cli,
                    info.cwd.as_os_str().as_bytes(),
                    state,
                    info.exit_code,
                    info.pid,
                    started.as_millis() as i64,
                    info.elapsed().as_millis() as i64,
                    info.notes.join("\n"),
                    is_seen,
                    lines.first as i64,
                    lines.is_whole,
                    lines.text,
Json(info.sharing.clone()),
                ])
                .map(drop)
        });
    }

    pub fn mark_seen(&self, job: JobId) {
        self.change("UPDATE jobs SET is_seen = 1 WHERE id = ?", job.0);
    }

    /// Also reaches the unseen jobs that were not read at start-up.
    pub fn mark_tab_seen(&self, tab: TabId) {
        self.change(
            "UPDATE jobs SET is_seen = 1 WHERE tab = ? AND NOT is_seen AND state != 'running'",
            tab.0,
        );
    }

    pub fn remove_job(&self, job: JobId) {
        self.change("DELETE FROM jobs WHERE id = ?", job.0);
    }

    pub fn save_sharing(&self, job: JobId, sharing: Sharing) {
        self.write(move |store| {
            store
                .prepare_cached("UPDATE jobs SET sharing = ? WHERE id = ?")?
                .execute(params![Json(sharing), job.0 as i64])
                .map(drop)
        });
    }

    /// Every run of the card that a job belongs to.
    pub fn card_of(&self, job: JobId) -> impl Future<Output = Vec<StoredJob>> + use<> {
        self.read(move |store| {
            select(store, "(tab, card) = (SELECT tab, card FROM jobs WHERE id = ?)", [job.0 as i64])
        })
    }

    /// The newest first.
    pub fn job_infos(&self, count: u32) -> impl Future<Output = Vec<JobInfo>> + use<> {
        self.read(move |store| {
            let mut query = store
                .prepare_cached(&format!("SELECT {FACTS} FROM jobs ORDER BY id DESC LIMIT ?"))?;
            query.query_map([count], |row| Ok(facts(row)?.0))?.collect()
        })
    }

    /// The oldest `count` jobs after `start`.
    pub fn final_lines_after(
        &self,
        start: JobId,
        count: u32,
    ) -> impl Future<Output = Vec<(JobId, FinalLines)>> + use<> {
        self.read(move |store| {
            let mut query = store.prepare_cached(
                "SELECT id, first_line, is_whole, lines FROM jobs WHERE id > ? ORDER BY id LIMIT ?",
            )?;
            query
                .query_map(params![start.0 as i64, count], |row| {
                    Ok((JobId(number(row, "id")?), final_lines(row)?))
                })?
                .collect()
        })
    }

    pub(super) fn change(&self, statement: &'static str, id: u64) {
        self.write(move |store| store.prepare_cached(statement)?.execute([id as i64]).map(drop));
    }
}

/// What the last daemon left running has been interrupted. Returns the cards whose end nobody has seen.
pub(super) fn recover(store: &Connection) -> rusqlite::Result<Vec<StoredJob>> {
    // A job that runs is never seen, which lets the small index find it.
    store.execute(
        "UPDATE jobs SET state = 'interrupted' WHERE NOT is_seen AND state = 'running'",
        [],
    )?;
    let newest = "SELECT tab, card FROM jobs WHERE id IN (SELECT id FROM jobs INDEXED BY jobs_unseen WHERE NOT is_seen ORDER BY id DESC LIMIT ?)";
    select(store, &format!("(tab, card) IN ({newest})"), [MAX_UNSEEN_AT_START])
}

pub(super) fn last_id(store: &Connection) -> rusqlite::Result<u64> {
    store.query_row("SELECT coalesce(max(id), 0) AS id FROM (SELECT max(id) AS id FROM jobs UNION ALL SELECT max(id) FROM entries)", [], |row| number(row, "id"))
}

/// The oldest first.
pub(super) fn select(
    store: &Connection,
    condition: &str,
    values: impl Params,
) -> rusqlite::Result<Vec<StoredJob>> {
    let job = |row: &Row<'_>| {
        let (info, command) = facts(row)?;
        Ok(StoredJob { info, command, is_seen: row.get("is_seen")?, lines: final_lines(row)? })
    };
    let mut jobs = store
        .prepare_cached(&format!("SELECT * FROM jobs WHERE {condition}"))?
        .query_map(values, job)?
        .collect::<Result<Vec<_>, _>>()?;
    jobs.sort_by_key(|job| job.info.id);
    Ok(jobs)
}

fn facts(row: &Row<'_>) -> rusqlite::Result<(JobInfo, Command)> {
    let (program, state): (Vec<u8>, String) = (row.get("program")?, row.get("state")?);
    let command = match row.get("is_argv")? {
        true => Command::Argv(
            program.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).into()).collect(),
        ),
        false => Command::Line(OsString::from_vec(program)),
    };
    let info = JobInfo {
        card: JobId(number(row, "card")?),
        run: row.get("run")?,
        is_from_cli: row.get("is_from_cli")?,
        state: STATES
            .iter()
            .find(|(_, name)| *name == state)
            .map_or(State::Interrupted, |(state, _)| *state),
        exit_code: row.get("exit_code")?,
        pid: row.get("pid")?,
        started_at: SystemTime::UNIX_EPOCH + Duration::from_millis(number(row, "started_ms")?),
        duration: Some(Duration::from_millis(number(row, "duration_ms")?)),
        notes: row.get::<_, String>("notes")?.lines().map(Into::into).collect(),
        sharing: row.get::<_, Json<_>>("sharing")?.0,
        ..JobInfo::starting(
            JobId(number(row, "id")?),
            TabId(number(row, "tab")?),
            Kind::Card,
            command.to_text(),
            path(row, "cwd")?,
        )
    };
    Ok((info, command))
}

fn final_lines(row: &Row<'_>) -> rusqlite::Result<FinalLines> {
    Ok(FinalLines {
        first: number(row, "first_line")?,
        text: row.get("lines")?,
        is_whole: row.get("is_whole")?,
    })
}
