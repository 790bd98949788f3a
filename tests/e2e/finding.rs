use crate::harness::{Outcome, Sandbox};

#[test]
fn slash_searches_inside_a_card_and_old_output_rewraps() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("/sh seq -f 'row %g' 500; printf '%060d\\n' 7");
    terminal.wait_for(&format!("{:060}\n", 7));
    terminal.resize(40, 24);
    terminal.wait_for(&format!("{:040}\n{:020}\n", 0, 7));
    terminal.send("\x1b[1;3A/row 77\r");
    terminal.wait_for(" 77/501 ");
}

#[test]
fn the_jobs_picker_finds_a_card_far_up_in_another_tab() {
    let kward = Sandbox::new();
    kward.ok(&["run", "-c", "echo the needle $((6 * 7))"]);
    (0..40).for_each(|_| drop(kward.ok(&["run", "--", "seq", "3"])));
    for _ in ["in memory", "from the store"] {
        let terminal = kward.attach();
        terminal.submit("\x1bt/jobs");
        terminal.send("ndle");
        terminal.wait_for("1 of 41");
        terminal.send("\r");
        let screen = terminal.wait_for("the needle 42");
        assert!(
            screen.contains("▌✓ echo the needle") && screen.contains("[1 project]"),
            "{screen}"
        );
        kward.ok(&["daemon", "stop"]);
    }
}

#[test]
fn search_covers_logs_screens_and_transient_output_but_nothing_private() {
    let kward = Sandbox::new();
    kward.ok(&[
        "run",
        "-c",
        r"echo needle first; seq 20000; printf 'a \033[1mnee\033[mdle in colour\n'; seq 500",
    ]);
    let running = kward.start("echo; echo Needle on screen; sleep 99");
    kward.wait_for_screen(&running, "Needle");
    let terminal = kward.attach();
    terminal.submit("!echo needle transient$?; read -r word; echo needle $word");
    terminal.wait_for("transient0");
    terminal.submit("private");
    terminal.wait_for("needle private");

    let logged = "1:1:needle first\n1:20002:a needle in colour\n";
    let Outcome { status, stdout, stderr } = kward.kward(&["search", "-i", "ne+dle"]);
    assert_eq!(
        (status, stdout),
        (0, format!("{logged}2:2:Needle on screen\n3:1:needle transient0\n"))
    );
    assert!(stderr.contains("withheld"));
    assert_eq!(kward.ok(&["search", "^500$"]), "1:501:500\n1:20502:500\n");
    assert_eq!(kward.kward(&["search", "-F", "ne+dle"]).status, 1);
    kward.kward(&["search", "("]).assert_refused(1, "unclosed group");

    kward.ok(&["daemon", "stop", "--force"]);
    assert_eq!(kward.ok(&["search", "-i", "needle"]), format!("{logged}2:2:Needle on screen\n"));
}
