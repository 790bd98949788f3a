use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::provider::{Dialect, Provider};
use crate::harness::{Chat, KEY, Sandbox};

#[test]
fn a_local_server_needs_no_key_and_names_its_own_models() {
    let (kward, provider) = (Sandbox::new(), Provider::start(Dialect::Chat));
    kward.write(
        ".kward/config.json",
        json!({"provider": "local", "local_base_url": provider.url.clone() + "/"}).to_string(),
    );
    let chat = Chat { terminal: kward.attach(), kward, provider };
    chat.ask("hello", "hi there");
    assert!(
        chat.request(0).body["model"] == "first-model"
            && !chat.request(0).headers.contains_key("authorization")
    );
    chat.terminal.submit("/model");
    chat.terminal.wait_for("local second-model");
    chat.terminal.submit("second");
    chat.ask("again", "once more");
    assert_eq!(chat.request(1).body["model"], "second-model");
}

#[test]
fn a_key_goes_only_to_its_own_provider() {
    let other = Provider::start(Dialect::Chat);
    let chat = Chat::with(
        json!({"groq_base_url": other.url, "groq_model": "llama-test", "groq_reasoning_effort": "low"}),
    );
    chat.terminal.submit("/model groq");
    chat.terminal.wait_for("Groq needs an API key: export GROQ_API_KEY");
    let keys = chat.kward.write(
        ".kward/api_keys.json",
        "\u{feff}{\r\n  \"groq\": \"file-key-12345\", \"anthropic\": \"unused-key-123\"\r\n}\r\n",
    );
    chat.terminal.send("\r");
    chat.terminal.wait_for("Ask Llama");
    other.says("From Groq.");
    chat.terminal.submit(&format!("my keys are {KEY} and unused-key-123"));
    chat.settled("From Groq.");
    let request = &other.requests()[0];
    assert_eq!(
        (request.headers["authorization"].as_str(), &request.body["reasoning_effort"]),
        ("Bearer file-key-12345", &json!("low"))
    );
    assert!(
        request.text().contains("my keys are [masked secret] and [masked secret]")
            && !chat.kward.has_on_disk(KEY)
    );
    assert_eq!(keys.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    chat.terminal.submit("/model default");
    chat.ask("back", "Here.");
    assert_eq!(chat.request(0).headers["x-api-key"], KEY);
}

#[test]
fn nothing_is_asked_while_the_settings_are_in_doubt() {
    let chat = Chat::new();
    let cases = [
        ("config.json", r#"{"provider": "local",}"#, "until the config is mended"),
        ("config.json", r#"{"anthropic_base_url": 5}"#, "must be text"),
        ("config.json", r#"{"provider": "antropic"}"#, "there is no provider \"antropic\""),
        ("config.json", r#"{"anthropic_base_url": "localhost:80"}"#, "not a web address"),
        ("config.json", r#"{"reasoning_effort": "lots"}"#, "no reasoning effort \"lots\""),
        ("config.json", r#"{"provider": "xai"}"#, "xAI needs an API key"),
        ("api_keys.json", "\n\"leaky-key\"", "line 2 is not of the form"),
    ];
    chat.terminal.send("hello");
    for (file, text, message) in cases {
        chat.kward.write(&format!(".kward/{file}"), text);
        chat.terminal.send("\r");
        assert!(!chat.settled(message).contains("leaky-key"));
    }
    chat.terminal.wait_for("› hello");
}

/// The model and the effort that `?` asks for, and whether it asks the conversation's provider.
fn assistant_choice(agent: Value, variables: &[(&str, &str)]) -> (String, String, bool) {
    let other = Provider::start(Dialect::Chat);
    let config = json!({"provider": "anthropic", "reasoning_effort": "high", "openrouter_base_url": other.url, "shell": {"agent": agent}});
    let chat = Chat::open(
        Dialect::Messages,
        config,
        &[variables, &[("OPENROUTER_API_KEY", "other-key")]].concat(),
    );
    [&other, &chat.provider].iter().for_each(|provider| provider.says("Answer."));
    chat.terminal.submit("/model claude-chosen\r/shell\r? why");
    chat.settled("Answer.");
    let body = &[other.requests(), chat.provider.requests()].concat()[0].body;
    let effort = body.get("reasoning").unwrap_or(&body["output_config"])["effort"].as_str();
    (
        body["model"].as_str().unwrap().into(),
        effort.unwrap_or_default().into(),
        other.requests().is_empty(),
    )
}

#[test]
fn the_assistant_follows_variables_then_its_settings_then_the_conversation() {
    let own = json!({"provider": "openrouter", "model": "a/b", "reasoning_effort": "none"});
    let cases: [(_, &[_], _); 6] = [
        (json!({}), &[], ("claude-chosen", "high", true)),
        (
            json!({"model": "claude-small"}),
            &[("KWSH_REASONING", "low")],
            ("claude-small", "low", true),
        ),
        (json!({"provider": "openrouter"}), &[], ("openai/gpt-5.6-sol", "", false)),
        (own.clone(), &[("KWSH_PROVIDER", ""), ("KWSH_MODE", "")], ("a/b", "none", false)),
        (own, &[("KWSH_MODE", "c/d"), ("KWSH_MODEL", "e/f")], ("c/d", "none", false)),
        (json!({}), &[("KWSH_PROVIDER", "openrouter"), ("KWSH_MODEL", "e/f")], ("e/f", "", false)),
    ];
    for (agent, variables, (model, effort, is_same)) in cases {
        assert_eq!(assistant_choice(agent, variables), (model.into(), effort.into(), is_same));
    }
}
