//! A turn: asking the model, showing its reply and running its tools, until it has had its say.

use std::rc::Rc;
use std::time::{Duration, Instant};

use kward_proto::agent::{AgentActivity, Entry};
use kward_proto::ids::JobId;
use kward_proto::label;
use tokio_util::sync::CancellationToken;

use super::history::{self, Turn};
use super::provider::{Cause, Ending, Failure, Http, Prompt, Reply, Target};
use super::secrets::Masker;
use super::thread::{Role, Thread};
use super::{Settings, run_cards, send, tools};
use crate::tab::Tab;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// The user is told of a longer one, and can choose another model meanwhile.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Rounds of tools for one message, as a brake on a model that goes in circles.
const MAX_ROUNDS: usize = 25;
/// What a power cut can cost a reply.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub struct Context {
    pub tab: Rc<Tab>,
    pub role: &'static Role,
    pub settings: Settings,
    pub masker: Masker,
    pub name: String,
    /// The user's latest words.
    pub request: String,
}

struct Talk {
    context: Context,
    target: Target,
    reply: Reply,
    /// Where the reply is shown, once it has text.
    entry: Option<JobId>,
    /// What the model has said since it last had its say, between its tools.
    texts: Vec<String>,
    forwarded: Vec<JobId>,
    has_tools: bool,
    may_reason: bool,
}

/// Why a turn has ended early.
enum Problem {
    Provider(Failure),
    Other(String),
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self::Provider(failure)
    }
}

pub async fn run(
    tab: Rc<Tab>,
    role: &'static Role,
    settings: Settings,
    target: Target,
    cancel: CancellationToken,
) {
    let (masker, name) = (settings.masker(), target.agent_name());
    let context =
        Context { tab: tab.clone(), role, settings, masker, name, request: String::new() };
    let (reply, texts, forwarded) = Default::default();
    let mut talk = Talk {
        context,
        target,
        reply,
        entry: None,
        texts,
        forwarded,
        has_tools: true,
        may_reason: true,
    };
    let (outcome, thread) = (cancel.run_until_cancelled(talk.converse()).await, role.thread(&tab));
    match outcome {
        Some(Ok(())) => {}
        Some(Err(problem)) => talk.report(problem),
        None => {
            talk.reply.ending = None;
            talk.keep_reply();
            talk.context.show(Entry::Remark("Cancelled.".into()));
        }
    }
    talk.offer_commands(false);
    thread.take_inbox(&tab);
    for job in talk.forwarded.into_iter().chain(thread.forwarded.take()) {
        tracing::warn!(%job, "a result was not answered; it stays in the conversation");
    }
    if tab.agents.unseen.get() == AgentActivity::Idle {
        tab.agents.unseen.set(AgentActivity::UnseenReply);
    }
    thread.set_doing(&tab, None);
}

impl Context {
    pub fn thread(&self) -> &Thread {
        self.role.thread(&self.tab)
    }

    pub fn show(&self, entry: Entry) -> JobId {
        self.tab.add_entry(entry, self.role.is_conversation)
    }

    fn set_doing(&self, doing: String) {
        self.thread().set_doing(&self.tab, Some(doing));
    }
}

impl Talk {
    async fn converse(&mut self) -> Result<(), Problem> {
        let (tab, role) = (self.context.tab.clone(), self.context.role);
        let thread = role.thread(&tab);
        self.take_inbox();
        let http = Http::new(&self.target, &self.context.settings.environment).await?;
        self.find_model(&http).await?;
        let mut rounds = 0;
        loop {
            if self.take_inbox() {
                rounds = 0;
            }
            self.ask(&http).await?;
            self.forwarded.drain(..).for_each(|job| tracing::info!(%job, "a result was delivered"));
            self.check_ending()?;
            self.keep_reply();
            let calls = history::open_calls(&thread.turns.borrow());
            if calls.is_empty() {
                self.offer_commands(true);
            }
            if calls.is_empty() && thread.inbox.borrow().is_empty() {
                return Ok(());
            }
            rounds += 1;
            if rounds > MAX_ROUNDS && !calls.is_empty() {
                return Err(Problem::Other(format!(
                    "{} has used its tools {MAX_ROUNDS} times in a row. /retry lets it go on.",
                    self.context.name
                )));
            }
            for call in calls {
                let output = tools::run(&self.context, &call).await;
                thread.push(&tab, Turn::Result { call: call.id, output });
            }
        }
    }

