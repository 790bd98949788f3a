//! One result of `kward doctor`. `kwardd --check` prints its own as JSON.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    pub topic: String,
    pub text: String,
    pub remedy: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    Fine,
    Note,
    Fault,
}

impl Finding {
    pub fn fine(topic: &str, text: impl Into<String>) -> Self {
        Self { level: Level::Fine, ..Self::fault(topic, text, "") }
    }

    pub fn note(topic: &str, text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: Level::Note, ..Self::fault(topic, text, remedy) }
    }

    pub fn fault(topic: &str, text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: Level::Fault, topic: topic.into(), text: text.into(), remedy: remedy.into() }
    }

    /// Most of Kward's errors give their remedy after a semicolon.
    pub fn of_error(topic: &str, error: &str, other_remedy: &str) -> Self {
        let (text, remedy) = error.rsplit_once("; ").unwrap_or((error, other_remedy));
        Self::fault(topic, text, remedy)
    }
}
