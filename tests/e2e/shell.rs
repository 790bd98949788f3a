use std::process::Stdio;

use crate::harness::{Outcome, in_each_shell};

#[test]
fn it_keeps_its_folder_variables_functions_aliases_and_status() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("cd /usr; v=1; f() { echo f$v; }; alias a=f");
        assert_eq!(terminal.run("a; pwd; (exit 7)"), "Exit 7\nf1\n/usr");
        assert_eq!(terminal.run("echo $?"), "Done\n7");
        terminal.wait_for("Shell /usr $");
        assert_eq!(terminal.run("!pwd"), format!("Done\n{}", kward.project.display()));
    });
}

#[test]
fn exit_logout_and_ctrl_d_leave_the_mode_and_the_shell_lives_on() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("v=kept");
        for leave in ["exit\r", "logout\r", "\x04"] {
            terminal.send(leave);
            terminal.wait_for(" › !command");
            terminal.submit("/shell");
            assert_eq!(terminal.run("echo $v"), "Done\nkept");
        }
    });
}

#[test]
fn ctrl_c_ends_the_line_and_ctrl_z_suspends_it() {
    in_each_shell(|kward, shell| {
        let terminal = kward.shell();
        terminal.submit("v=kept; sh -c 'echo up$?; exec sleep 99'; echo second$?");
        terminal.wait_for("up0");
        terminal.send("\x03");
        assert!(!terminal.wait_for("Exit 130").contains("second1"));
        terminal.submit("sh -c 'echo again$?; read -r _; exit 5'");
        terminal.wait_for("again0");
        terminal.send("\x1a");
        terminal.wait_for("Suspended");
        terminal.submit("fg\r");
        // zsh resumes what an `eval` was running in a fork, and reports the status of that.
        terminal.wait_for(if shell == "zsh" { "✓ $ fg" } else { "Exit 5" });
        assert_eq!(terminal.run("echo $v"), "Done\nkept");
    });
}

#[test]
fn ctrl_c_at_any_moment_leaves_the_shell_usable() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("v=kept");
        let first: u64 = kward.start("true").parse().unwrap();
        for round in 0..60 {
            terminal.submit("true");
            std::thread::sleep(std::time::Duration::from_micros(round * 40));
            terminal.send("\x03");
            terminal.wait_for(&format!("ms · #{}\n", first + round + 1));
        }
        assert_eq!(terminal.run("echo $v"), "Done\nkept");
    });
}

#[test]
fn stop_ends_a_loop_and_the_shell_lives() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.submit("v=kept; echo up$?; while :; do sleep 5; done");
        terminal.wait_for("up0");
        kward.ok(&["stop", &kward.id_of("while")]);
        terminal.wait_for("Stopped");
        assert_eq!(terminal.run("echo $v"), "Done\nkept");
    });
}

#[test]
fn a_shell_that_dies_is_reported_and_replaced_in_the_same_folder() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("cd /usr; v=lost");
        assert!(terminal.run("kill -9 $$").starts_with("Exit 137\n   The shell ended"));
        assert_eq!(terminal.run("echo $PWD-${v-}"), "Done\n/usr-");
    });
}

#[test]
fn keys_that_a_command_did_not_read_come_back_unsubmitted() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.submit("read -r _ < gate");
        terminal.submit("touch ran");
        terminal.wait_for("\ntouch ran\n");
        kward.open_gate();
        terminal.wait_for("Shell ~/project $ touch ran\n");
        assert!(!kward.project.join("ran").exists());
    });
}

#[test]
fn a_background_job_prints_while_the_shell_is_idle() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("(read -r _ < gate; seq 100000; echo late$?) &");
        kward.open_gate();
        terminal.wait_for("100000\nlate0");
        assert_eq!(kward.json(&["jobs", "--all"]).as_array().unwrap().len(), 1);
        kward.ok(&["daemon", "stop"]);
    });
}

#[test]
fn run_shell_shares_the_shell_of_the_tab_and_turns_pagers_off_only_meanwhile() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("v=typed; export PAGER='my pager'");
        let outcome = kward.kward(&[
            "run",
            "--shell",
            "-c",
            "cd /usr; echo $v; printenv GIT_PAGER; read -r _",
        ]);
        assert_eq!((outcome.status, outcome.stdout.as_str()), (1, "typed\ncat\n"));
        assert_eq!(
            terminal.run("echo $PWD ${GIT_PAGER-unset}; printenv PAGER"),
            "Done\n/usr unset\nmy pager"
        );
        assert_eq!(kward.job(&kward.id_of("printenv GIT"))["kind"], "capture");
        assert!(
            terminal
                .run("kward run --shell -c true")
                .starts_with("Exit 125\nkward: this runs inside")
        );
    });
}

#[test]
fn run_shell_waits_its_turn_and_says_for_what() {
    in_each_shell(|kward, _| {
        kward.ok(&["run", "-d", "--shell", "-c", "read -r _ < gate; v=first"]);
        let mut second = kward.command(&["run", "--shell", "-c", "echo $v"]);
        let second = second.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        kward.id_of("echo $v");
        let third = kward.ok(&["run", "-d", "--shell", "-c", "touch ran"]);
        kward.ok(&["stop", third.trim()]);
        kward.open_gate();
        let output = second.wait_with_output().unwrap();
        assert_eq!(output.stdout, b"first\n");
        assert!(output.stderr.starts_with(b"kward: waiting for job 1 (read -r"));
        assert_eq!(kward.kward(&["run", "--shell", "-c", "test -e ran"]).status, 1);
    });
}

#[test]
fn a_capture_keeps_a_mebibyte_and_its_status() {
    in_each_shell(|kward, _| {
        let Outcome { status, stdout, stderr } =
            kward.kward(&["run", "--shell", "-c", "seq 300000; (exit 3)"]);
        assert!(status == 3 && stderr.contains("limit of 1 MiB"), "{status} {stderr}");
        assert!(stdout.starts_with("1\n2\n") && (800_000..=1 << 20).contains(&stdout.len()));
    });
}
