//! Kward's client: the command line and the TUI.

mod autostart;
mod buffer;
mod cli;
mod connection;
mod editor;
mod keymap;
mod mcp;
mod origin;
mod outer;
mod rows;
mod tui;

pub use cli::main;