    /// Returns whether there was a message.
    fn take_inbox(&mut self) -> bool {
        let (thread, tab) = (self.context.thread(), &self.context.tab);
        self.forwarded.append(&mut thread.forwarded.borrow_mut());
        let words = thread.take_inbox(tab);
        while thread.turns.borrow().iter().map(Turn::size).sum::<usize>() > thread.role.max_bytes
            && self.shorten()
        {}
        if !words.is_empty() {
            self.context.request = words.join("\n");
        }
        !words.is_empty()
    }

    async fn find_model(&mut self, http: &Http) -> Result<(), Problem> {
        let provider = self.target.provider;
        if self.target.model.is_none() && provider.is_local() {
            self.target.model = http.models(&self.target).await?.into_iter().next();
        }
        let missing = || {
            format!(
                "{} has no model to use: choose one with /model, or set {}_model.",
                provider.name,
                provider.id()
            )
        };
        self.target.model.as_ref().map(drop).ok_or_else(|| Problem::Other(missing()))
    }

    /// Tries again for as long as that may help, and nothing has been shown.
    async fn ask(&mut self, http: &Http) -> Result<(), Failure> {
        let mut retries = 0;
        loop {
            self.context.set_doing(format!("{} is thinking", self.context.name));
            let Err(failure) = self.stream(http).await else { return Ok(()) };
            let pause = failure.retry_after.unwrap_or(FIRST_PAUSE * (1 << retries));
            let needs_reasoning =
                self.target.effort.as_ref().is_some_and(|effort| effort != "none");
            match failure.cause {
                _ if self.entry.is_some() => return Err(failure),
                Cause::NoTools if self.has_tools => self.has_tools = false,
                Cause::NoReasoning if self.may_reason && !needs_reasoning => {
                    self.may_reason = false
                }
                Cause::TooLong if self.shorten() => {}
                cause if cause.may_pass() && retries < RETRIES && pause <= LONGEST_PAUSE => {
                    retries += 1;
                    tracing::warn!(
                        provider = self.target.provider.id(),
                        ?cause,
                        retries,
                        "a request failed; trying again"
                    );
                    self.context.set_doing(format!(
                        "{}; trying again in {}",
                        failure.summary(&self.target),
                        label::duration(pause)
                    ));
                    tokio::time::sleep(pause).await;
                }
                _ => return Err(failure),
            }
        }
    }

    async fn stream(&mut self, http: &Http) -> Result<(), Failure> {
        let Self { context, target, reply, entry, .. } = self;
        let request = http.request(&Prompt {
            target,
            system: context.role.system,
            turns: &context.thread().turns.borrow(),
            tools: if self.has_tools { context.role.tools } else { &[] },
            may_reason: self.may_reason,
        });
        *reply = Reply::default();
        let mut saved_at = Instant::now();
        let show = |text: &str| match *entry {
            Some(entry) => {
                context.tab.append_to_reply(entry, text);
                if saved_at.elapsed() > SAVE_EVERY {
                    context.tab.save_entry(entry);
                    saved_at = Instant::now();
                }
            }
            None if text.trim().is_empty() => {}
            None => {
                *entry = Some(
                    context.show(Entry::Reply { agent: context.name.clone(), text: text.into() }),
                );
                context.set_doing(format!("{} is replying", context.name));
            }
        };
        Http::stream(request, target, reply, show).await
    }

