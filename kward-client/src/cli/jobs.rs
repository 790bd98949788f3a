use kward_proto::ids::JobId;
use kward_proto::job::{JobInfo, Kind, State};
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};
use serde::Serialize;

use super::host::Where;
use super::{print, print_json, table};
use crate::connection::unexpected;
use kward_proto::label;

/// List running jobs, and those that ended unseen
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward jobs --all --json")]
pub struct Arguments {
    /// Also list the jobs whose end was seen
    #[arg(short, long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Where,
}

#[derive(Serialize)]
struct Json {
    id: JobId,
    tab: usize,
    kind: Kind,
    command: String,
    cwd: String,
    state: State,
    exit_code: Option<u8>,
    pid: Option<i32>,
    started_at: String,
    duration_ms: u128,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let Reply::Jobs(jobs) =
        arguments.place.address(paths).connect()?.ask(&Request::Jobs { all: arguments.all })?
    else {
        return Err(unexpected());
    };
    if arguments.json {
        return print_json(&jobs.into_iter().map(json).collect::<Vec<_>>());
    }
    let rows = jobs.into_iter().map(|(job, tab)| {
        [
            job.id.to_string(),
            tab.to_string(),
            label::state(&job).to_lowercase(),
            label::duration(job.elapsed()),
            job.command,
        ]
    });
    Ok(print(table::format(["ID", "TAB", "STATE", "TIME", "COMMAND"], rows))?)
}

fn json((job, tab): (JobInfo, usize)) -> Json {
    Json {
        id: job.id,
        tab,
        kind: job.kind,
        cwd: job.cwd.display().to_string(),
        state: job.state,
        exit_code: job.exit_code,
        pid: job.pid,
        started_at: format!("{:.3}", jiff::Timestamp::try_from(job.started_at).unwrap_or_default()),
        duration_ms: job.elapsed().as_millis(),
        command: job.command,
    }
}
