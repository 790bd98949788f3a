//! What the daemon keeps on disk.

mod counter;
mod log;
mod logs;
mod segments;

pub use counter::Counter;
pub use log::Log;
pub use logs::Logs;
pub use segments::Mark;
