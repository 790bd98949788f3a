use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use alacritty_terminal::term::TermMode;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::provider::Part;
use crate::harness::{
    Chat, Outcome, Sandbox, Terminal, in_each_shell, is_alive, rounds, signal, wait_until,
};

#[test]
fn a_numbered_flood_has_every_line_once_through_many_restarts() {
    let kward = Sandbox::new();
    let flood = "n=0; while [ ! -e stop ]; do seq $((n + 1)) $((n + 500)); n=$((n + 500)); done; echo $n > last";
    kward.write(".kward/config.json", r#"{"logs": {"max_mb": 4000}}"#);
    let mut run = kward
        .command(&["run", "-c", flood])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let count = |lines: &mut dyn Iterator<Item = String>| {
        lines.zip(1u64..).inspect(|(line, number)| assert_eq!(*line, number.to_string())).count()
    };
    let stdout = BufReader::new(run.stdout.take().unwrap());
    let followed = std::thread::spawn(move || count(&mut stdout.lines().map(Result::unwrap)));
    let (pid, terminal) = (kward.wait_for_state("1", "running")["pid"].clone(), kward.attach());
    for _ in 0..rounds(15) {
        kward.restart();
        assert_eq!(kward.job("1")["pid"], pid);
    }
    kward.write("project/stop", "");
    assert!(run.wait().unwrap().success());
    let last: usize =
        std::fs::read_to_string(kward.project.join("last")).unwrap().trim().parse().unwrap();
    assert_eq!(
        (followed.join().unwrap(), count(&mut kward.ok(&["logs", "1"]).lines().map(Into::into))),
        (last, last)
    );
    assert!(!terminal.wait_for(&format!("{last}\n")).contains("lost"));
    println!("{last} lines");
}

#[test]
fn shells_screens_rings_and_drafts_are_as_they_were() {
    in_each_shell(|kward, _| {
        kward.write(".kwshrc", "alias ls='echo once; ls -d'\n");
        let terminal = kward.shell();
        terminal.run("cd /usr; KEPT=yes; kept() { echo function; }");
        terminal.submit("seq 3000; printf '\\033[31mred\\033[6'; read -r _ < ~/project/gate; echo 'Cend'; (exit 7)");
        terminal.wait_for("3000\nred");
        terminal.send("\x1bzmy draft");
        let (before, job) = (terminal.wait_for("$ my draft"), kward.id_of("seq"));
        let (worker, screen) = (kward.worker_pid(), kward.ok(&["screen", &job]));
        kward.restart();
        assert!(!is_alive(worker) && kward.ok(&["screen", &job]) == screen);
        assert_eq!(kward.attach().wait_for("$ my draft"), before);
        kward.open_gate();
        assert_eq!(kward.kward(&["wait", &job]).status, 7);
        assert_eq!(
            kward.ok(&["logs", &job]),
            (1..=3000).map(|line| format!("{line}\n")).collect::<String>() + "red      end\n"
        );
        terminal.wait_for("red      end");
        kward.restart();
        terminal.send("!");
        terminal.wait_for("$ my draft!");
        terminal.send("\x03");
        assert_eq!(
            terminal.run("echo $? $KEPT $PWD; kept; ls"),
            "Done\n7 yes /usr\nfunction\nonce\n."
        );
    });
}

#[test]
fn a_full_screen_program_keeps_its_screen_its_modes_and_every_key() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!echo under; stty raw -echo; printf '\\033[?1049h\\033[?1;1000h\\033[5;5Hdrawn'; head -c 400 > keys; printf '\\033[?1049l'");
    let before = terminal.wait_for("    drawn");
    let typed: String = (0..100).map(|number| format!("{number:04}")).collect();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..6).for_each(|_| kward.restart()));
        for key in typed[..399].bytes() {
            terminal.send([key]);
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    });
    terminal.wait_for_mode(TermMode::APP_CURSOR | TermMode::MOUSE_REPORT_CLICK);
    assert_eq!(terminal.wait_for("drawn"), before);
    terminal.send(&typed[399..]);
    kward.wait_for_file("keys", &typed);
    assert!(terminal.wait_for("Done").contains("\nunder\n"));
}

#[test]
fn private_output_stays_private_and_piped_input_stays_whole() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!echo public$?; read -r word; echo got $word; read -r _");
    terminal.wait_for("public0");
    terminal.submit("hunter2");
    terminal.wait_for("got hunter2");
    let mut run = kward
        .command(&["run", "-c", "read -r _ < gate; wc -c"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = run.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&vec![b'x'; 3_000_000]));
    kward.wait_for_state("2", "running");
    kward.restart();
    kward.kill_worker();
    kward.open_gate();
    assert_eq!(run.wait_with_output().unwrap().stdout.trim_ascii(), b"3000000");
    let Outcome { stdout, stderr, .. } = kward.kward(&["logs", "1"]);
    assert!(
        !stdout.contains("hunter2") && stderr.contains("withheld") && !kward.has_on_disk("hunter2")
    );
}

