//! What the daemon keeps on disk.

mod counter;
mod database;
mod history;
mod jobs;
mod log;
mod logs;
mod segments;
mod tabs;
mod thread;

pub use counter::Counter;
pub use database::Database;
pub use jobs::{FinalLines, StoredJob};
pub use log::Log;
pub use logs::Logs;
pub use segments::Mark;
pub use tabs::StoredTab;
