use kward_proto::paths::Paths;

/// Serve MCP on standard input and output
///
/// It lets a coding agent hand you commands as Run cards. The agent gets their output only when you send it.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  claude mcp add --scope user kward -- kward mcp\n  codex mcp add kward -- kward mcp"
)]
pub struct Arguments;

pub fn run(_: Arguments, paths: &Paths) -> anyhow::Result<()> {
    crate::mcp::serve(paths)
}
