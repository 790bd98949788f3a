use serde_json::{Value, json};

use super::{DOWN, SELECT, UP, block};
use crate::harness::provider::Part;
use crate::harness::{Chat, wait_until};

fn commands(chat: &Chat) -> Vec<String> {
    let jobs = chat.kward.json(&["jobs", "--all"]);
    jobs.as_array().unwrap().iter().map(|job| job["command"].as_str().unwrap().into()).collect()
}

fn blocks(commands: &[&str]) -> String {
    commands.iter().map(|command| block("Step", command)).collect()
}

#[test]
fn the_switches_start_off_and_are_saved_beside_the_other_settings() {
    let chat = Chat::with(json!({"logs": {"max_mb": 7}}));
    chat.terminal.send("\x0f");
    assert_eq!(chat.terminal.wait_for("Nothing runs until").matches("[ ]").count(), 3);
    chat.terminal.send(format!("{DOWN} "));
    chat.terminal.wait_for("run by themselves");
    chat.terminal.click("Auto forward results");
    assert!(chat.terminal.wait_for("with nobody pressing").contains("Run · auto"));
    let config: Value =
        serde_json::from_slice(&std::fs::read(chat.kward.home.join(".kward/config.json")).unwrap())
            .unwrap();
    assert_eq!(
        (&config["auto"], &config["logs"]),
        (&json!({"run": true, "forward_results": true}), &json!({"max_mb": 7}))
    );

    let broken = chat.kward.write(".kward/config.json", "{ broken");
    chat.terminal.send(" ");
    chat.terminal.wait_for("cannot save the switch");
    assert_eq!(std::fs::read_to_string(broken).unwrap(), "{ broken");
}

#[test]
fn commands_run_in_order_and_stop_at_the_first_failure() {
    let chat = Chat::with(json!({"auto": {"run": true}}));
    let steps = ["read -r _ < gate", "echo second", "false", "echo never"];
    chat.provider.says(&format!("`echo sentence`\n```sh\necho plain\n```\n{}", blocks(&steps)));
    chat.terminal.submit("go");
    chat.terminal.wait_for("running");
    assert_eq!(commands(&chat), steps[..1]);
    chat.kward.open_gate();
    assert_eq!(chat.settled("Exit 1").matches("Suggested by").count(), 1);
    assert_eq!(
        (commands(&chat), chat.provider.requests().len()),
        (steps[..3].iter().map(|&step| step.into()).collect(), 1)
    );
}

#[test]
fn switching_off_cancels_those_waiting_even_if_it_is_switched_on_again() {
    let chat = Chat::with(json!({"auto": {"run": true}}));
    chat.provider.says(&blocks(&["read -r _ < gate", "echo never"]));
    chat.terminal.submit("go");
    chat.terminal.wait_for("running");
    chat.terminal.send(format!("\x0f{}  \x03", DOWN.repeat(3)));
    chat.terminal.wait_until_gone("in its turn");
    chat.kward.open_gate();
    assert!(chat.settled("Done").contains("Run 2 · auto"));
    assert_eq!(commands(&chat).len(), 1);
}

#[test]
fn a_warning_pauses_the_chain_until_the_user_runs_that_command() {
    let chat = Chat::with(json!({"auto": {"run": true}}));
    let file = chat.kward.write("project/file", "");
    chat.provider.says(&blocks(&["rm file", "echo after$?"]));
    chat.terminal.submit("go");
    chat.terminal.wait_for("Auto-run is paused here");
    assert!(commands(&chat).is_empty());
    chat.terminal.send(format!("{SELECT}{UP}r"));
    chat.terminal.wait_for("after0");
    assert!(!file.exists());

    let chat = Chat::with(json!({"auto": {"run": true, "run_risky": true}}));
    chat.ask("go", &blocks(&["rm -f file; echo gone$?"]));
    chat.terminal.wait_for("gone0");
}

