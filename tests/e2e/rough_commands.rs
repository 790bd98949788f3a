//! Commands that break shells which are driven by another program.

use crate::harness::{has, in_each_shell};

#[test]
fn set_eu_is_quiet_until_a_failure_and_the_tab_stays_usable() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        assert_eq!(terminal.run("set -eu"), "Done");
        assert_eq!(terminal.run("false && true"), "Exit 1");
        assert_eq!(terminal.run("echo ok"), "Done\nok");
        terminal.send("pwd; unalia\t");
        terminal.wait_for("; unalias\n");
        terminal.send("\x03");
        assert!(!terminal.text().contains("Background output"));
        assert!(terminal.run("false").starts_with("Exit 1"));
        assert_eq!(terminal.run("echo usable"), "Done\nusable");
    });
}

#[test]
fn whatever_a_command_does_to_the_shell_the_next_one_works() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        for line in [
            "PS1=x",
            "exec >/dev/null",
            "stty raw -echo",
            "alias printf=false eval=false command=false",
            "IFS=e",
            "trap 'echo' INT",
        ] {
            assert_eq!(terminal.run(line), "Done", "{line}");
            assert_eq!(terminal.run("echo a; echo b"), "Done\na\nb", "after {line}");
        }
        terminal.run("set -x");
        let traced = terminal.run("echo traced");
        assert!(traced.lines().count() == 3 && !traced.contains("kward"), "{traced}");
        terminal.run("set +x");
        assert!(terminal.run("if; fi )").starts_with("Exit"));
        assert_eq!(terminal.run("echo still"), "Done\nstill");
        assert!(!terminal.text().contains("Background output"), "{}", terminal.text());
    });
}

#[test]
fn exec_leaves_an_interactive_job_and_a_new_shell_follows_it() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.submit("PS1='inner> ' exec bash --norc");
        terminal.wait_for("\ninner>");
        terminal.submit("exit 3");
        assert!(terminal.wait_for("Exit 3").contains("its state was lost"));
        assert_eq!(terminal.run("echo new"), "Done\nnew");
    });
}

#[test]
fn heredocs_comments_background_jobs_and_long_lines_finish() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        assert!(terminal.run("cat <<E\n$((6 * 7)) 'x'\nE").ends_with("\n42 'x'"));
        assert_eq!(terminal.run("echo a # it's c"), "Done\na");
        assert_eq!(terminal.run("echo 'hi!' \"a!b\""), "Done\nhi! a!b");
        assert!(terminal.run("sleep 1 &").starts_with("Done"));
        assert!(terminal.run(&format!("echo {} | wc -c", "x".repeat(10_000))).ends_with("10001"));
    });
}

#[test]
fn an_unfinished_line_goes_on_in_the_composer() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        for (lines, output) in [
            ("echo 'a1\rb1'", "\na1\nb1\n"),
            ("cat <<E\ra2\r\rb2\rE", "\na2\n\nb2\n"),
            ("echo a3 |\rtr a b", "\nb3\n"),
            ("echo a4\\\rb4", "\na4b4\n"),
            ("for v in a b; do\recho ${v}5\rdone", "\na5\nb5\n"),
        ] {
            terminal.submit(lines);
            terminal.wait_for(&format!("{output}──"));
            terminal.wait_for("Shell ~/project $\n");
        }
        assert_eq!(kward.json(&["jobs", "--all"]).as_array().unwrap().len(), 5);
    });
}

#[test]
fn tty_names_a_real_terminal_and_tmux_starts_in_it() {
    if has(&["tmux"]) {
        in_each_shell(|kward, _| {
            let terminal = kward.shell();
            assert_eq!(terminal.run("test -c $(tty) && test $(tty) != /dev/tty"), "Done");
            terminal.submit("tmux -f /dev/null new-session 'echo inside$?; read -r _'");
            terminal.wait_for("inside0");
            terminal.send("\r");
            terminal.wait_for("[exited]");
            terminal.wait_for("Shell ~/project $\n");
            assert_eq!(terminal.run("echo back"), "Done\nback");
        });
    }
}

#[test]
fn a_typed_password_is_in_no_history_and_no_store() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        for way in ["", "!"] {
            terminal
                .submit(&format!("{way}printf 'Word{}%s ' :; read -r word; echo $word", way.len()));
            terminal.wait_for(&format!("Word{}:", way.len()));
            terminal.submit("hunter2");
            terminal.wait_for("Shell ~/project $\n");
        }
        kward.ok(&["daemon", "stop"]);
        assert!(kward.has_on_disk("read -r word") && !kward.has_on_disk("hunter2"));
    });
}

#[test]
fn an_unfinished_line_from_the_command_line_takes_nothing_of_ours() {
    in_each_shell(|kward, _| {
        kward.kward(&["run", "--shell", "-c", "cat > data <<E\nx"]);
        assert_eq!(std::fs::read_to_string(kward.project.join("data")).unwrap().trim_end(), "x");
        assert_ne!(kward.kward(&["run", "--shell", "-c", "touch made |"]).status, 0);
        assert!(!kward.project.join("made").exists());
    });
}

#[test]
fn the_last_argument_job_notices_and_history_work_as_in_a_terminal() {
    in_each_shell(|kward, shell| {
        kward.write(".bashrc", "bind 'set completion-ignore-case on'\n");
        let terminal = kward.shell();
        terminal.run("mkdir made");
        assert_eq!(terminal.run("echo $_"), "Done\nmade");
        assert!(!terminal.text().contains("startup files"));
        terminal.run("sh -c 'read -r _ < gate; exit 3' &");
        kward.open_gate();
        crate::harness::wait_until("the notice", || {
            terminal.run("env true");
            ["Exit 3 ", "exit 3   ", "Done(3)"]
                .iter()
                .any(|notice| terminal.text().contains(notice))
        });
        if shell != "dash" {
            assert_eq!(terminal.run("set -o vi"), "Done");
            let listed = terminal.run("fc -l 1 | grep -o -e '[k]ward' -e '[m]kdir'");
            assert_eq!(listed, "Done\nmkdir");
        }
    });
}
