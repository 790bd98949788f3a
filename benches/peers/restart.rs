//! How long a restart holds up typing, with 20 busy jobs.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::report::{self, figure, percentile};
use crate::response::{ECHO, echo, start};
use crate::subject::Subject;

pub fn measure(log: &Path, rounds: usize) {
    report::header(
        "Longest wait for an echo, 20 jobs of 10,000 lines, ms",
        ["Nothing happens", "Restart", "Slowest restart"],
    );
    let log = log.display();
    for (name, work) in [
        ("Each prints 1,000 lines a second", format!("head -n 50 {log}; sleep 0.05")),
        ("Each floods", format!("cat {log}")),
    ] {
        let busy = vec![format!("head -n 10000 {log}; while :; do {work}; done"); 20];
        let (mut window, session) = start(Subject::Oneoff, ECHO, &busy);
        window.idle(Duration::from_secs(2));
        let mut longest_wait = |restarts: bool| {
            let mut command = session.command(if restarts {
                &["daemon", "restart"]
            } else {
                &["daemon", "status"]
            });
            let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
            let (begun, mut longest, mut index) = (Instant::now(), 0f64, 0usize);
            while begun.elapsed() < Duration::from_millis(600)
                || child.try_wait().unwrap().is_none()
                || !index.is_multiple_of(4)
            {
                longest = longest.max(echo(&mut window, index));
                index += 1;
            }
            assert!(child.wait().unwrap().success());
            longest
        };
        let (calm, restarts): (Vec<_>, Vec<_>) =
            (0..rounds * 2).map(|_| (longest_wait(false), longest_wait(true))).unzip();
        let cells = [(&calm, 0.5), (&restarts, 0.5), (&restarts, 0.999)]
            .map(|(samples, fraction)| figure(percentile(samples, fraction).unwrap()));
        println!("| {name} | {} |", cells.join(" | "));
    }
}
