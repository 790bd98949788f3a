//! What the daemon keeps on disk.

mod counter;
mod database;
mod history;
mod log;
mod logs;
mod segments;
mod thread;

pub use counter::Counter;
pub use database::Database;
pub use log::Log;
pub use logs::Logs;
pub use segments::Mark;
