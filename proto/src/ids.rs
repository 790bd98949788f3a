//! Names of jobs and tabs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Positive, and never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u64);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for JobId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(id @ 1..) => Ok(Self(id)),
            _ => Err("a job id is a positive number, as `kward jobs --all` shows".into()),
        }
    }
}

/// Survives renaming and moving. It is written `@7`, which no position or name can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TabId(pub u64);

impl fmt::Display for TabId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.0)
    }
}

/// A tab as a user names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TabRef {
    Id(TabId),
    /// Counted from 1, as in the tab bar.
    Position(usize),
    Name(String),
}

impl From<&str> for TabRef {
    fn from(text: &str) -> Self {
        if let Some(Ok(id)) = text.strip_prefix('@').map(str::parse) {
            return Self::Id(TabId(id));
        }
        text.parse().map_or_else(|_| Self::Name(text.into()), Self::Position)
    }
}

impl fmt::Display for TabRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Position(position) => position.fmt(f),
            Self::Name(name) => write!(f, "{name:?}"),
        }
    }
}
