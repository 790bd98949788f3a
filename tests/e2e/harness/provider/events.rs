//! One scripted reply in each dialect's events.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Chat,
    Responses,
    Messages,
}

pub const DIALECTS: [Dialect; 3] = [Dialect::Chat, Dialect::Responses, Dialect::Messages];

#[derive(Clone)]
pub enum Part {
    Text(String),
    /// A tool and its arguments.
    Call(String, String),
    /// Reasoning, with the seal that must come back.
    Thought(String),
    /// An event of the test's own.
    Raw(Value),
    /// The reply is to end at its length limit, or as a refusal.
    TooLong,
    Refusal,
    /// The connection closes here.
    Break,
}

pub struct Events {
    dialect: Dialect,
    number: usize,
    /// The blocks or items so far, which only Responses needs to keep.
    items: Vec<Value>,
    open_text: Option<String>,
    /// In the words of Chat Completions.
    finish_reason: &'static str,
    sequence: u32,
}

impl Events {
    pub fn new(dialect: Dialect, number: usize) -> Self {
        Self {
            dialect,
            number,
            items: Vec::new(),
            open_text: None,
            finish_reason: "stop",
            sequence: 0,
        }
    }

    pub fn start(&mut self) -> String {
        let message = json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": {"input_tokens": 1, "output_tokens": 0}});
        ": keep-alive\n\n".to_owned()
            + &self.write(match self.dialect {
                Dialect::Chat => vec![delta(json!({"role": "assistant", "content": ""}), None)],
                Dialect::Responses => vec![
                    json!({"type": "response.created", "response": self.response("in_progress")}),
                ],
                Dialect::Messages => vec![
                    json!({"type": "message_start", "message": message}),
                    json!({"type": "ping"}),
                ],
            })
    }

    pub fn part(&mut self, part: Part) -> String {
        let mut events = if matches!(part, Part::Call(..) | Part::Thought(_)) {
            self.close_text()
        } else {
            Vec::new()
        };
        match part {
            Part::Text(text) => events = self.text(&text),
            Part::Call(name, arguments) => events.extend(self.call(&name, &arguments)),
            Part::Thought(seal) => events.extend(self.thought(&seal)),
            Part::Raw(event) => events.push(event),
            Part::TooLong => self.finish_reason = "length",
            Part::Refusal => self.finish_reason = "content_filter",
            Part::Break => {}
        }
        self.write(events)
    }