#[test]
fn an_agent_goes_on_while_detached_until_the_hourly_limit() {
    let mut chat = Chat::with(json!({"auto": {"run": true, "forward_results": true}}));
    let first = chat.provider.live(40);
    (1..=20)
        .for_each(|round| chat.provider.says(&blocks(&[&format!("echo round{round}-$?; false")])));
    chat.terminal.send("go\r\x1bq");
    chat.terminal.wait_for_exit();
    first.send(Part::Text(blocks(&["echo $TERM-$?"]))).unwrap();
    drop(first);
    let last = chat.request(20);
    chat.terminal = chat.attach_again();
    chat.settled("limit of 20 commands an hour");
    assert_eq!((commands(&chat).len(), chat.provider.requests().len()), (20, 21));
    assert!(
        last.text().contains("xterm-256color-0")
            && (1..20).all(|round| last.text().matches(&format!("round{round}-0\n")).count() == 1)
    );
}

#[test]
fn each_switch_forwards_only_its_own_kind_and_never_what_was_stopped() {
    for (switch, forwarded) in [("forward_results", "handed0"), ("forward_own", "own0")] {
        let chat = Chat::with(json!({"auto": {switch: true}}));
        chat.ask("go", &blocks(&["echo handed$?"]));
        chat.provider.says("Thanks.");
        chat.terminal.send(format!("{SELECT}r"));
        chat.terminal.wait_for("Done");
        chat.terminal.run("/sh echo own$?");
        chat.settled("Thanks.");
        chat.terminal.run("!echo oneoff$?");
        chat.kward.ok(&["run", "-c", "echo cli$?"]);
        chat.terminal.submit(&format!("/rerun {}", chat.kward.id_of("cli")));
        chat.terminal.wait_for("Run 2 of 2");
        chat.terminal.wait_until_gone("Keys go to");
        chat.terminal.submit("/sh echo stopped$?; sleep 100");
        chat.terminal.wait_for("stopped0");
        chat.terminal.submit("/stop");
        chat.terminal.wait_for("Stopped");
        chat.ask("bye", "Bye.");
        let sent = chat.all_sent();
        let found: Vec<_> = ["handed0", "own0", "oneoff0", "cli0", "stopped0"]
            .into_iter()
            .filter(|mark| sent.contains(mark))
            .collect();
        assert_eq!(found, [forwarded]);
    }
}

#[test]
fn a_failed_forward_is_tried_again_and_logged_and_an_approval_holds_one_back() {
    let chat = Chat::with(json!({"auto": {"forward_own": true}}));
    chat.kward.write("project/a.txt", "");
    chat.provider.fails(500, "retry-after: 0\r\n", json!({}));
    chat.provider.calls("read_file", json!({"path": "a.txt"}));
    chat.terminal.submit("/sh echo first$?");
    chat.terminal.wait_for("y allows");
    assert_eq!(chat.request(1).text().matches("first0").count(), 1);
    chat.terminal.submit("/sh echo second$?");
    assert!(chat.terminal.wait_for("was not forwarded").contains("Send to Claude"));
    chat.provider.says("Fine.");
    chat.terminal.send("n");
    chat.settled("Fine.");
    let outcomes =
        ["was forwarded job=1", "trying again", "was delivered job=1", "was not sent job="];
    wait_until("each outcome in the log", || {
        outcomes.iter().all(|outcome| chat.daemon_log().contains(outcome))
    });
    assert!(!chat.all_sent().contains("second0") && !chat.daemon_log().contains("first"));
}

#[test]
fn a_later_reply_neither_repeats_nor_overtakes_the_steps_of_an_earlier_one() {
    let chat = Chat::with(json!({"auto": {"run": true, "forward_results": true}}));
    let steps = ["echo first", "read -r _ < gate", "rm -f file"];
    chat.provider.says(&blocks(&steps));
    chat.provider.says(&format!("{}Next.", blocks(&[steps[1], steps[2], "echo later"])));
    chat.provider.says("Noted.");
    chat.terminal.submit("go");
    chat.terminal.wait_for("echo later\n   Auto-run starts");
    chat.kward.open_gate();
    chat.terminal.wait_for("Noted.");
    assert_eq!(commands(&chat), steps[..2]);
}
