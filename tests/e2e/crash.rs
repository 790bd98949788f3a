use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use alacritty_terminal::term::TermMode;
use kward_proto::codec::{self, MAX_REQUEST};
use kward_proto::job::Origin;
use kward_proto::preamble::{self, Preamble};
use kward_proto::request::{Program, Request, Run};
use nix::sys::signal::Signal;

use crate::harness::{Sandbox, has, in_each_shell, is_alive, rounds, signal, wait_until};

#[test]
fn no_process_and_no_status_is_lost_through_many_kills() {
    let kward = Sandbox::new();
    let steady = kward.start("while :; do seq 1000; sleep 0.01; done");
    kward.ok(&["run", "--shell", "-c", "COUNT=0"]);
    let (pid, terminal) = (kward.job(&steady)["pid"].as_i64().unwrap(), kward.attach());
    let (kills, mut runs) = (rounds(8), Vec::new());
    for round in 0..kills {
        // These start and end before, during and after the kill.
        let pause = format!("sleep 0.0{}", round % 5 * 2);
        for (arguments, line) in [
            (&["run", "-c"][..], format!("echo >> ran; {pause}; exit {round}")),
            (&["run", "--shell", "-c"], format!("COUNT=$((COUNT + 1)); {pause}; (exit {round})")),
        ] {
            runs.push((
                round,
                kward
                    .command(arguments)
                    .arg(line)
                    .stdin(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            ));
        }
        kward.kill_worker();
    }
    for (round, mut run) in runs {
        assert_eq!(run.wait().unwrap().code(), Some(round as i32));
    }
    assert_eq!(
        kward
            .ok(&["run", "--shell", "-c", "echo $COUNT; wc -l < ran"])
            .split_whitespace()
            .collect::<Vec<_>>(),
        [&kills.to_string(); 2]
    );
    assert!(is_alive(pid) && kward.job(&steady)["state"] == "running");
    terminal.submit("!echo served$?");
    terminal.wait_for("served0");
}

#[test]
fn a_shell_keeps_its_state_and_a_card_says_what_was_lost() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("cd /usr; KEPT=yes; echo ended");
        terminal.submit("seq 100; read -r word; (exit $word)");
        terminal.wait_for("100\n");
        kward.kill_worker();
        terminal.wait_for("Scrollback was lost");
        assert_eq!(kward.job(&kward.id_of("KEPT"))["state"], "done");
        assert_eq!(kward.ok(&["logs", &kward.id_of("KEPT")]), "ended\n");
        terminal.submit("7");
        kward.wait_for_state(&kward.id_of("seq"), "failed");
        terminal.wait_until_gone("Keys go to");
        terminal.send("\x0c");
        terminal.wait_until_gone("seq");
        assert_eq!(terminal.run("echo $? $KEPT $PWD"), "Done\n7 yes /usr");
    });
}

#[test]
fn a_log_keeps_what_was_on_the_screen_and_goes_on() {
    let kward = Sandbox::new();
    let job = kward.start("seq 5000; echo last$?; read -r _ < gate; seq 5001 5100");
    wait_until("the screen to be stored", || kward.has_on_disk("last0"));
    let follower = kward
        .command(&["logs", "-f", &job])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    (0..2).for_each(|_| kward.kill_worker());
    kward.open_gate();
    let numbers = |range: std::ops::RangeInclusive<u32>| {
        range.map(|line| format!("{line}\n")).collect::<String>()
    };
    let whole = numbers(1..=5000) + "last0\n" + &numbers(5001..=5100);
    assert!(follower.wait_with_output().unwrap().stdout == whole.as_bytes());
    let outcome = kward.kward(&["logs", &job]);
    assert!(outcome.stdout == whole && outcome.stderr.matches("may have been lost").count() == 1);
}

#[test]
fn a_full_screen_program_is_redrawn_and_keeps_its_modes() {
    if !has(&["vim"]) {
        return;
    }
    let kward = Sandbox::new();
    kward.write("project/file", "first line\n");
    let terminal = kward.attach();
    terminal.submit("/sh vim -u NONE -N -n -c 'set mouse=a' file\r/fg");
    terminal.wait_for_mode(TermMode::APP_CURSOR);
    terminal.send("ounsaved");
    terminal.wait_for("first line\nunsaved");
    kward.kill_worker();
    kward.wait_for_screen("1", "first line\nunsaved");
    kward.attach().wait_for_mode(TermMode::APP_CURSOR);
    terminal.send(" text\x1b");
    kward.wait_for_screen("1", "unsaved text");
}

#[test]
fn a_crash_loop_backs_off_and_a_fault_is_a_crash_like_any_other() {
    let kward = Sandbox::new();
    let job = kward.start("read -r _ < gate; exit 9");
    (0..7).for_each(|_| kward.kill_worker());
    let worker = kward.worker_pid();
    signal(worker, Signal::SIGABRT);
    wait_until("the worker to end", || !is_alive(worker));
    let (start, log) = (Instant::now(), kward.state_folder().join("kwardd.log"));
    kward.open_gate();
    assert_eq!(kward.kward(&["wait", &job]).status, 9);
    // A slow machine may have let one worker live long enough to count as steady.
    assert!(
        start.elapsed() > Duration::from_millis(300)
            || std::fs::read_to_string(log).unwrap().contains("pause=0ns")
    );
}

#[test]
fn a_stop_and_a_time_limit_go_on_where_they_were() {
    let kward = Sandbox::new();
    let mut capture = kward.command(&["run", "--shell", "-c", "sleep 99"]);
    let mut capture =
        capture.env("KWARD_TEST_CAPTURE_SECONDS", "2").stderr(Stdio::null()).spawn().unwrap();
    kward.wait_for_state("1", "running");
    let job = kward.start("trap 'echo >> interrupts' INT; echo up; while :; do sleep 0.1; done");
    kward.wait_for_screen(&job, "up");
    let mut stop = kward.command(&["stop", &job]).spawn().unwrap();
    kward.wait_for_file("interrupts", "\n");
    kward.restart();
    kward.kill_worker();
    assert!(stop.wait().unwrap().success() && capture.wait().unwrap().code() == Some(130));
    assert_eq!(kward.job(&job)["exit_code"], 143);
    kward.wait_for_file("interrupts", "\n");
}

#[test]
fn a_request_that_comes_again_after_its_job_has_ended_starts_nothing() {
    let kward = Sandbox::new();
    kward.ok(&["tabs"]);
    let origin = Origin {
        cwd: kward.project.clone(),
        env: vec![("HOME".into(), kward.home.clone().into())],
        umask: 0o22,
    };
    let run = Run {
        token: 7,
        origin,
        tab: None,
        program: Program::Line("echo >> ran".into()),
        size: None,
        piped_input: false,
        is_followed: false,
    };
    let mut request = Preamble::ours().to_bytes().to_vec();
    codec::encode(&Request::Run(run), MAX_REQUEST, &mut request).unwrap();
    for _ in 0..2 {
        let mut socket = UnixStream::connect(kward.socket()).unwrap();
        socket.write_all(&request).unwrap();
        socket.read_exact(&mut [0; preamble::LEN + 1]).unwrap();
        kward.ok(&["wait", "1"]);
        kward.restart();
        kward.kill_worker();
    }
    assert_eq!(kward.json(&["jobs", "--all"]).as_array().unwrap().len(), 1);
    kward.wait_for_file("ran", "\n");
}
