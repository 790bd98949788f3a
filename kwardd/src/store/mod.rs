//! What the daemon keeps on disk.

mod conversations;
mod counter;
mod database;
mod history;
mod jobs;
mod json;
mod log;
mod logs;
mod segments;
mod tabs;
mod thread;
mod transcript;

pub use counter::Counter;
pub use database::{Database, Restored};
pub use jobs::{FinalLines, StoredJob};
pub use log::{Log, LogEnd};
pub use logs::Logs;
pub use segments::Mark;
pub use tabs::StoredTab;
pub use transcript::Page;
