use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::harness::{Outcome, Sandbox, Terminal, has, is_alive, signal, wait_until};

#[test]
fn arguments_arrive_as_given_and_the_status_comes_back() {
    let kward = Sandbox::new();
    assert_eq!(
        kward.ok(&["run", "--", "printf", "[%s]\\n", "a  b", "$HOME", "", "-d", "'\""]),
        "[a  b]\n[$HOME]\n[]\n[-d]\n['\"]\n"
    );
    assert_eq!(kward.kward(&["run", "-c", "exit 42"]).status, 42);
    assert_eq!(kward.kward(&["run", "-c", "kill -TERM $$"]).status, 143);
    assert_eq!(kward.json(&["jobs"]), serde_json::json!([]), "run has reported their ends");
}

#[test]
fn jobs_are_listed_with_their_facts() {
    let kward = Sandbox::new();
    let id = kward.ok(&["run", "-d", "--", "sh", "-c", "read -r _ < gate; exit 3"]);
    let job = kward.job(id.trim());
    let mut fields: Vec<_> = job.as_object().unwrap().keys().cloned().collect();
    fields.sort();
    assert_eq!(
        fields,
        [
            "command",
            "cwd",
            "duration_ms",
            "exit_code",
            "id",
            "kind",
            "pid",
            "started_at",
            "state",
            "tab"
        ]
    );
    assert_eq!(
        (&job["kind"], &job["tab"], &job["cwd"]),
        (&"card".into(), &1.into(), &kward.project.to_str().into())
    );
    assert_eq!(job["command"], "sh -c 'read -r _ < gate; exit 3'");
    assert!(is_alive(job["pid"].as_i64().unwrap()) && job["exit_code"].is_null());
    let (fine, worse) = (kward.start("true"), kward.start("exit 9"));
    kward.open_gate();
    assert_eq!(kward.kward(&["wait", &fine, id.trim(), &worse]).status, 3);
}

#[test]
fn piped_input_arrives_intact_and_then_ends() {
    let kward = Sandbox::new();
    let bytes: Vec<u8> = (0..=255).cycle().take(3_000_000).collect();
    assert_eq!(
        Outcome::of(&mut kward.command(&["run", "-c", "cat > got; test -t 1"]), &bytes).status,
        0
    );
    kward.wait_for_file("got", &bytes);
    assert_eq!(
        Outcome::of(&mut kward.command(&["run", "--", "head", "-c", "0"]), &bytes).status,
        0
    );
}

#[test]
fn a_line_is_streamed_while_the_job_runs_and_only_once() {
    let kward = Sandbox::new();
    let mut run = kward.command(&["run", "-c", "echo one; read -r _ < gate; seq 100"]);
    let mut child = run.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "one");
    kward.open_gate();
    assert!(lines.eq((1..=100).map(|number| number.to_string())));
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_job_gets_the_environment_of_its_client_and_none_of_the_daemon() {
    let kward = Sandbox::new();
    Outcome::of(
        &mut kward.program(
            "sh",
            &["-c", "PATH=/nowhere KWARD_LOG=debug FIRST=1 \"$(command -v kward)\" tabs"],
        ),
        b"",
    );
    kward.write_program("mine", "echo $(umask) ${FIRST-}${KWARD_LOG-}$OWN $TERM $COLORTERM $PAGER $KWARD_TAB $KWARD_JOB ${COLUMNS-}");
    let outcome = Outcome::of(
        &mut kward
            .program("sh", &["-c", "umask 027; OWN=own TERM=dumb COLUMNS=9 kward run -- mine"]),
        b"",
    );
    assert_eq!(outcome.stdout, "0027 own xterm-256color truecolor cat @1 1\n");
}

#[test]
#[cfg(target_os = "linux")]
fn children_start_clean_whatever_the_daemon_inherited() {
    let kward = Sandbox::new();
    Outcome::of(
        &mut kward.program(
            "sh",
            &["-c", "trap '' INT QUIT TSTP PIPE USR2 40; ulimit -Sn 1024; kward tabs 7</dev/null"],
        ),
        b"",
    );
    let masks = kward.ok(&["run", "--", "sed", "-nE", "s/^Sig(Ign|Blk):.//p", "/proc/self/status"]);
    // Signals 32 and 33 belong to the C library, which lets no program set them.
    let masks: Vec<_> =
        masks.lines().map(|mask| u64::from_str_radix(mask, 16).unwrap() & !(0b11 << 31)).collect();
    assert_eq!(masks, [0, 0]);
    let line =
        "ls -1 /proc/$$/fd; ulimit -n; stty -a </dev/tty | grep -o '.iutf8'; stty size </dev/tty";
    assert_eq!(kward.ok(&["run", "-c", line]), "0\n1\n2\n1024\n iutf8\n40 120\n");
}

#[test]
fn a_card_hangs_up_its_background_children_unless_they_used_nohup() {
    let kward = Sandbox::new();
    let pids =
        kward.ok(&["run", "-c", "sleep 99 & echo $!; nohup sleep 99 >/dev/null 2>&1 & echo $!"]);
    let pids: Vec<i64> = pids.lines().map(|pid| pid.parse().unwrap()).collect();
    wait_until("the plain child to end", || !is_alive(pids[0]));
    assert!(is_alive(pids[1]));
    signal(pids[1], Signal::SIGKILL);
}

