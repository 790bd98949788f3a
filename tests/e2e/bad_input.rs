use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use kward_proto::codec::{Decoder, MAX_REPLY};
use kward_proto::preamble::{self, PROTOCOL, Preamble};
use kward_proto::request::Reply;

use crate::harness::{Outcome, Sandbox, Terminal};

/// Runs `misuse` beside a job, and checks that the job does not notice.
fn beside_a_job(misuse: impl FnOnce(&Sandbox)) {
    let kward = Sandbox::new();
    let job = kward.start("trap 'echo resized' WINCH; read -r _ < gate; echo undisturbed");
    misuse(&kward);
    kward.open_gate();
    assert_eq!(kward.ok(&["logs", "-f", &job]), "undisturbed\n");
}

/// All that the daemon says after its preamble, until it closes the connection.
fn response_to(kward: &Sandbox, bytes: &[u8]) -> Option<Reply> {
    let mut socket = UnixStream::connect(kward.socket()).unwrap();
    socket.write_all(bytes).unwrap();
    let mut theirs = [0; preamble::LEN];
    socket.read_exact(&mut theirs).unwrap();
    assert_eq!(Preamble::parse(&theirs), Some(Preamble::ours()));
    let mut decoder = Decoder::new(MAX_REPLY);
    while let Ok(count @ 1..) = socket.read(decoder.space()) {
        decoder.filled(count);
    }
    decoder.decode().unwrap()
}

#[test]
fn garbage_and_oversized_frames_are_refused() {
    beside_a_job(|kward| {
        let after_preamble = |frame: &[u8]| match response_to(
            kward,
            &[&Preamble::ours().to_bytes(), frame].concat(),
        ) {
            Some(Reply::Refused(reason)) => reason,
            other => panic!("{other:?}"),
        };
        assert!(after_preamble(b"\xff\xff\xff\xff").contains("over the limit"));
        assert!(after_preamble(b"\0\0\0\x03\xfa\xfa\xfa").contains("not valid"));
        // A list that claims 2^60 entries.
        assert!(after_preamble(b"\0\0\0\x0a\x05\xfd\0\0\0\0\0\0\0\x10").contains("not valid"));
        assert_eq!(response_to(kward, &[b'x'; 64]), None);
        assert_eq!(
            response_to(
                kward,
                &Preamble { protocol: PROTOCOL + 1, version: "9".into() }.to_bytes()
            ),
            None
        );
    });
}

#[test]
fn a_daemon_of_another_protocol_is_named_with_the_remedy() {
    let kward = Sandbox::new();
    let path = kward.home.join("other.sock");
    let listener = UnixListener::bind(&path).unwrap();
    let daemon = std::thread::spawn(move || {
        listener
            .accept()
            .unwrap()
            .0
            .write_all(&Preamble { protocol: 999, version: "7.7.7".into() }.to_bytes())
    });
    let outcome = Outcome::of(kward.command(&["jobs"]).env("KWARD_SOCKET", path), b"");
    for part in [
        "7.7.7 (protocol 999)",
        &format!("{} (protocol {PROTOCOL})", kward_proto::VERSION),
        "kward daemon",
    ] {
        outcome.assert_refused(1, part);
    }
    daemon.join().unwrap().unwrap();
}

#[test]
fn another_user_is_turned_away_even_through_an_open_socket_file() {
    use std::os::unix::process::CommandExt;
    // Only root can be another user.
    if !nix::unistd::getuid().is_root() || !crate::harness::has(&["python3"]) {
        return;
    }
    beside_a_job(|kward| {
        assert!(
            kward.program("chmod", &["-R", "a+rwX"]).arg(&kward.home).status().unwrap().success()
        );
        let script = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print(s.recv(99))";
        let mut stranger = kward.program("python3", &["-c", script]);
        assert_eq!(Outcome::of(stranger.arg(kward.socket()).uid(65534), b"").stdout, "b''\n");
    });
}

#[test]
fn unknown_jobs_and_tabs_are_named() {
    beside_a_job(|kward| {
        for verb in ["logs", "wait", "stop", "input", "screen"] {
            kward.kward(&[verb, "99"]).assert_refused(1, "there is no job 99");
            kward.kward(&[verb, "x"]).assert_refused(2, "a job id is a positive number");
        }
        kward.kward(&["stop", "1", "99"]).assert_refused(1, "there is no job 99");
        kward
            .kward(&["run", "--tab", "nowhere", "--", "true"])
            .assert_refused(125, "there is no tab \"nowhere\"");
        kward
            .kward(&["run", "--size", "1x1", "--", "true"])
            .assert_refused(125, "from 2x1 to 1000x500");
        kward.kward(&["run"]).assert_refused(125, "required");
    });
}

#[test]
fn a_missing_program_or_folder_runs_nothing() {
    beside_a_job(|kward| {
        kward
            .kward(&["run", "--", "no-such-program"])
            .assert_refused(125, "cannot run no-such-program: no such program");
        let line = "mkdir gone; cd gone; rmdir ../gone; kward run -c 'touch ~/ran'";
        Outcome::of(&mut kward.program("sh", &["-c", line]), b"")
            .assert_refused(125, "folder no longer exists");

        let mut command = kward.command(&[]);
        let workspace = kward.write("doomed/file", "").parent().unwrap().to_owned();
        command.current_dir(&workspace);
        let terminal = Terminal::open(command, 120, 24).drawn();
        std::fs::remove_dir_all(workspace).unwrap();
        terminal.submit("!touch ~/ran");
        assert!(terminal.wait_for("doomed does not exist").contains(" › !touch ~/ran"));
        assert!(!kward.home.join("ran").exists());
    });
}

#[test]
fn the_tui_needs_a_terminal_of_some_size() {
    beside_a_job(|kward| {
        kward.kward(&["attach"]).assert_refused(1, "needs a terminal");
        let mut tiny = Terminal::open(kward.command(&["attach"]), 1, 1);
        assert_eq!(tiny.wait_for_exit(), 1);
        tiny.wait_for_bytes("this terminal is 1x1, and Kward needs at least 20x5");
    });
}

#[test]
fn a_terminal_that_shrinks_to_nothing_and_back_costs_no_job_its_size() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!trap 'echo res$?' WINCH; echo up$?; read -r _; stty size");
    terminal.wait_for("up0");
    terminal.resize(18, 3);
    terminal.wait_for("Kward needs 20x5");
    terminal.resize(1, 1);
    terminal.send("\x1d?\x1b[6~q\r");
    kward.wait_for_state("1", "done");
    terminal.resize(80, 24);
    assert!(!terminal.wait_for("24 80").contains("res0"));
}

#[test]
fn attaching_from_inside_kward_is_refused() {
    beside_a_job(|kward| {
        let terminal = kward.attach_sized(120, 40);
        for line in ["!kward attach", "!env -u KWARD_JOB -u KWARD_TAB kward"] {
            assert!(terminal.run(line).starts_with("Exit 1\nkward: this terminal is inside Kward"));
        }
    });
}

#[test]
fn past_the_job_limit_the_next_is_refused() {
    beside_a_job(|kward| {
        kward.write(".kward/config.json", r#"{"jobs": {"max_running": 1}}"#);
        kward.kward(&["run", "--", "true"]).assert_refused(125, "jobs.max_running");
    });
}

#[test]
fn a_config_that_breaks_while_attached_is_reported_at_the_next_job() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    kward.write(".kward/config.json", r#"{"shell": {"path": "/bin/sh"},}"#);
    terminal.submit("!read -r _");
    terminal.wait_for("config.json:1: trailing comma");
}
