use crate::harness::{Sandbox, Terminal};

#[test]
fn readline_keys_edit_the_line() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    for (keys, line) in [
        ("one two/three 日本", "one two/three 日本"),
        ("\x7f\x17", "one two/three"),
        ("\x1bb\x1bb\x1bd\x01\x19 ", "two one /three"),
        ("\x1b[1;3C\x0b\x14", "two oen"),
        ("\x1f\x05!", "two one!"),
        ("\x15x", "x"),
    ] {
        terminal.send(keys);
        terminal.wait_for(&format!(" › {line}\n"));
    }
    terminal.send("\x03\x03");
    terminal.wait_for(" › !command");
}

#[test]
fn a_paste_and_the_new_line_keys_make_lines_and_run_nothing() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.paste("!echo a\r\necho \x1bb\r");
    terminal.send("echo c\necho d\x1b\recho e\x1b[13;2uecho f\x1b[AE");
    terminal.wait_for(" › !echo a\n   echo b\n   echo c\n   echo d\n   echo eE\n   echo f\n");
    assert_eq!(kward.json(&["jobs", "--all"]), serde_json::json!([]));
    terminal.send("\r");
    terminal.wait_for("\na\nb\nc\nd\neE\nf\n");
}

#[test]
fn the_picker_filters_completes_and_runs() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.send("/ta");
    assert!(!terminal.wait_for("▸ /tab new").contains("/shell  "));
    terminal.send("\x1b[B\x1b[B\t");
    terminal.wait_for(" › /tab name\n");
    terminal.submit("picked\r/he");
    assert!(terminal.wait_for("Commands").contains("[1 picked]"));
    terminal.send("\x1b[6~".repeat(3));
    terminal.wait_for("Alt+Q, Ctrl+] d");
}

#[test]
fn a_line_that_cannot_run_stays_in_the_composer() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    for (line, reason) in [
        ("/nope", "there is no command /nope"),
        ("/fg x", "a job id is"),
        ("/tab name 7", "add a letter"),
    ] {
        terminal.submit(line);
        assert!(terminal.wait_for(reason).contains(&format!(" › {line}\n")));
        terminal.send("\x03");
    }
}

#[test]
fn each_way_to_detach_exits_cleanly() {
    let kward = Sandbox::new();
    for keys in ["/detach\r", "/exit\r", "/quit\r", "\x04", "\x1bq", "\x1dd"] {
        let mut terminal = kward.attach();
        terminal.send(keys);
        assert_eq!(terminal.wait_for_exit(), 0);
        terminal.wait_for("Detached");
    }
}

#[test]
fn no_color_leaves_kward_without_any_and_loses_no_meaning() {
    let kward = Sandbox::new();
    let mut command = kward.command(&[]);
    command.env("NO_COLOR", "1");
    let terminal = Terminal::open(command, 80, 24).drawn();
    terminal.run("!false");
    terminal.send("/");
    assert!(terminal.wait_for("▸ /shell").contains("[1 project]"));
    let received = terminal.received();
    let colored = kward_proto::text::spans(&received)
        .find(|span| span.style.foreground != Default::default());
    assert!(
        colored.is_none() && received.contains("✗") && received.contains("Exit 1"),
        "{colored:?}"
    );
}

#[test]
fn controls_in_commands_and_folder_names_reach_the_terminal_only_as_signs() {
    let kward = Sandbox::new();
    let folder = kward.write("a\x1b]0;folder\x07/file", "").parent().unwrap().to_owned();
    let mut command = kward.command(&["run", "--", "true", "\x1b]0;command\x07"]);
    assert!(command.current_dir(folder).output().unwrap().status.success());
    let terminal = kward.attach();
    terminal.submit("/shell");
    assert!(terminal.wait_for("Shell ~/a␛]0;folder␇ $").contains("␛]0;command␇"));
    for printed in [terminal.received(), kward.ok(&["jobs", "--all"]), kward.ok(&["tabs"])] {
        assert!(!printed.contains("\x1b]0;"));
    }
}
