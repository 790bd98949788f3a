use crate::harness::{Sandbox, Terminal};

const AWKWARD: &str = "🇩🇪🇯🇵 👨\u{200d}👩\u{200d}👧 ❤\u{fe0f} 日本語 e\u{301}\tend";

#[test]
fn a_copy_has_no_borders_wraps_or_colours_and_reaches_the_system_clipboard_too() {
    let kward = Sandbox::new();
    let long = "word ".repeat(40) + "end";
    kward.write("project/text", format!("\x1b[31mred\x1b[m\n{long}\n\n\ttab\n"));
    kward.write_program("xclip", "cat > ~/project/clipboard");
    let mut command = kward.command(&[]);
    command.env("DISPLAY", "none");
    let terminal = Terminal::open(command, 80, 24).drawn();
    terminal.run("/sh cat text");
    terminal.submit("/copy");
    terminal.wait_for_clipboard(&format!("red\n{long}\n\n\ttab"));
    kward.wait_for_file("clipboard", format!("red\n{long}\n\n\ttab"));
}

#[test]
fn text_is_selected_by_dragging_or_by_lines_running_or_not() {
    let kward = Sandbox::new();
    let long = format!("START{}FINISH", "-".repeat(100));
    kward.write("project/text", format!("one 日本 two\n{long} tail\nthree\n"));
    let terminal = kward.attach();
    terminal.submit("/sh cat text; read -r _ < gate");
    terminal.drag("本", "FINISH");
    terminal.wait_for_clipboard(&format!("本 two\n{long}"));
    kward.open_gate();
    terminal.wait_for("Done");
    terminal.drag("START", "thr");
    terminal.wait_for_clipboard(&format!("{long} tail\nthr"));
    terminal.send("\x1b[1;3Avky");
    terminal.wait_for_clipboard(&format!("{long} tail\nthree"));
}

#[test]
fn awkward_text_is_intact_at_any_width_now_and_when_restored() {
    let kward = Sandbox::new();
    kward.write("project/text", [AWKWARD.as_bytes(), b"\nbad \xff\xc3 bytes\n"].concat());
    let expected = format!("{AWKWARD}\nbad \u{fffd}\u{fffd} bytes");
    for size in ["2x1", "3x3", "80x24"] {
        assert_eq!(
            kward.ok(&["run", "--size", size, "--", "cat", "text"]),
            format!("{expected}\n"),
            "{size}"
        );
    }
    for _ in ["now", "restored"] {
        let terminal = kward.attach();
        terminal.wait_for("日本語");
        [(1, 1), (2, 24), (20, 5), (80, 24)]
            .into_iter()
            .for_each(|(cols, rows)| terminal.resize(cols, rows));
        for job in ["1", "3"] {
            terminal.submit(&format!("/copy {job}"));
            terminal.wait_for_clipboard(&expected);
        }
        kward.ok(&["daemon", "stop"]);
    }
}

#[test]
fn a_huge_cursor_move_stops_at_the_edge() {
    let kward = Sandbox::new();
    assert_eq!(
        kward.ok(&["run", "--size", "10x3", "--", "printf", r"\033[500000000Cx\033[500000000B"]),
        "         x\n\n"
    );
}
