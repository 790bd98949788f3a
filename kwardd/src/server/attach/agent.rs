//! What a TUI user can ask of the tab's agents.

use kward_proto::agent::AgentCommand;
use kward_proto::session::{Launch, Update};

use super::Session;
use crate::agent::{approval, assistant, auto, conversation, model, run_cards, send};
use crate::job::{self, Command, Job, Start};

impl Session {
    pub(super) async fn agent_command(&mut self, command: AgentCommand) -> anyhow::Result<()> {
        let (daemon, tab, origin) = (self.daemon, &self.tab.clone(), self.origin.clone());
        tab.take_client(&origin);
        match command {
            AgentCommand::Say(text) => conversation::say(tab, &text).await?,
            AgentCommand::Ask(request) => assistant::ask(tab, &request).await?,
            AgentCommand::Retry => conversation::retry(tab).await?,
            AgentCommand::Cancel => tab.cancel_agents().await,
            AgentCommand::Answer(entry, is_allowed) => approval::answer(tab, entry, is_allowed)?,
            AgentCommand::NewConversation => conversation::begin_anew(tab).await,
            AgentCommand::Model(choice) if choice.is_empty() => {
                self.answers.push(model::list(tab, self.viewer.clone())?)
            }
            AgentCommand::Model(choice) => model::choose(tab, &choice)?,
            AgentCommand::Send(job) => send::send(tab, &*daemon.any_job(job).await?, false).await?,
            AgentCommand::Attach(job) => send::attach(tab, &*daemon.any_job(job).await?)?,
            AgentCommand::Preview(job) => {
                self.answers.push(send::preview(tab, &*daemon.any_job(job).await?).await?)
            }
            AgentCommand::Run(card) => {
                daemon.tab_of_card(card).await;
                // The Run window may name a card that has run since.
                let latest = tab.cards().runs(card).last().cloned();
                match latest {
                    Some(job) => self.rerun(&job).await?,
                    None => self.give_keys(&*run_cards::start(tab, card, &origin).await?).await,
                }
            }
            AgentCommand::RunLine(line) => {
                let start = Start::new(
                    Launch::Card,
                    Command::Line(line.into()),
                    &origin,
                    tab.workspace.clone(),
                );
                self.give_keys(&*job::start(tab, start).await?).await;
            }
            AgentCommand::Dismiss(card) => run_cards::dismiss(tab, card)?,
            AgentCommand::OfferBlocks => run_cards::offer_blocks(tab)?,
            AgentCommand::Switch(switch, is_on) => auto::set_switch(tab, switch, is_on)?,
            AgentCommand::Refresh => {
                self.answers.extend(tab.settings()?.file.problems.into_iter().map(Update::Notice))
            }
        }
        Ok(())
    }

    pub(super) async fn give_keys(&mut self, job: &Job) {
        job.tab.set_foreground(job.is_running().then_some(job.id));
        self.show(job).await;
    }
}
