use serde_json::{Value, json};

use crate::harness::provider::{DIALECTS, Dialect, Part};
use crate::harness::{Chat, KEY, in_each_dialect};

fn chunk(delta: Value) -> Part {
    Part::Raw(json!({"choices": [{"delta": delta}]}))
}

#[test]
fn a_reply_streams_in_each_dialect_whatever_the_cuts() {
    in_each_dialect(|chat| {
        let reply = chat.provider.live(3);
        chat.terminal.submit("why?");
        reply.send(Part::Text("Größe 日本 ".into())).unwrap();
        chat.terminal.wait_for("Claude  Größe");
        reply.send(Part::Raw(json!({"type": "something.new", "choices": []}))).unwrap();
        reply.send(Part::Text("**done** 🎉".into())).unwrap();
        drop(reply);
        assert!(!chat.settled("done 🎉").contains("**"));
        chat.ask("and then?", "nothing more");
        assert!(chat.request(1).text().contains("Größe 日本 **done** 🎉\n"));
        assert!(!chat.kward.has_on_disk(KEY));
    });
}

#[test]
fn each_dialect_has_its_own_request() {
    for dialect in DIALECTS {
        let chat = Chat::open(dialect, json!({"reasoning_effort": "high"}), &[]);
        chat.ask("hello", "hi there");
        let request = chat.request(0);
        let (body, header) =
            (&request.body, |name: &str| request.headers.get(name).map(String::as_str));
        let bearer = Some(format!("Bearer {KEY}"));
        assert_eq!((&body["model"], &body["stream"]), (&json!("claude-test"), &json!(true)));
        assert!(body.get("temperature").or(body.get("tool_choice")).is_none());
        let system = match dialect {
            Dialect::Chat => {
                assert_eq!(
                    (request.path.as_str(), header("authorization")),
                    ("/v1/chat/completions", bearer.as_deref())
                );
                assert_eq!(
                    (&body["reasoning"], &body["tools"][0]["function"]["name"]),
                    (&json!({"effort": "high"}), &json!("read_log"))
                );
                &body["messages"][0]["content"]
            }
            Dialect::Responses => {
                assert_eq!(
                    (request.path.as_str(), header("authorization")),
                    ("/v1/responses", bearer.as_deref())
                );
                assert_eq!(
                    (&body["store"], &body["include"]),
                    (&json!(false), &json!(["reasoning.encrypted_content"]))
                );
                assert_eq!(
                    (&body["reasoning"], &body["tools"][0]["name"]),
                    (&json!({"effort": "high"}), &json!("read_log"))
                );
                &body["instructions"]
            }
            Dialect::Messages => {
                assert_eq!(
                    (request.path.as_str(), header("x-api-key"), header("authorization")),
                    ("/v1/messages", Some(KEY), None)
                );
                assert_eq!(header("anthropic-version"), Some("2023-06-01"));
                assert_eq!(
                    (&body["thinking"], &body["output_config"]),
                    (&json!({"type": "adaptive"}), &json!({"effort": "high"}))
                );
                assert!(
                    body["max_tokens"].is_u64() && body["tools"][0]["input_schema"].is_object()
                );
                &body["system"]
            }
        };
        assert!(system.as_str().unwrap().contains("```sh run"));
        assert!(!body.to_string().contains(chat.kward.project.to_str().unwrap()));
    }
}

