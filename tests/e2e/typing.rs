//! Typing into a card.

use crate::harness::{Sandbox, Terminal, has};

const ENTER_LAST_CARD: &str = "\x1b[1;3A\r";
const FOCUS_LOST: &str = "\x1b[O";

fn recording_card(kward: &Sandbox) -> Terminal {
    let terminal = kward.attach();
    terminal.submit(r"/sh stty raw; printf '\033[?1hre%s' ady; cat > got");
    terminal.wait_for("ready");
    terminal.send(ENTER_LAST_CARD);
    terminal.wait_for(" typing ");
    terminal
}

#[test]
fn each_key_goes_to_the_program_until_esc() {
    let kward = Sandbox::new();
    let terminal = recording_card(&kward);
    terminal.wait_for_mode(alacritty_terminal::term::TermMode::APP_CURSOR);
    terminal.send("x");
    kward.wait_for_file("got", "x");
    terminal.send("\x1bOB\x1b");
    terminal.wait_until_gone(" typing ");
    terminal.send("hello");
    terminal.wait_for("› hello");
    terminal.click("ready");
    terminal.send("!");
    kward.wait_for_file("got", "x\x1bOB!");
}

#[test]
fn when_the_window_loses_focus_keys_and_pastes_are_dropped_until_enter_or_a_click() {
    let kward = Sandbox::new();
    let terminal = recording_card(&kward);
    let lose_focus_and_type = || {
        terminal.send([FOCUS_LOST, "\x1b[I", "123"].concat());
        terminal.paste("456");
        assert!(!terminal.wait_for("was dropped").contains("123"));
    };
    lose_focus_and_type();
    terminal.send("\ra");
    kward.wait_for_file("got", "a");
    lose_focus_and_type();
    terminal.click("ready");
    terminal.send("b");
    kward.wait_for_file("got", "ab");
    lose_focus_and_type();
    terminal.send("\x1b");
    terminal.wait_for("› !command");
}

#[test]
fn a_password_prompt_takes_the_keys_from_an_empty_composer_and_stays_hidden() {
    let kward = Sandbox::new();
    kward.write_program("ask", "read -r _ < gate; stty -echo; printf 'Password: '; read -r word; stty echo; echo; echo length ${#word}");
    let terminal = kward.attach();
    terminal.submit("/sh ask");
    kward.open_gate();
    terminal.wait_for(" typing ");
    terminal.submit("hunter2");
    terminal.wait_for("length 7");
    kward.ok(&["wait", "1"]);
    assert!(!terminal.received().contains("hunter2") && !kward.has_on_disk("hunter2"));

    terminal.submit("/sh ask");
    terminal.send("a draft");
    terminal.wait_for("› a draft");
    kward.open_gate();
    terminal.wait_for("waiting · ");
    terminal.send("!");
    terminal.wait_for("› a draft!");
}

#[test]
fn vim_has_the_whole_terminal_only_while_it_has_the_keys() {
    if has(&["vim"]) {
        let kward = Sandbox::new();
        kward.write("project/file", "first line\n");
        let terminal = kward.attach();
        terminal.submit("/sh vim -n -u NONE file");
        assert!(terminal.wait_for("first line").contains("[1 project"));
        terminal.send(ENTER_LAST_CARD);
        terminal.wait_until_gone("[1 project");
        terminal.send("A!\x1b");
        terminal.wait_for("first line!");
        terminal.send("\x1bz");
        assert!(terminal.wait_for("[1 project").contains("first line!"));
        terminal.send("\r:wq\r");
        kward.wait_for_file("file", "first line!\n");
    }
}

#[test]
fn top_shows_its_head_in_the_box_and_takes_keys() {
    if has(&["top"]) {
        let kward = Sandbox::new();
        let terminal = kward.attach();
        terminal.submit("/sh top");
        terminal.wait_for("load average");
        terminal.send([ENTER_LAST_CARD, "q"].concat());
        kward.wait_for_state("1", "done");
    }
}
