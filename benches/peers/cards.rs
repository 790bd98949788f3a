//! A long transcript against a short one, and the command line against the usual tools.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::report::{self, median, pair};
use crate::subject::{Session, Subject};
use crate::window::{Window, marker, milliseconds};

/// One card cannot be scrolled, so scrolling is held against this many.
const FEW_CARDS: usize = 200;
const MANY_CARDS: usize = 10_000;
const PAUSE: Duration = Duration::from_millis(20);

pub fn measure(files: &Path, rounds: usize) {
    transcripts(rounds);
    command_line(files, rounds);
}

fn transcripts(rounds: usize) {
    report::header("Cards in the tab, median ms", ["10,000", "Next to none", "Ratio"]);
    let sessions = [MANY_CARDS, 1, FEW_CARDS].map(with_cards);
    for source in ["in memory", "from the store"] {
        let mut samples = [(); 3].map(|()| [Vec::new(), Vec::new(), Vec::new()]);
        for _ in 0..rounds * 2 {
            for (column, session) in sessions.iter().enumerate() {
                if source == "from the store" {
                    time(session.command(&["daemon", "stop"]));
                    time(session.command(&["tabs"]));
                }
                let start = Instant::now();
                let mut window = Window::open(session.command(&["attach", "1"]));
                window.wait_for('¶');
                samples[0][column].push(milliseconds(start));
                window.idle(PAUSE);
                window.time("\x1b2", '§');
                samples[1][column].push(window.time("\x1b1", '¶'));
                // Each card's output is a marker, and one that is a page further up has not been shown yet.
                samples[2][column].extend(
                    (1..6)
                        .filter(|_| column != 1)
                        .map(|page| window.time("\x1b[5~", marker(page * 8 + 6))),
                );
            }
        }
        for (name, [many, one, few]) in ["Attach", "Tab switch", "Page up"].into_iter().zip(samples)
        {
            pair(
                &format!("{name}, {source}"),
                median(many),
                median(if one.is_empty() { few } else { one }),
            );
        }
    }
    let empty = Session::new(Subject::Card);
    let start_up = |session: &Session| {
        time(session.command(&["daemon", "stop"]));
        time(session.command(&["tabs"]))
    };
    compare(
        "Daemon start-up, to the first answer",
        rounds * 2,
        || start_up(&sessions[0]),
        || start_up(&empty),
    );
}

/// A tab of cards whose last prints ¶, and a second tab that shows §.
fn with_cards(count: usize) -> Session {
    let session = Session::new(Subject::Card);
    session.write("first/.keep", "");
    let run = |folder, text: char| {
        let mut run = session.command(&["run", "--", "echo", &text.to_string()]);
        run.current_dir(session.path(folder));
        time(run);
    };
    (1..count).rev().for_each(|age| run("first", marker(age)));
    run("first", '¶');
    run("", '§');
    session
}

fn command_line(files: &Path, rounds: usize) {
    report::header("Command line, median ms", ["Kward", "The other", "Ratio"]);
    let kward = Session::new(Subject::Card);
    if Subject::Tmux.version().is_some() {
        let tmux = Session::new(Subject::Tmux);
        time(tmux.command(&["new-session", "-d", "sleep 999"]));
        time(kward.command(&["run", "-d", "--", "sleep", "999"]));
        for (name, ours, theirs) in [
            (
                "`kward run -- true`, `tmux new-window -d true`",
                &["run", "--", "true"][..],
                &["new-window", "-d", "true"][..],
            ),
            ("`kward jobs`, `tmux list-windows`", &["jobs"], &["list-windows"]),
        ] {
            compare(name, rounds * 15, || time(kward.command(ours)), || time(tmux.command(theirs)));
        }
    }

    let kward = Session::new(Subject::Card);
    // Three floods of each kind make a log that is just under its cap.
    for (job, (kind, file)) in [("plain", "0"), ("coloured", "2")].into_iter().enumerate() {
        let file = files.join(file).display().to_string();
        time(kward.command(&["run", "-d", "--", "cat", &file, &file, &file]));
        let job = (job + 1).to_string();
        time(kward.command(&["wait", &job]));
        let piped = |line: String| {
            let mut shell = Command::new("sh");
            let own = kward.command(&[]);
            shell
                .args(["-c", &format!("{line} | cat >/dev/null")])
                .envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
            time(shell)
        };
        let (program, logs) = (
            Subject::Card.program(),
            kward.path(".local/state/kward/logs/1").display().to_string(),
        );
        compare(
            &format!("`kward logs`, `cat`: 48 MB, {kind}"),
            rounds,
            || piped(format!("{program} logs {job}")),
            || piped(format!("cat {logs}/{job}.*")),
        );
        if Command::new("rg").arg("--version").output().is_ok() {
            for pattern in ["abcd", "qu[a-f]+z[0-9 ]"] {
                let name =
                    format!("`kward search`, `rg -n`: `{pattern}`, with the {kind} log added");
                compare(
                    &name,
                    rounds,
                    || piped(format!("{program} search '{pattern}'")),
                    || piped(format!("rg -n '{pattern}' {logs}")),
                );
            }
        }
    }
}

/// The two take turns.
fn compare(name: &str, rounds: usize, ours: impl Fn() -> f64, theirs: impl Fn() -> f64) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..rounds).map(|_| (ours(), theirs())).unzip();
    pair(name, median(ours), median(theirs));
}

fn time(mut command: Command) -> f64 {
    let start = Instant::now();
    assert!(
        command.stdin(Stdio::null()).stdout(Stdio::null()).status().unwrap().success(),
        "{command:?}"
    );
    milliseconds(start)
}
