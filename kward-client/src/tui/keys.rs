//! Where each key and paste goes.

use kward_proto::agent::AgentCommand;
use kward_proto::ids::JobId;
use kward_proto::screen::InputModes;
use kward_proto::session::{self, Command};
use terminput::KeyCode;

use super::pager::Outcome;
use super::state::{Overlay, Paste, State};
use super::view;
use super::{composer, finder};
use crate::keymap::{Action, Chord, Scope};
use crate::outer::input::{Input, Kind};
use crate::outer::key::Key;

const DROPPED: &str = "that was dropped, since typing is paused";
/// Keys that arrive together travel together, in frames of about this size.
const KEYS_PER_FRAME: usize = 64 << 10;

impl State {
    pub fn handle(&mut self, Input { kind, bytes }: Input) {
        match kind {
            Kind::Key(key) => self.press(key, &bytes),
            Kind::Mouse(_) if self.job_has_mouse() => self.forward(&bytes),
            Kind::Mouse(mouse) => self.mouse(mouse),
            Kind::PasteStart | Kind::Pasted | Kind::PasteEnd => self.paste(&kind, &bytes),
            Kind::Focus(has_focus) => self.focus(has_focus, &bytes),
            Kind::Other => self.forward(&bytes),
            Kind::Reply(_) => {}
        }
    }

    /// Whether the input depends on an answer that the daemon still owes.
    pub fn must_wait(&self, input: &Input) -> bool {
        let uses_completion = |key: Key| {
            matches!(
                self.keymap.find(key.into(), Scope::Composer),
                Some(Action::Submit | Action::Complete)
            )
        };
        !self.unanswered.is_empty()
            || (!self.has_history && self.offline.is_none())
            || (self.composer.awaits_completion()
                && matches!(input.kind, Kind::Key(key) if uses_completion(key)))
    }

    /// Whether handling the input would do nothing but send it to a job.
    pub fn only_forwards(&self, input: &Input) -> bool {
        let is_shortcut = |key: Key| self.keymap.find(key.into(), Scope::Always).is_some();
        let is_in_box = self.foreground().is_some_and(|card| card.has_box());
        let is_at_rest = self.notices.is_empty()
            && self.scroll.is_none()
            && self.selection.is_none()
            && !self.is_after_prefix
            && !is_in_box;
        matches!(input.kind, Kind::Key(key) if !is_shortcut(key))
            && is_at_rest
            && self.job_modes().is_some()
    }

    /// The job that input goes to, with the modes that it has asked for.
    fn job_modes(&self) -> Option<(JobId, InputModes)> {
        let card = self
            .foreground()
            .filter(|_| matches!(self.overlay, Overlay::None) && !self.is_read_only)?;
        Some((
            card.info.id,
            card.screen.as_ref().map(|screen| screen.state.modes).unwrap_or_default(),
        ))
    }

    fn press(&mut self, key: Key, bytes: &[u8]) {
        self.notices.clear();
        self.selection = None;
        if let Some(offline) = self
            .offline
            .as_mut()
            .filter(|offline| offline.needs_login && key.code == KeyCode::Enter)
        {
            return offline.wants_login = true;
        }
        let chord = Chord { after_prefix: std::mem::take(&mut self.is_after_prefix), key };
        let binding = self.keymap.find(chord, Scope::Composer);
        let is_prefix_again = chord.after_prefix
            && self.keymap.chords(Action::Prefix).any(|prefix| prefix.key == key);
        let shortcut =
            self.keymap.find(chord, Scope::Always).or(binding.filter(|_| chord.after_prefix));
        if let Some((_, modes)) = self
            .job_modes()
            .filter(|_| is_prefix_again || (shortcut.is_none() && !chord.after_prefix))
        {
            match self
                .foreground()
                .filter(|card| card.has_box())
                .map(|card| (card.info.card, card.is_on_alternate_screen()))
            {
                Some((_, false)) if key.code == KeyCode::Esc => {
                    return self.ask(Command::Background);
                }
                Some((card, _)) => {
                    self.scroll_in(card, isize::MAX);
                    self.scroll = view::revealing(self, card);
                }
                None => self.scroll = None,
            }
            self.has_typed_text |= key.text().is_some();
            // The terminal may have sent this before it left the composer's keyboard mode.
            let is_foreign = modes.kitty_flags == 0
                && modes.modify_other_keys == 0
                && bytes.len() > 3
                && bytes.ends_with(b"u");
            return if is_foreign {
                self.forward(&key.legacy_bytes())
            } else {
                self.forward(bytes)
            };
        }
        if self.actions.last() != Some(&session::Action::Typed) {
            self.actions.push(session::Action::Typed);
        }
        match (shortcut, &self.overlay, binding, key.text()) {
            (Some(shortcut), ..) => self.perform(shortcut),
            _ if chord.after_prefix => {}
            // The composer is out of sight behind a job.
            (_, Overlay::None, _, Some(_))
                if self.is_read_only && self.foreground().is_some() && self.selected.is_none() =>
            {
                self.warn("this client is read-only".into())
            }
            (_, Overlay::None, ..) if let Some(job) = self.paused => {
                self.press_while_paused(job, key)
            }
            (_, Overlay::None, ..)
                if let Some(action) = self.selected.and(self.keymap.find(chord, Scope::Card)) =>
            {
                self.perform(action)
            }
            // Any other key means that the user has gone back to the composer.
            (_, Overlay::None, ..) if self.selected.take().is_some() => self.press(key, bytes),
            (_, Overlay::None, Some(binding), _) => {
                if binding != Action::Submit || !self.answer_by_letter() {
                    self.perform(binding)
                }
            }
            (_, Overlay::None, None, Some(character)) => {
                self.note_letter(character);
                self.insert(character.encode_utf8(&mut [0; 4]))
            }
            _ => self.press_in_overlay(key, binding),
        }
    }

