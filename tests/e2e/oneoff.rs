use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{Color, CursorShape, NamedColor, Rgb};

use crate::harness::{Sandbox, eventually, has, wait_until};

#[test]
fn it_runs_inline_in_the_workspace_with_the_size_of_the_terminal() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    assert_eq!(terminal.run("!cd /; stty size; exit 4"), "Exit 4\n24 80");
    assert_eq!(terminal.run("!pwd"), format!("Done\n{}", kward.project.display()));
    terminal.submit(r"!printf 'a\nb\n\033[2A\033[31mc\033]0;a title\007\n\n'; sleep 99");
    assert!(terminal.wait_for("c\nb\n").contains("Keys go to the job"));
    terminal.wait_for_bytes("\x1b]2;a title\x1b\\");
}

#[test]
fn clearing_the_screen_takes_the_whole_terminal_until_the_job_ends() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit(r"!printf '\033[2J\033[24;1Hbot%s' tom; read -r _");
    assert_eq!(terminal.wait_for("bottom"), "\n".repeat(23) + "bottom\n");
    terminal.send("\r");
    terminal.wait_for("[1 project]");
}

#[test]
fn colours_links_the_clipboard_the_bell_and_the_cursor_shape_reach_the_terminal() {
    let kward = Sandbox::new();
    kward.write("project/fancy", "\x1b[1;38;2;1;2;3;44mRGB\x1b[m \x1b]8;;https://example.com/a;b\x07LINK\x1b]8;;\x07\x1b]52;c;aGk=\x07\x07\x1b[6 q");
    let terminal = kward.attach();
    terminal.submit("!cat fancy; read -r _");
    let cell = terminal.cell_at("RGB");
    assert_eq!(
        (cell.fg, cell.bg, cell.flags),
        (Color::Spec(Rgb { r: 1, g: 2, b: 3 }), Color::Named(NamedColor::Blue), Flags::BOLD)
    );
    assert_eq!(terminal.cell_at("LINK").hyperlink().unwrap().uri(), "https://example.com/a;b");
    terminal.wait_for_bytes("\x1b]52;c;aGk=\x1b\\\x07");
    wait_until("a beam", || terminal.cursor_shape() == CursorShape::Beam);
    terminal.send("\r");
    wait_until("the terminal's own cursor", || terminal.cursor_shape() == CursorShape::Block);
}

#[test]
fn a_repl_survives_ctrl_c_and_reports_its_own_status() {
    if has(&["python3"]) {
        let kward = Sandbox::new();
        let terminal = kward.attach();
        terminal.submit("!python3 -q");
        terminal.wait_for(">>>");
        terminal.submit("print(6 * 7, flush=True); __import__('time').sleep(99)");
        terminal.wait_for("\n42\n");
        terminal.send("\x03");
        terminal.wait_for("KeyboardInterrupt\n>>>");
        terminal.submit("7 * 8");
        terminal.wait_for("56\n>>>");
        terminal.send("\x04");
        kward.wait_for_state("1", "done");
    }
}

#[test]
fn alt_z_returns_the_composer_and_fg_the_job() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!read -r word; echo got $word");
    terminal.wait_for("Keys go to the job");
    terminal.send("\x1bz");
    terminal.wait_for("/fg 1 returns to it");
    assert_eq!(terminal.run("!echo beside"), "Done\nbeside");
    terminal.submit("/fg\rit");
    terminal.wait_for("got it");
    terminal.wait_for("✓ ! read");
    terminal.submit("/fg");
    terminal.wait_for("no job is running in this tab");
}

#[test]
fn the_scrollback_of_a_running_job_can_be_scrolled_searched_and_copied() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!seq -f line-%g 3000; sleep 99");
    terminal.wait_for("line-3000");
    terminal.send("\x1b[<64;1;1M".repeat(20));
    assert!(terminal.wait_for("line-2930").contains("More below"));
    terminal.send("\x1d[/LINE-77\r");
    terminal.wait_for("Not found");
    terminal.send("/line-1234\r");
    terminal.wait_for(" 1234/3000 ");
    terminal.send("vjy");
    terminal.wait_for_bytes("\x1b]52;c;bGluZS0xMjM0CmxpbmUtMTIzNQ==");
    assert!(terminal.wait_for("Copied 2 lines").contains("Keys go to the job"));
    assert_eq!(kward.kward(&["screen", "1"]).stderr, "", "none of that was typed into the job");
}

#[test]
fn the_transcript_scrolls_back_through_older_cards_and_rewraps() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.run("!printf 'first%075d\\n' 7");
    terminal.hang_up();
    for card in 0..12 {
        kward.ok(&["run", "--", "seq", "-f", &format!("{card}-%g"), "15"]);
    }
    let terminal = kward.attach_sized(40, 24);
    terminal.wait_for("11-15");
    eventually(|| {
        terminal.send("\x1b[5~");
        terminal.find(&format!("first{0}\n{0}00007\n", "0".repeat(35)))
    });
    terminal.send("\x1b[6~");
    terminal.wait_until_gone("first0");
    terminal.send("\x1b");
    assert!(!terminal.wait_for("11-15").contains("More below"));
}
