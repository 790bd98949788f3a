//! Whole screens, to be looked at when they change.

use regex::Regex;

use crate::harness::Sandbox;

#[test]
fn cards_at_three_widths() {
    let kward = Sandbox::new();
    kward.write_program("cargo", "seq -f 'test case_%g ... ok' 2; echo 'test result: FAILED. 41 passed; 1 failed; 日本語'; exit 101");
    let terminal = kward.attach();
    terminal.run("/sh cargo test --workspace --all-targets");
    terminal.submit("/rerun");
    terminal.wait_for("ms · Run 2 of 2");
    terminal.submit("\x03/shell");
    terminal.run("echo built");
    terminal.send("\x1bt/tab name api\r\x1b1git sta");
    terminal.wait_for("$ git sta");
    terminal.hang_up();
    // A duration's own width moves the text around it, so it is padded to one width.
    let duration = Regex::new(r" +(Done|Exit \d+) · <?\d+ms").unwrap();
    for cols in [40, 80, 200] {
        let terminal = kward.attach_sized(cols, 20);
        terminal.send("\x1b[1;3A\x1b[A");
        let screen = terminal.wait_for("r Rerun");
        let steady = duration.replace_all(&screen, |found: &regex::Captures<'_>| {
            format!("{:>1$}", format!("{} · 9ms", &found[1]), found[0].chars().count())
        });
        insta::assert_snapshot!(format!("cards_{cols}"), steady);
    }
}
