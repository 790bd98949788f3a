use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::harness::{Outcome, Sshd, Terminal, signal};

#[test]
fn the_verbs_act_on_the_other_machine_with_its_own_login() {
    let Some(sshd) = Sshd::start() else { return };
    let (near, far) = (&sshd.near, &sshd.far);
    far.write(".profile", "echo welcome; export FROM_PROFILE=yes\n");
    let mut run = near.command(&[
        "run",
        "--host",
        "far",
        "--",
        "sh",
        "-c",
        "echo $PWD $FROM_PROFILE [$NEAR$KWARD_BRIDGE] \"$1\"; cat; exit 3",
        "-",
        "a 'b' $c",
    ]);
    let outcome = Outcome::of(run.env("NEAR", "leaked"), b"piped\n");
    assert_eq!(
        (outcome.status, outcome.stdout),
        (3, format!("{} yes [] a 'b' $c\npiped\n", far.home.display())),
        "{}",
        outcome.stderr
    );
    assert_eq!(sshd.logins(), 1, "one login serves the output and the input");

    assert_eq!(near.ok(&["run", "--host", "far", "-d", "-c", "echo up; sleep 99"]), "2\n");
    far.wait_for_screen("2", "up");
    assert_eq!(near.json(&["jobs", "--host", "far"])[0]["state"], "running");
    assert_eq!(near.ok(&["logs", "--host", "far", "2"]), "up\n");
    near.ok(&["stop", "--host", "far", "2"]);
    assert_eq!(near.kward(&["wait", "--host", "far", "2"]).status, 130);
    near.kward(&["daemon", "status"]).assert_refused(1, "not running");
}

#[test]
fn what_goes_wrong_on_the_way_is_named() {
    let Some(sshd) = Sshd::start() else { return };
    let jobs = || sshd.near.kward(&["jobs", "--host", "far"]);
    sshd.near
        .kward(&["jobs", "--host=-oProxyCommand=x"])
        .assert_refused(2, "a host is what ssh takes");
    sshd.far.write(".profile", "KWARD_SSH_PATH=\n");
    jobs().assert_refused(1, "kward is not installed on far");
    sshd.near.write("key.pub", "");
    jobs().assert_refused(1, "cannot log in to far: ");
    sshd.go_down();
    jobs().assert_refused(1, "cannot reach far: ");
}

#[test]
fn the_tui_says_that_the_link_is_down_and_comes_back_with_its_draft() {
    let Some(sshd) = Sshd::start() else { return };
    let terminal = Terminal::open(sshd.near.command(&["attach", "--host", "far"]), 100, 30).drawn();
    terminal.submit("/shell");
    assert!(terminal.wait_for("Shell ~ $").contains("far · "));
    terminal.run("KEPT=yes");
    sshd.far.restart();
    assert_eq!((terminal.run("echo $KEPT").as_str(), sshd.logins()), ("Done\nyes", 1));
    terminal.submit("/sh read -r _ < project/gate; echo meanwhile$?");
    terminal.wait_for("running");
    sshd.go_down();
    terminal.wait_for("Reconnecting to far… cannot reach far");
    terminal.send("echo $KEPT");
    terminal.wait_for("$ echo $KEPT");
    terminal.send("\r");
    assert!(terminal.wait_for("so that has not run").contains("$ echo $KEPT"));
    sshd.far.open_gate();
    sshd.come_back();
    assert!(!terminal.wait_for("meanwhile0").contains("Reconnecting"));
    terminal.send("-0\r");
    terminal.wait_for("yes-0");

    let key = std::fs::read(sshd.near.home.join("key.pub")).unwrap();
    sshd.near.write("key.pub", "");
    sshd.go_down();
    sshd.come_back();
    terminal.wait_for("Enter logs in to far");
    sshd.near.write("key.pub", key);
    terminal.send("\r");
    terminal.wait_until_gone("Enter logs in");
    terminal.wait_for("yes-0");
}

#[test]
fn a_followed_job_goes_on_from_where_the_link_broke_and_ctrl_c_still_stops_it() {
    let Some(sshd) = Sshd::start() else { return };
    let mut command = sshd.near.command(&[
        "run",
        "--host",
        "far",
        "-c",
        "seq 100; read -r _ < project/gate; seq 101 200; sleep 99",
    ]);
    let mut run =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap())
        .lines()
        .map(|line| line.unwrap().parse::<u32>().unwrap());
    assert!(lines.by_ref().take(100).eq(1..=100));
    sshd.go_down();
    sshd.far.open_gate();
    let mut said = [0; 40];
    run.stderr.as_mut().unwrap().read_exact(&mut said).unwrap();
    assert!(said.starts_with(b"kward: the link to far is down"));
    sshd.come_back();
    assert!(lines.by_ref().take(100).eq(101..=200));
    signal(run.id().into(), Signal::SIGINT);
    assert_eq!(run.wait().unwrap().code(), Some(130));
}

#[test]
fn input_that_a_broken_link_has_cut_short_never_passes_for_whole() {
    let Some(sshd) = Sshd::start() else { return };
    let mut command =
        sshd.near.command(&["run", "--host", "far", "-c", "cat; touch project/acted"]);
    let mut run =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    run.stdin.as_ref().unwrap().write_all(b"half\n").unwrap();
    sshd.far.wait_for_screen("1", "half");
    sshd.go_down();
    sshd.far.wait_for_state("1", "stopped");
    drop(run.stdin.take());
    sshd.come_back();
    assert!(!run.wait().unwrap().success() && !sshd.far.project.join("acted").exists());
}