    pub fn end(&mut self) -> String {
        let mut events = self.close_text();
        let (stop_reason, incomplete) = match self.finish_reason {
            "length" => ("max_tokens", Some("max_output_tokens")),
            "content_filter" => ("refusal", Some("content_filter")),
            "tool_calls" => ("tool_use", None),
            _ => ("end_turn", None),
        };
        let status = if incomplete.is_some() { "incomplete" } else { "completed" };
        let (mut response, mut usage) = (self.response(status), delta(Value::Null, None));
        response["incomplete_details"] = incomplete.map(|reason| json!({"reason": reason})).into();
        (usage["choices"], usage["usage"]) =
            (json!([]), json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}));
        events.extend(match self.dialect {
            Dialect::Chat => vec![delta(json!({}), Some(self.finish_reason)), usage],
            Dialect::Responses => vec![json!({"type": format!("response.{status}"), "response": response})],
            Dialect::Messages => vec![
                json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 1}}),
                json!({"type": "message_stop"}),
            ],
        });
        self.write(events) + if self.dialect == Dialect::Chat { "data: [DONE]\n\n" } else { "" }
    }

    fn text(&mut self, text: &str) -> Vec<Value> {
        let (index, is_first) = (self.items.len(), self.open_text.is_none());
        self.open_text.get_or_insert_default().push_str(text);
        let at = |mut event: Value| {
            (event["item_id"], event["output_index"], event["content_index"]) =
                ("msg_1".into(), index.into(), 0.into());
            event
        };
        let mut events = match self.dialect {
            Dialect::Chat => vec![delta(json!({"content": text}), None)],
            Dialect::Responses => vec![
                json!({"type": "response.output_item.added", "output_index": index, "item": message_item(json!([]))}),
                at(json!({"type": "response.content_part.added", "part": output_text("")})),
                at(json!({"type": "response.output_text.delta", "delta": text, "logprobs": []})),
            ],
            Dialect::Messages => block(
                index,
                json!({"type": "text", "text": ""}),
                [json!({"type": "text_delta", "text": text})],
            ),
        };
        if is_first { events } else { events.split_off(events.len() - 1) }
    }

    fn close_text(&mut self) -> Vec<Value> {
        let text = self.open_text.take();
        text.into_iter()
            .flat_map(|text| self.close(message_item(json!([output_text(&text)]))))
            .collect()
    }

    fn call(&mut self, name: &str, arguments: &str) -> Vec<Value> {
        let calls = self.items.iter().filter(|item| item["type"] == "function_call").count();
        let (index, id) = (self.items.len(), format!("call_{}_{calls}", self.number));
        let halves = <[&str; 2]>::from(
            arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)),
        );
        let item = |arguments| json!({"type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": arguments});
        let piece = |mut piece: Value| {
            piece["index"] = calls.into();
            delta(json!({"tool_calls": [piece]}), None)
        };
        let mut events = match self.dialect {
            Dialect::Chat => [piece(json!({"id": id, "type": "function", "function": {"name": name, "arguments": ""}}))]
                .into_iter()
                .chain(halves.map(|half| piece(json!({"function": {"arguments": half}}))))
                .collect(),
            Dialect::Responses => [json!({"type": "response.output_item.added", "output_index": index, "item": item("")})]
                .into_iter()
                .chain(halves.map(|half| json!({"type": "response.function_call_arguments.delta", "item_id": "fc_1", "output_index": index, "delta": half})))
                .collect(),
            Dialect::Messages => block(
                index,
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                halves.map(|half| json!({"type": "input_json_delta", "partial_json": half})),
            ),
        };
        self.finish_reason = "tool_calls";
        events.extend(self.close(item(arguments)));
        events
    }

    fn thought(&mut self, seal: &str) -> Vec<Value> {
        let (index, item) = (
            self.items.len(),
            json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": seal}),
        );
        let mut events = match self.dialect {
            Dialect::Chat => vec![delta(
                json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": seal, "index": 0}]}),
                None,
            )],
            Dialect::Responses => vec![
                json!({"type": "response.output_item.added", "output_index": index, "item": item}),
            ],
            Dialect::Messages => block(
                index,
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                [
                    json!({"type": "thinking_delta", "thinking": "Hmm."}),
                    json!({"type": "signature_delta", "signature": seal}),
                ],
            ),
        };
        events.extend(self.close(item));
        events
    }

    fn close(&mut self, item: Value) -> Option<Value> {
        let index = self.items.len();
        self.items.push(item);
        match self.dialect {
            Dialect::Chat => None,
            Dialect::Responses => Some(
                json!({"type": "response.output_item.done", "output_index": index, "item": self.items[index]}),
            ),
            Dialect::Messages => Some(json!({"type": "content_block_stop", "index": index})),
        }
    }

    fn response(&self, status: &str) -> Value {
        json!({"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": status, "output": self.items,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": []})
    }

    fn write(&mut self, events: Vec<Value>) -> String {
        let write = |mut event: Value| match self.dialect {
            Dialect::Chat => format!("data: {event}\n\n"),
            Dialect::Responses => {
                self.sequence += 1;
                event["sequence_number"] = self.sequence.into();
                format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
            }
            Dialect::Messages => {
                format!("event: {}\r\ndata: {event}\r\n\r\n", event["type"].as_str().unwrap())
            }
        };
        events.into_iter().map(write).collect()
    }
}

fn delta(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
}

fn message_item(content: Value) -> Value {
    json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content})
}

fn output_text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn block(index: usize, start: Value, deltas: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let deltas = deltas
        .into_iter()
        .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta}));
    [json!({"type": "content_block_start", "index": index, "content_block": start})]
        .into_iter()
        .chain(deltas)
        .collect()
}
