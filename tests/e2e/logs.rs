use crate::harness::{Outcome, Sandbox};

#[test]
fn text_comes_back_as_it_was_printed() {
    let kward = Sandbox::new();
    let long = "0123456789\t".repeat(3000);
    let text: String = (0..20_000)
        .map(|line| {
            format!(
                "{line}\t日本語 👩\u{200d}💻 e\u{301}  \n{}",
                if line % 5000 == 7 { format!("\n{long}\n") } else { String::new() }
            )
        })
        .collect();
    kward.write("project/text", &text);
    assert!(kward.ok(&["run", "--", "cat", "text"]) == text);
    assert!(kward.ok(&["logs", "1"]) == text);
    assert_eq!(
        kward.ok(&["logs", "-n", "2", "1"]),
        text.split_inclusive('\n')
            .rev()
            .take(2)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect::<String>()
    );
    assert_eq!(kward.ok(&["logs", "-n", "0", "1"]), "");
}

#[test]
fn progress_is_reduced_and_only_colour_can_remain() {
    let kward = Sandbox::new();
    let job = kward.start(r"printf '1%%\r50%%\r100%%\n\033]0;title\007\033[31mred\033[m \033]8;;http://x\007link\033]8;;\007\a'");
    kward.ok(&["wait", &job]);
    assert_eq!(kward.ok(&["logs", &job]), "100%\nred link\n");
    assert_eq!(kward.ok(&["logs", "--color", "always", &job]), "100%\n\x1b[0;31mred\x1b[0m link\n");
}

#[test]
fn a_running_job_shows_what_is_still_on_its_screen() {
    let kward = Sandbox::new();
    let job = kward.start("seq 100; printf 'Go on? '; read -r _; echo gone");
    kward.wait_for_screen(&job, "Go on?");
    assert_eq!(kward.ok(&["logs", "-n", "3", &job]), "99\n100\nGo on? \n");
    assert_eq!(kward.ok(&["logs", &job]).lines().count(), 101);
}

#[test]
fn a_job_without_a_log_gives_its_last_10000_lines_and_counts_the_rest() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!seq 100001 112000");
    kward.wait_for_state("1", "done");
    let Outcome { stdout, stderr, .. } = kward.kward(&["logs", "1"]);
    assert!(stdout.lines().eq((102_001..=112_000).map(|number| number.to_string())));
    assert_eq!(stderr, "kward: 2000 earlier lines were not kept\n");
    assert!(!kward.has_on_disk("111999"));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let kward = Sandbox::new();
    kward.ok(&["run", "--", "seq", "200000"]);
    let outcome = Outcome::of(&mut kward.program("sh", &["-c", "kward logs 1 | head -n 1"]), b"");
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("1\n", ""));
}

#[test]
fn a_log_that_cannot_be_written_costs_the_job_nothing() {
    let kward = Sandbox::new();
    kward.write(".local/state/kward/logs", "a file where the folder should be");
    let outcome = kward.kward(&["run", "--", "seq", "5000"]);
    assert!(
        outcome.status == 0
            && outcome.stdout.lines().eq((1..=5000).map(|number| number.to_string()))
    );
    assert!(outcome.stderr.contains("The log is incomplete"), "{}", outcome.stderr);
    kward.attach().wait_for("The log is incomplete");
}
