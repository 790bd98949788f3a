//! The switches, and starting Run cards by themselves.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Context;
use kward_proto::agent::{Agent, Entry, Hold, STARTS_AN_HOUR, Switch, Via};
use kward_proto::ids::JobId;
use kward_proto::job::State;
use kward_proto::risk::risks;
use serde::{Deserialize, Serialize};

use super::run_cards::{self, set_hold};
use crate::job::Job;
use crate::tab::Tab;

#[derive(Default)]
pub struct AutoRun {
    chains: RefCell<Vec<Rc<Chain>>>,
    starts: RefCell<VecDeque<Instant>>,
}

/// Cards that run one after another, for as long as each succeeds.
#[derive(Clone, Serialize, Deserialize)]
struct Chain {
    by: Agent,
    /// The card whose job it waits for.
    running: Cell<Option<JobId>>,
    waiting: RefCell<VecDeque<JobId>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SavedAutoRun {
    chains: Vec<Chain>,
    ages_of_starts: Vec<Duration>,
}

enum Step {
    Started(Rc<Job>),
    Wait,
    End,
}

impl AutoRun {
    pub fn has_queue(&self) -> bool {
        self.chains.borrow().iter().any(|chain| !chain.waiting.borrow().is_empty())
    }

    pub(super) fn save(&self) -> SavedAutoRun {
        let chains = self.chains.borrow().iter().map(|chain| Chain::clone(chain)).collect();
        SavedAutoRun {
            chains,
            ages_of_starts: self.starts.borrow().iter().map(Instant::elapsed).collect(),
        }
    }

