//! How the daemon's updates change what the TUI knows.

use kward_proto::agent::{AgentState, Entry};
use kward_proto::session::Update;
use kward_proto::tab::Draft;

use super::composer::Composer;
use super::finder::Finder;
use super::state::{MIN_SIZE, Overlay, State};
use super::transcript::Transcript;
use super::view;

impl State {
    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Tabs(tabs) => {
                let foreground = self.tab().and_then(|tab| tab.foreground);
                self.tabs = tabs;
                self.has_typed_text &= self
                    .tab()
                    .and_then(|tab| tab.foreground)
                    .is_none_or(|now| Some(now) == foreground);
            }
            Update::Opened(tab, draft)
                if std::mem::take(&mut self.is_resuming) && self.active == Some(tab) =>
            {
                // The draft here is the newer one, and goes to the daemon if they differ.
                (self.transcript, self.agent, self.saved_draft) =
                    (Transcript::default(), AgentState::default(), draft);
                self.selection = None;
            }
            Update::Opened(tab, draft) => {
                let draft = if self.is_read_only { Draft::default() } else { draft };
                (self.active, self.transcript, self.scroll) =
                    (Some(tab), Transcript::default(), None);
                (self.selected, self.selection, self.paused, self.agent) = Default::default();
                (self.composer, self.saved_draft, self.overlay) =
                    (Composer::new(draft.clone()), draft, Overlay::None);
            }
            Update::Card(info, runs) => {
                self.give_keys_if_asked(&info);
                self.transcript.set_info(info, runs);
            }
            Update::Shown(card) if std::mem::take(&mut self.selects_shown) => {
                self.select(Some(card))
            }
            Update::Shown(card) => self.scroll = view::revealing(self, card),
            Update::Attention(job) => self.call_for_attention(&job),
            Update::Jobs(jobs) => {
                let name = |position: usize| {
                    self.tabs
                        .get(position - 1)
                        .map(|tab| crate::rows::shorten(&tab.name, 16))
                        .unwrap_or_default()
                };
                self.overlay = Overlay::Finder(Box::new(Finder::of_jobs(
                    jobs.into_iter().map(|(job, tab)| (job, name(tab))).collect(),
                )));
            }
            Update::CompleteFrom(job) => self.transcript.complete_from = job,
            Update::Agent(agent) => self.set_agent(agent),
            Update::Appended(reply, text) => {
                self.transcript.append(reply, &text, self.size.cols.max(MIN_SIZE.cols).into())
            }
            Update::Preview(title, text) => self.show_preview(title, &text),
            Update::Models { choices, is_first } => self.show_models(choices, is_first),
            Update::Prepared(tab, command) => self.take_prepared(tab, command),
            Update::Called(tab, news) => self.call_to_tab(tab, &news, ""),
            Update::Removed(job) | Update::Entry(job, Entry::Dismissed(_)) => {
                self.transcript.remove(job);
                self.scroll.take_if(|position| position.card == job);
                self.selected.take_if(|card| *card == job);
            }
            Update::Entry(id, entry) => self.transcript.set_entry(id, entry),
            Update::Frame(frame) => self.transcript.apply(frame),
            Update::Lines(job, lines) => self.transcript.add_lines(job, lines),
            Update::Scrollback(job, lines) => self.use_scrollback(job, lines),
            Update::Outcome(outcome) => {
                let line = self.unanswered.pop_front().unwrap_or_default();
                if let Err(reason) = outcome {
                    self.insert(&line);
                    self.warn(reason);
                }
            }
            Update::Notice(problem) => self.warn(problem),
            Update::Alert(alert) => self.alerts.push(alert),
            Update::Unread(text) => self.insert(text.trim_matches('\n')),
            Update::History(history) => (self.history, self.has_history) = (history, true),
            Update::Remembered(mode, line) => self.history.add(mode, line),
            Update::Completions(line, completions) => {
                self.composer.complete(self.mode(), &line, completions)
            }
            Update::Closed(reason) => self.farewell = Some(format!("Kward has closed: {reason}.")),
        }
    }
}
