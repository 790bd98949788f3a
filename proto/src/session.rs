//! What an attached TUI and the daemon say to each other.

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::agent::{AgentCommand, AgentState, Entry};
use crate::ids::{JobId, TabId, TabRef};
use crate::job::{JobInfo, Origin};
use crate::screen::{Alert, Frame, Lines, OuterTerminal, Size};
use crate::tab::{Draft, History, Mode, TabInfo};

/// What a logged card's box shows unless the user asks for more.
pub const BOX_ROWS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attach {
    pub origin: Origin,
    pub target: Target,
    pub size: Size,
    /// The name of the client's terminal, to refuse a client that would show itself.
    pub tty: String,
    pub is_read_only: bool,
    /// It will acknowledge each frame, since a link can hide megabytes of backlog.
    pub is_remote: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    ThisFolder,
    LastUsed,
    Tab(TabRef),
}

/// From the client, about its active tab.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Answered by [`Update::Outcome`], after the updates that it caused.
    Command(Command),
    Keys(JobId, #[serde(with = "serde_bytes")] Vec<u8>),
    /// A key was pressed, other than into a job.
    Typed,
    Draft(Draft),
    Resize(Size),
    Outer(OuterTerminal),
    FetchLines(JobId, Range<u64>),
    FetchOlderCards,
    /// The running jobs that are out of view, and so need no frames.
    Hidden(Vec<JobId>),
    /// Adds a submitted line to the workspace's history.
    Remember {
        mode: Mode,
        line: String,
        is_question: bool,
    },
    /// Asks what could follow a line that would be started in this way.
    Complete(Launch, String),
    /// Whether the user is looking at this client's window.
    Focus(bool),
    /// A remote client has read a frame.
    Received,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    Start(Launch, String),
    SetMode(Mode),
    /// Gives the keys to a job, by default the newest that runs.
    Foreground(Option<JobId>),
    Background,
    Stop(Option<JobId>),
    /// Removes the ended jobs whose output is not stored.
    Clear,
    TogglePrivateOutput,
    /// On the folder, as the user wrote it, or else on this tab's workspace.
    NewTab(String),
    SwitchTab(TabRef),
    CloseTab {
        force: bool,
    },
    RenameTab(String),
    MoveTab(Place),
    /// Does nothing, so its outcome tells that all earlier actions have had their effect.
    Sync,
    /// Runs a card's command again, and gives it the keys.
    Rerun(JobId),
    /// Goes to the job's tab, and sends its card as showing this run.
    Show(JobId),
    /// Asks for all of a job's lines and its screen, as they are now.
    FetchScrollback(JobId),
    /// Asks for the newest jobs of all tabs.
    ListJobs,
    Agent(AgentCommand),
}

/// Where in the tab bar a tab goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Left,
    Right,
    /// Counted from 1.
    At(usize),
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "left" => Ok(Self::Left),
            "right" => Ok(Self::Right),
            _ => text
                .parse()
                .map(Self::At)
                .map_err(|_| "a tab's place is a number, left or right".into()),
        }
    }
}

/// The ways to start a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Launch {
    Oneoff,
    Shell,
    ShellCapture,
    Capture,
    Card,
    /// By the shell assistant.
    Agent,
}

/// From the daemon. Each frame holds a list of these, which the client applies as one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Update {
    Tabs(Vec<TabInfo>),
    /// The active tab is now this one, and its cards follow.
    Opened(TabId, Draft),
    /// The run that its card is to show, and all the runs that the card has.
    Card(JobInfo, Vec<JobId>),
    /// The client has every card from this one on. `None` means that it has them all.
    CompleteFrom(Option<JobId>),
    Removed(JobId),
    Frame(Frame),
    Lines(JobId, Lines),
    Scrollback(JobId, Lines),
    Outcome(Result<(), String>),
    Notice(String),
    Alert(Alert),
    /// Text typed at a job that ended without reading it.
    Unread(String),
    /// The daemon has ended the session, for this reason.
    Closed(String),
    History(History),
    /// Another client has submitted a line in this workspace.
    Remembered(Mode, String),
    /// For the line that was asked about.
    Completions(String, Completions),
    /// Each with the position of its tab.
    Jobs(Vec<(JobInfo, usize)>),
    /// A job that nobody is looking at has ended, or waits for input.
    Attention(JobInfo),
    /// The card that the user has asked to be taken to.
    Shown(JobId),
    Entry(JobId, Entry),
    /// More of a reply's text.
    Appended(JobId, String),
    Agent(AgentState),
    /// Exactly what would go to an agent, under a title.
    Preview(String, String),
    /// Choices for `/model`. The first list opens the picker, and a later one only fills it.
    Models {
        choices: Vec<String>,
        is_first: bool,
    },
    /// For the prompt of this tab's shell.
    Prepared(TabId, String),
    /// An agent needs the user in a tab that nobody is looking at.
    Called(TabId, String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completions {
    /// How many bytes at the end of the line a candidate takes the place of.
    pub replaced: usize,
    /// What all the candidates start with.
    pub shared: String,
    pub candidates: Vec<Candidate>,
    /// With those that were left out.
    pub total: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub label: String,
    /// As it is typed, with its quoting.
    pub text: String,
}