#[test]
fn calls_are_answered_and_reasoning_comes_back_unchanged() {
    in_each_dialect(|chat| {
        let call = |arguments: &str| Part::Call("read_log".into(), arguments.into());
        chat.provider.answers([
            Part::Thought("SEAL".into()),
            Part::Text("Looking.".into()),
            call(r#"{"job": 9}"#),
            call("{oops"),
        ]);
        chat.provider.says("All seen.");
        chat.terminal.submit("look");
        chat.settled("All seen.");
        let (first, second) = (chat.request(0), chat.request(1));
        assert!(
            second.text().contains("has not sent you a job 9")
                && second.text().contains("not valid JSON")
        );
        let (field, system) = if chat.provider.dialect == Dialect::Responses {
            ("input", "instructions")
        } else {
            ("messages", "system")
        };
        let (before, after) =
            (first.body[field].as_array().unwrap(), second.body[field].as_array().unwrap());
        assert!(after.starts_with(before) && first.body[system] == second.body[system]);
        let new = &after[before.len()..];
        let found = match chat.provider.dialect {
            Dialect::Chat => {
                assert_eq!(
                    new[0]["reasoning_details"],
                    json!([{"type": "reasoning.encrypted", "data": "SEAL", "index": 0}])
                );
                assert_eq!(new[0]["tool_calls"][1]["function"]["arguments"], "{}");
                [&new[1]["tool_call_id"], &new[2]["tool_call_id"]]
            }
            Dialect::Responses => {
                assert_eq!(
                    new[0],
                    json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEAL"})
                );
                assert_eq!(
                    (&new[2]["type"], &new[4]["type"]),
                    (&json!("function_call"), &json!("function_call_output"))
                );
                [&new[4]["call_id"], &new[5]["call_id"]]
            }
            Dialect::Messages => {
                assert_eq!(
                    new[0]["content"][0],
                    json!({"type": "thinking", "thinking": "Hmm.", "signature": "SEAL"})
                );
                assert_eq!(
                    (&new[0]["content"][2]["input"], &new[1]["role"]),
                    (&json!({"job": 9}), &json!("user"))
                );
                [&new[1]["content"][0]["tool_use_id"], &new[1]["content"][1]["tool_use_id"]]
            }
        };
        assert_eq!(found, ["call_1_0", "call_1_1"]);

        chat.terminal.submit("/model other-model");
        chat.ask("again", "Fine.");
        assert!(
            !chat.request(2).text().contains("SEAL") && chat.request(2).text().contains("Looking.")
        );
    });
}

#[test]
fn chat_calls_are_put_together_by_index_in_any_order() {
    let chat = Chat::open(Dialect::Chat, json!({}), &[]);
    let pieces = [
        json!({"index": 1, "function": {"arguments": "{\"job\""}}),
        json!({"index": 0, "id": "a", "function": {"name": "read_log", "arguments": "{\"job\": 1}"}}),
        json!({"index": 1, "function": {"name": "read_log", "arguments": ": 2}"}}),
        json!({"index": 1, "id": "b"}),
        json!({"id": "c", "function": {"name": "read_log", "arguments": "{\"job\": 3}"}}),
        json!({"index": 3, "function": {"name": "run_shell_command", "arguments": "{\"command\": \"pwd\"}"}}),
    ];
    chat.provider.answers(pieces.map(|piece| chunk(json!({"tool_calls": [piece]}))));
    chat.provider.says("Right.");
    chat.terminal.submit("go");
    let results = chat.request(1).body["messages"].as_array().unwrap()[3..].to_vec();
    for (result, (id, text)) in results.iter().zip([
        ("a", "job 1"),
        ("b", "job 2"),
        ("c", "job 3"),
        ("call00003", "there is no tool"),
    ]) {
        assert!(
            result["tool_call_id"] == id && result["content"].as_str().unwrap().contains(text),
            "{result}"
        );
    }
    assert_eq!(results.len(), 4);
}

#[test]
fn settings_that_a_model_turns_down_are_left_out() {
    let chat = Chat::open(Dialect::Chat, json!({"reasoning_effort": "none"}), &[]);
    chat.provider.fails(
        400,
        "",
        json!({"error": {"message": "Reasoning is mandatory for this endpoint"}}),
    );
    chat.provider.fails(400, "", json!({"error": {"message": "gemma does not support tools"}}));
    chat.ask("hello", "hi there");
    let has = |index, field| chat.request(index).body.get(field).is_some();
    assert_eq!(
        [has(0, "reasoning"), has(1, "reasoning"), has(1, "tools"), has(2, "tools")],
        [true, false, true, false]
    );

    let chat = Chat::with(json!({"reasoning_effort": "none"}));
    chat.ask("hello", "hi there");
    assert!(
        chat.request(0)
            .body
            .get("thinking")
            .or(chat.request(0).body.get("output_config"))
            .is_none()
    );
}

#[test]
fn a_cancelled_turn_leaves_no_call_without_its_result() {
    in_each_dialect(|chat| {
        chat.kward.write("project/a.txt", "text");
        let call = || Part::Call("read_file".into(), r#"{"path": "a.txt"}"#.into());
        chat.provider.answers([call(), call()]);
        chat.terminal.submit("read it");
        chat.terminal.wait_for("y allows");
        chat.terminal.send("\x03");
        assert!(!chat.settled("Cancelled.").contains("y allows"));
        chat.ask("never mind", "Very well.");
        let text = chat.request(1).text();
        assert_eq!(
            (text.matches("This was cancelled").count(), text.matches("call_1_1").count()),
            (2, 2)
        );
    });
}
