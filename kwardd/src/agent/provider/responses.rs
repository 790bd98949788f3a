//! OpenAI's Responses, the only dialect in which its recent models take tools and reason.

use serde_json::{Value, json};

use super::{Dialect, Ending, Failure, Prompt, Reply, list, text};
use crate::agent::history::{Call, Said, Turn};
use crate::agent::tools::Tool;

pub struct Responses;

impl Dialect for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn body(&self, prompt: &Prompt<'_>) -> Value {
        let items = |turn: &Turn| match turn {
            Turn::User(message) => vec![json!({"role": "user", "content": message.to_string()})],
            Turn::Model(said) => output_items(said, prompt.native(said)),
            Turn::Result { call, output } => {
                vec![
                    json!({"type": "function_call_output", "call_id": call, "output": output.to_string()}),
                ]
            }
        };
        let tool = |tool: &Tool| {
            let mut json = tool.to_json("parameters");
            // A strict tool could have no optional argument.
            (json["type"], json["strict"]) = ("function".into(), false.into());
            json
        };
        let mut body = json!({"model": prompt.target.model, "instructions": prompt.system, "stream": true, "store": false});
        body["input"] = prompt.turns.iter().flat_map(items).collect();
        body["tools"] = prompt.tools.iter().map(tool).collect();
        if prompt.may_reason {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = prompt.effort() {
            body["reasoning"] = json!({"effort": effort});
        }
        body
    }

    fn take(&self, event: &Value, reply: &mut Reply) -> Result<(), Failure> {
        let response = &event["response"];
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                reply.text.push_str(text(&event["delta"]))
            }
            "response.output_item.added"
                if event["item"]["type"] == "message" && !reply.text.is_empty() =>
            {
                reply.text.push_str("\n\n")
            }
            "response.output_item.done" => take_item(
                event["output_index"].as_u64().unwrap_or(reply.native.len() as u64),
                &event["item"],
                reply,
            ),
            kind @ ("response.completed" | "response.incomplete") => {
                if reply.native.is_empty() {
                    (0..)
                        .zip(list(&response["output"]))
                        .for_each(|(index, item)| take_item(index, item, reply));
                }
                let mut parts = reply.native.values().flat_map(|item| list(&item["content"]));
                let is_refusal = parts.any(|part| part["type"] == "refusal")
                    || response["incomplete_details"]["reason"] == "content_filter";
                let ending =
                    if kind == "response.completed" { Ending::Complete } else { Ending::Length };
                (reply.ending, reply.is_closed) =
                    (Some(if is_refusal { Ending::Refusal } else { ending }), true);
            }
            "response.failed" => return Err(Failure::in_stream(response)),
            "error" => return Err(Failure::in_stream(event)),
            _ => {}
        }
        Ok(())
    }
}

fn take_item(index: u64, item: &Value, reply: &mut Reply) {
    if item["type"] == "function_call" {
        let [id, name, arguments] =
            ["call_id", "name", "arguments"].map(|field| text(&item[field]).into());
        reply.calls.insert(index, Call { id, name, arguments });
    }
    reply.native.insert(index, item.clone());
}

fn output_items(said: &Said, native: &[Value]) -> Vec<Value> {
    // Nothing is stored at the provider, so reasoning can only be replayed with its content.
    let is_whole =
        |item: &&Value| item["type"] != "reasoning" || item["encrypted_content"].is_string();
    let mut items: Vec<_> = native.iter().filter(is_whole).cloned().collect();
    if !said.text.is_empty() && items.iter().all(|item| item["type"] != "message") {
        items.push(json!({"role": "assistant", "content": said.text}));
    }
    if native.is_empty() {
        items.extend(said.calls.iter().map(|call| {
            json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments})
        }));
    }
    items
}
