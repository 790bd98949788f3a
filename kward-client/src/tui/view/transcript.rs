//! The cards in view. They are laid out from the bottom up, so the cost of a picture does not
//! depend on how much is above it.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use kward_proto::ids::JobId;
use kward_proto::screen::Cursor;
use kward_proto::text;

use super::card::{CardView, Part, Row};
use super::entry::EntryView;
use super::needs::Needs;
use super::{Hit, actions, header};
use crate::outer::Picture;
use crate::tui::selection::{Cells, Point};
use crate::tui::state::State;
use crate::tui::transcript::Item;

/// One row of the transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub card: JobId,
    part: Part,
    /// A part can take several rows.
    row: usize,
}

struct Placed<'a> {
    at: Position,
    item: &'a Item,
    row: Row<'a>,
}

enum View<'a> {
    Card(CardView<'a>),
    Entry(EntryView<'a>),
}

pub fn draw<'a>(state: &'a State, height: usize, needs: &mut Needs) -> Picture<'a> {
    let (placed, reaches_top) = in_view(state, height);
    needs.older_cards = reaches_top && state.transcript.complete_from.is_some();
    let mut picture =
        Picture { rows: vec![Cow::Borrowed(""); height - placed.len()], cursor: Cursor::default() };
    let foreground = state.foreground().and_then(|card| {
        let cursor = card.screen.as_ref()?.state.cursor;
        Some(((card.info.card, Some((card.kept.end + u64::from(cursor.row), 0))), cursor))
    });
    for Placed { at, item, row: Row { text, source } } in placed {
        if let Some((_, cursor)) = foreground.filter(|(place, _)| *place == (at.card, source)) {
            picture.cursor = Cursor { row: picture.rows.len() as u16, ..cursor };
        }
        if let Some(card) = item.as_card() {
            if let (Some((line, _)), None) = (source, &text) {
                needs.add_line(card.info.id, line);
            }
            if (at.part, at.row) == (Part::Header, 1) && CardView::new(card, state).is_animated() {
                let into_step = card.info.elapsed().as_nanos() % header::SPINNER_STEP.as_nanos();
                let next_step =
                    Instant::now() + header::SPINNER_STEP - Duration::from_nanos(into_step as u64);
                // Any card's step serves them all, so many cards cost no more wake-ups than one.
                needs.redraw_at = Some(next_step);
            }
            needs.hidden.retain(|job| *job != card.info.id);
        }
        let selected = state.selection.filter(|selection| selection.card == at.card).zip(source);
        let text = text.unwrap_or_default();
        picture.rows.push(
            match selected.and_then(|(selection, (line, row))| selection.columns(line, row)) {
                Some(columns) => {
                    let mut cells = Cells::default();
                    text::invert(&text, |character| cells.next_overlaps(character, &columns)).into()
                }
                None => text,
            },
        );
    }
    picture
}

pub fn hit(state: &State, height: usize, row: usize, col: usize) -> Option<Hit> {
    let (placed, _) = in_view(state, height);
    let Placed { at, item, row } = placed.get(row.checked_sub(height - placed.len())?)?;
    let button = (at.part == Part::Buttons)
        .then(|| View::new(at.card, item, state).buttons().at(at.row, col))
        .flatten();
    Some(match (button, row.source) {
        (Some(action), _) => Hit::Button(at.card, action),
        (_, Some((line, row))) => Hit::Output(at.card, Point { line, row, col }),
        _ => Hit::Card(at.card),
    })
}

/// The scroll position after moving down by `rows`, or up if that is negative.
pub fn scrolled(state: &State, rows: isize, height: usize) -> Option<Position> {
    let distance = rows.unsigned_abs();
    if rows > 0 {
        let mut below = downwards(state, state.scroll?).skip(distance - 1);
        return below.next().map(|placed| placed.at).filter(|_| below.next().is_some());
    }
    let above: Vec<_> =
        upwards(state, state.scroll).take(distance + height).map(|placed| placed.at).collect();
    // Where older cards are still to come, the view may run ahead of what it has.
    let must_show = if state.transcript.complete_from.is_some() { 1 } else { height };
    match distance.min(above.len().saturating_sub(must_show)) {
        0 => state.scroll,
        distance => Some(above[distance]),
    }
}

