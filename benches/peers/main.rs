//! Drives Kward's real binaries on a PTY, beside a bare PTY, tmux, zellij and screen.
//!
//! `cargo bench` runs all of it. Words after `--` choose parts (see `PARTS`) and subjects
//! (`bare`, `kward`, `tmux`, `zellij`, `screen`). It reads /proc, so it needs Linux.

mod agent;
mod cards;
mod floods;
#[path = "../../tests/e2e/harness/mcp.rs"]
mod mcp;
mod output;
#[allow(dead_code, unused_imports, reason = "only the tests script failures")]
#[path = "../../tests/e2e/harness/provider/mod.rs"]
mod provider;
#[path = "../../tests/e2e/harness/pty.rs"]
mod pty;
mod report;
mod response;
mod restart;
mod shell;
mod subject;
mod window;

use subject::Subject;

const ROUNDS: usize = 7;
const PARTS: [&str; 7] = ["output", "keys", "session", "shell", "cards", "agent", "restart"];

/// How many times the usual size the floods and the count of terminals are.
fn scale() -> usize {
    std::env::var("KWARD_BENCH_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let (parts, names): (Vec<_>, Vec<_>) =
        words.iter().map(String::as_str).partition(|word| PARTS.contains(word));
    let wants = |part| parts.is_empty() || parts.contains(&part);

    let mut subjects = Vec::new();
    for subject in Subject::ALL {
        if names.is_empty()
            || names.iter().any(|name| subject.name().to_lowercase().starts_with(name))
        {
            match subject.version() {
                Some(version)
                    if !matches!(subject, Subject::Bare | Subject::Shell | Subject::Card) =>
                {
                    println!("{version}")
                }
                Some(_) => {}
                None => {
                    println!("{} is not installed, and is left out", subject.name());
                    continue;
                }
            }
            subjects.push(subject);
        }
    }

    let files = tempfile::tempdir().unwrap();
    let floods = floods::write(files.path());
    if wants("output") {
        output::measure(&subjects, files.path(), &floods, ROUNDS.div_ceil(scale()).max(2));
    }
    // The other ways to start a job share all that is measured from here on.
    subjects.retain(|subject| !matches!(subject, Subject::Shell | Subject::Card));
    let log = files.path().join("0");
    if wants("keys") {
        response::keys(&subjects, &log, ROUNDS);
    }
    if wants("session") {
        response::session(&subjects, &log, ROUNDS);
    }
    if wants("shell") {
        shell::measure(ROUNDS);
    }
    if wants("cards") {
        cards::measure(files.path(), ROUNDS);
    }
    if wants("restart") {
        restart::measure(&log, ROUNDS);
    }
    if wants("agent") {
        agent::measure(files.path(), ROUNDS);
    }
}
