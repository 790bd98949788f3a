//! The row of actions under a card, for the keyboard and the mouse alike.

use std::ops::Range;

use kward_proto::text;
use ratatui::style::Stylize;
use ratatui::text::Span;

use crate::keymap::{Action, OnCard};
use crate::rows::{self, ACCENT, row, spread};
use crate::tui::state::State;

const INDENT: usize = 3;
const GAP: usize = 3;

pub struct Buttons {
    rows: Vec<Vec<Button>>,
    is_selected: bool,
    margin: Span<'static>,
    cols: usize,
    /// At the right edge, beside the buttons if there is room.
    pub footer: Option<String>,
}

struct Button {
    action: OnCard,
    /// Shown only on the selected card, where it works.
    key: String,
    label: String,
    columns: Range<usize>,
}

impl Buttons {
    pub fn new(
        offered: impl Iterator<Item = (OnCard, String)>,
        state: &State,
        is_selected: bool,
        margin: Span<'static>,
    ) -> Self {
        let (mut rows, cols) = (Vec::<Vec<Button>>::new(), state.size.cols.into());
        for (action, label) in offered {
            let key = is_selected
                .then(|| state.keymap.hint(Action::OnCard(action), ""))
                .flatten()
                .unwrap_or_default();
            let width = text::width(&key) + text::width(&label);
            let beside = rows
                .last()
                .and_then(|row| row.last())
                .map(|last| last.columns.end + GAP)
                .filter(|start| start + width <= cols);
            rows.extend(beside.is_none().then(Vec::new));
            let start = beside.unwrap_or(INDENT);
            if let Some(row) = rows.last_mut() {
                row.push(Button { action, key, label, columns: start..start + width });
            }
        }
        Self { rows, is_selected, margin, cols, footer: None }
    }

    pub fn draw(self) -> Vec<String> {
        let spans = |button: Button| {
            let gap = " ".repeat(if button.columns.start == INDENT { INDENT - 1 } else { GAP });
            [
                gap.into(),
                button.key.fg(ACCENT).bold(),
                if self.is_selected { button.label.into() } else { button.label.dim() },
            ]
        };
        let with_margin = |buttons: Vec<Button>| {
            [self.margin.clone()].into_iter().chain(buttons.into_iter().flat_map(spans)).collect()
        };
        let mut lines: Vec<Vec<_>> = self.rows.into_iter().map(with_margin).collect();
        let Some(footer) = self.footer else { return lines.into_iter().map(row).collect() };
        let beside =
            lines.pop_if(|last| rows::width(last) + GAP + text::width(&footer) < self.cols);
        let footers = match beside {
            Some(buttons) => {
                vec![spread(buttons, vec![footer.dim().italic(), " ".into()], self.cols)]
            }
            None => {
                let below =
                    |line: String| row([self.margin.clone(), "  ".into(), line.dim().italic()]);
                rows::paragraph(&footer, self.cols - INDENT - 1).into_iter().map(below).collect()
            }
        };
        lines.into_iter().map(row).chain(footers).collect()
    }

    pub fn at(&self, row: usize, col: usize) -> Option<OnCard> {
        self.rows
            .get(row)?
            .iter()
            .find(|button| button.columns.contains(&col))
            .map(|button| button.action)
    }
}
