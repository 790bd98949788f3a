//! `/sh` and the live card.

use std::collections::HashSet;

use crate::harness::{Outcome, Sandbox, Terminal, wait_until};

const SELECT: &str = "\x1b[1;3A";

/// How many rows there are between the last card's header and its buttons.
fn box_rows(terminal: &Terminal, button: &str) -> usize {
    terminal.place_of(button).1 - terminal.place_of(" · #").1 - 1
}

#[test]
fn sh_runs_the_users_shell_in_the_workspace_without_startup_files_aliases_or_pagers() {
    let kward = Sandbox::new();
    kward.write_program("myshell", "echo \"myshell $1\"; exec sh \"$@\"");
    kward.write(".kwshrc", "alias pwd2='echo alias'\n");
    let mut command = kward.command(&[]);
    command.env("SHELL", kward.home.join("bin/myshell"));
    let terminal = Terminal::open(command, 100, 24).drawn();
    for pasted in ["", "!", "$ "] {
        let card =
            terminal.run(&format!("/sh {pasted}pwd; echo $PAGER $GIT_PAGER; command -v pwd2"));
        assert!(
            card.starts_with(&format!(
                "Exit 127\nmyshell -c\n{}\ncat cat\n",
                kward.project.display()
            )),
            "{card}"
        );
    }
}

#[test]
fn many_run_at_once_beside_those_of_kward_run_while_the_composer_stays_usable() {
    let kward = Sandbox::new();
    let terminal = kward.attach_sized(80, 60);
    (0..12).for_each(|_| terminal.submit("/sh sleep 99"));
    kward.wait_for_state("12", "running");
    kward.start("echo from the command line$?");
    terminal.send("still typing");
    terminal.wait_for("command line0\n   Rerun");
    terminal.wait_for("› still typing");
    assert_eq!(kward.ok(&["jobs"]).matches("running").count(), 12);
}

