//! One line of talk with a model, and the messages that wait to join it.

use std::cell::RefCell;
use std::rc::Rc;

use kward_proto::ids::JobId;
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::CancellationToken;

use super::Settings;
use super::history::{self, Message, Quote, Turn};
use super::provider::Target;
use super::tools::Tool;
use crate::tab::Tab;

/// How the conversation and the shell assistant differ.
pub struct Role {
    /// It never changes, since providers bind reasoning to it.
    pub system: &'static str,
    pub tools: &'static [Tool],
    /// It is stored, and its replies can hand the user commands.
    pub is_conversation: bool,
    /// Past this, the older half goes without waiting for the provider to complain.
    pub max_bytes: usize,
}

pub struct Thread {
    pub role: &'static Role,
    pub turns: RefCell<Vec<Turn>>,
    loaded: OnceCell<()>,
    pub inbox: RefCell<Vec<Message>>,
    /// The jobs in the inbox that went by a switch. The daemon's log tells what became of them.
    pub forwarded: RefCell<Vec<JobId>>,
    /// What the turn under way is doing.
    doing: watch::Sender<Option<String>>,
    cancel: RefCell<CancellationToken>,
}

impl Role {
    pub fn thread<'a>(&self, tab: &'a Tab) -> &'a Thread {
        if self.is_conversation { &tab.agents.chat } else { &tab.agents.assistant }
    }
}

impl Thread {
    pub fn new(role: &'static Role) -> Self {
        let (turns, loaded, inbox, forwarded, cancel) = Default::default();
        Self { role, turns, loaded, inbox, forwarded, doing: watch::Sender::new(None), cancel }
    }

    /// Stored turns are read when they are first needed.
    pub async fn load(&self, tab: &Tab) {
        let read = async || {
            if self.role.is_conversation {
                self.turns.replace(tab.daemon.database.turns(tab.id).await);
            }
        };
        self.loaded.get_or_init(read).await;
    }

    /// The message joins the turn under way, or else begins one.
    pub fn post(
        &self,
        tab: &Rc<Tab>,
        message: Option<Message>,
        settings: Settings,
        target: Target,
    ) {
        self.inbox.borrow_mut().extend(message);
        if !self.is_busy() {
            self.set_doing(tab, Some(format!("{} is thinking", target.agent_name())));
            let cancel = tab.closed.child_token();
            self.cancel.replace(cancel.clone());
            tokio::task::spawn_local(super::turn::run(
                tab.clone(),
                self.role,
                settings,
                target,
                cancel,
            ));
        }
    }

    pub async fn cancel(&self) {
        self.cancel.borrow().cancel();
        _ = self.doing.subscribe().wait_for(Option::is_none).await;
    }

    pub fn is_busy(&self) -> bool {
        self.doing.borrow().is_some()
    }

    pub fn doing(&self) -> Option<String> {
        self.doing.borrow().clone()
    }

    pub fn set_doing(&self, tab: &Tab, doing: Option<String>) {
        self.doing.send_replace(doing);
        tab.journal_agents();
        tab.changed();
    }

    pub fn is_unanswered(&self) -> bool {
        !self.is_busy() && self.turns.borrow().last().is_some_and(|last| !last.is_answer())
    }

    /// Gives every call its result, then takes in the inbox. Returns the user's own words from it.
    pub fn take_inbox(&self, tab: &Tab) -> Vec<String> {
        let open = history::open_calls(&self.turns.borrow());
        for call in open {
            self.push(
                tab,
                Turn::Result {
                    call: call.id,
                    output: Quote::remark("This was cancelled before it had a result."),
                },
            );
        }
        let take = |message: Message| {
            let text = message.text.clone();
            // Someone who types an unanswered question again means it once.
            let turn = Turn::User(message);
            if self.turns.borrow().last() != Some(&turn) {
                self.push(tab, turn);
            }
            text
        };
        self.inbox.take().into_iter().map(take).collect()
    }

    pub fn push(&self, tab: &Tab, turn: Turn) {
        if self.is_stored(tab) {
            tab.daemon.database.add_turns(tab.id, vec![turn.clone()], false);
        }
        self.turns.borrow_mut().push(turn);
    }

    pub fn rewrite<T>(&self, tab: &Tab, change: impl FnOnce(&mut Vec<Turn>) -> T) -> T {
        let result = change(&mut self.turns.borrow_mut());
        if self.is_stored(tab) {
            tab.daemon.database.add_turns(tab.id, self.turns.borrow().clone(), true);
        }
        result
    }

    fn is_stored(&self, tab: &Tab) -> bool {
        self.role.is_conversation && !tab.closed.is_cancelled()
    }
}