/// A scroll position that shows a card: the present one if it shows all of it, or else its end.
pub fn revealing(state: &State, card: JobId, height: usize) -> Option<Position> {
    let end = Position { card, part: Part::Buttons, row: usize::MAX };
    let (last, (placed, _)) = (upwards(state, Some(end)).next()?.at, in_view(state, height));
    let shows_top = placed
        .iter()
        .any(|Placed { at, .. }| (at.card, at.part) == (card, Part::Header) && at.row <= 1);
    if shows_top && placed.iter().any(|placed| placed.at == last) {
        return state.scroll;
    }
    downwards(state, end).next().and(Some(end))
}

/// At most `height` rows from the top down, and whether there is room for older ones.
fn in_view(state: &State, height: usize) -> (Vec<Placed<'_>>, bool) {
    let mut placed: Vec<_> = upwards(state, state.scroll).take(height).collect();
    placed.reverse();
    let missing = height - placed.len();
    placed.extend(state.scroll.into_iter().flat_map(|from| downwards(state, from)).take(missing));
    (placed, missing > 0)
}

/// A job that runs inline, or else a question, is next to the composer, whatever has come since.
fn out_of_turn(state: &State) -> Option<JobId> {
    let inline = state
        .foreground()
        .filter(|card| !card.has_box() || Some(card.info.card) < state.transcript.complete_from);
    inline.map(|card| card.info.card).or(state.agent.approval)
}

/// The rows from `from`, or from the last one, to the top.
fn upwards(state: &State, from: Option<Position>) -> impl Iterator<Item = Placed<'_>> {
    let rows = state.transcript.upwards(from.map(|from| from.card), out_of_turn(state)).flat_map(
        move |(id, item)| {
            let last = from.filter(|from| from.card == id).map_or(Part::Buttons, |from| from.part);
            place(id, item, state, Part::Header, last).rev()
        },
    );
    rows.skip_while(move |placed| {
        from.is_some_and(|from| from.is_same_part(placed.at) && placed.at.row > from.row)
    })
}

/// The rows below `from`.
fn downwards(state: &State, from: Position) -> impl Iterator<Item = Placed<'_>> {
    let rows =
        state.transcript.downwards(from.card, out_of_turn(state)).flat_map(move |(id, item)| {
            place(
                id,
                item,
                state,
                if from.card == id { from.part } else { Part::Header },
                Part::Buttons,
            )
        });
    rows.skip_while(move |placed| from.is_same_part(placed.at) && placed.at.row <= from.row)
}

fn place<'a>(
    id: JobId,
    item: &'a Item,
    state: &'a State,
    first: Part,
    last: Part,
) -> impl DoubleEndedIterator<Item = Placed<'a>> {
    let view = View::new(id, item, state);
    let parts = match &view {
        View::Card(view) if view.card.has_box() => first.up_to(last, 0..0, true),
        View::Card(view) => first.up_to(last, view.lines.clone(), false),
        View::Entry(view) => first.up_to(last, 0..view.lines().len() as u64, false),
    };
    parts.flat_map(move |part| {
        let rows = view.rows(part).into_iter().enumerate();
        rows.map(move |(index, row)| Placed {
            at: Position { card: id, part, row: index },
            item,
            row,
        })
    })
}

impl<'a> View<'a> {
    fn new(id: JobId, item: &'a Item, state: &'a State) -> Self {
        match item {
            Item::Card(card) => Self::Card(CardView::new(card, state)),
            Item::Message(message) => Self::Entry(EntryView::new(id, message, state)),
        }
    }

    fn rows(&self, part: Part) -> Vec<Row<'a>> {
        match self {
            Self::Card(view) => view.rows(part),
            Self::Entry(view) => view.rows(part),
        }
    }

    fn buttons(&self) -> super::buttons::Buttons {
        match self {
            Self::Card(view) => actions::buttons(view),
            Self::Entry(view) => view.buttons(),
        }
    }
}

impl Position {
    fn is_same_part(self, other: Self) -> bool {
        (self.card, self.part) == (other.card, other.part)
    }
}
