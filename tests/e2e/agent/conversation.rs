use serde_json::json;

use super::{SELECT, block};
use crate::harness::provider::Part;
use crate::harness::{Chat, Sandbox};

#[test]
fn without_a_provider_a_question_says_how_to_get_one_and_cards_say_nothing_of_agents() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    assert!(!terminal.run("/sh echo hi").contains("Send"));
    terminal.submit("what now?");
    terminal.wait_for("no model provider is set up: export ANTHROPIC_API_KEY");
    terminal.wait_for("› what now?");
}

#[test]
fn a_reply_goes_on_while_detached_and_the_conversation_outlives_the_daemon() {
    let mut chat = Chat::new();
    let reply = chat.provider.live(40);
    chat.terminal.submit("first question");
    reply.send(Part::Text("Before ".into())).unwrap();
    chat.terminal.wait_for("Claude  Before");
    chat.terminal.send("\x1bq");
    chat.terminal.wait_for_exit();
    reply.send(Part::Text(format!("and after.\n{}", block("List", "echo listed$?")))).unwrap();
    drop(reply);
    chat.terminal = chat.attach_again();
    assert!(chat.settled("Suggested by Claude").contains("Before and after."));
    chat.terminal.submit("/model anthropic claude-other low");
    chat.terminal.wait_for("claude-other · ");

    chat.kward.ok(&["daemon", "stop"]);
    chat.terminal = chat.attach_again();
    let screen = chat.terminal.wait_for("Suggested by Claude");
    assert!(screen.contains("you  first question") && screen.contains("Run 1 ─"), "{screen}");
    chat.terminal.send(format!("{SELECT}r"));
    assert!(!chat.terminal.wait_for("Send to Claude").contains("More below"));
    chat.terminal.send("\x03");
    chat.ask("second question", "Yes.");
    let request = chat.request(1);
    assert!(
        request.text().contains("first question") && request.text().contains("Before and after.")
    );
    assert_eq!(
        (&request.body["model"], &request.body["output_config"]["effort"]),
        (&json!("claude-other"), &json!("low"))
    );

    chat.terminal.submit("/tab new");
    chat.terminal.submit("/tab 1");
    chat.terminal.submit("/tab close");
    crate::harness::wait_until("the conversation to go", || !chat.kward.has_on_disk("and after"));
}

#[test]
fn ctrl_c_cancels_the_reply_and_keeps_the_draft() {
    let chat = Chat::new();
    let reply = chat.provider.live(40);
    chat.terminal.submit("talk");
    reply.send(Part::Text(block("Half", "ls"))).unwrap();
    chat.terminal.wait_for("# Half");
    chat.terminal.send("my draft\x03");
    let screen = chat.settled("Cancelled.");
    assert!(screen.contains("› my draft") && !screen.contains("Suggested by"));
    chat.ask("", "Stopped.");
    assert!(chat.request(1).text().contains("# Half"));
}

#[test]
fn each_tab_has_its_own_conversation_and_new_begins_another() {
    let chat = Chat::new();
    let reply = chat.provider.live(40);
    chat.terminal.submit("in one");
    chat.request(0);
    chat.terminal.send("\x1bt");
    chat.terminal.wait_for("1 project ●");
    reply.send(Part::Text("Later.".into())).unwrap();
    drop(reply);
    chat.terminal.wait_for("1 project ✓");
    chat.ask("in two", "Two.");
    chat.terminal.submit("/new");
    chat.ask("anew", "Three.");
    assert_eq!(
        [1, 2].map(|index| chat.request(index).text()),
        ["user\ntext\nin two\n", "user\ntext\nanew\n"]
    );
}

