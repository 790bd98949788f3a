//! OpenAI's Chat Completions, which most providers speak.

use serde_json::{Value, json};

use super::{Dialect, Ending, Failure, Prompt, Reply, append, list, text};
use crate::agent::history::{Said, Turn};
use crate::agent::tools::Tool;

pub struct Chat;

impl Dialect for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn body(&self, prompt: &Prompt<'_>) -> Value {
        let mut messages = vec![json!({"role": "system", "content": prompt.system})];
        for turn in prompt.turns {
            match (turn, messages.last_mut().filter(|last| last["role"] == "user")) {
                // The templates of some local models insist that the two sides take turns.
                (Turn::User(message), Some(last)) => {
                    append(&mut last["content"], &format!("\n\n{message}"))
                }
                (Turn::User(message), None) => {
                    messages.push(json!({"role": "user", "content": message.to_string()}))
                }
                (Turn::Model(said), _) => {
                    messages.push(assistant(said, prompt.native(said).first()))
                }
                (Turn::Result { call, output }, _) => messages.push(
                    json!({"role": "tool", "tool_call_id": call, "content": output.to_string()}),
                ),
            }
        }
        let mut body = json!({"model": prompt.target.model, "stream": true});
        body["messages"] = messages.into();
        if !prompt.tools.is_empty() {
            let tool =
                |tool: &Tool| json!({"type": "function", "function": tool.to_json("parameters")});
            body["tools"] = prompt.tools.iter().map(tool).collect();
        }
        match prompt.effort() {
            Some(effort) if prompt.target.provider.id() == "openrouter" => {
                body["reasoning"] = json!({"effort": effort})
            }
            Some(effort) => body["reasoning_effort"] = effort.into(),
            None => {}
        }
        body
    }

    fn take(&self, event: &Value, reply: &mut Reply) -> Result<(), Failure> {
        let (choice, delta) = (&event["choices"][0], &event["choices"][0]["delta"]);
        if let Some(failed) = [event, choice].into_iter().find(|part| !part["error"].is_null()) {
            return Err(Failure::in_stream(failed));
        }
        reply.text.extend([text(&delta["content"]), text(&delta["refusal"])]);
        // Mistral's reasoning models send a list of parts.
        reply.text.extend(list(&delta["content"]).iter().map(|part| text(&part["text"])));
        if !text(&delta["refusal"]).is_empty() {
            reply.native.entry(0).or_default()["refusal"] = true.into();
        }
        list(&delta["tool_calls"]).iter().for_each(|piece| take_call(piece, reply));
        for detail in list(&delta["reasoning_details"]) {
            match &mut reply.native.entry(0).or_default()["reasoning_details"] {
                Value::Array(details) => details.push(detail.clone()),
                none => *none = json!([detail]),
            }
        }
        if let Some(reasoning) = delta["reasoning_content"].as_str() {
            append(&mut reply.native.entry(0).or_default()["reasoning_content"], reasoning);
        }
        reply.ending = match text(&choice["finish_reason"]) {
            "" => reply.ending,
            "error" => return Err(Failure::in_stream(event)),
            "length" => Some(Ending::Length),
            "content_filter" => Some(Ending::Refusal),
            _ if reply.native.get(&0).is_some_and(|native| native["refusal"] == true) => {
                Some(Ending::Refusal)
            }
            _ => Some(Ending::Complete),
        };
        Ok(())
    }
}

fn assistant(said: &Said, native: Option<&Value>) -> Value {
    let native = native.unwrap_or(&Value::Null);
    let mut message = json!({"role": "assistant", "content": said.text});
    for field in ["reasoning_details", "reasoning_content"]
        .into_iter()
        .filter(|field| !native[field].is_null())
    {
        message[field] = native[field].clone();
    }
    if !said.calls.is_empty() {
        let calls = said.calls.iter().map(|call| {
            let is_valid = serde_json::from_str::<Value>(&call.arguments).is_ok();
            let arguments = if is_valid { call.arguments.as_str() } else { "{}" };
            let mut json = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}});
            if let Some(extra) = native["extra_content"].get(&call.id) {
                json["extra_content"] = extra.clone();
            }
            json
        });
        message["tool_calls"] = calls.collect();
    }
    message
}

fn take_call(piece: &Value, reply: &mut Reply) {
    let id = text(&piece["id"]);
    // Without an index, a new id is what begins a call.
    let following = reply
        .calls
        .last_key_value()
        .map_or(0, |(index, last)| index.saturating_add((!id.is_empty() && id != last.id).into()));
    let call = reply.calls.entry(piece["index"].as_u64().unwrap_or(following)).or_default();
    for (whole, part) in [(&mut call.id, id), (&mut call.name, text(&piece["function"]["name"]))] {
        // Some servers repeat these in each chunk.
        if whole != part {
            whole.push_str(part);
        }
    }
    match &piece["function"]["arguments"] {
        whole @ Value::Object(_) => call.arguments = whole.to_string(),
        part => call.arguments.push_str(text(part)),
    }
    // Gemini signs its calls, and wants the signatures back.
    if let Some(extra) = piece.get("extra_content") {
        reply.native.entry(0).or_default()["extra_content"][&call.id] = extra.clone();
    }
}
