#![cfg(target_os = "linux")]

use crate::harness::{Outcome, Sandbox, Terminal, status_field};

/// For the whole of the worker's address space, its threads' stacks and its program included.
const CAP_KB: u32 = 600_000;
const MAX_GROWTH_KB: u64 = 60_000;

fn repeated(unit: &str, bytes: usize) -> Vec<u8> {
    unit.repeat(bytes / unit.len()).into()
}

#[test]
fn memory_stays_bounded_and_other_tabs_go_on() {
    let mut seed = 1u64;
    let random = std::iter::repeat_with(|| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        (seed >> 56) as u8
    });
    let link = |number| format!("\x1b]8;;https://a.test/{number}{}\x07x", "y".repeat(2000));
    let floods = [
        ("OSC", [b"\x1b]0;".to_vec(), repeated("x", 20 << 20)].concat()),
        ("DCS", [b"\x1bP".to_vec(), repeated("x", 20 << 20)].concat()),
        (
            "counts",
            repeated(
                "x\x1b[999999999b\x1b[999999999@\x1b[999999999L\x1b[999999999S\x1b[999999999T\x1b[999999999I\x1b[999999999;999999999H",
                30_000,
            ),
        ),
        ("marks", [b"e".to_vec(), repeated("\u{301}", 2_000_000)].concat()),
        ("stacks", repeated("\x1b]0;title\x07\x1b[22t\x1b[>1u", 1 << 20)),
        ("links", (0..60_000).map(link).collect::<String>().into()),
        ("line", repeated("x", 8 << 20)),
        ("random", random.take(1 << 20).collect()),
        ("queries", repeated("\x1b[c\x1b[6n\x1b]11;?\x07\x1b]52;c;?\x07", 2 << 20)),
    ];
    let kward = Sandbox::new();
    let capped = format!("ulimit -v {CAP_KB}; kward tabs");
    assert_eq!(Outcome::of(&mut kward.program("sh", &["-c", &capped]), b"").status, 0);
    let (terminal, worker) = (kward.shell(), kward.worker_pid());
    let before = status_field(worker, "VmHWM:");
    for (name, bytes) in floods {
        let file = kward.write(name, bytes);
        let mut run = kward.command(&[
            "run",
            "-d",
            "--size",
            "300x200",
            "-c",
            &format!("stty raw -echo; cat {}", file.display()),
        ]);
        let job = Outcome::of(run.current_dir(&kward.home), b"").stdout;
        assert!(terminal.run(&format!("echo {name}")).starts_with(&format!("Done\n{name}")));
        kward.ok(&["wait", job.trim()]);
        assert!(
            status_field(worker, "VmHWM:") < before + MAX_GROWTH_KB,
            "{name}: {} kB",
            status_field(worker, "VmHWM:") - before
        );
    }
    assert!(
        kward.worker_pid() == worker
            && !std::fs::read_to_string(kward.state_folder().join("kwardd.log"))
                .unwrap()
                .contains("fault")
    );
}

#[test]
fn no_text_reaches_the_outer_terminal_as_a_control() {
    const EVIL: &str = "\x1b]52;c;?\x07\x1bP$qm\x1b\\\x1b[21t\u{9b}21t\x1b]1337;x\x07";
    let kward = Sandbox::new();
    let folder = kward.write(&format!("{EVIL}/{EVIL}file"), EVIL).with_file_name("");
    let inside = |arguments: &[&str]| {
        let mut command = kward.command(arguments);
        command.current_dir(&folder);
        command
    };
    let output = "cat *; printf '\\033]0;\\302\\23321t\\007\\033]8;;\\302\\23321t\\007link\\n'; ls; echo end$?";
    Outcome::of(&mut inside(&["run", "-d", "-c", &format!("{output}; sleep 99 # {EVIL}")]), b"");
    let terminal = Terminal::open(inside(&[]), 120, 40).drawn();
    terminal.wait_for("end0");
    terminal.submit("/shell");
    terminal.run(output);
    terminal.send("cat \t");
    terminal.wait_for("file");
    terminal.send("\x03/jobs\r");
    terminal.wait_for("Search:");
    let mut received = terminal.received();
    for arguments in [
        &["jobs"][..],
        &["tabs"],
        &["logs", "1"],
        &["screen", "1"],
        &["search", "."],
        &["run", "-c", output],
        &["logs", EVIL],
        &["edit", &format!("{EVIL}/x/y")],
    ] {
        let mut other = Terminal::open(inside(arguments), 120, 40);
        if arguments[0] == "edit" {
            other.wait_for("Ctrl+Q");
            other.send("\x11");
        }
        other.wait_for_exit();
        received += &other.received();
    }
    for control in ["\x1b]52", "\x1bP", "\x1b[21t", "\u{9b}", "\x1b]1337"] {
        assert!(!received.contains(control), "{control:?}");
    }
}

#[test]
fn sequences_that_cost_a_whole_screen_each_hold_up_nothing_else() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    let file = kward.write("resets", repeated("\x1bc\x1b#8\x1b[2J\x1b[999S", 1 << 20));
    kward.ok(&["run", "-d", "--size", "1000x500", "--", "cat", &file.to_string_lossy()]);
    assert_eq!(kward.kward(&["daemon", "restart"]).stderr, "");
    terminal.submit("echo served$?");
    terminal.wait_for("served0");
}
