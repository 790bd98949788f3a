//! The words for a job's state and duration, the same wherever they are read.

use std::time::Duration;

use nix::sys::signal::Signal;

use crate::job::{JobInfo, Kind, State};

pub fn state(job: &JobInfo) -> String {
    match job.state {
        State::Running if job.waiting.is_some() => "waiting".into(),
        State::Interrupted => "Interrupted".into(),
        State::Running => "running".into(),
        State::Done => "Done".into(),
        State::Failed if is_suspended(job) => "Suspended".into(),
        State::Failed => format!("Exit {}", job.exit_code.unwrap_or_default()),
        State::Stopped => "Stopped".into(),
    }
}

/// The shell reports a command that Ctrl+Z has suspended with this status.
pub fn is_suspended(job: &JobInfo) -> bool {
    job.kind == Kind::Shell && job.exit_code == Some(128 + Signal::SIGTSTP as u8)
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 if duration.as_millis() == 0 => "<1ms".into(),
        0 => format!("{}ms", duration.as_millis()),
        1..10 => format!("{:.1}s", duration.as_millis() as f64 / 1000.0),
        _ => whole_seconds(duration),
    }
}

/// For a timer that ticks once a second.
pub fn whole_seconds(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86400, seconds / 3600 % 24),
    }
}

/// "1 line", "2 lines".
pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "12,408".
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
