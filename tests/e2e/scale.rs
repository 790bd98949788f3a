#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use crate::harness::{Outcome, Sandbox, Terminal, status_field};

#[test]
fn the_most_jobs_and_fifty_clients_fit_the_usual_descriptor_limit_through_a_restart_and_a_crash() {
    let kward = Sandbox::new();
    let start = "ulimit -n 1024; for job in $(seq 256); do kward run -d -c 'ulimit -n; exec sleep 999' || exit; done";
    assert_eq!(Outcome::of(&mut kward.program("sh", &["-c", start]), b"").status, 0);
    kward.kward(&["run", "--", "true"]).assert_refused(125, "256 jobs are running");
    let clients: Vec<_> =
        (0..50).map(|_| Terminal::open(kward.command(&["attach"]), 40, 10).drawn()).collect();
    let pids = || {
        kward
            .json(&["jobs"])
            .as_array()
            .unwrap()
            .iter()
            .map(|job| job["pid"].as_i64().unwrap())
            .collect::<Vec<_>>()
    };
    let before = pids();
    kward.restart();
    kward.kill_worker();
    assert!(pids() == before && before.len() == 256);
    assert_eq!(kward.ok(&["logs", "1"]), "1024\n");
    clients[0].submit("/tab name seen");
    clients.iter().for_each(|client| drop(client.wait_for("[1 seen")));
}

/// Floods, cards, shell commands, attaches and tabs, for `KWARD_TEST_SOAK_SECONDS`.
#[test]
fn steady_use_leaves_memory_descriptors_and_threads_flat() {
    let time = Duration::from_secs(
        std::env::var("KWARD_TEST_SOAK_SECONDS").map_or(6, |seconds| seconds.parse().unwrap()),
    );
    let kward = Sandbox::new();
    kward.start("while :; do seq 2000; sleep 0.1; done");
    let (terminal, status) = (kward.shell(), kward.json(&["daemon", "status"]));
    let pids =
        [status["pid"].as_i64().unwrap(), status["worker_pid"].as_i64().unwrap(), terminal.pid()];
    let measure = || {
        pids.map(|pid| {
            [
                status_field(pid, "RssAnon:"),
                std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64,
                status_field(pid, "Threads:"),
            ]
        })
    };
    let (start, mut samples) = (Instant::now(), Vec::new());
    while start.elapsed() < time || samples.len() < 8 {
        let visitor = Terminal::open(kward.command(&["attach", "1"]), 80, 24).drawn();
        visitor.submit("\x1bt/shell");
        visitor.wait_for("[2 ");
        visitor.run("cd .; echo shell");
        kward.ok(&["run", "--tab", "2", "-c", "seq 20000"]);
        visitor.wait_for("\n20000\n");
        visitor.wait_for("project-2]");
        visitor.submit("/tab close");
        visitor.wait_for("[1 ");
        terminal.submit("\x0cseq 500");
        samples.push(measure());
        std::thread::sleep(Duration::from_millis(200));
    }
    let least = |part: &[[[u64; 3]; 3]]| {
        [0, 1, 2].map(|process| {
            [0, 1, 2].map(|field| part.iter().map(|sample| sample[process][field]).min().unwrap())
        })
    };
    let quarter = samples.len() / 4;
    let (early, late) = (least(&samples[quarter..2 * quarter]), least(&samples[3 * quarter..]));
    println!(
        "{} rounds; kB, descriptors and threads of keeper, worker and client: {early:?}, then {late:?}",
        samples.len()
    );
    for ([memory, descriptors, threads], later) in early.into_iter().zip(late) {
        assert!(
            later[0] < memory + 2000 && later[1] <= descriptors + 2 && later[2] <= threads,
            "{early:?}, then {late:?}"
        );
    }
}
