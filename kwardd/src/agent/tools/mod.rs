//! The tools that models are given.

pub mod chat;
mod harmless;
pub mod shell;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use kward_proto::ids::JobId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::{Call, Quote};
use super::turn::Context;

pub struct Tool {
    name: &'static str,
    description: &'static str,
    /// Each with its JSON type and what it is for. The first `required` of them must be given.
    arguments: &'static [(&'static str, &'static str, &'static str)],
    required: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Use {
    ReadLog { job: JobId, first_line: Option<u64>, count: Option<u64> },
    SearchLog { job: JobId, pattern: String },
    ReadFile { path: String, first_line: Option<u64>, count: Option<u64> },
    RunShellCommand { command: String },
    PrepareShellCommand { command: String },
    OpenEditor { path: String },
}

impl Tool {
    /// Dialects differ in what they call the schema.
    pub(super) fn to_json(&self, schema_field: &str) -> Value {
        let property =
            |&(name, kind, description)| (name, json!({"type": kind, "description": description}));
        let required: Vec<_> =
            self.arguments[..self.required].iter().map(|(name, ..)| name).collect();
        let schema = json!({"type": "object", "properties": self.arguments.iter().map(property).collect::<Value>(), "required": required});
        json!({"name": self.name, "description": self.description, schema_field: schema})
    }
}

/// A failure is a result too, which the model can learn from.
pub(super) async fn run(context: &Context, call: &Call) -> Quote {
    let explain = |error| Quote::remark(context.masker.mask(&format!("Error: {error:#}")));
    dispatch(context, call).await.unwrap_or_else(explain)
}

async fn dispatch(context: &Context, call: &Call) -> anyhow::Result<Quote> {
    ensure!(
        context.role.tools.iter().any(|tool| tool.name == call.name),
        "there is no tool {:?}",
        call.name
    );
    let arguments: Value =
        serde_json::from_str(&call.arguments).context("the arguments are not valid JSON")?;
    match serde_json::from_value(json!({&call.name: arguments}))
        .context("the arguments do not fit")?
    {
        Use::ReadLog { job, first_line, count } => {
            chat::read_log(context, job, first_line, count).await
        }
        Use::SearchLog { job, pattern } => chat::search_log(context, job, &pattern).await,
        Use::ReadFile { path, first_line, count } => {
            chat::read_file(context, &path, first_line, count).await
        }
        Use::RunShellCommand { command } => shell::run(context, &command).await,
        Use::PrepareShellCommand { command } => shell::prepare(context, &command),
        Use::OpenEditor { path } => shell::open_editor(context, &path).await,
    }
}

/// A file's real path, and that path from the workspace on. Links may not lead out.
fn workspace_file(context: &Context, from: &Path, path: &str) -> anyhow::Result<(PathBuf, String)> {
    let find = || {
        let file = from.join(path).canonicalize().ok().filter(|file| file.is_file())?;
        let name = file
            .strip_prefix(context.tab.workspace.canonicalize().ok()?)
            .ok()?
            .to_string_lossy()
            .into();
        Some((file, name))
    };
    find().with_context(|| format!("{path:?} is not a file in the workspace"))
}
