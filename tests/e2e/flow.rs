use nix::sys::signal::Signal;

use crate::harness::{Sandbox, signal, wait_until};
#[cfg(target_os = "linux")]
use crate::harness::{Terminal, eventually, status_field};

#[test]
fn a_stopped_client_holds_up_neither_the_job_nor_other_clients() {
    let kward = Sandbox::new();
    let (frozen, other) = (kward.attach(), kward.attach());
    frozen.submit("!read -r _ < gate; seq 400000; echo end$?");
    frozen.wait_for("running");
    signal(frozen.pid(), Signal::SIGSTOP);
    kward.open_gate();
    other.wait_for("400000\nend0");
    other.wait_until_gone("Keys go to the job");
    assert_eq!(other.run("!echo still$?"), "Done\nstill0");
    signal(frozen.pid(), Signal::SIGCONT);
    assert!(frozen.wait_for("still0").contains("400000\nend0"));
}

#[test]
fn a_detached_flood_stays_within_its_log_cap() {
    let kward = Sandbox::new();
    kward.write(".kward/config.json", r#"{"logs": {"max_mb": 1}}"#);
    let job = kward.start("echo first; exec yes endless");
    let mut seen = std::collections::HashSet::new();
    wait_until("the log to go round three times", || {
        let files = Sandbox::files_in(&kward.state_folder().join("logs"));
        let size: u64 = files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        // One more tail file may be counted, if it is replaced while the folder is being read.
        assert!(size <= 500_000 + 62_500, "{size}");
        seen.extend(files);
        seen.len() > 13
    });
    kward.ok(&["stop", &job]);
    let log = kward.ok(&["logs", &job]);
    assert!(
        log.starts_with("first\nendless\n")
            && log.len() < 500_100
            && log.matches("the log leaves out").count() == 1
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_thousand_attaches_and_tabs_leave_nothing_behind() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    let cycles = |count: u64| {
        for _ in 0..count {
            let visitor = Terminal::open(kward.command(&["attach", "1"]), 40, 10).drawn();
            visitor.submit("\x1bt/shell");
            visitor.submit("cd /");
            visitor.wait_for("Shell / $");
            visitor.submit("/tab close");
            visitor.wait_for("[1 project]");
        }
    };
    cycles(100);
    let status = kward.json(&["daemon", "status"]);
    let pids = ["pid", "worker_pid"].map(|field| status[field].as_i64().unwrap());
    let descriptors =
        || pids.map(|pid| std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count());
    let field = |name| pids.map(|pid| status_field(pid, name));
    let (descriptors_before, threads_before, memory_before) =
        (descriptors(), field("Threads:"), field("RssAnon:"));
    cycles(900);
    eventually(|| {
        let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", pids[0]))
            .unwrap_or_else(|_| pids[1].to_string());
        let is_flat =
            descriptors().iter().zip(descriptors_before).all(|(now, before)| *now <= before);
        (is_flat && children.trim() == pids[1].to_string())
            .then_some(())
            .ok_or_else(|| format!("{:?}, children {children}", descriptors()))
    });
    assert_eq!(field("Threads:"), threads_before);
    assert!(
        field("RssAnon:").iter().zip(memory_before).all(|(now, before)| *now < before + 600),
        "{memory_before:?} to {:?} kB",
        field("RssAnon:")
    );
    assert_eq!(terminal.run("!echo fine"), "Done\nfine");
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_daemon_and_client_do_not_wake() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    terminal.submit("echo quiet$?; sleep 99");
    terminal.wait_for("quiet0");
    let status = kward.json(&["daemon", "status"]);
    let pids =
        [status["pid"].as_i64().unwrap(), status["worker_pid"].as_i64().unwrap(), terminal.pid()];
    let wake_ups = || pids.map(|pid| status_field(pid, "voluntary_ctxt_switches:"));
    wait_until("a second and a half without a wake-up", || {
        let before = wake_ups();
        // The absence of events can only be observed over time.
        std::thread::sleep(std::time::Duration::from_millis(1500));
        wake_ups() == before
    });
}
