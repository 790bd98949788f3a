use alacritty_terminal::term::TermMode;
use nix::sys::signal::Signal;

use crate::harness::{Sandbox, Terminal, eventually, has, signal, wait_until};

#[test]
fn a_build_vim_and_a_shell_are_where_they_were_after_the_terminal_closes() {
    if !has(&["vim"]) {
        return;
    }
    let kward = Sandbox::new();
    let terminal = Terminal::open(kward.command(&[]), 80, 24).drawn();
    terminal.submit("!echo compiling $((6 * 7)); read -r _ < gate; echo built$?");
    terminal.wait_for("compiling 42");
    terminal.submit("\x1bt!vim -n -u NONE notes.txt");
    terminal.wait_for("\"notes.txt\"");
    terminal.send("iunsaved words");
    let vim = (terminal.wait_for("unsaved words"), terminal.cursor());
    terminal.submit("\x1bt/shell");
    terminal.run("cd /usr; greeting=hello");
    terminal.send("echo $greeting-th");
    let shell = terminal.wait_for("Shell /usr $ echo $greeting-th");
    terminal.hang_up();

    let jobs = kward.ok(&["jobs"]);
    assert!(jobs.contains("echo compiling") && jobs.contains("vim -n"), "{jobs}");
    assert_eq!(jobs.matches("running").count(), 2, "{jobs}");

    let terminal =
        Terminal::open(kward.program("sh", &["-c", "cd /; exec kward attach"]), 80, 24).drawn();
    assert_eq!(terminal.wait_for("$greeting-th"), shell);
    terminal.submit("ere");
    terminal.wait_for("hello-there");
    terminal.send("\x1b2");
    assert_eq!((terminal.wait_for("unsaved words"), terminal.cursor()), vim);
    terminal.send("\x1b1");
    terminal.wait_for("compiling 42");
    kward.open_gate();
    terminal.wait_for("built0");
}

#[test]
fn a_job_that_ends_while_detached_is_listed_until_it_is_seen() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!read -r _ < gate; echo finished$?; exit 3");
    terminal.wait_for("running");
    terminal.hang_up();
    kward.open_gate();
    kward.wait_for_state("1", "failed");
    assert!(kward.ok(&["jobs"]).contains("exit 3"));
    let terminal = kward.attach();
    assert!(terminal.wait_for("finished0").contains("Exit 3"));
    terminal.send("x");
    wait_until("the job to leave the list", || kward.json(&["jobs"]) == serde_json::json!([]));
}

#[test]
fn paste_mouse_and_cursor_keys_reach_a_program_from_a_new_terminal() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit(
        r"!stty raw -echo; printf '\033[?2004h\033[?1002;1006h\033[?1hre%s' ady; cat > got",
    );
    terminal.wait_for("ready");
    terminal.hang_up();
    let terminal = kward.attach();
    terminal.wait_for_mode(
        TermMode::BRACKETED_PASTE
            | TermMode::MOUSE_DRAG
            | TermMode::SGR_MOUSE
            | TermMode::APP_CURSOR,
    );
    let input = "\x1b[200~a\x1bqb\x1b[201~\x1b[<0;5;6M\x1bOA";
    terminal.send(input);
    kward.wait_for_file("got", input);
}

#[test]
fn a_pager_shows_the_same_screen_with_no_key_pressed() {
    if has(&["less"]) {
        let kward = Sandbox::new();
        let terminal = kward.attach();
        terminal.submit("!seq 500 | less");
        let before = terminal.wait_for("23\n:");
        terminal.hang_up();
        assert_eq!(kward.attach().wait_for("23\n:"), before);
    }
}

/// A terminal whose shell has printed a line, run Kward, and is now waiting.
fn terminal_with_demanding_program(kward: &Sandbox) -> Terminal {
    let line = "echo old contents; sh -c 'echo $$ > pid; exec kward'; echo status$?; read -r _";
    let terminal = Terminal::open(kward.program("sh", &["-c", line]), 80, 24).drawn();
    terminal.wait_for_mode(TermMode::DISAMBIGUATE_ESC_CODES);
    terminal.submit(
        r"!printf '\033[?1049h\033[>11u\033[?1003;1004;1h\033=\033[5 q\033[?25l'; sleep 99",
    );
    terminal.wait_for_mode(
        TermMode::REPORT_ALL_KEYS_AS_ESC
            | TermMode::MOUSE_MOTION
            | TermMode::FOCUS_IN_OUT
            | TermMode::APP_KEYPAD,
    );
    terminal
}

#[track_caller]
fn assert_restored(terminal: &Terminal) {
    assert!(terminal.wait_for("status").starts_with("old contents\n"));
    assert!(terminal.is_pristine(), "{:?}", terminal.modes());
}

#[test]
fn detaching_from_a_kitty_keyboard_program_leaves_the_terminal_as_it_was() {
    for keys in ["\x1b[57443;3u\x1b[113;3u", "\x1b[93;5u\x1b[93;5:3u\x1b[100u"] {
        let kward = Sandbox::new();
        let terminal = terminal_with_demanding_program(&kward);
        terminal.send(keys);
        assert_restored(&terminal);
        assert_eq!(kward.job("1")["state"], "running");
    }
}

#[test]
fn the_terminal_is_restored_on_a_signal_and_when_the_daemon_ends() {
    let client = |kward: &Sandbox| {
        std::fs::read_to_string(kward.project.join("pid")).unwrap().trim().parse().unwrap()
    };
    let ways_out: [&dyn Fn(&Sandbox); 4] = [
        &|kward| signal(client(kward), Signal::SIGTERM),
        &|kward| signal(client(kward), Signal::SIGINT),
        &|kward| signal(client(kward), Signal::SIGHUP),
        &|kward| drop(kward.ok(&["daemon", "stop", "--force"])),
    ];
    for leave in ways_out {
        let kward = Sandbox::new();
        let terminal = terminal_with_demanding_program(&kward);
        leave(&kward);
        assert_restored(&terminal);
    }
}

#[test]
fn a_suspended_client_gives_the_terminal_back_and_takes_it_again() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    signal(terminal.pid(), Signal::SIGTSTP);
    wait_until("the terminal to be restored", || terminal.is_pristine());
    eventually(|| {
        signal(terminal.pid(), Signal::SIGCONT);
        terminal.find("Run a command")
    });
    assert_eq!(terminal.run("!echo back"), "Done\nback");
}

#[test]
fn a_job_has_the_size_of_the_client_that_last_typed_and_is_still_there() {
    let kward = Sandbox::new();
    let large = kward.attach_sized(120, 30);
    large.submit("!trap 'stty size' WINCH; stty size; while :; do sleep 9 & wait; done");
    large.wait_for("30 120");
    let small = kward.attach_sized(40, 20);
    small.wait_for("30 120");
    small.send("\r");
    large.wait_for("20 40");
    small.hang_up();
    large.wait_for("20 40\n30 120");
    large.resize(100, 25);
    large.wait_for("25 100");
}

#[test]
fn each_client_has_its_own_active_tab() {
    let kward = Sandbox::new();
    let (first, second) = (kward.attach(), kward.attach());
    second.send("\x1bt");
    second.wait_for("[2 project-2]");
    assert!(first.wait_for("2 project-2").contains("[1 project]"));
    second.send("\x1b1");
    first.run("!echo for both$((1 + 1))");
    second.wait_for("for both2");
}
