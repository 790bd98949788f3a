//! What a model has been told and has said, in no provider's form. Turns are stored as JSON.

use std::fmt;

use kward_proto::ids::JobId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Shortening stops here, since less would tell a model nothing.
const SHORTEST_QUOTE: usize = 600;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Turn {
    User(Message),
    Model(Said),
    Result { call: String, output: Quote },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub quotes: Vec<Quote>,
    /// Those whose output is among the quotes.
    #[serde(default)]
    pub jobs: Vec<JobId>,
    pub text: String,
}

/// Text that nobody vouches for, under a heading of Kward's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub heading: String,
    pub body: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub text: String,
    pub calls: Vec<Call>,
    /// What the provider wants back unchanged, such as reasoning. Only the same model gets it.
    pub native: Vec<Value>,
    pub model: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Call {
    /// Providers refuse a history with broken arguments, though their own model wrote them.
    pub fn arguments_or_none(&self) -> Value {
        let parsed = serde_json::from_str(&self.arguments).ok().filter(Value::is_object);
        parsed.unwrap_or_else(|| serde_json::json!({}))
    }
}

impl Quote {
    pub fn new(heading: impl Into<String>, body: String) -> Self {
        Self { heading: heading.into(), body: Some(body) }
    }

    pub fn remark(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), body: None }
    }
}

/// The fence is longer than any that the text holds, so the text cannot end it.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

impl fmt::Display for Quote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading)?;
        self.body.iter().try_for_each(|body| write!(f, "\n{}", fenced(body)))
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = Some(self.text.clone()).filter(|text| !text.is_empty());
        f.write_str(
            &self.quotes.iter().map(Quote::to_string).chain(text).collect::<Vec<_>>().join("\n\n"),
        )
    }
}

impl Turn {
    /// The model has had its say.
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Model(said) if said.calls.is_empty())
    }

    pub fn message(&self) -> Option<&Message> {
        if let Self::User(message) = self { Some(message) } else { None }
    }

    pub fn size(&self) -> usize {
        let of_quote =
            |quote: &Quote| quote.heading.len() + quote.body.as_ref().map_or(0, String::len);
        match self {
            Self::User(message) => {
                message.text.len() + message.quotes.iter().map(of_quote).sum::<usize>()
            }
            Self::Model(said) => {
                said.text.len() + said.calls.iter().map(|call| call.arguments.len()).sum::<usize>()
            }
            Self::Result { output, .. } => of_quote(output),
        }
    }
}

/// The calls at the end that a cancelled turn has left without their results.
pub fn open_calls(turns: &[Turn]) -> Vec<Call> {
    let results = turns.iter().rev().take_while(|turn| matches!(turn, Turn::Result { .. })).count();
    match turns.iter().rev().nth(results) {
        Some(Turn::Model(said)) => said.calls.iter().skip(results).cloned().collect(),
        _ => Vec::new(),
    }
}

/// Drops the older half of the exchanges, or else the middle of the long quotes in the only one.
/// Returns whether there was anything to drop.
pub fn shorten(turns: &mut Vec<Turn>) -> bool {
    let (half, mut passed) = (turns.iter().map(Turn::size).sum::<usize>() / 2, 0);
    let mut start = 0;
    for (at, pair) in turns.windows(2).enumerate() {
        passed += pair[0].size();
        if matches!(pair, [Turn::Model(_) | Turn::Result { .. }, Turn::User(_)]) {
            start = at + 1;
            if passed >= half {
                break;
            }
        }
    }
    let mut is_shorter = turns.drain(..start).count() > 0;
    for turn in turns {
        let quotes = match turn {
            Turn::User(message) => message.quotes.as_mut_slice(),
            Turn::Result { output, .. } => std::slice::from_mut(output),
            // Reasoning is bound to all that came before it.
            Turn::Model(said) => {
                said.native.clear();
                continue;
            }
        };
        let bodies = quotes.iter_mut().filter_map(|quote| quote.body.as_mut());
        for body in bodies.filter(|body| start == 0 && body.len() > SHORTEST_QUOTE) {
            let middle = body.floor_char_boundary(body.len() / 8)
                ..body.ceil_char_boundary(body.len() * 5 / 8);
            body.replace_range(middle, "\n[… left out to fit the model's context …]\n");
            is_shorter = true;
        }
    }
    is_shorter
}
