//! The row of actions under a card, for the keyboard and the mouse alike.

use std::ops::Range;

use kward_proto::text;
use ratatui::style::Stylize;

use super::card::CardView;
use crate::keymap::{Action, OnCard};
use crate::rows::{ACCENT, row};

const INDENT: usize = 3;
const GAP: usize = 3;

struct Button {
    action: OnCard,
    /// Shown only on the selected card, where it works.
    key: String,
    label: &'static str,
    columns: Range<usize>,
}

pub fn draw(view: &CardView<'_>) -> Vec<String> {
    let draw_row = |buttons: Vec<Button>| {
        let spans = buttons.into_iter().flat_map(|button| {
            let gap = " ".repeat(if button.columns.start == INDENT { INDENT - 1 } else { GAP });
            [
                gap.into(),
                button.key.fg(ACCENT).bold(),
                if view.is_selected { button.label.into() } else { button.label.dim() },
            ]
        });
        row([view.margin()].into_iter().chain(spans))
    };
    layout(view).into_iter().map(draw_row).collect()
}

pub fn at(view: &CardView<'_>, row: usize, col: usize) -> Option<OnCard> {
    layout(view)
        .get(row)?
        .iter()
        .find(|button| button.columns.contains(&col))
        .map(|button| button.action)
}

fn layout(view: &CardView<'_>) -> Vec<Vec<Button>> {
    let (card, is_selected) = (view.card, view.is_selected);
    if !is_selected && !card.has_box() {
        return Vec::new();
    }
    let (is_running, has_output) = (card.info.is_running(), !view.lines.is_empty());
    let offered = [
        (OnCard::Latest, "↓ Latest", card.box_end.is_some()),
        (OnCard::Enter, "Type", is_running && !view.has_keys),
        (OnCard::Stop, "Stop", is_running),
        (OnCard::Rerun, "Rerun", !is_running && !card.info.command.is_empty()),
        (OnCard::Copy, "Copy", has_output),
        (OnCard::EarlierRun, "‹ Earlier", card.runs.first() != Some(&card.info.id)),
        (OnCard::LaterRun, "Later ›", card.runs.last() != Some(&card.info.id)),
        (
            OnCard::Taller,
            if card.is_tall { "Shorter" } else { "Taller" },
            is_selected && card.has_box() && has_output,
        ),
        (OnCard::Search, "Search", is_selected && has_output),
        (OnCard::Select, "Select", is_selected && has_output),
    ];
    let mut rows = Vec::<Vec<Button>>::new();
    for (action, label, _) in offered.into_iter().filter(|(.., is_offered)| *is_offered) {
        let key = view
            .state
            .keymap
            .hint(Action::OnCard(action), "")
            .filter(|_| is_selected)
            .unwrap_or_default();
        let width = text::width(&key) + text::width(label);
        let beside = rows
            .last()
            .and_then(|row| row.last())
            .map(|last| last.columns.end + GAP)
            .filter(|start| start + width <= view.cols);
        rows.extend(beside.is_none().then(Vec::new));
        let start = beside.unwrap_or(INDENT);
        rows.last_mut().into_iter().for_each(|row| {
            row.push(Button { action, key: key.clone(), label, columns: start..start + width })
        });
    }
    rows
}
