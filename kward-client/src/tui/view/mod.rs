//! Turns the state into a picture. Drawing changes nothing.

mod actions;
mod buttons;
mod card;
mod composer;
mod entry;
mod finder;
mod header;
mod help;
mod needs;
mod pager;
mod panels;
mod rule;
pub mod run_window;
mod tab_bar;
mod transcript;

use std::borrow::Cow;

use kward_proto::ids::JobId;
use kward_proto::screen::Cursor;

use super::run_window::Stop;
use super::selection::Point;
use super::state::{MIN_SIZE, Overlay, State};
use super::transcript::Card;
use crate::keymap::OnCard;
use crate::outer::Picture;
use crate::rows;
use card::CardView;
pub use entry::speaker;
pub use needs::Needs;
pub use transcript::Position;

/// A one-line composer, its two rules and the tab bar.
pub const CHROME_ROWS: u16 = 4;

pub fn draw(state: &State) -> (Picture<'_>, Needs) {
    let mut needs =
        Needs { hidden: state.transcript.live.iter().copied().collect(), ..Needs::default() };
    if state.is_too_small() {
        let message = rows::paragraph(&format!("Kward needs {MIN_SIZE}"), state.size.cols.into());
        return (
            Picture { rows: message.into_iter().map(Cow::Owned).collect(), ..Picture::default() },
            needs,
        );
    }
    let mut panels = panels::draw(state);
    let (mut picture, bottom) = match (&state.overlay, state.full_screen()) {
        (Overlay::Pager(pager), _) => {
            panels.extend(panels::notices(state));
            (pager::draw(pager, state.size), 0)
        }
        (Overlay::None, Some(screen)) => {
            panels.extend(panels::notices(state));
            panels.extend(state.is_after_prefix.then(|| tab_bar::draw(state)));
            (Picture::of_screen(screen, state.size), 0)
        }
        _ => workspace(state, !panels.is_empty(), &mut needs),
    };
    // Panels cover the rows above the composer, so nothing moves when they come and go.
    picture.rows.resize(state.size.rows.into(), "".into());
    let end = picture.rows.len() - bottom;
    panels.truncate(end);
    let start = end - panels.len();
    picture.rows.splice(start..end, panels.into_iter().map(Cow::Owned));
    picture.cursor.visible &= !matches!(state.overlay, Overlay::Finder(_) | Overlay::Run);
    picture.cursor.visible &= !(start..end).contains(&picture.cursor.row.into());
    (picture, needs)
}

/// The transcript over the composer and the tab bar, and how many rows those two take.
fn workspace<'a>(state: &'a State, has_panel: bool, needs: &mut Needs) -> (Picture<'a>, usize) {
    let bottom = bottom(state);
    let height = usize::from(state.size.rows) - bottom.rows.len();
    let page = |mut rows: Vec<String>| {
        rows.truncate(height);
        let blank = std::iter::repeat_n(Cow::Borrowed(""), height - rows.len());
        Picture {
            rows: blank.chain(rows.into_iter().map(Cow::Owned)).collect(),
            ..Picture::default()
        }
    };
    let is_empty = state.transcript.items.is_empty() && state.transcript.complete_from.is_none();
    let mut picture = match state.overlay {
        Overlay::Help { top } => page(help::draw(state, top, height)),
        _ if is_empty && !has_panel => page(help::welcome(state)),
        _ => transcript::draw(state, height, needs),
    };
    if bottom.cursor.visible {
        picture.cursor = Cursor { row: bottom.cursor.row + height as u16, ..bottom.cursor };
    }
    picture.rows.extend(bottom.rows);
    (picture, usize::from(state.size.rows) - height)
}

/// Notices, the composer and the tab bar.
fn bottom(state: &State) -> Picture<'static> {
    let mut picture = composer::draw(state);
    picture.rows.push(tab_bar::draw(state).into());
    let mut notices = panels::notices(state);
    notices.truncate(usize::from(state.size.rows).saturating_sub(picture.rows.len()));
    picture.cursor.row += notices.len() as u16;
    picture.rows.splice(..0, notices.into_iter().map(Cow::Owned));
    picture
}

fn transcript_height(state: &State) -> usize {
    if state.is_too_small() {
        return 0;
    }
    usize::from(state.size.rows).saturating_sub(bottom(state).rows.len())
}

/// The scroll position after moving down by `rows`, or up if that is negative.
pub fn scrolled(state: &State, rows: isize) -> Option<Position> {
    transcript::scrolled(state, rows, transcript_height(state))
}

pub fn last_help_top(state: &State) -> usize {
    help::last_top(state, transcript_height(state))
}

/// A scroll position that shows a card.
pub fn revealing(state: &State, card: JobId) -> Option<Position> {
    transcript::revealing(state, card, transcript_height(state))
}

pub fn box_height(state: &State, card: JobId) -> usize {
    state.transcript.card(card).map_or(1, |card| CardView::new(card, state).box_height())
}

/// Where a card's box ends after scrolling down by `lines`, or up if that is negative.
pub fn scrolled_box(state: &State, card: &Card, lines: isize) -> Option<u64> {
    CardView::new(card, state).scrolled_box(lines)
}

/// What is drawn at a cell.
#[derive(Clone, Copy)]
pub enum Hit {
    /// By its position in the bar.
    Tab(usize),
    Composer,
    Button(JobId, OnCard),
    Output(JobId, Point),
    Card(JobId),
    Pill,
    /// In the Run window.
    Stop(Stop),
    Pencil(usize),
}

pub fn hit(state: &State, row: u16, col: u16) -> Option<Hit> {
    if matches!(state.overlay, Overlay::Run) {
        return run_window::hit(
            state,
            transcript_height(state).checked_sub(usize::from(row) + 1)?,
            col.into(),
        );
    }
    if state.is_too_small()
        || state.full_screen().is_some()
        || !matches!(state.overlay, Overlay::None)
    {
        return None;
    }
    match (usize::from(row), transcript_height(state)) {
        _ if row == state.size.rows - 1 => tab_bar::tab_at(state, col.into()).map(Hit::Tab),
        (row, height) if row < height => transcript::hit(state, height, row, col.into()),
        (row, height)
            if row == height + panels::notices(state).len()
                && rule::is_on_pill(state, col.into()) =>
        {
            Some(Hit::Pill)
        }
        _ => Some(Hit::Composer),
    }
}
