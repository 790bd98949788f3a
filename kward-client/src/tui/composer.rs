//! The line being written, with the picker and the earlier lines that can replace it.

use kward_proto::tab::Draft;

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

    /// Returns whether it was open.
    pub fn dismiss_picker(&mut self) -> bool {
        let was_open = self.picker().is_some();
        self.dismissed = Some(self.text().into());
        was_open
    }

    /// Puts the highlighted command in the composer, and returns it.
    pub fn accept_pick(&mut self) -> Option<&'static Slash> {
        let slash = self.picker().map(|(commands, index)| commands[index])?;
        self.buffer.set(&[slash.name, if slash.argument.is_empty() { "" } else { " " }].concat());
        Some(slash)
    }

    /// Up and Down move in the picker, or else between lines, or else through `history`, which has
    /// the newest line first.
    pub fn go(&mut self, motion: Motion, history: impl FnOnce() -> Vec<String>) {
        let is_up = motion == Motion::Up;
        match self.picker().filter(|_| is_up || motion == Motion::Down) {
            Some((commands, index)) => {
                self.pick = (
                    (index + if is_up { commands.len() - 1 } else { 1 }) % commands.len(),
                    self.text().into(),
                );
            }
            None if !self.buffer.go(motion) && (is_up || motion == Motion::Down) => {
                self.recall(is_up, &history())
            }
            None => {}
        }
    }

    fn recall(&mut self, is_older: bool, history: &[String]) {
        let (age, own) = self.recalled.take().unwrap_or_else(|| (0, self.text().into()));
        let new_age = if is_older {
            (age + 1).min(history.len())
        } else {
            age.saturating_sub(1).min(history.len())
        };
        if new_age != age {
            self.buffer.set(new_age.checked_sub(1).map_or(&own, |index| &history[index]));
            self.dismiss_picker();
        }
        self.recalled = (new_age > 0).then_some((new_age, own));
    }
}