#[test]
fn the_box_opens_after_a_second_and_shrinks_at_the_end() {
    let kward = Sandbox::new();
    let terminal = kward.attach_sized(80, 40);
    kward.write_program(
        "progress",
        r"printf 'a 1\nb 1\n\033[2Aa 2\nb 1%%\rb 2%%\n'; read -r _ < gate",
    );
    terminal.submit("/sh progress");
    terminal.wait_for("a 2\nb 2%\n");
    let mut spinner = HashSet::new();
    wait_until("a turning spinner, a timer and an open box", || {
        let screen = terminal.text();
        spinner.extend(
            screen
                .lines()
                .find(|row| row.contains("progress"))
                .and_then(|header| header.chars().nth(1)),
        );
        spinner.len() > 2 && screen.contains("running · 1s") && box_rows(&terminal, "Stop") == 20
    });
    kward.open_gate();
    terminal.wait_for("Done · ");
    assert_eq!(box_rows(&terminal, "Rerun"), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_card_out_of_view_is_not_animated() {
    let kward = Sandbox::new();
    kward.start("while :; do echo tick; sleep 0.05; done");
    let terminal = kward.attach();
    terminal.submit("!seq 40");
    terminal.wait_until_gone("tick");
    let wake_ups = || {
        std::fs::read_to_string(format!("/proc/{}/status", terminal.pid()))
            .unwrap()
            .lines()
            .rev()
            .nth(1)
            .map(str::to_owned)
    };
    wait_until("half a second without a wake-up", || {
        let before = wake_ups();
        // The absence of events can only be observed over time.
        std::thread::sleep(std::time::Duration::from_millis(500));
        before.as_ref().is_some_and(|line| line.contains("voluntary")) && wake_ups() == before
    });
}

#[test]
fn the_box_gets_taller_scrolls_inside_and_jumps_to_the_latest() {
    let kward = Sandbox::new();
    let terminal = kward.attach_sized(80, 50);
    terminal.submit("/sh seq -f n%g 500; read -r _ < gate; echo last$?");
    terminal.wait_for("… 480 earlier lines\nn481\n");
    terminal.send([SELECT, "e"].concat());
    terminal.wait_for("… 470 earlier lines\nn471\n");
    terminal.send("\x1b[5~");
    terminal.wait_for("… 441 earlier lines\nn442\n");
    let (_, row) = terminal.place_of("n450");
    terminal.send(format!("\x1b[<64;5;{row}M"));
    terminal.wait_for("\nn439\n");
    kward.open_gate();
    assert!(
        terminal.wait_for("Done").contains("\nn439\n"),
        "the view stays where it was scrolled to"
    );
    terminal.click("↓ Latest");
    terminal.wait_for("n500\nlast0\n");
    terminal.send("\x1b[5~".repeat(30));
    terminal.wait_for("#1\nn1\nn2\n");
    terminal.send("\x1b[F");
    terminal.wait_for("n500\nlast0\n");
}

#[test]
fn an_address_is_one_link_even_where_it_wraps() {
    let kward = Sandbox::new();
    let address = format!("https://example.com/login?code={}END", "x".repeat(70));
    kward.write("project/text", format!("Open ({address}).\n"));
    let terminal = kward.attach();
    terminal.submit("/sh cat text; read -r _ < gate");
    let links = || {
        ["https", "END", ")."]
            .map(|part| terminal.cell_at(part).hyperlink().map(|link| link.uri().to_owned()))
    };
    terminal.wait_for("END).");
    assert_eq!(links(), [Some(address.clone()), Some(address.clone()), None]);
    kward.open_gate();
    terminal.wait_for("Done");
    assert_eq!(links(), [Some(address.clone()), Some(address), None]);
}

#[test]
fn rerun_keeps_the_card_the_folder_and_the_last_ten_runs() {
    let kward = Sandbox::new();
    let folder = kward.write("project/sub/count", "").parent().unwrap().to_owned();
    let terminal = kward.attach();
    Outcome::of(
        kward
            .command(&[
                "run",
                "--",
                "sh",
                "-c",
                "echo >> count; echo \"$0\" $(wc -l < count)",
                "a  b",
            ])
            .current_dir(folder),
        b"",
    );
    terminal.wait_for("a  b 1");
    terminal.send(SELECT);
    for run in 2..=12 {
        terminal.send("r");
        assert_eq!(terminal.wait_for(&format!("\na  b {run}\n")).matches("count)").count(), 1);
        terminal.wait_for(&format!("ms · Run {run} of {run}"));
    }
    terminal.send("[".repeat(15));
    assert!(terminal.wait_for("Run 3 of 12").contains("\na  b 3\n"));
    terminal.send("]c");
    terminal.wait_for_clipboard("a  b 4");
    assert_eq!(kward.json(&["jobs", "--all"]).as_array().unwrap().len(), 10);
    assert_eq!(kward.ok(&["logs", "5"]), "a  b 5\n");
}

#[test]
fn keys_clicks_and_slash_commands_each_reach_stop_rerun_and_copy() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("/sh echo job$KWARD_JOB; exec sleep 99");
    terminal.wait_for("job1\n");
    terminal.click("Stop");
    terminal.click("Rerun");
    terminal.wait_for(" typing ");
    terminal.click("Stop");
    terminal.wait_for("Stopped");
    terminal.click("‹ Earlier");
    terminal.wait_for("Run 1 of 2");
    terminal.click("Copy");
    terminal.wait_for_clipboard("job1");
    terminal.submit("/rerun");
    terminal.wait_for("job3\n");
    terminal.send("\x1b");
    terminal.wait_for("› !command");
    terminal.send([SELECT, "x"].concat());
    kward.wait_for_state("3", "stopped");
    terminal.submit("\x03/copy 2");
    terminal.wait_for_clipboard("job2");
    terminal.submit("/rerun 1");
    terminal.wait_for("job4\n");
    terminal.send("\x1bz\x03/stop\r");
    kward.wait_for_state("4", "stopped");
}

#[test]
fn selection_moves_between_cards_and_other_keys_return_to_the_composer() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.run("!echo one");
    terminal.run("/sh seq 30");
    terminal.run("!echo three");
    for (keys, header) in [
        (SELECT, "▌✓ ! echo three"),
        ("\x1b[A", "▌✓ seq 30"),
        ("\x1b[A\x1b[A", "▌✓ ! echo one"),
        ("\x1b[B", "▌✓ seq 30"),
    ] {
        terminal.send(keys);
        terminal.wait_for(header);
    }
    terminal.send("hi");
    assert!(!terminal.wait_for("› hi").contains('▌'));
}

#[test]
fn after_slash_rerun_the_keys_come_back_to_the_composer() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.run("/sh true");
    terminal.submit("/rerun");
    terminal.wait_for("ms · Run 2 of 2");
    terminal.send("rerun");
    assert!(terminal.wait_for("› rerun").contains("Run 2 of 2"));
}
