use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::harness::{Sandbox, Terminal};

#[track_caller]
fn assert_recalls(terminal: &Terminal, lines: &[&str]) {
    for line in lines {
        terminal.send("\x1b[A");
        terminal.wait_for(&format!(" {line}\n──"));
    }
    terminal.send("\x1b[A#");
    terminal.wait_for(&format!(" {}#\n──", lines.last().unwrap()));
    terminal.send("\x03");
}

#[test]
fn it_outlives_the_daemon_by_workspace_with_shell_apart_from_chat() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.run("!echo chat");
    terminal.submit("/shell");
    for line in ["echo one", "echo two", " echo unrecorded", "echo one"] {
        terminal.run(line);
    }
    kward.ok(&["daemon", "stop"]);
    assert!(!kward.has_on_disk("unrecorded"));

    let terminal = kward.attach();
    assert_recalls(&terminal, &["$ echo one", "$ echo two"]);
    terminal.send("\x04");
    assert_recalls(&terminal, &["› /shell", "› !echo chat"]);
    let elsewhere =
        Terminal::open(kward.program("sh", &["-c", "cd /usr; exec kward"]), 80, 24).drawn();
    elsewhere.run("!echo elsewhere");
    assert_recalls(&elsewhere, &["› !echo elsewhere"]);
}

#[test]
fn several_tabs_write_at_once_and_the_last_thousand_stay() {
    let kward = Sandbox::new();
    let (first, second) = (kward.attach(), kward.attach());
    second.send("\x1bt");
    for (terminal, name) in [(&first, "a"), (&second, "b")] {
        terminal
            .send((0..520).map(|number| format!("/tab name {name}{number}\r")).collect::<String>());
    }
    first.wait_for("[1 a519]  2 b519");
    kward.ok(&["daemon", "stop"]);
    let terminal = kward.attach();
    terminal.send("\x12");
    terminal.wait_for("1000 of 1000");
    terminal.send("519");
    assert!(terminal.wait_for("2 of 1000").contains("name a519"));
}

#[test]
fn down_returns_to_the_draft_and_ctrl_r_finds_by_scattered_letters() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    ["echo cargo build --release", "echo git status", "echo make"]
        .iter()
        .for_each(|line| drop(terminal.run(line)));
    terminal.send("draft\x1b[A\x1b[A\x1b[B\x1b[B!");
    terminal.wait_for("$ draft!\n");
    terminal.send("\x03\x12cbrel");
    terminal.wait_for("▸ echo cargo build --release");
    terminal.send("\r");
    terminal.wait_for("Shell ~/project $ echo cargo build --release\n");
    assert_eq!(
        kward.json(&["jobs", "--all"]).as_array().unwrap().len(),
        3,
        "taking a line does not run it"
    );
}

#[test]
fn a_greyed_suggestion_runs_only_once_right_has_accepted_it() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    terminal.run("echo one two");
    terminal.send("echo o");
    terminal.wait_for("Shell ~/project $ echo one two");
    assert!(terminal.cell_at("ne two\n─").flags.contains(Flags::DIM));
    terminal.send("\r");
    terminal.wait_for("\no\n──");
    terminal.wait_for("Shell ~/project $\n");
    terminal.send("echo on\x1b[C three\r");
    terminal.wait_for("\none two three\n");
}

#[test]
fn the_composer_colours_shell_syntax() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    terminal.send("grep 'text' $VAR plain | wc # end");
    terminal.wait_for("# end");
    let colors =
        ["grep", "'text", "$VAR", "plain", "| wc", "wc"].map(|part| terminal.cell_at(part).fg);
    use NamedColor::*;
    assert_eq!(colors, [Green, Yellow, Cyan, Foreground, Magenta, Green].map(Color::Named));
}
