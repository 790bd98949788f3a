//! The line being written, with the commands, completions and earlier lines that it can take.

use kward_proto::session::{Completions, Launch};
use kward_proto::tab::{Draft, Mode};

use super::slash::{self, Slash};
use crate::buffer::{Buffer, Motion};

/// Far above any command, and well within one frame.
pub const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Composer {
    pub buffer: Buffer,
    /// The highlighted command in the picker, and the text that it was chosen for.
    pick: (usize, String),
    /// The picker stays closed while the text is this.
    dismissed: Option<String>,
    /// How far back in history the text is from, and the text that was there before.
    recalled: Option<(usize, String)>,
    /// The text and cursor for which completions were asked.
    asked: Option<Draft>,
    offer: Option<Offer>,
}

/// Candidates to cycle through. They stand for as long as the text is as they left it.
pub struct Offer {
    pub completions: Completions,
    pub picked: Option<usize>,
    /// Where the word that they replace starts.
    start: usize,
    left_as: Draft,
}

impl Composer {
    pub fn new(draft: Draft) -> Self {
        Self { buffer: Buffer::new(draft.text, draft.cursor), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        self.buffer.text()
    }

    pub fn draft(&self) -> Draft {
        Draft { text: self.text().into(), cursor: self.buffer.cursor() }
    }

    pub fn take(&mut self) -> String {
        (self.recalled, self.dismissed) = (None, None);
        self.buffer.take()
    }

    /// Undo brings the text back.
    pub fn discard(&mut self) {
        self.recalled = None;
        self.buffer.set("");
    }

    /// Whether the cursor is at the end, with no list open.
    pub fn is_at_rest_at_end(&self) -> bool {
        self.buffer.cursor() == self.text().len()
            && self.picker().is_none()
            && self.offer().is_none()
    }

    pub fn is_as(&self, draft: &Draft) -> bool {
        (self.buffer.cursor(), self.text()) == (draft.cursor, &draft.text)
    }

    /// Returns the line to ask the daemon about, if this is a shell line.
    pub fn ask_completion(&mut self, mode: Mode) -> Option<(Launch, String)> {
        let (launch, line) =
            self.shell_line_to_cursor(mode).map(|(launch, line)| (launch, line.to_owned()))?;
        self.asked = Some(self.draft());
        Some((launch, line))
    }

    pub fn awaits_completion(&self) -> bool {
        self.asked.as_ref().is_some_and(|asked| self.is_as(asked))
    }

    /// Takes the daemon's answer about `line`, unless the user has typed on.
    pub fn complete(&mut self, mode: Mode, line: &str, completions: Completions) {
        if !self.awaits_completion()
            || self.shell_line_to_cursor(mode).is_none_or(|(_, now)| now != line)
        {
            return;
        }
        self.asked = None;
        let word = self.buffer.cursor().saturating_sub(completions.replaced)..self.buffer.cursor();
        let (text, picked) = match completions.candidates.as_slice() {
            [] => return,
            [only] => return self.buffer.replace(word, &only.text),
            _ if completions.shared.len() > word.len() => (&completions.shared, None),
            [first, ..] => (&first.text, Some(0)),
        };
        self.buffer.replace(word.clone(), text);
        self.offer = Some(Offer { completions, picked, start: word.start, left_as: self.draft() });
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.offer.as_ref().filter(|offer| self.is_as(&offer.left_as))
    }

    /// Takes the next or the previous candidate. Returns whether there are any.
    pub fn cycle(&mut self, step: isize) -> bool {
        let Some(mut offer) = self.offer.take().filter(|offer| self.is_as(&offer.left_as)) else {
            return false;
        };
        let next = offer.picked.map_or(step.min(0), |picked| picked as isize + step);
        let next = next.rem_euclid(offer.completions.candidates.len() as isize) as usize;
        self.buffer
            .replace(offer.start..self.buffer.cursor(), &offer.completions.candidates[next].text);
        (offer.picked, offer.left_as) = (Some(next), self.draft());
        self.offer = Some(offer);
        true
    }

    fn shell_line_to_cursor(&self, mode: Mode) -> Option<(Launch, &str)> {
        let (start, launch) = slash::shell_line(self.text(), mode)?;
        Some((launch, self.text().get(start..self.buffer.cursor())?))
    }

    /// Line ends become LF, and other controls but tabs are left out.
    pub fn insert(&mut self, text: &str) -> Result<(), String> {
        if self.text().len() + text.len() > MAX_BYTES {
            return Err(format!(
                "the composer holds at most {} MiB, so that was not added",
                MAX_BYTES >> 20
            ));
        }
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        text.retain(|character| !character.is_control() || matches!(character, '\n' | '\t'));
        self.buffer.insert(&text);
        Ok(())
    }

    /// The commands in the picker and the highlighted one, unless it is closed.
    pub fn picker(&self) -> Option<(Vec<&'static Slash>, usize)> {
        let commands = slash::matching(self.text());
        let is_open = !commands.is_empty() && self.dismissed.as_deref() != Some(self.text());
        is_open.then(|| (commands, if self.pick.1 == self.text() { self.pick.0 } else { 0 }))
    }

    /// Returns whether one was open.
    pub fn dismiss_lists(&mut self) -> bool {
        let was_open = self.picker().is_some() || self.offer().is_some();
        (self.dismissed, self.offer) = (Some(self.text().into()), None);
        was_open
    }

    /// Puts the highlighted command in the composer, and returns it.
    pub fn accept_pick(&mut self) -> Option<&'static Slash> {
        let slash = self.picker().map(|(commands, index)| commands[index])?;
        self.buffer.set(&[slash.name, if slash.argument.is_empty() { "" } else { " " }].concat());
        Some(slash)
    }

    /// Up and Down move in an open list, or else between lines, or else through `history`.
    pub fn go(&mut self, motion: Motion, history: &[String]) {
        let is_up = motion == Motion::Up;
        if (is_up || motion == Motion::Down) && self.cycle(if is_up { -1 } else { 1 }) {
            return;
        }
        match self.picker().filter(|_| is_up || motion == Motion::Down) {
            Some((commands, index)) => {
                self.pick = (
                    (index + if is_up { commands.len() - 1 } else { 1 }) % commands.len(),
                    self.text().into(),
                );
            }
            None if !self.buffer.go(motion) && (is_up || motion == Motion::Down) => {
                self.recall(is_up, history)
            }
            None => {}
        }
    }

    pub fn recall_text(&mut self, text: &str) {
        self.buffer.set(text);
        self.dismiss_lists();
    }

    fn recall(&mut self, is_older: bool, history: &[String]) {
        let (age, own) = self.recalled.take().unwrap_or_else(|| (0, self.text().into()));
        let new_age = if is_older {
            (age + 1).min(history.len())
        } else {
            age.saturating_sub(1).min(history.len())
        };
        if new_age != age {
            self.recall_text(history.get(history.len() - new_age).unwrap_or(&own));
        }
        self.recalled = (new_age > 0).then_some((new_age, own));
    }
}
