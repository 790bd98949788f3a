//! How the ways to start a job differ.

use kward_proto::job::Kind;
use kward_proto::session::Launch;

pub struct Policy {
    pub launch: Launch,
    pub kind: Kind,
    pub in_tab_shell: bool,
    /// Runs above a frozen composer when the TUI starts it.
    pub takes_foreground: bool,
    /// Has no keyboard, and limits on its time and output.
    pub is_captured: bool,
    pub keeps_pagers: bool,
    /// What it prints after the user has typed into it is private.
    pub has_private_output: bool,
    pub is_logged: bool,
}

const ONEOFF: Policy = Policy {
    launch: Launch::Oneoff,
    kind: Kind::Oneoff,
    in_tab_shell: false,
    takes_foreground: true,
    is_captured: false,
    keeps_pagers: true,
    has_private_output: true,
    is_logged: false,
};

const CAPTURE: Policy = Policy {
    launch: Launch::Capture,
    kind: Kind::Capture,
    is_captured: true,
    keeps_pagers: false,
    has_private_output: false,
    ..ONEOFF
};

impl Policy {
    pub fn of(launch: Launch) -> &'static Self {
        match launch {
            Launch::Oneoff => &ONEOFF,
            Launch::Shell => {
                &Self { launch: Launch::Shell, kind: Kind::Shell, in_tab_shell: true, ..ONEOFF }
            }
            Launch::Capture => &CAPTURE,
            Launch::ShellCapture => {
                &Self { launch: Launch::ShellCapture, in_tab_shell: true, ..CAPTURE }
            }
            Launch::Agent => {
                &Self { launch: Launch::Agent, kind: Kind::Agent, in_tab_shell: true, ..CAPTURE }
            }
            Launch::Card => &Self {
                launch: Launch::Card,
                kind: Kind::Card,
                takes_foreground: false,
                is_captured: false,
                is_logged: true,
                ..CAPTURE
            },
        }
    }
}
