//! A tab's agents on their way from one worker to the next. A stream cannot be passed on, so a
//! reply that was under way is asked for again.

use std::rc::Rc;

use kward_proto::agent::{AgentActivity, Entry};
use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use serde::{Deserialize, Serialize};

use super::auto::{self, SavedAutoRun};
use super::history::Turn;
use super::{Agents, conversation};
use crate::journal::{Inherited, Kind};
use crate::tab::Tab;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The conversation, then the assistant. This is all that there is after a crash.
    were_busy: [bool; 2],
    assistant: Vec<Turn>,
    attached: Vec<JobId>,
    unseen: AgentActivity,
    auto: SavedAutoRun,
}

impl Agents {
    pub async fn finish_sending(&self) {
        drop(self.sending.lock().await);
    }

    fn busy(&self) -> [bool; 2] {
        [self.chat.is_busy(), self.assistant.is_busy()]
    }
}

impl Tab {
    pub(super) fn journal_agents(&self) {
        if !self.closed.is_cancelled() {
            self.daemon.journal.put(
                Kind::Agents,
                self.id.0,
                &Record { were_busy: self.agents.busy(), ..Record::default() },
            );
        }
    }

    pub fn hand_over_agents(&self) {
        let agents = &self.agents;
        [&agents.chat, &agents.assistant]
            .into_iter()
            .filter(|thread| thread.is_busy())
            .for_each(|thread| drop(thread.take_inbox(self)));
        let reply = self
            .cards()
            .entries
            .iter()
            .rfind(|(_, kept)| matches!(kept.entry, Entry::Reply { .. }))
            .map(|(id, _)| *id);
        reply.filter(|_| agents.chat.is_busy()).inspect(|reply| self.save_entry(*reply));
        let record = Record {
            were_busy: agents.busy(),
            assistant: agents.assistant.turns.take(),
            attached: agents.attached.take(),
            unseen: agents.unseen.get(),
            auto: agents.auto.save(),
        };
        self.daemon.journal.put(Kind::Agents, self.id.0, &record);
    }

    pub fn take_over_agents(self: &Rc<Self>, journal: &mut Inherited, has_crashed: bool) {
        journal
            .take::<Origin>(Kind::Client, self.id.0)
            .into_iter()
            .for_each(|origin| self.take_client(&Rc::new(origin)));
        let Some(record) = journal.take::<Record>(Kind::Agents, self.id.0) else { return };
        self.agents.assistant.turns.replace(record.assistant);
        self.agents.attached.replace(record.attached);
        self.agents.unseen.set(record.unseen);
        let tab = self.clone();
        tokio::task::spawn_local(async move {
            auto::resume(&tab, record.auto).await;
            for thread in [&tab.agents.chat, &tab.agents.assistant]
                .into_iter()
                .zip(record.were_busy)
                .filter_map(|(thread, was_busy)| was_busy.then_some(thread))
            {
                let is_stored = thread.role.is_conversation;
                // A reply may be what crashed the worker, and each try costs money.
                let entry = match !has_crashed
                    && conversation::ask_again(&tab, thread).await.is_ok()
                {
                    true => {
                        Entry::Remark("The daemon restarted, so the model is asked again.".into())
                    }
                    false if is_stored => Entry::Problem(
                        "The reply was lost with the daemon's worker. /retry asks again.".into(),
                    ),
                    false => Entry::Problem(
                        "The shell assistant's turns were lost with the daemon's worker.".into(),
                    ),
                };
                tab.add_entry(entry, is_stored);
            }
        });
    }
}
