//! Asking a model. Each dialect is a file, behind [`Dialect`].

mod chat;
mod failure;
mod http;
mod messages;
mod responses;

use std::collections::BTreeMap;

use kward_proto::provider::{self, Provider};
use reqwest::RequestBuilder;
use serde_json::Value;

use super::history::{Call, Said, Turn};
use super::tools::Tool;
pub use failure::{Cause, Failure};
pub use http::Http;

/// Where a request goes. It has no `Debug`, which keeps the key out of any message.
#[derive(Clone)]
pub struct Target {
    pub provider: &'static Provider,
    pub base_url: String,
    pub key: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

pub struct Prompt<'a> {
    pub target: &'a Target,
    pub system: &'a str,
    pub turns: &'a [Turn],
    pub tools: &'a [Tool],
    /// False once the model has turned the settings for reasoning down.
    pub may_reason: bool,
}

trait Dialect {
    fn path(&self) -> &'static str;

    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.bearer_auth(key)
    }

    fn body(&self, prompt: &Prompt<'_>) -> Value;

    /// Takes one event of the stream. Those that it does not know are passed over.
    fn take(&self, event: &Value, reply: &mut Reply) -> Result<(), Failure>;
}

/// A reply, as far as it has arrived.
#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// Both by their indexes in the stream.
    calls: BTreeMap<u64, Call>,
    native: BTreeMap<u64, Value>,
    pub ending: Option<Ending>,
    /// Nothing more will follow.
    is_closed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Complete,
    Length,
    Refusal,
}

impl Reply {
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }

    /// Only a complete reply keeps its calls, since half a call must not run.
    pub fn into_said(self, target: &Target, first_call_number: usize) -> Said {
        let mut said = Said { text: self.text, model: target.label(), ..Said::default() };
        if self.ending == Some(Ending::Complete) {
            (said.calls, said.native) =
                (self.calls.into_values().collect(), self.native.into_values().collect());
        }
        for (call, number) in
            said.calls.iter_mut().zip(first_call_number..).filter(|(call, _)| call.id.is_empty())
        {
            // Mistral wants nine letters and digits.
            call.id = format!("call{number:05}");
        }
        said
    }
}

impl Target {
    /// As `/model` takes it.
    pub fn label(&self) -> String {
        format!("{} {}", self.provider.id(), self.model.as_deref().unwrap_or_default())
    }

    /// What buttons and notes call the agent.
    pub fn agent_name(&self) -> String {
        const FAMILIES: [&str; 11] = [
            "Claude", "Codex", "GPT", "Gemini", "Gemma", "DeepSeek", "Grok", "Llama", "Qwen",
            "Mistral", "Kimi",
        ];
        let model =
            self.model.as_deref().unwrap_or_default().rsplit('/').next().unwrap_or_default();
        let family = FAMILIES
            .into_iter()
            .find(|family| model.to_lowercase().contains(&family.to_lowercase()));
        let own: String = kward_proto::text::printable(model.split(':').next().unwrap_or(model))
            .chars()
            .take(24)
            .collect();
        match (family, self.provider.dialect) {
            (Some(family), _) => family.into(),
            (None, provider::Dialect::Messages) => "Claude".into(),
            (None, _) if !own.is_empty() => own,
            (None, _) if self.provider.is_local() => "Local model".into(),
            (None, _) => self.provider.name.into(),
        }
    }

    fn dialect(&self) -> &'static dyn Dialect {
        match self.provider.dialect {
            provider::Dialect::Chat => &chat::Chat,
            provider::Dialect::Responses => &responses::Responses,
            provider::Dialect::Messages => &messages::Messages,
        }
    }
}

impl Prompt<'_> {
    fn effort(&self) -> Option<&str> {
        self.target.effort.as_deref().filter(|_| self.may_reason)
    }

    fn native<'a>(&self, said: &'a Said) -> &'a [Value] {
        if said.model == self.target.label() { &said.native } else { &[] }
    }
}

/// A field's text, or nothing.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds to a field of an object, which need not have it yet.
fn append(field: &mut Value, more: &str) {
    match field {
        Value::String(text) => text.push_str(more),
        _ => *field = more.into(),
    }
}
