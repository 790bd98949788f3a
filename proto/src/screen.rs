//! The state of a job's terminal, as clients see it.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::ids::JobId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    /// For a job that no client has sized.
    pub const DEFAULT: Self = Self { cols: 120, rows: 40 };
    /// A wide character needs two columns. The upper end is past an 8K display with a small font.
    const COLS: RangeInclusive<u16> = 2..=1000;
    const ROWS: RangeInclusive<u16> = 1..=500;

    /// The nearest size that a job can have.
    pub fn clamped(self) -> Self {
        Self {
            cols: self.cols.clamp(*Self::COLS.start(), *Self::COLS.end()),
            rows: self.rows.clamp(*Self::ROWS.start(), *Self::ROWS.end()),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once(['x', 'X'])
            .and_then(|(cols, rows)| {
                Some(Self { cols: cols.parse().ok()?, rows: rows.parse().ok()? })
            })
            .filter(|size| *size == size.clamped())
            .ok_or_else(|| {
                let [least, most] = [0, u16::MAX].map(|n| Self { cols: n, rows: n }.clamped());
                format!("a size is COLSxROWS, from {least} to {most}")
            })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub row: u16,
    pub col: u16,
    pub visible: bool,
    /// As in DECSCUSR, where 0 is the terminal's own shape.
    pub shape: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseTracking {
    #[default]
    Off,
    Clicks,
    Drags,
    Motion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseEncoding {
    #[default]
    Legacy,
    Utf8,
    Sgr,
}

/// The modes that change which bytes a terminal sends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputModes {
    pub cursor_keys: bool,
    pub keypad: bool,
    pub paste: bool,
    pub focus: bool,
    pub mouse: MouseTracking,
    pub mouse_encoding: MouseEncoding,
    pub kitty_flags: u8,
    pub modify_other_keys: u8,
}

impl InputModes {
    /// Each DEC private mode, and whether it is set.
    pub fn private_modes(self) -> [(u16, bool); 8] {
        [
            (1, self.cursor_keys),
            (1000, self.mouse == MouseTracking::Clicks),
            (1002, self.mouse == MouseTracking::Drags),
            (1003, self.mouse == MouseTracking::Motion),
            (1004, self.focus),
            (1005, self.mouse_encoding == MouseEncoding::Utf8),
            (1006, self.mouse_encoding == MouseEncoding::Sgr),
            (2004, self.paste),
        ]
    }
}

/// All of a screen but its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScreenState {
    pub size: Size,
    /// The rows up to the last one that holds text or the cursor.
    pub used_rows: u16,
    pub cursor: Cursor,
    pub modes: InputModes,
    pub alternate: bool,
    /// The program has drawn in a way that needs the whole terminal.
    pub takeover: bool,
    pub title: String,
    /// The rows whose line goes on in the next.
    pub wrapped: Vec<u16>,
}

/// What changed on a screen since the frame before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScreenChange {
    pub state: ScreenState,
    pub rows: Vec<(u16, String)>,
}

/// A client's copy of a screen. The daemon keeps one too, to know what the client lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Screen {
    pub state: ScreenState,
    pub rows: Vec<String>,
}

impl Screen {
    /// What turns `copy` into the given screen, or `None` if they are the same.
    pub fn change(
        copy: Option<&Self>,
        state: ScreenState,
        rows: &[String],
    ) -> Option<ScreenChange> {
        let old = |index| copy.and_then(|copy| copy.rows.get(index)).map_or("", String::as_str);
        let rows: Vec<_> = (rows.iter().enumerate())
            .filter(|(index, row)| old(*index) != row.as_str())
            .map(|(index, row)| (index as u16, row.clone()))
            .collect();
        let same = rows.is_empty() && copy.is_some_and(|copy| copy.state == state);
        (!same).then_some(ScreenChange { state, rows })
    }

    pub fn apply(copy: &mut Option<Self>, change: ScreenChange) {
        let mut rows = copy.take().map(|copy| copy.rows).unwrap_or_default();
        rows.resize(change.state.size.rows.into(), String::new());
        for (index, text) in change.rows {
            if let Some(row) = rows.get_mut(usize::from(index)) {
                *row = text;
            }
        }
        *copy = Some(Self { state: change.state, rows });
    }

    pub fn used_rows(&self) -> &[String] {
        &self.rows[..self.rows.len().min(self.state.used_rows.into())]
    }
}

/// Consecutive lines of a job's output. A job's first line is number 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub start: u64,
    pub lines: Vec<String>,
}

/// The news about one job's output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub job: JobId,
    /// The lines above the screen that can be fetched. Those before were dropped.
    pub kept: Range<u64>,
    /// The last of those lines, as far as the client lacks them and could show them.
    pub recent: Lines,
    pub screen: ScreenUpdate,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScreenUpdate {
    Unchanged,
    Changed(ScreenChange),
    /// The job has ended, and what was on its screen is now among its lines.
    Closed,
}

impl ScreenUpdate {
    pub fn apply_to(self, copy: &mut Option<Screen>) {
        match self {
            Self::Unchanged => {}
            Self::Changed(change) => Screen::apply(copy, change),
            Self::Closed => *copy = None,
        }
    }
}

pub type Rgb = [u8; 3];

/// What a client has learnt about its own terminal, so that the daemon can answer for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OuterTerminal {
    pub foreground: Option<Rgb>,
    pub background: Option<Rgb>,
    pub kitty_keyboard: bool,
}

/// Something to ask of the user's terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alert {
    Bell,
    /// Base64, as in OSC 52.
    Clipboard(String),
    /// Kward's own, about a job that is out of sight.
    Notify(String),
}

impl Alert {
    pub fn copy(text: &str) -> Self {
        Self::Clipboard(BASE64_STANDARD.encode(text))
    }

    /// Only the latest alert of each kind matters, which keeps every queue of them bounded.
    pub fn replace_in(self, queue: &mut Vec<Self>) {
        queue.retain(|older| std::mem::discriminant(older) != std::mem::discriminant(&self));
        queue.push(self);
    }
}
