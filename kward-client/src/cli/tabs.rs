use kward_proto::paths::{Paths, abbreviate};
use kward_proto::request::{Reply, Request};
use serde::Serialize;

use super::{print, print_json, table};
use crate::connection::{Connection, unexpected};

/// List tabs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward tabs --json")]
pub struct Arguments {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json {
    number: usize,
    id: String,
    name: String,
    workspace: String,
    running: u32,
    unseen: u32,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let Reply::Tabs(tabs) = Connection::open(paths)?.ask(&Request::Tabs)? else {
        return Err(unexpected());
    };
    let tabs = tabs.into_iter().zip(1..);
    if arguments.json {
        let json = tabs.map(|(tab, number)| Json {
            number,
            id: tab.id.to_string(),
            name: tab.name,
            workspace: tab.workspace.display().to_string(),
            running: tab.activity.running,
            unseen: tab.activity.unseen,
        });
        return print_json(&json.collect::<Vec<_>>());
    }
    let rows = tabs.map(|(tab, number)| {
        [
            number.to_string(),
            tab.name,
            tab.activity.running.to_string(),
            abbreviate(&tab.workspace, &paths.home),
        ]
    });
    Ok(print(table::format(["TAB", "NAME", "RUNNING", "WORKSPACE"], rows))?)
}
