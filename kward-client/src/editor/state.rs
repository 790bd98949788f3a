//! The editor's state, and what each key does to it.

use std::ops::Range;

use kward_proto::screen::{Alert, Size};
use kward_proto::text;
use terminput::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind, ScrollDirection};

use super::file::TextFile;
use super::languages::{self, Language};
use super::view::{self, Viewport};
use crate::buffer::{Buffer, Motion, first_line};
use crate::keymap::{Action, Edit, Keymap, Scope};
use crate::outer::input::{Input, Kind};
use crate::outer::key::Key;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const WHEEL_LINES: usize = 3;

pub struct Editor {
    pub keymap: Keymap,
    pub file: TextFile,
    pub language: Option<&'static Language>,
    /// Without the byte order mark, which the cursor must not get in front of.
    pub buffer: Buffer,
    pub viewport: Viewport,
    pub size: Size,
    pub prompt: Prompt,
    pub query: String,
    pub message: Option<String>,
    pub alerts: Vec<Alert>,
    pub is_done: bool,
    /// The other end of the selection.
    anchor: Option<usize>,
    mark: &'static str,
    line_end: &'static str,
    pasted: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompt {
    None,
    /// The search starts from this offset.
    Find {
        from: usize,
    },
    SaveBeforeQuit,
    Overwrite {
        then_quit: bool,
    },
}

impl Editor {
    pub fn new(file: TextFile, keymap: Keymap, size: Size) -> Self {
        let mark = if file.text().starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        Self {
            keymap,
            language: languages::of(&file.path, first_line(file.text())),
            buffer: Buffer::new(file.text()[mark.len()..].into(), 0),
            viewport: Viewport::default(),
            size,
            prompt: Prompt::None,
            query: String::new(),
            message: file.on_disk.is_none().then(|| "New file".into()),
            alerts: Vec::new(),
            is_done: false,
            anchor: None,
            mark,
            line_end: file.line_end(),
            pasted: Vec::new(),
            file,
        }
    }

    pub fn is_modified(&self) -> bool {
        self.file.text().strip_prefix(self.mark) != Some(self.buffer.text())
    }

    /// What saving writes.
    pub fn content(&self) -> String {
        [self.mark, self.buffer.text()].concat()
    }

    pub fn selection(&self) -> Range<usize> {
        let (cursor, anchor) = (self.buffer.cursor(), self.anchor.unwrap_or(self.buffer.cursor()));
        cursor.min(anchor)..cursor.max(anchor)
    }

