//! Run cards: offering, starting and dismissing them.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context as _, anyhow, bail, ensure};
use kward_proto::agent::{Agent, AgentActivity, Entry, Hold, Offer, RunCard, Suggested};
use kward_proto::ids::JobId;
use kward_proto::job::Origin;
use kward_proto::session::Launch;

use super::commands::{self, Place, Source};
use super::turn::Context;
use super::{Settings, auto};
use crate::job::{self, Command, Job, Start};
use crate::tab::Tab;

const MAX_OFFERS: usize = 8;
const MAX_BLOCKS: usize = 4;
/// From one reply, and from MCP clients while nobody deals with them.
const MAX_CARDS: usize = 100;

/// `replies` are the texts of the turn that has just ended. If it ended early, its commands may
/// be half a plan, so they are only listed.
pub(super) fn offer_from_reply(context: &Context, replies: &[String], is_complete: bool) {
    let tab = &context.tab;
    let mut found = commands::find(
        replies,
        &Place { path: context.settings.environment.path(), workspace: &tab.workspace },
    );
    if !is_complete {
        found.iter_mut().for_each(|(source, _)| *source = Source::ShellBlock.max(*source));
    }
    // Auto-run must not pass over a step, so it gets only those before the first that is refused.
    let (mut cards, mut is_chain_whole) = (Vec::new(), true);
    for (_, offer) in
        found.iter_mut().filter(|(source, _)| *source == Source::RunBlock).take(MAX_CARDS)
    {
        match commands::check(&offer.command) {
            Ok(()) if auto::has_in_hand(tab, &offer.command) => {}
            Ok(()) => offer.card = Some(add(tab, offer, tab.agent(), tab.workspace.clone())),
            Err(cause) => {
                is_chain_whole = false;
                context.show(Entry::Problem(format!("A command was not offered: {cause}.")));
            }
        }
        cards.extend(offer.card.filter(|_| is_chain_whole));
    }
    found.retain(|(_, offer)| commands::check(&offer.command).is_ok());
    let blocks = found.iter().filter(|(source, _)| *source == Source::ShellBlock);
    tab.change_saved(|saved| {
        saved.blocks = blocks.take(MAX_BLOCKS).map(|(_, offer)| offer.clone()).collect();
        saved.offers = found.iter().take(MAX_OFFERS).map(|(_, offer)| offer.clone()).collect();
    });
    // A switch may have changed while the reply was written.
    if !cards.is_empty() && tab.settings().is_ok_and(|settings| settings.switches().run) {
        auto::enqueue(tab, tab.agent(), cards);
    }
}

/// `/sh` alone. These never start by themselves.
pub fn offer_blocks(tab: &Tab) -> anyhow::Result<()> {
    let mut blocks = tab.agents.saved.borrow().blocks.clone();
    ensure!(
        !blocks.is_empty(),
        "write it as /sh COMMAND; the last reply has no plain shell block to offer"
    );
    ensure!(
        blocks.iter().all(|block| block.card.is_none()),
        "the last reply's shell blocks have their cards already"
    );
    blocks
        .iter_mut()
        .for_each(|block| block.card = Some(add(tab, block, tab.agent(), tab.workspace.clone())));
    tab.change_saved(|saved| {
        for offer in &mut saved.offers {
            offer.card = offer.card.or(blocks
                .iter()
                .find(|block| block.command == offer.command)
                .and_then(|block| block.card));
        }
        saved.blocks = blocks;
    });
    Ok(())
}

/// From an MCP client. It runs where the client works, which may be below the workspace.
pub fn suggest(
    tab: &Rc<Tab>,
    by: Agent,
    command: &str,
    title: &str,
    origin: &Origin,
) -> anyhow::Result<JobId> {
    commands::check(command).map_err(|cause| anyhow!("the command was not offered: {cause}"))?;
    let offer = Offer {
        command: command.trim_matches(['\n', ' ']).into(),
        title: commands::title(title),
        card: None,
    };
    let own_card = |(id, kept): (&JobId, &crate::tab::Kept)| match &kept.entry {
        Entry::RunCard(card) if card.suggested.by == by => {
            Some((*id, card.command == offer.command && card.cwd == origin.cwd))
        }
        _ => None,
    };
    let open: Vec<_> = tab.cards().entries.iter().filter_map(own_card).collect();
    if let Some((card, _)) = open.iter().find(|(_, is_same)| *is_same) {
        return Ok(*card);
    }
    ensure!(
        open.len() < MAX_CARDS,
        "{MAX_CARDS} cards wait for the user already, which is the limit"
    );
    let card = add(tab, &offer, by.clone(), origin.cwd.clone());
    tab.agents.unseen.set(AgentActivity::UnseenRunCard);
    tab.changed();
    tab.call_user(format!("{} suggests a command", by.name));
    // Without a client this only queues it. That client's own switches decide later.
    let switches = tab.settings().unwrap_or_else(|_| Settings::load(origin, tab)).switches();
    if switches.run && switches.run_mcp {
        auto::enqueue(tab, by, vec![card]);
    }
    Ok(card)
}

fn add(tab: &Tab, offer: &Offer, by: Agent, cwd: PathBuf) -> JobId {
    let suggested = Suggested { title: offer.title.clone(), by };
    tab.add_entry(
        Entry::RunCard(RunCard { command: offer.command.clone(), cwd, suggested, hold: None }),
        true,
    )
}

pub fn find(tab: &Tab, id: JobId) -> Option<RunCard> {
    match &tab.cards().entries.get(&id)?.entry {
        Entry::RunCard(card) => Some(card.clone()),
        _ => None,
    }
}

/// The job takes the card's place.
pub async fn start(tab: &Rc<Tab>, id: JobId, origin: &Origin) -> anyhow::Result<Rc<Job>> {
    let card = find(tab, id).filter(|card| card.hold != Some(Hold::Starting));
    let card = card.context("that card has been started or dismissed")?;
    set_hold(tab, id, Some(Hold::Starting));
    let start = Start::new(Launch::Card, Command::Line(card.command.into()), origin, card.cwd);
    let started = job::start(tab, Start { run_card: Some((id, card.suggested)), ..start }).await;
    set_hold(tab, id, None);
    started
}

pub fn dismiss(tab: &Tab, id: JobId) -> anyhow::Result<()> {
    match find(tab, id) {
        Some(card) if card.hold != Some(Hold::Starting) => {
            tab.replace_entry(id, Entry::Dismissed(card.suggested.by))
        }
        _ => bail!("only a Run card that has not been started can be dismissed"),
    }
    tab.save_entry(id);
    tab.change_saved(|saved| {
        saved.offers.iter_mut().for_each(|offer| _ = offer.card.take_if(|card| *card == id))
    });
    tab.changed();
    Ok(())
}

/// A hold is never stored.
pub(super) fn set_hold(tab: &Tab, id: JobId, hold: Option<Hold>) {
    if let Some(card) = find(tab, id).filter(|card| card.hold != hold) {
        tab.replace_entry(id, Entry::RunCard(RunCard { hold, ..card }));
        tab.changed();
    }
}
