//! Kward's client: the command line and the TUI.

mod buffer;
mod cli;
mod connection;
mod editor;
mod keymap;
mod mcp;
mod outer;
mod rows;
mod tui;

pub use cli::{command, main};
#[cfg(fuzzing)]
pub use outer::input::check_any_keys;