#[test]
fn a_program_that_cannot_start_leaves_the_old_one_serving_even_after_a_crash() {
    let kward = Sandbox::new();
    kward.install(0);
    let job = kward.start("echo before; read -r _ < gate; exit 5");
    let worker = kward.worker_pid();
    for (script, cause) in [
        ("exit 3", "ended with status 3"),
        ("echo nonsense >&0; exec sleep 99", "ended with status 137"),
    ] {
        kward.write_program("kwardd", script);
        kward.kward(&["daemon", "restart"]).assert_refused(1, cause);
    }
    std::fs::remove_file(kward.home.join("bin/kwardd")).unwrap();
    std::fs::write(kward.home.join("bin/kwardd"), "not a program").unwrap();
    kward.kward(&["daemon", "restart"]).assert_refused(1, "cannot start");
    assert_eq!(kward.worker_pid(), worker);

    // This one gets as far as standby, so the old worker has handed over by the time that it fails.
    kward.write_program(
        "kwardd",
        r#"printf '\0\0\0\011"Standby"' >&0; head -c 1 > /dev/null; exit 4"#,
    );
    kward.kward(&["daemon", "restart"]).assert_refused(1, "ended with status 4");
    let outcome = kward.kward(&["logs", &job]);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("before\n", ""));
    kward.kill_worker();
    kward.open_gate();
    assert_eq!(kward.kward(&["wait", &job]).status, 5);
}

#[test]
fn a_hung_worker_is_replaced_and_the_units_reload_restarts() {
    let kward = Sandbox::new();
    let job = kward.start("read -r _ < gate; exit 6");
    signal(kward.worker_pid(), Signal::SIGSTOP);
    kward.open_gate();
    kward.restart();
    assert_eq!(kward.kward(&["wait", &job]).status, 6);

    let before = kward.json(&["daemon", "status"]);
    let reload = include_str!("../../systemd/kwardd.service")
        .lines()
        .find_map(|line| line.strip_prefix("ExecReload="))
        .unwrap();
    assert!(
        kward
            .program("sh", &["-c", &reload.replace("${MAINPID}", &before["pid"].to_string())])
            .status()
            .unwrap()
            .success()
    );
    wait_until("a new worker", || kward.worker_pid() != before["worker_pid"]);
}

#[test]
fn clients_move_to_a_new_protocol_and_a_new_client_offers_the_restart() {
    let kward = Sandbox::new();
    kward.install(0);
    let old = kward.attach();
    old.send("my draft");
    let mut run = kward
        .command(&["run", "-c", "echo one; read -r _ < gate; echo two; exit 4"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "one");
    let mut wait = kward.command(&["wait", "1"]).spawn().unwrap();
    wait_until("the wait to connect", || {
        std::fs::read_to_string(format!("/proc/{}/wchan", wait.id()))
            .map_or(true, |call| call.contains("unix"))
    });

    kward.install(1);
    kward.kward(&["jobs"]).assert_refused(1, "`kward daemon restart`");
    let new = Terminal::open(kward.command(&["attach"]), 100, 24);
    new.wait_for("Restart the daemon now?");
    new.send("\r");
    new.wait_for("› my draft");
    kward.open_gate();
    assert_eq!(lines.collect::<Vec<_>>(), ["two"]);
    assert_eq!([run.wait(), wait.wait()].map(|status| status.unwrap().code()), [Some(4); 2]);
    assert!(old.wait_for("Exit 4").contains("› my draft"));
}

#[test]
fn an_agent_carries_on_with_its_keys_its_turns_and_its_queue() {
    let mut chat = Chat::with(json!({"auto": {"run": true}}));
    chat.terminal.submit("/shell");
    chat.ask("? hello", "Transient.");
    chat.terminal.send("\x04");
    let cut = chat.provider.live(40);
    chat.provider.says("```sh run\nread -r _ < gate\n```\n```sh run\necho second$?\n```");
    chat.terminal.submit("question");
    cut.send(Part::Text("Begun".into())).unwrap();
    chat.terminal.wait_for("Begun");
    chat.terminal.send("\x1bq");
    chat.terminal.wait_for_exit();
    chat.kward.restart();
    assert_eq!(chat.request(2).text().matches("question").count(), 1);
    chat.kward.id_of("read -r");
    chat.kward.restart();
    chat.kward.open_gate();
    chat.kward.id_of("second");
    assert!(chat.attach_again().wait_for("second0").contains("Transient."));
}
