use kward_proto::paths::Paths;
use kward_proto::session::Target;

/// Open the TUI where you left it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward attach api")]
pub struct Arguments {
    /// A tab's number or name
    tab: Option<String>,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    crate::tui::run(
        arguments.tab.map_or(Target::LastUsed, |tab| Target::Tab(tab.as_str().into())),
        paths,
    )
}
