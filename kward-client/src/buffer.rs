//! Text being edited, with readline's motions, a kill buffer and undo.

use std::ops::Range;

use kward_proto::text::width;
use unicode_segmentation::UnicodeSegmentation;

use crate::keymap::Action;

const MAX_UNDO: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    /// Back to the last blank, as Ctrl+W goes in a shell.
    ArgumentLeft,
    LineStart,
    LineEnd,
    Up,
    Down,
}

#[derive(Default)]
pub struct Buffer {
    text: String,
    /// A byte offset.
    cursor: usize,
    pub killed: String,
    /// Kills in a row are yanked back as one.
    is_killing: bool,
    undo: Vec<Change>,
    redo: Vec<Change>,
}

/// `removed` stood where the bytes of `inserted` now are.
struct Change {
    inserted: Range<usize>,
    removed: String,
}

impl Buffer {
    pub fn new(text: String, cursor: usize) -> Self {
        Self { cursor: text.floor_char_boundary(cursor), text, ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// Empties the buffer, but keeps what can be yanked.
    pub fn take(&mut self) -> String {
        (self.cursor, self.undo, self.redo) = Default::default();
        std::mem::take(&mut self.text)
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Returns whether there was anywhere to go.
    pub fn go(&mut self, motion: Motion) -> bool {
        self.is_killing = false;
        let target = self.target(motion);
        std::mem::replace(&mut self.cursor, target) != target
    }

    /// Does what a composer's key does, if it is one for moving or deleting. Returns whether it was.
    pub fn perform(&mut self, action: Action) -> bool {
        match action {
            Action::Go(motion) => drop(self.go(motion)),
            Action::Delete(motion) => self.delete(motion),
            Action::Kill(motion) => self.kill(motion),
            Action::Yank => self.yank(),
            Action::Transpose => self.transpose(),
            Action::Undo => self.undo(),
            _ => return false,
        }
        true
    }

    pub fn delete(&mut self, motion: Motion) {
        self.replace(self.reach(motion), "");
    }

    pub fn kill(&mut self, motion: Motion) {
        let range = match self.reach(motion) {
            // At the end of a line, the line break goes.
            range if range.is_empty() && motion == Motion::LineEnd => self.reach(Motion::Right),
            range => range,
        };
        if range.is_empty() {
            return;
        }
        if !self.is_killing {
            self.killed.clear();
        }
        let at = if range.start < self.cursor { 0 } else { self.killed.len() };
        self.killed.insert_str(at, &self.text[range.clone()]);
        self.replace(range, "");
        self.is_killing = true;
    }

    pub fn yank(&mut self) {
        self.insert(&self.killed.clone());
    }

    /// Swaps the characters around the cursor, or the last two at the end of a line.
    pub fn transpose(&mut self) {
        let end = if self.cursor == self.target(Motion::LineEnd) {
            self.cursor
        } else {
            self.target(Motion::Right)
        };
        let mut before = self.text[self.target(Motion::LineStart)..end].graphemes(true).rev();
        if let (Some(second), Some(first)) = (before.next(), before.next()) {
            let swapped = [second, first].concat();
            self.replace(end - swapped.len()..end, &swapped);
        }
    }

    pub fn move_to(&mut self, offset: usize) {
        (self.cursor, self.is_killing) = (self.text.floor_char_boundary(offset), false);
    }

    pub fn undo(&mut self) {
        let reverse = self.undo.pop().map(|change| self.swap(change.inserted, &change.removed));
        self.redo.extend(reverse);
    }

    pub fn redo(&mut self) {
        let reverse = self.redo.pop().map(|change| self.swap(change.inserted, &change.removed));
        self.undo.extend(reverse);
    }

    /// Returns the change that takes it back.
    fn swap(&mut self, range: Range<usize>, text: &str) -> Change {
        let change = Change {
            inserted: range.start..range.start + text.len(),
            removed: self.text[range.clone()].into(),
        };
        self.text.replace_range(range, text);
        self.move_to(change.inserted.end);
        change
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        if range.is_empty() && text.is_empty() {
            return;
        }
        let change = self.swap(range, text);
        self.redo.clear();
        let is_typing = change.removed.is_empty() && !text.contains(char::is_whitespace);
        match self.undo.last_mut() {
            // A word is undone as one.
            Some(last)
                if is_typing
                    && last.removed.is_empty()
                    && last.inserted.end == change.inserted.start =>
            {
                last.inserted.end = change.inserted.end;
            }
            _ => self.undo.push(change),
        }
        self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
    }

    fn reach(&self, motion: Motion) -> Range<usize> {
        let target = self.target(motion);
        self.cursor.min(target)..self.cursor.max(target)
    }

    fn target(&self, motion: Motion) -> usize {
        let (before, after) = self.text.split_at(self.cursor);
        let is_word = |character: char| {
            character.is_alphanumeric()
                || width(character.encode_utf8(&mut [0; 4])) == 0 && !character.is_control()
        };
        let is_other = |character| !is_word(character);
        let line_start = |text: &str| text.rfind('\n').map_or(0, |end| end + 1);
        match motion {
            Motion::Left => self.cursor - before.graphemes(true).next_back().map_or(0, str::len),
            Motion::Right => self.cursor + after.graphemes(true).next().map_or(0, str::len),
            Motion::WordLeft => before.trim_end_matches(is_other).trim_end_matches(is_word).len(),
            Motion::WordRight => {
                self.text.len()
                    - after.trim_start_matches(is_other).trim_start_matches(is_word).len()
            }
            Motion::ArgumentLeft => before
                .trim_end()
                .trim_end_matches(|character: char| !character.is_whitespace())
                .len(),
            Motion::LineStart => line_start(before),
            Motion::LineEnd => self.cursor + first_line(after).len(),
            Motion::Up => before
                .rfind('\n')
                .map_or(self.cursor, |end| self.same_column(line_start(&before[..end]))),
            Motion::Down => {
                after.find('\n').map_or(self.cursor, |end| self.same_column(self.cursor + end + 1))
            }
        }
    }

    /// The place under or over the cursor, in the line that starts at `start`.
    fn same_column(&self, start: usize) -> usize {
        let mut columns = width(&self.text[self.reach(Motion::LineStart)]);
        let line = first_line(&self.text[start..]);
        let fits = |grapheme: &&str| {
            columns.checked_sub(width(grapheme)).map(|left| columns = left).is_some()
        };
        start + line.graphemes(true).take_while(fits).map(str::len).sum::<usize>()
    }
}

/// Without its LF or CRLF.
pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_end(text: &str) -> Buffer {
        Buffer::new(text.into(), text.len())
    }

    #[test]
    fn kills_in_a_row_come_back_as_one() {
        let mut buffer = at_end("git add src/main.rs ");
        buffer.kill(Motion::ArgumentLeft);
        buffer.kill(Motion::WordLeft);
        assert_eq!(buffer.text(), "git ");
        buffer.yank();
        assert_eq!(buffer.text(), "git add src/main.rs ");
    }

    #[test]
    fn a_joined_emoji_is_one_character() {
        let mut buffer = at_end("a👩\u{200d}💻");
        buffer.transpose();
        assert_eq!(buffer.text(), "👩\u{200d}💻a");
        buffer.go(Motion::Left);
        buffer.delete(Motion::Left);
        assert_eq!(buffer.text(), "a");
        buffer.undo();
        buffer.undo();
        assert_eq!(buffer.text(), "a👩\u{200d}💻");
    }

    #[test]
    fn moving_between_lines_keeps_the_column() {
        let mut buffer = at_end("日本語\nabcd");
        assert!(buffer.go(Motion::Up) && !buffer.go(Motion::Up));
        assert_eq!(buffer.cursor(), "日本".len());
    }
}
