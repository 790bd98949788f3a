//! What Kward's client and daemon agree on: messages, framing, paths, config and styled text.

pub mod agent;
pub mod ansi;
pub mod bulk;
pub mod codec;
pub mod config;
pub mod descriptors;
pub mod finding;
pub mod ids;
pub mod job;
pub mod label;
pub mod lock;
pub mod paths;
pub mod platform;
pub mod preamble;
pub mod provider;
pub mod replace;
pub mod request;
pub mod risk;
pub mod screen;
pub mod session;
pub mod signals;
pub mod style;
pub mod syntax;
pub mod tab;
pub mod text;

/// The release, which is apart from [`preamble::PROTOCOL`].
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
