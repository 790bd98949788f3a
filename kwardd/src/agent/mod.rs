//! A tab's agents: its conversation, its shell assistant, and the cards of MCP clients.

pub mod approval;
pub mod assistant;
pub mod auto;
mod carried;
mod commands;
pub mod conversation;
pub mod history;
pub mod model;
mod provider;
pub mod reading;
pub mod run_cards;
mod secrets;
pub mod send;
mod settings;
mod thread;
pub mod tools;
mod turn;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::Context;
use kward_proto::agent::{Agent, AgentActivity, AgentState, Offer, Via};
use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use kward_proto::session::Update;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, oneshot};

use crate::journal::Kind;
use crate::tab::Tab;
use settings::Choice;
pub use settings::Settings;
use thread::Thread;

pub struct Agents {
    /// Of the tab's last TUI. It has the keys to the providers, and so never leaves memory.
    client: RefCell<Option<Rc<Origin>>>,
    /// The parts that come from that client's settings.
    configured: RefCell<AgentState>,
    chat: Thread,
    assistant: Thread,
    saved: RefCell<Saved>,
    approvals: RefCell<Vec<(JobId, oneshot::Sender<bool>)>>,
    attached: RefCell<Vec<JobId>>,
    unseen: Cell<AgentActivity>,
    /// Held while output is read for an agent, so that it arrives in order, and once.
    sending: Mutex<()>,
    auto: auto::AutoRun,
    /// For each running job that an MCP client has fetched, when that part of it was sent.
    pub fetched: RefCell<BTreeMap<JobId, SystemTime>>,
}

/// What the store keeps of a conversation besides its turns, as JSON.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    choice: Choice,
    /// The last reply's commands, for the Run window and for `/sh` alone.
    offers: Vec<Offer>,
    blocks: Vec<Offer>,
    /// The entry that `/new` made, and the jobs that were sent since.
    began_at: Option<JobId>,
    sent: BTreeSet<JobId>,
}

impl Agents {
    pub fn new(saved: Saved) -> Self {
        Self {
            client: RefCell::default(),
            configured: RefCell::default(),
            chat: Thread::new(&conversation::ROLE),
            assistant: Thread::new(&assistant::ROLE),
            saved: RefCell::new(saved),
            approvals: RefCell::default(),
            attached: RefCell::default(),
            unseen: Cell::default(),
            sending: Mutex::new(()),
            auto: auto::AutoRun::default(),
            fetched: RefCell::default(),
        }
    }

    pub fn state(&self) -> AgentState {
        AgentState {
            doing: self.chat.doing().or(self.assistant.doing()),
            approval: self.approvals.borrow().first().map(|(entry, _)| *entry),
            attached: self.attached.borrow().clone(),
            offers: self.saved.borrow().offers.clone(),
            has_queue: self.auto.has_queue(),
            began_at: self.saved.borrow().began_at,
            ..self.configured.borrow().clone()
        }
    }

    pub fn activity(&self) -> AgentActivity {
        match self.unseen.get() {
            _ if !self.approvals.borrow().is_empty() => AgentActivity::Asking,
            AgentActivity::UnseenRunCard => AgentActivity::UnseenRunCard,
            _ if self.chat.is_busy() || self.assistant.is_busy() => AgentActivity::Replying,
            unseen => unseen,
        }
    }

    pub fn client(&self) -> Option<Rc<Origin>> {
        self.client.borrow().clone()
    }
}

impl Tab {
    /// A TUI has come to the tab, or has typed in it.
    pub fn take_client(&self, origin: &Rc<Origin>) {
        let before = self.agents.client.replace(Some(origin.clone()));
        if before.is_none_or(|before| !Rc::ptr_eq(&before, origin)) {
            self.daemon.journal.put(Kind::Client, self.id.0, &**origin);
            _ = self.settings();
        }
    }

    pub fn mark_agents_seen(&self) {
        if self.agents.unseen.take() != AgentActivity::Idle {
            self.changed();
        }
    }

    /// Reads those of the last client, and shows clients what has changed in them.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let client = self.agents.client().context("no client has attached to this tab yet")?;
        let settings = Settings::load(&client, self);
        let target = settings.target(&self.choice()).ok();
        let configured = AgentState {
            name: target.as_ref().map(provider::Target::agent_name),
            model: target.map(|target| target.model.unwrap_or(target.provider.id().into())),
            switches: settings.switches(),
            ..AgentState::default()
        };
        if self.agents.configured.replace(configured) != *self.agents.configured.borrow() {
            self.changed();
        }
        Ok(settings)
    }

    /// The conversation's agent.
    pub fn agent(&self) -> Agent {
        let name = self.agents.configured.borrow().name.clone();
        Agent { name: name.unwrap_or("the agent".into()), via: Via::Tab(self.id) }
    }

    /// Ends the turns under way, and what auto-run has yet to start.
    pub async fn cancel_agents(&self) {
        auto::cancel(self);
        self.agents.chat.cancel().await;
        self.agents.assistant.cancel().await;
    }

    pub fn holds_secret(&self, line: &str) -> bool {
        self.settings().is_ok_and(|settings| settings.masker().mask(line) != line)
    }

    fn choice(&self) -> Choice {
        self.agents.saved.borrow().choice.clone()
    }

    fn change_saved(&self, change: impl FnOnce(&mut Saved)) {
        let mut saved = self.agents.saved.borrow().clone();
        change(&mut saved);
        if self.agents.saved.replace(saved.clone()) != saved && !self.closed.is_cancelled() {
            self.daemon.database.save_conversation(self.id, saved);
            self.changed();
        }
    }

    /// Tells every client, unless someone can see the transcript.
    fn call_user(&self, reason: String) {
        if self.foreground().is_some()
            || self.viewers().iter().all(|viewer| !viewer.has_focus.get())
        {
            for viewer in self.daemon.tabs.borrow().iter().flat_map(|tab| tab.viewers()) {
                viewer.tell(Update::Called(self.id, reason.clone()));
            }
        }
    }
}
