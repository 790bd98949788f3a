use crate::harness::{Sandbox, is_alive, wait_until};

#[test]
fn stop_interrupts_first_and_returns_once_the_job_has_ended() {
    let kward = Sandbox::new();
    let job =
        kward.start("trap 'echo cleaned up; exit 0' INT; echo up$?; while :; do sleep 0.05; done");
    kward.wait_for_screen(&job, "up0");
    kward.ok(&["stop", &job]);
    assert_eq!(kward.job(&job)["state"], "stopped");
    assert!(kward.ok(&["logs", &job]).ends_with("cleaned up\n"));
}

#[test]
fn stop_escalates_to_sigterm_and_then_to_sigkill_for_the_whole_group() {
    let kward = Sandbox::new();
    let jobs = ["INT", "INT TERM HUP"]
        .map(|ignored| kward.start(&format!("trap '' {ignored}; sleep 99 & echo $! up; wait")));
    let children = jobs
        .each_ref()
        .map(|job| kward.wait_for_screen(job, " up").split(' ').next().unwrap().parse().unwrap());
    kward.ok(&["stop", &jobs[0], &jobs[1]]);
    assert_eq!(jobs.map(|job| kward.job(&job)["exit_code"].clone()), [143, 137]);
    wait_until("the children to end", || !children.into_iter().any(is_alive));
}

#[test]
fn a_second_stop_kills_at_once() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!trap 'echo ignored$?' INT; echo up$?; while :; do sleep 99 & wait; done");
    terminal.wait_for("up0");
    terminal.send("\x1dx");
    terminal.wait_for("\nignored");
    kward.ok(&["stop", "1"]);
    assert_eq!(kward.job("1")["exit_code"], 137);
}
