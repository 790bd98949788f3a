//! A sandbox whose agent is a scripted provider.

use serde_json::{Value, json};

use super::provider::{DIALECTS, Dialect, Provider, Request};
use super::{Sandbox, Terminal, eventually};

pub const KEY: &str = "test-key-0123456789";

pub struct Chat {
    pub kward: Sandbox,
    pub provider: Provider,
    pub terminal: Terminal,
}

pub fn in_each_dialect(test: impl Fn(Chat) + Sync) {
    std::thread::scope(|scope| {
        for dialect in DIALECTS {
            let (test, thread) = (&test, std::thread::Builder::new().name(format!("{dialect:?}")));
            thread.spawn_scoped(scope, move || test(Chat::open(dialect, json!({}), &[]))).unwrap();
        }
    });
}

impl Chat {
    pub fn new() -> Self {
        Self::with(json!({}))
    }

    pub fn with(config: Value) -> Self {
        Self::open(Dialect::Messages, config, &[])
    }

    /// The agent is named Claude in every dialect, unless `config` names another model.
    pub fn open(dialect: Dialect, config: Value, variables: &[(&str, &str)]) -> Self {
        let (kward, provider) = (Sandbox::new(), Provider::start(dialect));
        let id = match dialect {
            Dialect::Chat => "openrouter",
            Dialect::Responses => "openai",
            Dialect::Messages => "anthropic",
        };
        let mut settings = json!({format!("{id}_base_url"): provider.url, "model": "claude-test"});
        settings.as_object_mut().unwrap().extend(config.as_object().unwrap().clone());
        kward.write(".kward/config.json", settings.to_string());
        let mut attach = kward.command(&["attach"]);
        attach.env(format!("{}_API_KEY", id.to_uppercase()), KEY).envs(variables.iter().copied());
        let terminal = Terminal::open(attach, 100, 50).drawn();
        Self { kward, provider, terminal }
    }

    /// For the Messages dialect.
    pub fn attach_again(&self) -> Terminal {
        let mut attach = self.kward.command(&["attach"]);
        attach.env("ANTHROPIC_API_KEY", KEY);
        Terminal::open(attach, 100, 50).drawn()
    }

    /// Returns the screen once the reply's last line is on it and the turn has ended.
    #[track_caller]
    pub fn ask(&self, question: &str, reply: &str) -> String {
        let asked = self.provider.requests().len();
        self.provider.says(reply);
        self.terminal.submit(question);
        self.request(asked);
        self.settled(reply.lines().rfind(|line| !line.starts_with("```")).unwrap())
    }

    /// Waits for `text`, and for the end of the turn.
    #[track_caller]
    pub fn settled(&self, text: &str) -> String {
        eventually(|| {
            let screen = self.terminal.text();
            let words = screen.split_whitespace().collect::<Vec<_>>().join(" ");
            if words.contains(text) && !screen.contains("Ctrl+C cancels") {
                Ok(screen)
            } else {
                Err(format!("{text:?} and quiet in\n{screen}"))
            }
        })
    }

    #[track_caller]
    pub fn request(&self, index: usize) -> Request {
        eventually(|| {
            self.provider
                .requests()
                .get(index)
                .cloned()
                .ok_or_else(|| format!("request {index}, with\n{}", self.terminal.text()))
        })
    }

    /// Every text in every request so far.
    pub fn all_sent(&self) -> String {
        self.provider.requests().iter().map(Request::text).collect()
    }

    pub fn daemon_log(&self) -> String {
        std::fs::read_to_string(self.kward.state_folder().join("kwardd.log")).unwrap()
    }
}

impl Request {
    /// The strings in its conversation, a line each.
    pub fn text(&self) -> String {
        strings(self.body.get("messages").unwrap_or(&self.body["input"]))
    }

    /// Those of the last message.
    pub fn last(&self) -> String {
        strings(
            self.body
                .get("messages")
                .unwrap_or(&self.body["input"])
                .as_array()
                .unwrap()
                .last()
                .unwrap(),
        )
    }
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) if fields.get("role").is_some_and(|role| role == "system") => {
            String::new()
        }
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}