    fn take_start(&self) -> bool {
        let mut starts = self.starts.borrow_mut();
        starts.retain(|start| start.elapsed() < Duration::from_hours(1));
        let has_room = starts.len() < STARTS_AN_HOUR;
        starts.extend(has_room.then(Instant::now));
        has_room
    }
}

pub fn set_switch(tab: &Tab, switch: Switch, is_on: bool) -> anyhow::Result<()> {
    let file = tab.settings()?.file;
    file.save_switch(switch.key(), is_on)
        .with_context(|| format!("cannot save the switch in {}", file.path.display()))?;
    for tab in tab.daemon.tabs.borrow().iter() {
        _ = tab.settings();
        if switch == Switch::Run && !is_on {
            cancel(tab);
        }
    }
    Ok(())
}

/// An agent has one chain, so its later cards never overtake its earlier ones.
pub(super) fn enqueue(tab: &Rc<Tab>, by: Agent, cards: Vec<JobId>) {
    cards.iter().for_each(|card| set_hold(tab, *card, Some(Hold::Queued)));
    let mut chains = tab.agents.auto.chains.borrow_mut();
    match chains.iter().find(|chain| chain.by.is(&by)) {
        Some(chain) => chain.waiting.borrow_mut().extend(cards),
        None => {
            let chain = Rc::new(Chain {
                by,
                running: Cell::new(None),
                waiting: RefCell::new(cards.into()),
            });
            chains.push(chain.clone());
            tokio::task::spawn_local(run(tab.clone(), chain));
        }
    }
}

pub(super) async fn resume(tab: &Rc<Tab>, saved: SavedAutoRun) {
    tab.agents.auto.starts.replace(
        saved
            .ages_of_starts
            .into_iter()
            .filter_map(|age| Instant::now().checked_sub(age))
            .collect(),
    );
    for Chain { by, running, waiting } in saved.chains {
        let cards: Vec<_> = running.get().into_iter().chain(waiting.take()).collect();
        for card in &cards {
            tab.daemon.tab_of_card(*card).await;
        }
        enqueue(tab, by, cards);
    }
}

/// Whether auto-run has a command in hand, or has run it and the model has yet to see the result.
/// A model that answers one result often repeats the steps that follow it.
pub(super) fn has_in_hand(tab: &Tab, command: &str) -> bool {
    let (chains, cards) = (tab.agents.auto.chains.borrow(), tab.cards());
    let own = chains.iter().filter(|chain| chain.by.via != Via::Mcp);
    let mut held =
        own.flat_map(|chain| chain.running.get().into_iter().chain(chain.waiting.borrow().clone()));
    let is_it = |job: &Rc<Job>| job.info().command == command;
    held.any(|card| {
        cards.runs(card).iter().any(is_it)
            || run_cards::find(tab, card).is_some_and(|card| card.command == command)
    }) || tab.agents.chat.forwarded.borrow().iter().any(|job| {
        tab.daemon.job(*job).is_ok_and(|job| job.info().sharing.suggested.is_some() && is_it(&job))
    })
}

/// Someone who writes again instead of running a warned command has left that plan.
pub(super) fn leave_pause(tab: &Tab) {
    let is_risky = |card: &JobId| {
        run_cards::find(tab, *card).is_some_and(|card| card.hold == Some(Hold::Risky))
    };
    let is_paused = |chain: &&Rc<Chain>| {
        chain.by.via != Via::Mcp && chain.waiting.borrow().front().is_some_and(is_risky)
    };
    tab.agents.auto.chains.borrow().iter().filter(is_paused).for_each(|chain| chain.release(tab));
}

/// What runs goes on, and what waits is left to the user.
pub(super) fn cancel(tab: &Tab) {
    tab.agents.auto.chains.borrow().iter().for_each(|chain| chain.release(tab));
}

async fn run(tab: Rc<Tab>, chain: Rc<Chain>) {
    let mut changes = tab.daemon.tabs_changed.subscribe();
    while let Some(card) = { chain.waiting.borrow().front().copied() } {
        match chain.step(&tab, card).await {
            Step::Started(job) => {
                chain.waiting.borrow_mut().pop_front_if(|first| *first == card);
                tab.changed();
                chain.running.set(Some(card));
                job.ended().await;
                chain.running.set(None);
                if job.info().state != State::Done {
                    break;
                }
            }
            Step::Wait => _ = changes.changed().await,
            Step::End => break,
        }
    }
    chain.release(&tab);
    tab.agents.auto.chains.borrow_mut().retain(|other| !Rc::ptr_eq(other, &chain));
}

impl Chain {
    async fn step(&self, tab: &Rc<Tab>, id: JobId) -> Step {
        // The user may have started it, or dismissed it.
        let Some(card) = run_cards::find(tab, id) else {
            return tab.cards().runs(id).last().cloned().map_or(Step::End, Step::Started);
        };
        let (Some(origin), Ok(settings), false) =
            (tab.agents.client(), tab.settings(), card.hold == Some(Hold::Starting))
        else {
            return Step::Wait;
        };
        let switches = settings.switches();
        if !switches.run || (self.by.via == Via::Mcp && !switches.run_mcp) {
            return Step::End;
        }
        if !switches.run_risky && !risks(&card.command).is_empty() {
            if card.hold != Some(Hold::Risky) {
                set_hold(tab, id, Some(Hold::Risky));
                tab.call_user("Auto-run has paused at a command with a warning".into());
            }
            return Step::Wait;
        }
        if !tab.agents.auto.take_start() {
            set_hold(tab, id, Some(Hold::HourlyLimit));
            return Step::End;
        }
        run_cards::start(tab, id, &origin).await.map_or_else(
            |error| {
                tab.add_entry(Entry::Problem(format!("Auto-run has stopped: {error:#}.")), true);
                Step::End
            },
            Step::Started,
        )
    }

    fn release(&self, tab: &Tab) {
        let is_held = |id: &JobId| {
            run_cards::find(tab, *id)
                .is_some_and(|card| matches!(card.hold, Some(Hold::Queued | Hold::Risky)))
        };
        self.waiting.take().into_iter().filter(is_held).for_each(|card| set_hold(tab, card, None));
        tab.changed();
    }
}
