//! How quickly the composer, the shell, completion and the editor answer.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use crate::report::{self, figure, median};
use crate::subject::{Session, Subject};
use crate::window::{KEY_PAUSE, Window, marker};

const SETTLE: Duration = Duration::from_millis(400);

pub fn measure(rounds: usize) {
    report::header("Shell and editor, median ms", ["Kward"]);
    let row = |name: &str, time: f64| println!("| {name} | {} |", figure(time));
    for shell in ["/bin/sh", "/bin/bash", "/bin/zsh"]
        .into_iter()
        .filter(|shell| std::path::Path::new(shell).exists())
    {
        let (mut window, _session) = open_shell(shell);
        let run = |_| {
            // With no card on the screen, the only mark that can appear is that of this one.
            window.send("\x0ctrue");
            window.idle(KEY_PAUSE);
            window.time("\r", '✓')
        };
        row(
            &format!("Enter to the finished card of `true`, {shell}"),
            median((0..rounds * 15).map(run)),
        );
    }

    let (mut window, session) = open_shell("/bin/sh");
    row(
        "A key in the composer",
        median((0..rounds * 8).map(|index| window.time(&marker(index).to_string(), marker(index)))),
    );

    for (folder, count) in [("programs", 5000), ("files", 100_000)] {
        session.write(&format!("{folder}/.keep"), "");
        for name in (0..count).map(|index| format!("{folder}/x{}", index * 7919 % count)) {
            File::options()
                .write(true)
                .create_new(true)
                .mode(0o755)
                .open(session.path(&name))
                .unwrap();
        }
    }
    window.send("\x03PATH=~/programs:$PATH\r");
    window.idle(SETTLE);
    for (name, typed) in [
        ("Tab, with 5,000 programs on `PATH` that all match", "x"),
        ("Tab, in a folder of 100,000 files that all match", "cat files/x"),
    ] {
        let complete = |_| {
            window.send(&format!("\x03{typed}"));
            window.idle(KEY_PAUSE);
            window.time("\t", '╭')
        };
        row(name, median((0..rounds * 2).map(complete)));
    }

    let source: String = (0..50_000)
        .map(|line| format!("    let value_{line} = compute(\"text\", {line}); // a comment\n"))
        .collect();
    session.write("large.rs", &source);
    window.send("\x03kward edit large.rs\r");
    window.idle(SETTLE);
    window.send("\x06value_25000\r\x1b[H");
    window.idle(SETTLE);
    row(
        "A key in the middle of a 50,000-line file, in a tab",
        median((0..rounds * 8).map(|index| window.time(&marker(index).to_string(), marker(index)))),
    );
}

fn open_shell(path: &str) -> (Window, Session) {
    let session = Session::new(Subject::Shell);
    session.write(".kward/config.json", &format!(r#"{{"shell": {{"path": "{path}"}}}}"#));
    let mut window = Window::open(session.command(&[]));
    window.wait_for('›');
    window.send("/shell\r");
    window.idle(SETTLE * 3);
    (window, session)
}
