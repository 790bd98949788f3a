use std::fs;
use std::time::{Duration, SystemTime};

use nix::sys::signal::Signal;

use crate::harness::{Outcome, Sandbox, is_alive, signal, wait_until};

fn numbers(count: u32) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

/// Ends the daemon as a power cut would.
fn kill_daemon(kward: &Sandbox) {
    let status = kward.json(&["daemon", "status"]);
    let pids = ["pid", "worker_pid"].map(|field| status[field].as_i64().unwrap());
    pids.into_iter().for_each(|pid| signal(pid, Signal::SIGSTOP));
    pids.into_iter().rev().for_each(|pid| signal(pid, Signal::SIGKILL));
    wait_until("the daemon to end", || !pids.into_iter().any(is_alive));
}

#[test]
fn tabs_cards_and_runs_are_back_after_a_stop_or_a_power_cut() {
    for is_power_cut in [false, true] {
        let kward = Sandbox::new();
        let terminal = kward.attach();
        terminal.run("/sh echo run$KWARD_JOB");
        terminal.submit("/rerun");
        terminal.wait_for("ms · Run 2 of 2");
        terminal.run("!echo transient$?");
        terminal.submit("/tab name first\r/tab new\r/tab name second\r/tab move 1\r/shell");
        terminal.run("cd /usr; echo transient$?");
        terminal.submit("/sh seq 100; echo last$?; exec sleep 99");
        wait_until("the screen to be stored", || kward.has_on_disk("last0"));
        if is_power_cut {
            kill_daemon(&kward)
        } else {
            drop(kward.ok(&["daemon", "stop", "--force"]))
        }

        assert!(!kward.has_on_disk("transient0"));
        assert!(kward.ok(&["jobs"]).contains("interrupted"));
        assert_eq!(
            (kward.job("5")["state"].as_str(), kward.job("3").is_null()),
            (Some("interrupted"), true)
        );
        let terminal = kward.attach();
        let screen = terminal.wait_for("100\nlast0\n");
        assert!(
            ["Interrupted", "Shell /usr $", "[1 second]  2 first"]
                .iter()
                .all(|part| screen.contains(part)),
            "{screen}"
        );
        assert_eq!(kward.ok(&["logs", "5"]), numbers(100) + "last0\n");
        terminal.submit("/rerun");
        assert_eq!(kward.wait_for_state("6", "running")["cwd"], kward.project.to_str().unwrap());
        terminal.send("\x1b2\x1b[1;3A[");
        assert!(terminal.wait_for("Run 1 of 2").contains("\nrun1\n"));
    }
}

#[test]
fn older_cards_are_read_as_the_transcript_scrolls_and_a_closed_tab_is_gone_for_good() {
    let kward = Sandbox::new();
    (1..=70)
        .for_each(|card| drop(kward.ok(&["run", "-c", &format!("echo card-$((0 + {card}))-")])));
    kward.ok(&["daemon", "stop"]);
    let mut terminal = kward.attach();
    terminal.wait_for("card-70-");
    let mut seen = std::collections::HashSet::new();
    wait_until("every card to pass by", || {
        let screen = terminal.text();
        seen.extend(screen.lines().filter(|row| row.starts_with("card-")).map(str::to_owned));
        if seen.len() < 70 {
            terminal.send("\x1b[<64;1;1M");
            crate::harness::eventually(|| {
                (terminal.text() != screen).then_some(()).ok_or_else(|| screen.clone())
            });
        }
        seen.len() == 70
    });
    terminal.submit("/tab close");
    terminal.wait_for_exit();
    kward.ok(&["daemon", "stop"]);
    assert_eq!(
        (kward.json(&["jobs", "--all"]), kward.json(&["tabs"])),
        (serde_json::json!([]), serde_json::json!([]))
    );
    assert!(!kward.has_on_disk("card-"));
    assert_eq!(kward.start("true"), "71");
}

#[test]
fn a_restored_card_copies_from_its_log_and_its_final_lines_outlive_that() {
    let kward = Sandbox::new();
    kward.ok(&["run", "--", "seq", "2000"]);
    kward.ok(&["run", "--", "echo", "newest"]);
    kward.ok(&["daemon", "stop"]);
    let terminal = kward.attach();
    terminal.submit("/copy 1");
    terminal.wait_for_clipboard(numbers(2000).trim_end());
    kward.ok(&["daemon", "stop"]);

    let log = kward.state_folder().join("logs/1/1.log");
    fs::File::open(&log)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_hours(8 * 24))
        .unwrap();
    kward.ok(&["run", "--", "true"]);
    wait_until("the old log to go", || !log.exists());
    let Outcome { stdout, stderr, .. } = kward.kward(&["logs", "1"]);
    assert!(
        stdout.starts_with("1701\n")
            && stdout.ends_with("\n2000\n")
            && stderr.contains("1700 earlier lines"),
        "{stderr}"
    );
    assert_eq!(Sandbox::files_in(&kward.project), [] as [std::path::PathBuf; 0]);
}

#[test]
fn past_the_total_the_oldest_logs_go() {
    let kward = Sandbox::new();
    kward.write(".kward/config.json", r#"{"logs": {"max_mb": 1}}"#);
    (0..4).for_each(|_| drop(kward.ok(&["run", "--", "seq", "70000"])));
    let has_log = |job| kward.state_folder().join(format!("logs/1/{job}.log")).exists();
    wait_until("two logs to be left", || [1, 2, 3, 4].map(has_log) == [false, false, true, true]);
}

#[test]
fn a_damaged_store_is_set_aside_whole() {
    // Damage at the start is found at once. Elsewhere it may be found only when a card is read.
    for damaged_from in [0, 4096, 1 << 15] {
        let kward = Sandbox::new();
        (0..8).for_each(|_| drop(kward.ok(&["run", "--", "seq", "-f", "%050g", "300"])));
        kward.ok(&["daemon", "stop"]);
        let mut bytes = fs::read(kward.state_folder().join("store.db")).unwrap();
        bytes[damaged_from..].fill(0xa5);
        fs::write(kward.state_folder().join("store.db"), &bytes).unwrap();
        kward.attach_sized(200, 24).wait_for("damaged");
        kward.ok(&["daemon", "stop"]);
        assert_eq!(kward.ok(&["run", "-c", "echo $KWARD_JOB"]), "9\n");
        let aside = Sandbox::files_in(&kward.state_folder())
            .into_iter()
            .filter(|file| file.to_string_lossy().contains("damaged-"));
        assert!(
            aside
                .map(|file| fs::read(file).unwrap())
                .any(|kept| kept.len() == bytes.len() && kept.ends_with(&bytes[damaged_from..]))
        );
    }
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let kward = Sandbox::new();
    kward.ok(&["run", "--", "true"]);
    kward.ok(&["daemon", "stop"]);
    let path = kward.state_folder().join("store.db");
    let mut bytes = fs::read(&path).unwrap();
    // SQLite's header holds `user_version` here.
    bytes[63] = 99;
    fs::write(&path, &bytes).unwrap();
    let outcome = kward.kward(&["run", "--", "echo", "still works"]);
    assert!(
        outcome.stdout == "still works\n"
            && outcome.stderr.contains("from a newer Kward (format 99"),
        "{outcome:?}"
    );
    kward.ok(&["daemon", "stop"]);
    assert!(fs::read(&path).unwrap() == bytes);
}
