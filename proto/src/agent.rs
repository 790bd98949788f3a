//! What agents and the user say to each other, as clients see it.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::ids::{JobId, TabId};
use crate::job::{JobInfo, Origin};
use crate::paths::as_bytes;

/// Auto-run's brake on an agent that answers each result with the next command.
pub const STARTS_AN_HOUR: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub name: String,
    pub via: Via,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Via {
    /// This tab's conversation.
    Tab(TabId),
    Mcp,
}

impl Agent {
    /// A conversation stays the same one when its model, and so its name, changes.
    pub fn is(&self, other: &Self) -> bool {
        self.via == other.via && (self.via != Via::Mcp || self.name == other.name)
    }
}

/// What agents have had to do with a job. It is stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sharing {
    pub suggested: Option<Suggested>,
    /// The latest for each agent.
    pub sent: Vec<Sent>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggested {
    pub title: String,
    pub by: Agent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sent {
    pub to: Agent,
    pub at: SystemTime,
    /// The agent may read this many lines, and none that came later.
    pub lines: u64,
    pub was_running: bool,
    pub masked: u32,
}

impl Sharing {
    pub fn sent_to(&self, agent: &Agent) -> Option<&Sent> {
        self.sent.iter().find(|sent| sent.to.is(agent))
    }

    /// The MCP client that suggested the job, which is then where Send goes.
    pub fn mcp_client(&self) -> Option<&Agent> {
        self.suggested.as_ref().map(|suggested| &suggested.by).filter(|by| by.via == Via::Mcp)
    }
}

/// A part of a transcript that is not a job. Entries are numbered along with jobs, which gives
/// them their places among the cards. They are stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    Question(String),
    /// Markdown.
    Reply {
        agent: String,
        text: String,
    },
    /// What went to an agent, or what it did.
    Remark(String),
    Problem(String),
    Approval(Approval),
    /// A command that was put in the prompt.
    Prepared(String),
    RunCard(RunCard),
    /// Never shown. It lets an MCP client learn what became of its card.
    Dismissed(Agent),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub agent: String,
    pub wish: Wish,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    Run(String),
    Read(String),
}

/// A command that an agent has suggested, and nobody has started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunCard {
    pub command: String,
    #[serde(with = "as_bytes")]
    pub cwd: PathBuf,
    pub suggested: Suggested,
    pub hold: Option<Hold>,
}

/// Why a Run card that was to start has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    Queued,
    Risky,
    HourlyLimit,
    Starting,
}

/// How a tab's agent stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentState {
    /// `None` until a provider is set up.
    pub name: Option<String>,
    pub model: Option<String>,
    /// Set during a turn.
    pub doing: Option<String>,
    /// The entry that waits for a yes or a no.
    pub approval: Option<JobId>,
    /// The jobs whose output goes with the next message.
    pub attached: Vec<JobId>,
    /// The commands in the last reply.
    pub offers: Vec<Offer>,
    pub switches: Switches,
    /// Auto-run has commands that it has yet to start.
    pub has_queue: bool,
    /// The entry at which `/new` began this conversation.
    pub began_at: Option<JobId>,
}

impl AgentState {
    /// Whether a switch sends the job's output when it ends.
    pub fn forwards(&self, job: &JobInfo) -> bool {
        let is_earlier =
            job.sharing.mcp_client().is_none() && self.began_at.is_some_and(|first| job.id < first);
        let is_on = if job.sharing.suggested.is_some() {
            self.switches.forward_results
        } else {
            self.switches.forward_own
        };
        is_on && !is_earlier && !job.is_from_cli
    }
}

/// For a tab's mark in the tab bar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum AgentActivity {
    #[default]
    Idle,
    Replying,
    UnseenReply,
    UnseenRunCard,
    Asking,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub command: String,
    pub title: String,
    pub card: Option<JobId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switches {
    pub run: bool,
    pub forward_results: bool,
    pub forward_own: bool,
    pub run_risky: bool,
    pub run_mcp: bool,
}

/// The switches that the Run window has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Switch {
    Run,
    ForwardResults,
    ForwardOwn,
}

impl Switch {
    pub const ALL: [Self; 3] = [Self::Run, Self::ForwardResults, Self::ForwardOwn];

    /// Its key in the config's `auto`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::ForwardResults => "forward_results",
            Self::ForwardOwn => "forward_own",
        }
    }

    pub fn is_on(self, switches: Switches) -> bool {
        match self {
            Self::Run => switches.run,
            Self::ForwardResults => switches.forward_results,
            Self::ForwardOwn => switches.forward_own,
        }
    }
}

/// From a TUI, about its tab's agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AgentCommand {
    Say(String),
    /// For the shell assistant.
    Ask(String),
    Retry,
    Cancel,
    Answer(JobId, bool),
    NewConversation,
    /// Takes what follows `/model`. Nothing asks for the list.
    Model(String),
    Send(JobId),
    /// Or takes it off again.
    Attach(JobId),
    Preview(JobId),
    Run(JobId),
    /// From the Run window.
    RunLine(String),
    Dismiss(JobId),
    /// Makes Run cards of the last reply's plain shell blocks.
    OfferBlocks,
    Switch(Switch, bool),
    /// Reads the config again.
    Refresh,
}

/// From `kward mcp`. The reply is the text of the tool's result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mcp {
    pub origin: Origin,
    pub client: String,
    pub call: McpCall,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum McpCall {
    Suggest { command: String, title: String },
    Wait { card: JobId, seconds: u64 },
    Read { job: JobId, first_line: Option<u64>, count: Option<u64> },
    Search { job: JobId, pattern: String },
}
