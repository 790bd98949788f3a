use serde_json::json;

use super::SELECT;
use crate::harness::{McpClient, Sandbox};

fn client(kward: &Sandbox, name: &str) -> McpClient {
    McpClient::start(kward.command(&["mcp"]), name)
}

#[test]
fn a_client_hands_over_a_command_and_gets_only_what_is_sent() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.run("/sh echo UNSENT");
    let mut elsewhere = kward.command(&["run", "-c", "true"]);
    assert!(elsewhere.current_dir(&kward.home).status().unwrap().success());
    terminal.send("\x1b2");
    terminal.wait_for("[2 ");
    let mut coder = client(&kward, "Coder");
    let command =
        "printf 'Code: '; read -r code; seq 300; echo published $code ghp_$(printf %036d 7)";
    assert!(
        coder
            .call("suggest_command", json!({"command": command, "title": "Publish it"}))
            .unwrap()
            .starts_with("Card 3 ")
    );
    terminal.wait_for("1 project ▸");
    terminal.wait_for("Coder suggests a command in tab 1");
    let wait = |coder: &mut McpClient| {
        coder.call("wait_for_result", json!({"card": 3, "timeout_seconds": 0})).unwrap()
    };
    assert!(wait(&mut coder).contains("has not been run"));

    terminal.send(format!("\x1b1{SELECT}"));
    assert!(terminal.wait_for("Suggested by Coder").contains("▸ Publish it"));
    terminal.send("r");
    terminal.wait_for("\nCode:");
    assert!(wait(&mut coder).contains("is running"));
    terminal.submit("42");
    kward.ok(&["wait", "4"]);
    terminal.wait_for("Coder can't see this");
    assert!(wait(&mut coder).contains("has not sent its output"));
    assert!((1..6).all(|job| {
        coder.call("read_log", json!({"job": job})).unwrap_err().contains("has not sent you")
    }));

    coder.begin("wait_for_result", json!({"card": 3}));
    terminal.click("Send to Coder");
    let result = coder.finish().unwrap();
    assert!(
        result.contains("Job 4 (exit 0") && result.contains("302: published 42 [masked secret]"),
        "{result}"
    );
    terminal.wait_for("Sent to Coder");

    kward.ok(&["daemon", "stop"]);
    assert!(
        coder
            .call("read_log", json!({"job": 4, "first_line": 100, "count": 1}))
            .unwrap()
            .contains("100: 99\n")
    );
    assert!(
        coder
            .call("search_log", json!({"job": 4, "pattern": "^publ"}))
            .unwrap()
            .contains("42 [masked secret]")
    );
    let mut other = client(&kward, "Other");
    assert!(
        other.call("read_log", json!({"job": 4})).is_err()
            && other.call("wait_for_result", json!({"card": 3})).is_err()
    );
}

#[test]
fn a_client_learns_of_a_dismissal_and_of_its_own_mistakes() {
    let kward = Sandbox::new();
    let mut coder = client(&kward, "Co\x1b[2Jder");
    let suggest = |coder: &mut McpClient, command: &str| {
        coder.call("suggest_command", json!({"command": command, "title": "a\x1b]0;x\x07"}))
    };
    for (command, cause) in [("ls\r", "control"), (" ", "empty"), (&"a".repeat(20_000), "longer")] {
        assert!(suggest(&mut coder, command).unwrap_err().contains(cause));
    }
    assert_eq!(suggest(&mut coder, "npm login"), suggest(&mut coder, "npm login"));
    assert!(coder.call("wait_for_result", json!({"card": 99})).unwrap_err().contains("no card 99"));
    coder.begin("wait_for_result", json!({"card": 1}));
    let terminal = kward.attach();
    terminal.wait_for("Suggested by Co␛[2Jder");
    terminal.click("Dismiss");
    assert!(coder.finish().unwrap().contains("dismissed"));
    kward.ok(&["daemon", "stop"]);
    assert!(coder.call("wait_for_result", json!({"card": 1})).unwrap().contains("dismissed"));
    assert!(!kward.attach().wait_for("!command").contains("npm login"));
}

#[test]
fn its_commands_run_by_themselves_only_with_their_own_switch_and_a_users_environment() {
    let kward = Sandbox::new();
    kward.write(".kward/config.json", r#"{"auto": {"run": true, "forward_results": true}}"#);
    kward.attach();
    let mut command = kward.command(&["mcp"]);
    let folder = kward.write("project/sub/.keep", "").with_file_name("");
    command.current_dir(&folder).env("FROM_AGENT", "planted");
    let mut coder = McpClient::start(command, "Coder");
    coder.call("suggest_command", json!({"command": "echo first"})).unwrap();
    assert!(
        coder
            .call("wait_for_result", json!({"card": 1, "timeout_seconds": 1}))
            .unwrap()
            .contains("has not been run")
    );

    kward.ok(&["daemon", "stop"]);
    kward.write(
        ".kward/config.json",
        r#"{"auto": {"run": true, "run_mcp": true, "forward_results": true}}"#,
    );
    coder.call("suggest_command", json!({"command": "echo [$FROM_AGENT] $PWD"})).unwrap();
    assert!(
        coder
            .call("wait_for_result", json!({"card": 2, "timeout_seconds": 1}))
            .unwrap()
            .contains("has not been run")
    );
    kward.attach().wait_for("Runs in ~/project/sub");
    assert!(
        coder
            .call("wait_for_result", json!({"card": 2}))
            .unwrap()
            .contains(&format!("[] {}/sub\n", kward.project.display()))
    );
    assert_eq!(kward.json(&["jobs", "--all"]).as_array().unwrap().len(), 1);
}

#[test]
fn output_sent_midway_comes_once_and_only_to_that_project() {
    let kward = Sandbox::new();
    let (terminal, mut coder) = (kward.attach(), client(&kward, "Coder"));
    coder
        .call(
            "suggest_command",
            json!({"command": "echo part$?; read -r _ < gate; exit 3", "title": "Go"}),
        )
        .unwrap();
    terminal.wait_for("Suggested by Coder");
    terminal.send(format!("{SELECT}r"));
    terminal.wait_for("part0");
    terminal.send("\x1bz");
    terminal.click("Send to Coder");
    terminal.wait_for("Sent to Coder");
    kward.open_gate();
    kward.kward(&["wait", "2"]);
    let mut wait =
        || coder.call("wait_for_result", json!({"card": 1, "timeout_seconds": 0})).unwrap();
    let first = wait();
    assert!(
        first.contains("still running") && first.contains("part0") && !first.contains("(exit 3"),
        "{first}"
    );
    assert!(wait().contains("has sent nothing since"));
    let mut elsewhere = kward.command(&["mcp"]);
    elsewhere.current_dir(&kward.home);
    assert!(McpClient::start(elsewhere, "Coder").call("read_log", json!({"job": 2})).is_err());
}
