//! Anthropic's Messages.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Dialect, Ending, Failure, Prompt, Reply, append, text};
use crate::agent::history::{Call, Said, Turn};

/// The field is required. This leaves room for thinking, and is within what current models allow.
const MAX_TOKENS: u32 = 32_000;

pub struct Messages;

impl Dialect for Messages {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
    }

    fn body(&self, prompt: &Prompt<'_>) -> Value {
        let mut messages = Vec::<(&str, Vec<Value>)>::new();
        for turn in prompt.turns {
            let (role, blocks) = match turn {
                Turn::User(message) => {
                    ("user", vec![json!({"type": "text", "text": message.to_string()})])
                }
                Turn::Model(said) => ("assistant", blocks(said, prompt.native(said))),
                Turn::Result { call, output } => (
                    "user",
                    vec![
                        json!({"type": "tool_result", "tool_use_id": tool_id(call), "content": output.to_string()}),
                    ],
                ),
            };
            match messages.last_mut().filter(|(last, _)| *last == role) {
                Some((_, content)) => content.extend(blocks),
                None => messages.push((role, blocks)),
            }
        }
        let mut body = json!({"model": prompt.target.model, "max_tokens": MAX_TOKENS, "system": prompt.system, "stream": true});
        let message = |(role, content): (&str, Vec<Value>)| {
            Value::from_iter([("role", Value::from(role)), ("content", content.into())])
        };
        body["messages"] = messages.into_iter().map(message).collect();
        body["tools"] = prompt.tools.iter().map(|tool| tool.to_json("input_schema")).collect();
        if let Some(effort) = prompt.effort().filter(|effort| *effort != "none") {
            body["thinking"] = json!({"type": "adaptive"});
            body["output_config"] =
                json!({"effort": if effort == "minimal" { "low" } else { effort }});
        }
        body
    }

    fn take(&self, event: &Value, reply: &mut Reply) -> Result<(), Failure> {
        let (index, delta) = (event["index"].as_u64().unwrap_or(0), &event["delta"]);
        match text(&event["type"]) {
            "content_block_start" if let block @ Value::Object(_) = &event["content_block"] => {
                if block["type"] == "tool_use" {
                    let [id, name] = ["id", "name"].map(|field| text(&block[field]).into());
                    reply.calls.insert(index, Call { id, name, arguments: String::new() });
                }
                if block["type"] == "text" {
                    let gap = if reply.text.is_empty() { "" } else { "\n\n" };
                    reply.text.extend([gap, text(&block["text"])]);
                }
                reply.native.insert(index, block.clone());
            }
            "content_block_delta" => {
                reply.text.push_str(text(&delta["text"]));
                if let Some(call) = reply.calls.get_mut(&index) {
                    call.arguments.push_str(text(&delta["partial_json"]));
                }
                for field in ["text", "thinking", "signature"] {
                    if let (Some(block), Some(more)) =
                        (reply.native.get_mut(&index), delta[field].as_str())
                    {
                        append(&mut block[field], more);
                    }
                }
            }
            "message_delta" => {
                reply.ending = match text(&delta["stop_reason"]) {
                    "" => reply.ending,
                    "max_tokens" | "model_context_window_exceeded" => Some(Ending::Length),
                    "refusal" => Some(Ending::Refusal),
                    _ => Some(Ending::Complete),
                }
            }
            "message_stop" => {
                (reply.ending, reply.is_closed) = (reply.ending.or(Some(Ending::Complete)), true)
            }
            "error" => return Err(Failure::in_stream(event)),
            _ => {}
        }
        Ok(())
    }
}

fn blocks(said: &Said, native: &[Value]) -> Vec<Value> {
    let mut calls = said.calls.iter().map(|call| {
        json!({"type": "tool_use", "id": tool_id(&call.id), "name": call.name, "input": call.arguments_or_none()})
    });
    let own = [json!({"type": "text", "text": said.text})];
    let replay = |block: &Value| match text(&block["type"]) {
        "tool_use" => calls.next(),
        // An empty one is refused.
        "text" if text(&block["text"]).trim().is_empty() => None,
        _ => Some(block.clone()),
    };
    let mut blocks: Vec<_> =
        if native.is_empty() { &own } else { native }.iter().filter_map(replay).collect();
    blocks.extend(calls);
    blocks
}

/// Another provider's ids may hold characters that this one refuses.
fn tool_id(id: &str) -> String {
    id.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_")
}
