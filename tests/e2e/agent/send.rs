use serde_json::json;

use super::SELECT;
use crate::harness::Chat;
use crate::harness::provider::Part;

#[test]
fn short_output_goes_whole_exactly_as_previewed() {
    let chat = Chat::new();
    let card = chat.terminal.run("/sh printf '\\033[31mred\\033[0m\\n10%%\\r99%%\\n'; exit 3");
    assert!(card.contains("Send to Claude") && card.contains("Claude can't see this"), "{card}");
    chat.terminal.send(format!("{SELECT}p"));
    let preview = chat.terminal.wait_for("would send");
    assert!(chat.provider.requests().is_empty());
    chat.provider.says("Seen.");
    chat.terminal.send("qs");
    let screen = chat.settled("Seen.");
    assert!(
        screen.contains("(exit 3, ")
            && screen.contains(") · all 2 lines attached")
            && screen.contains("Sent to Claude "),
        "{screen}"
    );
    let sent =
        chat.request(0).body["messages"][0]["content"][0]["text"].as_str().unwrap().to_owned();
    assert!(
        sent.ends_with("```text\nred\n99%\n```") && preview.starts_with(&sent),
        "{sent}\n{preview}"
    );
    chat.terminal.submit("/send");
    chat.terminal.wait_for("job 1 has already been sent to Claude");
}

#[test]
fn long_output_goes_as_a_summary_that_the_agent_can_look_behind() {
    let chat = Chat::new();
    let line = |number: u32| match number {
        500 => "0 errors and no failures".into(),
        600..700 => "error: the same again".into(),
        1000..1100 => format!("FAILED case {number}"),
        _ => format!("row {number}"),
    };
    chat.kward
        .write("project/log", (1..=12_408).map(|number| line(number) + "\n").collect::<String>());
    chat.terminal.run("/sh cat log");
    chat.provider.calls("read_log", json!({"job": 1, "first_line": 2000, "count": 2}));
    chat.provider.calls("search_log", json!({"job": 1, "pattern": "ROW 777\\d$"}));
    chat.provider.calls("search_log", json!({"job": 1, "pattern": "("}));
    chat.ask("/send 1", "Found it.");
    chat.settled("summary attached, full 12,408-line log saved for the agent");
    let summary = chat.request(0).last();
    let numbers: Vec<u32> =
        summary.lines().filter_map(|line| line.split_once(": ")?.0.parse().ok()).collect();
    assert_eq!(
        numbers,
        (1..=10).chain([600]).chain(1000..1029).chain(12_349..=12_408).collect::<Vec<_>>()
    );
    assert!(summary.contains(
        "600: error: the same again\n[… 399 lines left out …]\n1000: FAILED case 1000\n"
    ));
    assert!(summary.contains(chat.kward.state_folder().join("logs/1/1.log").to_str().unwrap()));
    assert!(chat.request(1).last().contains("```text\n2000: row 2000\n2001: row 2001\n```"));
    assert_eq!(chat.request(2).last().matches(": row 777").count(), 10);
    assert!(chat.request(3).last().contains("not a regular expression"));
}

#[test]
fn the_limits_of_whole_are_200_lines_and_16000_characters() {
    let chat = Chat::new();
    let cases = [
        ("seq 200", "all 200 lines"),
        ("seq 201", "full 201-line"),
        ("printf %016000d 0", "1 line attached"),
        ("printf %016001d 0", "full 1-line"),
        ("true", "no output"),
    ];
    for (index, (command, receipt)) in cases.into_iter().enumerate() {
        let job = chat.kward.start(command);
        chat.kward.ok(&["wait", &job]);
        assert!(
            chat.ask(&format!("/send {job}"), &format!("Reply {index}.")).contains(receipt),
            "{command}"
        );
    }
}

#[test]
fn an_attachment_waits_for_the_next_message() {
    let chat = Chat::new();
    chat.terminal.run("/sh echo ONE-$?");
    chat.terminal.run("/sh echo TWO-$?");
    chat.terminal.send(format!("{SELECT}a/attach 1\r"));
    chat.terminal.wait_for("Attached: #2 echo TWO-$?, #1 echo ONE-$?");
    chat.terminal.submit("/attach 1");
    assert!(!chat.ask("what is this?", "A number.").contains("Attached"));
    let sent = chat.request(0).last();
    assert!(sent.contains("TWO-0\n```\n\nwhat is this?") && !sent.contains("ONE"), "{sent}");
}

#[test]
fn a_send_joins_the_turn_under_way_and_waits_for_an_approval() {
    let chat = Chat::new();
    chat.kward.write("project/a.txt", "");
    chat.terminal.run("/sh echo ONE-$?");
    chat.terminal.run("/sh echo TWO-$?");
    let reply = chat.provider.live(40);
    chat.provider.calls("read_file", json!({"path": "a.txt"}));
    chat.terminal.submit("talk");
    reply.send(Part::Text("Begun ".into())).unwrap();
    chat.terminal.wait_for("Begun");
    chat.terminal.submit("/send 1");
    chat.terminal.wait_for("1 line attached");
    reply.send(Part::Text("and ended.".into())).unwrap();
    drop(reply);
    chat.terminal.wait_for("y allows");
    assert!(
        chat.request(1).text().contains("Begun and ended.")
            && chat.request(1).last().contains("ONE-0")
    );
    chat.terminal.send(format!("{SELECT}s"));
    assert!(chat.terminal.wait_for("answer that first").contains("Claude can't see this"));
    chat.ask("n", "Done.");
    assert!(!chat.all_sent().contains("TWO"));
}

#[test]
fn of_a_running_job_the_agent_gets_only_what_there_was() {
    let chat = Chat::new();
    chat.terminal.submit("/sh echo early$?; read -r _ < gate; echo late$?");
    chat.terminal.wait_for("early0");
    assert!(chat.ask("/send", "Running.").contains("(still running) · 1 line attached"));
    chat.kward.open_gate();
    chat.terminal.wait_for("late0");
    chat.provider.calls("read_log", json!({"job": 1}));
    chat.provider.calls("search_log", json!({"job": 1, "pattern": "late"}));
    chat.ask("and now?", "Unknown.");
    assert!(chat.request(2).last().contains("1: early0") && !chat.all_sent().contains("late0"));
    chat.ask("/send", "Ended.");
    assert!(chat.request(4).last().contains("late0"));
}
