use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::harness::{Outcome, Sandbox, has, in_each_shell};

#[test]
fn a_read_gets_eof_and_a_password_prompt_ends_it_with_a_message() {
    in_each_shell(|kward, _| {
        kward.write_program("ask", "exec </dev/tty; stty -echo; printf Password:; read -r v");
        let terminal = kward.shell();
        assert_eq!(terminal.run("capture read -r v"), "Exit 1");
        assert_eq!(
            terminal.run("capture printf 'Sure? '; head -n 1 /dev/tty; echo none"),
            "Done\nSure? none"
        );
        for way in ["capture", "/capture"] {
            let card = terminal.run(&format!("{way} ask"));
            assert!(
                card.starts_with("Stopped\nPassword:") && card.contains("needs a terminal"),
                "{card}"
            );
        }
        assert_eq!(terminal.run("stty -a | grep -c ' echo '"), "Done\n1");
    });
}

#[test]
fn colour_is_kept_progress_is_reduced_and_other_controls_are_stripped() {
    let kward = Sandbox::new();
    kward.write("project/wild", "one\n\x1b[2J\x1b[H\x1b]0;title\x07\x1b[?1049h\x1b[?1000h\x1b[6n\x1b[31mRED\x1b[m\n\x1b[?1049l10%\r100%\n\x07");
    let terminal = kward.shell();
    for way in ["capture", "/capture"] {
        assert_eq!(terminal.run(&format!("{way} cat wild")), "Done\none\nRED\n100%");
        assert_eq!(terminal.cell_at("RED").fg, Color::Named(NamedColor::Red));
    }
    assert!(!terminal.received().contains("title"));
}

#[test]
fn slash_capture_has_a_shell_of_its_own_in_the_workspace() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    terminal.run("cd /; export V=shell");
    assert_eq!(terminal.run("capture echo $V $PWD"), "Done\nshell /");
    assert_eq!(
        terminal.run("/capture echo ${V-fresh} $PWD; echo err >&2"),
        format!("Done\nfresh {}\nerr", kward.project.display())
    );
}

#[test]
fn ctrl_c_cancels_it_and_other_keys_wait_in_the_composer() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.submit("capture v=kept; echo up$?; sleep 99");
        terminal.wait_for("up0");
        terminal.send("echo $v");
        terminal.send("\x1b[A");
        kward.wait_for_screen(&kward.id_of("sleep 99"), "up0");
        terminal.send("\x03");
        terminal.wait_for("Stopped");
        terminal.wait_for("$ echo $v\n");
        terminal.send("\r");
        terminal.wait_for("\nkept\n");
    });
}

#[test]
#[cfg(debug_assertions)]
fn a_timeout_is_noted_and_costs_the_shell_nothing() {
    in_each_shell(|kward, _| {
        kward.ok(&["run", "--shell", "-c", "v=kept"]);
        let mut slow = kward.command(&["run", "--shell", "-c", "echo begun; sleep 99; echo never"]);
        let outcome = Outcome::of(slow.env("KWARD_TEST_CAPTURE_SECONDS", "1"), b"");
        assert!(
            outcome.status == 130
                && outcome.stdout.trim() == "begun"
                && outcome.stderr.contains("time limit"),
            "{outcome:?}"
        );
        assert_eq!(kward.ok(&["run", "--shell", "-c", "echo $v"]), "kept\n");
        assert_eq!(kward.shell().run("echo ${GIT_PAGER-unset}"), "Done\nunset");
    });
}

#[test]
fn git_pages_again_after_a_capture() {
    if has(&["git", "less"]) {
        in_each_shell(|kward, _| {
            let terminal = kward.shell();
            terminal.run("git init -q; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m \"$(seq 99)\"");
            terminal.submit("capture git log");
            terminal.wait_for("    99\n──");
            terminal.submit("git log");
            terminal.wait_for("\n:\n");
            terminal.send("q");
            terminal.wait_for("Shell ~/project $\n");
        });
    }
}

#[test]
fn a_capture_that_reads_the_terminal_without_asking_gets_its_end() {
    let kward = Sandbox::new();
    assert_eq!(
        kward.ok(&["run", "--shell", "-c", "cat /dev/tty; cat /dev/tty; sleep 0.5; echo after"]),
        "after\n"
    );
    let terminal = kward.shell();
    terminal.submit("read -r word; echo got-$word");
    terminal.wait_for("Keys go to");
    terminal.submit("own");
    terminal.wait_for("got-own");
}