#[test]
fn input_types_into_a_job_and_screen_shows_it() {
    let kward = Sandbox::new();
    let job = kward.ok(&[
        "run",
        "-d",
        "--size",
        "30x3",
        "-c",
        "printf '\\033[1mName?\\033[m '; read -r name; echo hi $name; sleep 99",
    ]);
    kward.wait_for_screen(job.trim(), "Name?");
    kward.type_into(job.trim(), "you\n");
    assert_eq!(kward.wait_for_screen(job.trim(), "hi you"), "Name? you\nhi you\n\n");
}

#[test]
fn in_a_terminal_it_shows_prompts_forwards_keys_and_leaves_only_the_output() {
    let kward = Sandbox::new();
    let job =
        "seq 60; printf 'Name? '; read -r name; printf '1%%\\r100%%\\n'; echo hi $name; stty size";
    let terminal = Terminal::open(
        kward.program(
            "sh",
            &["-c", "echo before; kward run -c \"$0\"; echo after$?; read -r _", job],
        ),
        50,
        12,
    );
    terminal.wait_for("60\nName?");
    terminal.submit("you");
    terminal.wait_for("after0");
    let numbers: String = (1..=60).map(|number| format!("{number}\n")).collect();
    assert_eq!(
        terminal.all_text(),
        format!("before\n{numbers}Name? you\n100%\nhi you\n12 50\nafter0\n\n")
    );
    assert!(terminal.is_pristine());
}

#[test]
fn in_a_terminal_a_full_screen_program_works() {
    if has(&["vim"]) {
        let kward = Sandbox::new();
        let terminal = Terminal::open(
            kward.program(
                "sh",
                &["-c", "echo before; kward run -- vim -n -u NONE file; echo after$?; read -r _"],
            ),
            80,
            24,
        );
        terminal.wait_for("\"file\"");
        terminal.send("iwritten");
        terminal.wait_for("written");
        terminal.submit("\x1b:wq");
        assert!(
            terminal.wait_for("after0").starts_with("before\nafter0") && terminal.is_pristine()
        );
        kward.wait_for_file("file", "written\n");
    }
}

#[test]
fn ctrl_c_stops_the_job_and_a_closed_terminal_does_not() {
    let kward = Sandbox::new();
    let open = || Terminal::open(kward.command(&["run", "-c", "echo up$?; sleep 99"]), 80, 24);
    let mut terminal = open();
    terminal.wait_for("up0");
    terminal.send("\x03");
    assert_eq!(
        (terminal.wait_for_exit(), kward.job("1")["state"].as_str()),
        (130, Some("stopped"))
    );
    let terminal = open();
    terminal.wait_for("up0");
    terminal.hang_up();
    assert_eq!(kward.job("2")["state"], "running");

    let mut piped = kward
        .command(&["run", "--", "sleep", "99"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    kward.wait_for_state("3", "running");
    signal(piped.id().into(), Signal::SIGINT);
    assert_eq!(piped.wait().unwrap().code(), Some(130));
}

#[test]
fn a_slow_pipe_gets_every_line_even_past_the_cap_of_the_log() {
    let kward = Sandbox::new();
    kward.write(".kward/config.json", r#"{"logs": {"max_mb": 1}}"#);
    let mut child = kward
        .command(&["run", "--", "seq", "500000"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut last_screen = String::new();
    wait_until("the job to wait for its pipe", || {
        let screen = kward.kward(&["screen", "1"]).stdout;
        !screen.trim().is_empty() && std::mem::replace(&mut last_screen, screen) == last_screen
    });
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.eq((1..=500_000).map(|number| number.to_string())));
    assert!(child.wait().unwrap().success());
}

#[test]
fn in_a_pipeline_questions_are_shown_and_answered_and_a_password_stays_hidden() {
    let kward = Sandbox::new();
    kward.write_program("ask", "exec </dev/tty; printf 'Name: '; read -r name; stty -echo; printf 'Password: '; read -r word; echo; echo $name ${#word}");
    for line in ["kward run -- ask | tail -n 1", "echo data | kward run -- ask"] {
        let terminal = Terminal::open(
            kward.program("sh", &["-c", &format!("{line}; echo after$?; read -r _")]),
            80,
            24,
        );
        terminal.wait_for("Name:");
        terminal.submit("me");
        terminal.wait_for("Password:");
        wait_until("echo to be off", || !terminal.is_pristine());
        terminal.submit("hunter2");
        assert!(
            terminal.wait_for("after0").contains("me 7")
                && !terminal.received().contains("hunter2")
        );
        assert!(terminal.is_pristine());
    }
}

#[test]
fn a_pager_at_the_end_of_the_pipeline_keeps_its_keys() {
    if has(&["less"]) {
        let kward = Sandbox::new();
        let terminal = Terminal::open(
            kward.program("sh", &["-c", "kward run -c 'seq 100; read -r _ < gate' | less"]),
            80,
            24,
        );
        for last in 23..33 {
            terminal.wait_for(&format!("\n{last}\n:"));
            terminal.send("j");
        }
        kward.open_gate();
        assert!(kward.ok(&["logs", "-f", "1"]).ends_with("\n100\n"));
    }
}

#[test]
fn a_progress_display_reaches_a_pipe_only_in_its_final_form() {
    let kward = Sandbox::new();
    let line = r"printf 'a 0\nb 0\n\033[2Aa 0\nb 0\n'; for n in 1 2 3 4 5 6; do sleep 0.1; printf '\033[2Aa %s\nb %s\n' $n $n; done";
    assert_eq!(kward.ok(&["run", "-c", line]), "a 6\nb 6\n");
}
