//! Kward's client: the command line and the TUI.

mod autostart;
mod buffer;
mod cli;
mod connection;
mod label;
mod origin;
mod outer;
mod tui;

pub use cli::main;
