use std::thread::sleep;
use std::time::Duration;

use crate::harness::{Sandbox, Terminal};

const RECORD: &str = "!stty raw -echo; printf re%s ady; cat > got";

fn recording(kward: &Sandbox) -> Terminal {
    let terminal = kward.attach();
    terminal.submit(RECORD);
    terminal.wait_for("ready");
    terminal
}

#[test]
fn late_answers_to_our_probe_are_not_typed_even_in_pieces() {
    let answers = "\x1b]10;rgb:ffff/ffff/ffff\x1b\\\x1b]11;rgb:0000/0000/0000\x07\x1b[?0u\x1b[0n";
    let kward = Sandbox::new();
    recording(&kward).hang_up();
    let terminal = Terminal::open_silent(kward.command(&["attach"])).drawn();
    for byte in answers.bytes() {
        terminal.send([byte]);
        // The gaps are what is being tested.
        sleep(Duration::from_millis(if byte == 0x1b { 20 } else { 1 }));
    }
    terminal.send("a");
    kward.wait_for_file("got", "a");
    terminal.send(format!("\x1bz{answers}b"));
    terminal.wait_for(" › b\n");
}

#[test]
fn esc_arrives_alone_and_is_never_joined_to_a_later_letter() {
    let kward = Sandbox::new();
    let terminal = recording(&kward);
    terminal.send("\x1b");
    kward.wait_for_file("got", "\x1b");
    // Joined, these would be the shortcut that detaches.
    terminal.send("q");
    kward.wait_for_file("got", "\x1bq");
}

#[test]
fn keys_are_forwarded_unchanged_apart_from_the_shortcuts() {
    let kward = Sandbox::new();
    let terminal = recording(&kward);
    let keys = b"a\xc3\xa9\xff\x00\x03\x1a\x7f\r\n\t\x1b[1;5C\x1bOP\x1b[15~\x1bh";
    terminal.send(keys);
    terminal.send("\x1d\x1d");
    kward.wait_for_file("got", [keys, &b"\x1d"[..]].concat());
}

#[test]
fn a_program_that_did_not_ask_for_brackets_gets_the_bare_paste() {
    let kward = Sandbox::new();
    recording(&kward).paste("one\x1bq\x1dtwo");
    kward.wait_for_file("got", "one\x1bq\x1dtwo");
}

#[test]
fn a_mebibyte_paste_reaches_cat_whole() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!cat > got");
    terminal.wait_for("running");
    let text: String = (0..16_384).map(|line| format!("{line:063}\n")).collect();
    terminal.paste(&text);
    terminal.send("\x04");
    kward.wait_for_state("1", "done");
    kward.wait_for_file("got", text);
}

#[test]
fn detach_and_stop_work_after_a_paste_that_nobody_reads() {
    let kward = Sandbox::new();
    let mut terminal = kward.attach();
    terminal.submit("!sleep 99");
    terminal.wait_for("running");
    terminal.paste(&"unread line\n".repeat(90_000));
    terminal.send("\x1bq");
    assert_eq!(terminal.wait_for_exit(), 0);
    let terminal = kward.attach();
    terminal.send("\x1dx");
    assert_eq!(kward.wait_for_state("1", "stopped")["exit_code"], 130);
    terminal.wait_for(" › !command");
}

#[test]
fn the_config_rebinds_and_unbinds_keys() {
    let kward = Sandbox::new();
    kward.write(
        ".kward/config.json",
        r#"{"keys": {"prefix": "ctrl+a", "new_tab": ["f2", "prefix c"], "detach": null}}"#,
    );
    let terminal = recording(&kward);
    terminal.send("\x1d\x1bt\x1bq");
    kward.wait_for_file("got", "\x1d\x1bt\x1bq");
    terminal.send("\x01");
    terminal.wait_for("c New tab");
    terminal.send("c\x1bOQ");
    assert!(terminal.wait_for("[3 project-3]").contains("Ctrl+A menu"));
}

#[test]
fn a_broken_config_names_its_line_and_locks_nobody_out() {
    let kward = Sandbox::new();
    let job = kward.start("sleep 99");
    for (config, problem) in [
        ("{\n\"keys\": {},\n}", "config.json:3: trailing comma"),
        ("{\"keys\": {\n\"detach\": \"hyper+x\"}}", "config.json:2: keys.detach: \"hyper\""),
        (
            "{\"keys\": {\n\n\"leave\": \"alt+x\"}}",
            "config.json:3: keys.leave: there is no such action",
        ),
        ("{\"keys\": {\"detach\": \"q\"}}", "\"q\" types text"),
    ] {
        kward.write(".kward/config.json", config);
        let mut terminal = kward.attach_sized(160, 24);
        assert!(terminal.wait_for(problem).contains("sleep 99"));
        terminal.send("\x1bq");
        assert_eq!(terminal.wait_for_exit(), 0);
    }
    assert_eq!(kward.job(&job)["state"], "running");
}