#[test]
fn a_long_conversation_is_read_back_a_page_at_a_time() {
    let mut chat = Chat::new();
    for round in 0..30 {
        chat.ask(&format!("question {round}."), &format!("answer {round}."));
        chat.terminal.run(&format!("/sh echo card {round}."));
    }
    chat.kward.ok(&["daemon", "stop"]);
    chat.terminal = chat.attach_again();
    assert!(!chat.terminal.wait_for("card 29.").contains("question 0."));
    let screen = crate::harness::eventually(|| {
        chat.terminal.send("\x1b[5~");
        chat.terminal.find("question 0.")
    });
    let places = ["question 0.", "answer 0.", "card 0.", "question 1."]
        .map(|text| screen.find(text).unwrap());
    assert!(places.is_sorted(), "{screen}");
}

#[test]
fn a_file_is_read_only_after_a_yes_and_only_within_the_workspace() {
    let chat = Chat::new();
    chat.kward.write("project/notes.txt", "line one\r\nFILE-MARK\r\n");
    std::os::unix::fs::symlink(
        chat.kward.write("outside.txt", "OUTSIDE-MARK"),
        chat.kward.project.join("link"),
    )
    .unwrap();
    for path in ["../outside.txt", "link", "notes.txt", "notes.txt"] {
        chat.provider.calls("read_file", json!({"path": path}));
    }
    chat.provider.says("Read.");
    chat.terminal.submit("read my notes");
    chat.terminal.wait_for("Claude asks to read this file:\n   notes.txt");
    assert_eq!(chat.request(2).text().matches("is not a file in the workspace").count(), 2);
    chat.terminal.submit("hey");
    chat.terminal.wait_for("answer that first");
    chat.terminal.wait_for("Alt+Y allows");
    chat.terminal.send("\x1bn\x15");
    assert!(
        chat.request(3).last().contains("the user declined") && !chat.all_sent().contains("MARK")
    );
    chat.terminal.wait_for("Declined: notes.txt\n\n ? Claude asks");
    chat.terminal.send("y");
    chat.settled("Claude read notes.txt");
    assert!(chat.request(4).last().contains("1: line one\n2: FILE-MARK\n"));
}

#[test]
fn a_reply_cannot_reach_the_terminal_as_controls_and_can_be_copied() {
    let chat = Chat::new();
    let reply =
        "\x1b]52;c;ZXZpbA==\x07 `\x1b[2J` [a](https://a.test/&#27;]0;evil&#7;) \u{9b}2J\n\nthe end";
    chat.ask("hello", reply);
    assert!(
        ["\x1b]52", "\x1b]0;evil", "\u{9b}"]
            .iter()
            .all(|control| !chat.terminal.received().contains(control))
    );
    chat.terminal.drag("the end", "end");
    chat.terminal.wait_for_clipboard("the end");
    chat.terminal.submit("/copy reply");
    chat.terminal.wait_for_clipboard(reply);
}

#[test]
fn a_message_that_begins_with_y_allows_nothing() {
    let chat = Chat::with(json!({}));
    chat.kward.write("project/notes.txt", "FILE-MARK");
    chat.provider.calls("read_file", json!({"path": "notes.txt"}));
    chat.terminal.submit("go");
    chat.terminal.wait_for("y allows");
    chat.terminal.send("y");
    chat.terminal.send("ou should not");
    chat.terminal.wait_for("you should not");
    chat.provider.says("Fine.");
    chat.terminal.send("\x15n\r");
    chat.settled("Fine.");
    assert!(!chat.all_sent().contains("FILE-MARK"));
}

#[test]
fn a_new_conversation_cannot_read_what_the_old_one_was_sent() {
    let chat = Chat::with(json!({"auto": {"forward_own": true}}));
    chat.provider.says("Seen.");
    chat.terminal.submit("/sh echo early$?");
    chat.settled("Seen.");
    chat.terminal.submit("/sh read -r _ < gate; echo late$?");
    chat.terminal.submit("/new");
    assert!(!chat.terminal.wait_for("A new conversation").contains("Sent to"));
    chat.kward.open_gate();
    chat.terminal.wait_for("late0");
    chat.provider.calls("read_log", json!({"job": 1}));
    chat.ask("look", "Nothing.");
    let sent = chat.request(2).text();
    assert!(
        sent.contains("has not sent you") && !sent.contains("early0") && !sent.contains("late0")
    );
}
