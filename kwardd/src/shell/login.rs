//! The variables that belong to a login, and so go stale in a shell that outlives it.

use std::collections::BTreeMap;

use kward_proto::job::Origin;
use kward_proto::syntax::quote;
use serde::{Deserialize, Serialize};

use super::Dialect;

const NAMES: [&str; 15] = [
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "SSH_CONNECTION",
    "SSH_CLIENT",
    "SSH_ASKPASS",
    "KRB5CCNAME",
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "WINDOWID",
    "SWAYSOCK",
    "HYPRLAND_INSTANCE_SIGNATURE",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_SESSION_ID",
    "XDG_SESSION_TYPE",
];

/// The values that a shell was last given.
#[derive(Clone, Serialize, Deserialize)]
pub struct Login(BTreeMap<String, String>);

impl Login {
    pub fn of(origin: &Origin) -> Self {
        Self(
            NAMES
                .iter()
                .filter_map(|&name| Some((name.into(), origin.var(name)?.to_str()?.into())))
                .collect(),
        )
    }

    /// Shell commands that move to `origin`'s login. A variable that the user has changed stays as it is.
    pub fn follow(&mut self, origin: &Origin, dialect: Dialect) -> String {
        let (old, builtin) = (std::mem::replace(self, Self::of(origin)), dialect.builtin());
        let changed = NAMES.into_iter().filter(|name| old.0.get(*name) != self.0.get(*name));
        let update = |name: &str| {
            let change = self
                .0
                .get(name)
                .map_or(format!("unset {name}"), |new| format!("export {name}={}", quote(new)));
            format!(
                "case \"${{{name}-}}\" in {}) {builtin} {change};; esac; ",
                quote(old.0.get(name).map_or("", String::as_str))
            )
        };
        changed.map(update).collect()
    }
}