    fn shorten(&self) -> bool {
        const REMARK: &str = "Older parts are left out from here on, to fit the model's context.";
        let Context { tab, role, .. } = &self.context;
        let is_shorter = self.context.thread().rewrite(tab, history::shorten);
        let remark = Entry::Remark(REMARK.into());
        if is_shorter
            && role.is_conversation
            && tab.cards().entries.values().next_back().is_none_or(|last| last.entry != remark)
        {
            self.context.show(remark);
        }
        is_shorter
    }

    fn check_ending(&mut self) -> Result<(), Problem> {
        let (name, has_text) = (self.context.name.clone(), self.entry.is_some());
        Err(Problem::Other(match self.reply.ending {
            Some(Ending::Refusal) => format!("{name} refused to answer. {}", self.take_back()),
            Some(Ending::Length) if has_text => {
                self.keep_reply();
                "The reply was cut short at the model's length limit.".into()
            }
            Some(Ending::Length) => format!(
                "{name} reached its length limit before it said anything. Lower the reasoning effort with /model, then /retry."
            ),
            // After a tool, there may be nothing left to say.
            _ if self.reply.is_empty()
                && matches!(self.context.thread().turns.borrow().last(), Some(Turn::User(_))) =>
            {
                format!("{name} sent an empty reply. /retry asks again.")
            }
            _ => return Ok(()),
        }))
    }

    /// Adds the reply to the thread, as far as it has come.
    fn keep_reply(&mut self) {
        self.close_entry();
        let (thread, tab) = (self.context.thread(), &self.context.tab);
        let calls_so_far =
            thread.turns.borrow().iter().filter(|turn| matches!(turn, Turn::Result { .. })).count();
        let said = std::mem::take(&mut self.reply).into_said(&self.target, calls_so_far);
        if !said.text.trim().is_empty() || !said.calls.is_empty() {
            thread.push(tab, Turn::Model(said));
        }
    }

    fn close_entry(&mut self) {
        if let Some(entry) = self.entry.take() {
            self.context.tab.save_entry(entry);
            self.texts.push(self.reply.text.clone());
        }
    }

    fn offer_commands(&mut self, is_complete: bool) {
        let texts = std::mem::take(&mut self.texts);
        if self.context.role.is_conversation && !texts.is_empty() {
            run_cards::offer_from_reply(&self.context, &texts, is_complete);
        }
    }

    /// A message that cannot be answered would make every later one fail too.
    fn take_back(&self) -> String {
        let (thread, tab) = (self.context.thread(), self.context.tab.clone());
        let dropped = thread.rewrite(&tab, |turns| {
            turns.split_off(turns.iter().rposition(Turn::is_answer).map_or(0, |last| last + 1))
        });
        let (turns, inbox) = (thread.turns.borrow(), thread.inbox.borrow());
        let is_gone = |job: &JobId| {
            !turns
                .iter()
                .filter_map(Turn::message)
                .chain(&*inbox)
                .any(|kept| kept.jobs.contains(job))
        };
        let messages = dropped.iter().filter_map(Turn::message);
        let jobs: Vec<_> =
            messages.clone().flat_map(|message| message.jobs.clone()).filter(is_gone).collect();
        tokio::task::spawn_local(async move { send::withdraw(&tab, jobs).await });
        match messages.count() {
            ..=1 => "That message is left out of the conversation; Up recalls it.".into(),
            count => format!(
                "The {count} messages since the last reply are left out of the conversation; Up recalls them."
            ),
        }
    }

    fn report(&mut self, problem: Problem) {
        self.close_entry();
        let text = match problem {
            Problem::Other(text) => text,
            Problem::Provider(failure) => {
                tracing::warn!(provider = self.target.provider.id(), cause = ?failure.cause, "a request failed");
                let next = if failure.cause == Cause::TooLong {
                    self.take_back()
                } else {
                    "Your message is kept: /retry asks again.".into()
                };
                format!("{} {next}", failure.explain(&self.target, &self.context.masker))
            }
        };
        self.context.show(Entry::Problem(text));
    }
}
