use std::path::PathBuf;

use kward_proto::paths::Paths;

/// Edit a text file
///
/// Typed after ! or in /shell, it opens in the current tab. It also works as $EDITOR.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  EDITOR='kward edit' git commit")]
pub struct Arguments {
    /// It is created when it is first saved, if it does not exist
    file: PathBuf,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    crate::editor::run(&arguments.file, paths)
}