    pub fn handle(&mut self, Input { kind, bytes }: Input) {
        match kind {
            Kind::Key(key) => self.press(key),
            Kind::Mouse(mouse) if self.prompt == Prompt::None => self.mouse(mouse),
            Kind::Pasted => self.pasted.extend(bytes),
            Kind::PasteEnd => {
                let text = String::from_utf8_lossy(&std::mem::take(&mut self.pasted))
                    .replace("\r\n", "\n")
                    .replace('\r', "\n")
                    .replace('\0', "");
                match self.prompt {
                    Prompt::None => self.insert(&text.replace('\n', self.line_end)),
                    Prompt::Find { from } => self.extend_query(first_line(&text), from),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn press(&mut self, key: Key) {
        self.message = None;
        let find = |key: Key| {
            self.keymap
                .find(key.into(), Scope::Editor)
                .or(self.keymap.find(key.into(), Scope::Composer))
        };
        // Shift makes any movement select.
        let shifted = find(key)
            .is_none()
            .then(|| find(Key { modifiers: key.modifiers - KeyModifiers::SHIFT, ..key }))
            .flatten();
        let (action, answer) =
            (find(key).or(shifted), key.text().map(|answer| answer.to_ascii_lowercase()));
        match (std::mem::replace(&mut self.prompt, Prompt::None), answer) {
            (Prompt::SaveBeforeQuit, Some('y')) => self.save(false, true),
            (Prompt::SaveBeforeQuit, Some('n')) => self.is_done = true,
            (Prompt::Overwrite { then_quit }, Some('y')) => self.save(true, then_quit),
            (Prompt::SaveBeforeQuit | Prompt::Overwrite { .. }, _) => {}
            (Prompt::Find { from }, _) => self.press_in_search(key, action, from),
            (Prompt::None, _) => match (action, key.text()) {
                (Some(action), _) => self.perform(action, shifted.is_some()),
                (None, Some(character)) => self.insert(character.encode_utf8(&mut [0; 4])),
                (None, None) => {}
            },
        }
    }

    fn press_in_search(&mut self, key: Key, action: Option<Action>, from: usize) {
        match (action, key.text()) {
            (None, Some(character)) => self.extend_query(character.encode_utf8(&mut [0; 4]), from),
            (Some(Action::Delete(Motion::Left)), _) => {
                self.query.pop();
                self.extend_query("", from);
            }
            (Some(Action::Submit | Action::Dismiss) | None, _) => {}
            (Some(Action::Edit(Edit::Find)), _) => {
                self.perform(Action::Edit(Edit::FindNext), false)
            }
            (Some(action), _) => self.perform(action, false),
        }
    }

    fn perform(&mut self, action: Action, selects: bool) {
        let page = usize::from(self.size.rows.saturating_sub(2)).max(1);
        match action {
            Action::Submit | Action::NewLine => self.insert(self.line_end),
            Action::Complete => self.insert("\t"),
            Action::Dismiss => (self.anchor, self.query) = (None, String::new()),
            Action::Go(motion) => self.travel(selects, |buffer| _ = buffer.go(motion)),
            Action::PageUp => {
                self.travel(selects, |buffer| (0..page).for_each(|_| _ = buffer.go(Motion::Up)))
            }
            Action::PageDown => {
                self.travel(selects, |buffer| (0..page).for_each(|_| _ = buffer.go(Motion::Down)))
            }
            Action::Delete(_) if !self.selection().is_empty() => self.insert(""),
            Action::Edit(edit) => self.edit(edit, selects),
            Action::DeleteOrLeave => self.perform(Action::Delete(Motion::Right), false),
            _ => self.travel(false, |buffer| _ = buffer.perform(action)),
        }
    }

    fn edit(&mut self, edit: Edit, selects: bool) {
        match edit {
            Edit::Save => self.save(false, false),
            Edit::Quit if self.is_modified() => self.prompt = Prompt::SaveBeforeQuit,
            Edit::Quit => self.is_done = true,
            Edit::Find => {
                (self.prompt, self.query) =
                    (Prompt::Find { from: self.selection().start }, String::new())
            }
            Edit::FindNext => self.find(self.selection().end, true),
            Edit::FindPrevious => self.find(self.selection().start, false),
            Edit::Redo => self.travel(false, Buffer::redo),
            Edit::Copy | Edit::Cut if self.selection().is_empty() => {
                self.message = Some("Nothing is selected".into())
            }
            Edit::Copy | Edit::Cut => {
                self.buffer.killed = self.buffer.text()[self.selection()].into();
                self.alerts.push(Alert::copy(&self.buffer.killed));
                if edit == Edit::Cut {
                    self.insert("");
                }
            }
            Edit::Paste if self.buffer.killed.is_empty() => {}
            Edit::Paste => self.insert(&self.buffer.killed.clone()),
            Edit::SelectAll => self.select(0..usize::MAX),
            Edit::Top => self.travel(selects, |buffer| buffer.move_to(0)),
            Edit::Bottom => self.travel(selects, |buffer| buffer.move_to(usize::MAX)),
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        match mouse.kind {
            MouseEventKind::Scroll(direction @ (ScrollDirection::Up | ScrollDirection::Down)) => {
                let motion =
                    if direction == ScrollDirection::Up { Motion::Up } else { Motion::Down };
                (0..WHEEL_LINES).for_each(|_| self.perform(Action::Go(motion), false));
            }
            MouseEventKind::Down(MouseButton::Left) | MouseEventKind::Drag(MouseButton::Left) => {
                let offset = view::offset_at(self, mouse.row, mouse.column);
                self.travel(matches!(mouse.kind, MouseEventKind::Drag(_)), |buffer| {
                    buffer.move_to(offset)
                });
            }
            _ => {}
        }
    }

    fn travel(&mut self, selects: bool, go: impl FnOnce(&mut Buffer)) {
        self.anchor = selects.then(|| self.anchor.unwrap_or(self.buffer.cursor()));
        go(&mut self.buffer);
    }

    fn select(&mut self, range: Range<usize>) {
        self.anchor = Some(range.start);
        self.buffer.move_to(range.end);
    }

    fn insert(&mut self, text: &str) {
        self.buffer.replace(self.selection(), text);
        self.anchor = None;
    }

    fn extend_query(&mut self, text: &str, from: usize) {
        self.query.push_str(text);
        self.prompt = Prompt::Find { from };
        self.select(from..from);
        self.find(from, true);
    }

    /// Selects the nearest match, going round the end of the file.
    fn find(&mut self, from: usize, is_forward: bool) {
        let matches = text::matches(self.buffer.text(), &self.query);
        if matches.is_empty() {
            return self.message = (!self.query.is_empty()).then(|| "Not found".into());
        }
        let after = matches.partition_point(|found| found.start < from);
        let index = (after + if is_forward { 0 } else { matches.len() - 1 }) % matches.len();
        self.select(matches[index].clone());
        self.message = Some(format!("Match {} of {}", index + 1, matches.len()));
    }

    fn save(&mut self, may_overwrite: bool, then_quit: bool) {
        if !may_overwrite && self.file.has_changed_on_disk() {
            return self.prompt = Prompt::Overwrite { then_quit };
        }
        let saved = self.file.save(&self.content());
        self.is_done = then_quit && saved.is_ok();
        self.message =
            Some(saved.map_or_else(|error| format!("Not saved: {error}"), |()| "Saved".into()));
    }
}
