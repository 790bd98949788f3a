mod assistant;
mod auto;
mod conversation;
mod failures;
mod mcp;
mod privacy;
mod run_cards;
mod send;
mod settings;
mod wire;

/// A block that becomes a Run card.
fn block(title: &str, command: &str) -> String {
    format!("```sh run\n# {title}\n{command}\n```\n")
}

const SELECT: &str = "\x1b[1;3A";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
