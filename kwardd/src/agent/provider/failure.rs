//! Why a request failed, in a form that says what to do next.

use std::time::Duration;

use serde_json::Value;

use super::{Target, text};
use crate::agent::secrets::Masker;

const MAX_DETAIL_CHARS: usize = 400;

pub struct Failure {
    pub cause: Cause,
    /// The provider's own words. They may hold the key, so only [`Self::explain`] shows them.
    detail: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Key,
    Credit,
    RateLimit,
    Server,
    Unreachable,
    Broken,
    Silent,
    TooLong,
    NotFound,
    NoTools,
    NoReasoning,
    Rejected,
}

impl Cause {
    pub fn may_pass(self) -> bool {
        matches!(self, Self::RateLimit | Self::Server | Self::Unreachable | Self::Broken)
    }
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into(), retry_after: None }
    }

    /// For an error under HTTP 200.
    pub fn in_stream(event: &Value) -> Self {
        let (error, mut status) =
            (Some(&event["error"]).filter(|error| !error.is_null()).unwrap_or(event), 400);
        for name in [text(&error["type"]), text(&error["code"])] {
            status = match name {
                "rate_limit_error" | "rate_limit_exceeded" => 429,
                "overloaded_error" | "api_error" | "server_error" => 500,
                "authentication_error" => 401,
                _ => status,
            };
        }
        let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
        Self::of_status(code.unwrap_or(status), &event.to_string())
    }

    pub fn of_status(status: u16, body: &str) -> Self {
        let lower = body.to_lowercase();
        let says = |phrases: &str| phrases.split('|').any(|phrase| lower.contains(phrase));
        let cause = match status {
            402 => Cause::Credit,
            _ if says(
                "insufficient_quota|credit balance|billing_error|insufficient credit|insufficient balance",
            ) =>
            {
                Cause::Credit
            }
            401 => Cause::Key,
            429 => Cause::RateLimit,
            413 => Cause::TooLong,
            _ if says(
                "context length|context_length|context window|context size|prompt is too long|too many tokens|maximum number of tokens|maximum prompt length|reduce the length",
            ) =>
            {
                Cause::TooLong
            }
            _ if says(
                "not support tool|that support tool|tools param requires|tool choice requires",
            ) =>
            {
                Cause::NoTools
            }
            408 | 500.. => Cause::Server,
            _ if says("api key|api_key|x-api-key") => Cause::Key,
            404 => Cause::NotFound,
            400 | 422 if says("reasoning|encrypted content|thinking") => Cause::NoReasoning,
            _ => Cause::Rejected,
        };
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        // Gemini puts its error in a list.
        let json = json.get(0).unwrap_or(&json);
        let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
        let words = places.into_iter().find_map(Value::as_str);
        let words = words.or(Some(body.trim()).filter(|body| !body.starts_with(['<', '{'])));
        Self::new(
            cause,
            words.filter(|words| !words.is_empty()).map_or(format!("HTTP {status}"), Into::into),
        )
    }

    pub fn summary(&self, target: &Target) -> String {
        let what = match self.cause {
            Cause::Key => "rejected the API key",
            Cause::Credit => "says that the account has no credit",
            Cause::RateLimit => "has reached a rate limit",
            Cause::Server => "is overloaded or failing",
            Cause::Unreachable => "cannot be reached",
            Cause::Broken => "broke off its stream",
            Cause::Silent => "has gone silent",
            Cause::TooLong => "says that the message is too long for the model's context",
            Cause::NotFound => "does not know this model or address",
            Cause::NoTools | Cause::NoReasoning | Cause::Rejected => "rejected the request",
        };
        format!("{} {what}", target.provider.name)
    }

    pub fn explain(&self, target: &Target, masker: &Masker) -> String {
        let id = target.provider.id();
        let remedy = match (self.cause, self.retry_after) {
            (Cause::Key, _) => {
                format!(" Check {} or api_keys.json.", target.provider.key_variable())
            }
            (Cause::Credit, _) => " Add some, or choose another /model.".into(),
            (Cause::NotFound, _) => format!(" Check /model and {id}_base_url."),
            (Cause::Unreachable, _) => format!(" Check the network and {id}_base_url."),
            (Cause::NoReasoning, _) => " Check reasoning_effort.".into(),
            (_, Some(wait)) => {
                format!(" It asks for a pause of {}.", kward_proto::label::whole_seconds(wait))
            }
            _ => String::new(),
        };
        let mut detail = masker.mask(&self.detail);
        if let Some(key) = target.key.as_deref().filter(|key| key.len() > 3) {
            detail = detail.replace(key, "…");
        }
        let detail: String =
            detail.trim_end_matches(['.', '\n']).chars().take(MAX_DETAIL_CHARS).collect();
        format!("{} ({detail}).{remedy}", self.summary(target))
    }
}
