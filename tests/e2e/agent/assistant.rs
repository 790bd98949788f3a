use serde_json::json;

use crate::harness::Chat;
use crate::harness::provider::Part;

fn in_shell() -> Chat {
    let chat = Chat::new();
    chat.terminal.submit("/shell");
    chat.terminal.wait_for("Shell ~/project $");
    chat
}

#[test]
fn it_gets_the_folder_the_last_command_and_the_end_of_its_output() {
    let chat = in_shell();
    chat.kward.write("project/sub/.keep", "");
    chat.terminal.run("echo earlier$?; cd sub");
    chat.terminal.submit("seq 100000; (exit 7)");
    chat.kward.wait_for_state("2", "failed");
    chat.terminal.wait_until_gone("Keys go to the job");
    chat.ask("? why", "Because.");
    let sent = chat.request(0).last();
    assert!(
        sent.contains("/project/sub\n")
            && sent.contains("(exit 7, ")
            && sent.contains("seq 100000; (exit 7)")
            && !sent.contains("earlier")
    );
    let output = sent.rsplit("```text\n").next().unwrap().strip_suffix("```\n\nwhy\n").unwrap();
    assert!(output.len() == 32_000 && output.ends_with("99999\n100000\n"));
}

#[test]
fn its_turns_stay_with_the_tab_until_they_are_cleared() {
    let chat = in_shell();
    chat.ask("?first", "Transient one.");
    chat.terminal.send("\x1bt");
    chat.terminal.wait_until_gone("Transient one.");
    chat.terminal.send("\x1b1");
    chat.ask("? second", "Transient two.");
    assert!(
        chat.request(1).text().contains("Transient one.")
            && chat.terminal.text().contains("Transient one.")
    );
    chat.terminal.send("\x0c");
    chat.terminal.wait_until_gone("Transient");
    chat.ask("? third", "Three.");
    assert!(!chat.request(2).text().contains("Transient") && !chat.kward.has_on_disk("Transient"));
}

#[test]
fn what_was_asked_for_changes_the_shell_at_once_and_the_rest_after_a_yes() {
    let chat = in_shell();
    chat.kward.write("project/test/.keep", "");
    for command in ["cd test", "export RAILS_ENV=test", "echo $RAILS_ENV-$GIT_PAGER; rm .keep"] {
        chat.provider.calls("run_shell_command", json!({"command": command}));
    }
    chat.provider.says("All set.");
    chat.terminal.submit("? cd into test and set RAILS_ENV");
    let screen = chat.terminal.wait_for("y allows");
    assert!(
        screen.contains("Shell ~/project/test $") && screen.contains("⚠ Deletes files"),
        "{screen}"
    );
    chat.terminal.send("y");
    chat.settled("All set.");
    assert!(chat.request(3).last().contains("test-cat\n"));
    assert_eq!(chat.kward.job(&chat.kward.id_of("rm .keep"))["kind"], "agent");
    assert_eq!(chat.terminal.run("echo $RAILS_ENV"), "Done\ntest");
}

#[test]
fn cancelling_stops_its_command_and_leaves_the_shell() {
    let chat = in_shell();
    chat.terminal.run("KEPT=yes");
    chat.provider.calls("run_shell_command", json!({"command": "echo begun$?; sleep 100"}));
    chat.terminal.submit("? wait");
    chat.terminal.wait_for("y allows");
    chat.terminal.send("y");
    chat.terminal.wait_for("begun0");
    chat.terminal.send("\x03");
    chat.settled("Stopped");
    assert_eq!(chat.terminal.run("echo $KEPT"), "Done\nyes");
}

#[test]
fn a_prepared_command_waits_for_enter_and_never_replaces_a_draft() {
    let mut chat = in_shell();
    let prepare = |command: &str| {
        Part::Call("prepare_shell_command".into(), json!({"command": command}).to_string())
    };
    chat.provider.answers([prepare("echo prepared$?\n")]);
    assert!(chat.ask("? prepare it", "There.").contains("$ echo prepared$?\n"));
    assert_eq!(chat.kward.json(&["jobs", "--all"]), json!([]));
    chat.terminal.send("\r");
    chat.terminal.wait_for("prepared0");
    chat.terminal.wait_for("✓ $ echo prepared");

    let reply = chat.provider.live(40);
    chat.provider.says("Held.");
    chat.terminal.send("? another\rmy draft");
    chat.terminal.wait_for("$ my draft");
    reply.send(prepare("echo held")).unwrap();
    drop(reply);
    assert!(chat.settled("Held.").contains("$ my draft\n"));
    chat.terminal.send("\x03\x19");
    chat.terminal.wait_for("$ echo held\n");

    let reply = chat.provider.live(40);
    chat.provider.says("Away.");
    chat.terminal.send("\x03? a third\r\x1bq");
    chat.terminal.wait_for_exit();
    reply.send(prepare("echo away")).unwrap();
    drop(reply);
    chat.request(5);
    chat.attach_again().wait_for("$ echo away\n");
}

#[test]
fn it_opens_workspace_files_in_the_editor_without_seeing_them() {
    let chat = in_shell();
    let file = chat.kward.write("project/it's $(here).txt", "FILE-MARK\n");
    chat.kward.write("outside.txt", "");
    for path in ["missing.txt", "../outside.txt", "it's $(here).txt"] {
        chat.provider.calls("open_editor", json!({"path": path}));
    }
    chat.provider.says("Opened.");
    chat.terminal.submit("? open it");
    chat.terminal.wait_for("FILE-MARK");
    chat.terminal.send("\x11");
    chat.settled("Opened.");
    assert_eq!(chat.request(3).text().matches("not a file in the workspace").count(), 2);
    assert!(
        !chat.all_sent().contains("FILE-MARK")
            && std::fs::read_to_string(file).unwrap() == "FILE-MARK\n"
    );
}