    fn press_in_overlay(&mut self, key: Key, binding: Option<Action>) {
        let page = self.size.rows as isize / 2;
        match (&mut self.overlay, key.code) {
            (Overlay::None, _) => {}
            (Overlay::Run, _) => self.press_in_run_window(key, binding),
            (Overlay::Pager(pager), _) => match pager.press(key, self.size) {
                Outcome::Stay => {}
                Outcome::Close => self.overlay = Overlay::None,
                Outcome::Copy(text) => {
                    self.overlay = Overlay::None;
                    self.copy(text);
                }
            },
            (Overlay::Finder(finder), _) => match finder.press(key, binding) {
                finder::Outcome::Stay => {}
                finder::Outcome::Close => self.overlay = Overlay::None,
                finder::Outcome::Job(job) => {
                    self.overlay = Overlay::None;
                    self.selects_shown = true;
                    self.ask(Command::Show(job));
                }
                finder::Outcome::Model(choice) => {
                    self.overlay = Overlay::None;
                    self.ask_agent(AgentCommand::Model(choice));
                }
                finder::Outcome::Line(line) => {
                    self.overlay = Overlay::None;
                    self.composer.recall_text(&line);
                }
            },
            (Overlay::ConfirmClose, _) => {
                self.overlay = Overlay::None;
                if matches!(key.text(), Some('y' | 'Y')) {
                    self.command(Command::CloseTab { force: true }, String::new());
                }
            }
            (Overlay::Help { .. }, KeyCode::Up) => self.scroll_by(-1),
            (Overlay::Help { .. }, KeyCode::Down) => self.scroll_by(1),
            (Overlay::Help { .. }, KeyCode::PageUp) => self.scroll_by(-page),
            (Overlay::Help { .. }, KeyCode::PageDown | KeyCode::Char(' ')) => self.scroll_by(page),
            (Overlay::Help { .. }, _) => {
                self.overlay = Overlay::None;
                // Someone who has read enough just starts typing.
                if let Some(character) =
                    key.text().filter(|&character| character != 'q' && self.foreground().is_none())
                {
                    self.insert(character.encode_utf8(&mut [0; 4]));
                }
            }
        }
    }

    /// Typing into a card stops when the user looks away, so that what they paste next, perhaps a
    /// login code meant for a browser, goes nowhere.
    fn focus(&mut self, has_focus: bool, bytes: &[u8]) {
        self.has_focus = has_focus;
        self.actions.push(session::Action::Focus(has_focus));
        if self.job_modes().is_some_and(|(_, modes)| modes.focus) {
            self.forward(bytes);
        }
        if let Some(job) =
            self.foreground().filter(|card| card.has_box() && !has_focus).map(|card| card.info.id)
        {
            self.paused = Some(job);
            self.ask(Command::Background);
        }
    }

    fn press_while_paused(&mut self, job: JobId, key: Key) {
        match key.code {
            KeyCode::Enter => self.ask(Command::Foreground(Some(job))),
            KeyCode::Esc => {}
            _ => return self.warn(DROPPED.into()),
        }
        (self.paused, self.selected) = (None, None);
    }

    fn paste(&mut self, kind: &Kind, bytes: &[u8]) {
        if *kind == Kind::PasteStart {
            let to_job =
                self.job_modes().map(|(job, modes)| Paste::Job { job, is_bracketed: modes.paste });
            (self.paste, self.is_after_prefix) = (to_job.or(Some(Paste::Text(Vec::new()))), false);
        }
        match (&mut self.paste, kind) {
            (&mut Some(Paste::Job { job, is_bracketed }), _)
                if is_bracketed || *kind == Kind::Pasted =>
            {
                self.send_keys(job, bytes)
            }
            // One piece past the limit is enough for the composer to refuse it.
            (Some(Paste::Text(text)), Kind::Pasted) if text.len() <= composer::MAX_BYTES => {
                text.extend_from_slice(bytes)
            }
            (Some(Paste::Text(text)), Kind::PasteEnd) => {
                let text = String::from_utf8_lossy(&std::mem::take(text)).into_owned();
                match &mut self.overlay {
                    Overlay::Pager(pager) if pager.is_typing_query => {
                        pager.query.extend(text.lines().next())
                    }
                    Overlay::Pager(_) => {}
                    Overlay::Run => self.insert_in_run_window(&text),
                    Overlay::None if self.paused.is_some() => self.warn(DROPPED.into()),
                    Overlay::Finder(finder) => {
                        finder.insert(text.lines().next().unwrap_or_default())
                    }
                    _ => {
                        (self.overlay, self.selected) = (Overlay::None, None);
                        self.insert(&text);
                    }
                }
            }
            _ => {}
        }
    }

    fn forward(&mut self, bytes: &[u8]) {
        if let Some((job, _)) = self.job_modes() {
            self.send_keys(job, bytes);
        }
    }

    fn send_keys(&mut self, job: JobId, bytes: &[u8]) {
        self.has_keys_in_flight = true;
        match self.actions.last_mut() {
            Some(session::Action::Keys(same, keys))
                if *same == job && keys.len() < KEYS_PER_FRAME =>
            {
                keys.extend_from_slice(bytes)
            }
            _ => self.actions.push(session::Action::Keys(job, bytes.into())),
        }
    }
}
