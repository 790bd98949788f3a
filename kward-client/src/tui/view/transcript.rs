//! The cards in view. They are laid out from the bottom up, so the cost of a picture does not
//! depend on how much is above it.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use kward_proto::ids::JobId;
use kward_proto::screen::Cursor;

use super::card::{CardView, Part};
use super::needs::Needs;
use crate::outer::Picture;
use crate::tui::state::State;

/// One row of the transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub job: JobId,
    part: Part,
    /// A part can take several rows.
    row: usize,
}

struct Placed<'a> {
    at: Position,
    /// `None` until the line has been fetched.
    text: Option<Cow<'a, str>>,
}

/// At most `height` rows, which end at the scroll position.
pub fn draw<'a>(state: &'a State, height: usize, needs: &mut Needs) -> Picture<'a> {
    let mut placed: Vec<_> = upwards(state, state.scroll).take(height).collect();
    needs.older_cards = placed.len() < height && state.transcript.complete_from.is_some();
    placed.reverse();
    // The view may have grown since it was scrolled to the top.
    let missing = height - placed.len();
    placed.extend(state.scroll.into_iter().flat_map(|from| downwards(state, from)).take(missing));

    let mut picture =
        Picture { rows: vec![Cow::Borrowed(""); height - placed.len()], cursor: Cursor::default() };
    let foreground = state.foreground().and_then(|card| {
        let cursor = card.screen.as_ref()?.state.cursor;
        Some(((card.info.id, Part::Line(card.kept.end + u64::from(cursor.row))), cursor))
    });
    for Placed { at, text } in placed {
        if let Some((_, cursor)) = foreground.filter(|(place, _)| *place == (at.job, at.part)) {
            picture.cursor = Cursor { row: picture.rows.len() as u16, ..cursor };
        }
        match (at.part, &text) {
            (Part::Line(line), None) => needs.add_line(at.job, line),
            (Part::Header, _) => {
                note_timer(&CardView::new(&state.transcript.cards[&at.job], state), needs)
            }
            _ => {}
        }
        needs.hidden.retain(|job| *job != at.job);
        picture.rows.push(text.unwrap_or_default());
    }
    picture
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

fn note_timer(view: &CardView<'_>, needs: &mut Needs) {
    if view.has_timer() {
        let next_second = Duration::from_secs(1)
            - Duration::from_nanos(view.card.info.elapsed().subsec_nanos().into());
        needs.redraw_at = needs.redraw_at.into_iter().chain([Instant::now() + next_second]).min();
    }
}

/// The rows from `from`, or from the last one, to the top.
fn upwards(state: &State, from: Option<Position>) -> impl Iterator<Item = Placed<'_>> {
    let cards = state.transcript.in_order(state.tab().and_then(|tab| tab.foreground)).rev();
    let cards = cards.skip_while(move |card| from.is_some_and(|from| from.job != card.info.id));
    let rows = cards.flat_map(move |card| {
        let last =
            from.filter(|from| from.job == card.info.id).map_or(Part::Footer, |from| from.part);
        let view = CardView::new(card, state);
        view.parts(Part::Header, last).rev().flat_map(move |part| place(&view, part).rev())
    });
    rows.skip_while(move |placed| {
        from.is_some_and(|from| from.is_same_part(placed.at) && placed.at.row > from.row)
    })
}

/// The rows below `from`.
fn downwards(state: &State, from: Position) -> impl Iterator<Item = Placed<'_>> {
    let cards = state.transcript.in_order(state.tab().and_then(|tab| tab.foreground));
    let rows = cards.skip_while(move |card| from.job != card.info.id).flat_map(move |card| {
        let first = if from.job == card.info.id { from.part } else { Part::Header };
        let view = CardView::new(card, state);
        view.parts(first, Part::Footer).flat_map(move |part| place(&view, part))
    });
    rows.skip_while(move |placed| from.is_same_part(placed.at) && placed.at.row <= from.row)
}

fn place<'a>(
    view: &CardView<'a>,
    part: Part,
) -> impl DoubleEndedIterator<Item = Placed<'a>> + use<'a> {
    let job = view.card.info.id;
    let rows =
        view.rows(part).map_or_else(|| vec![None], |rows| rows.into_iter().map(Some).collect());
    rows.into_iter()
        .enumerate()
        .map(move |(row, text)| Placed { at: Position { job, part, row }, text })
}

impl Position {
    fn is_same_part(self, other: Self) -> bool {
        (self.job, self.part) == (other.job, other.part)
    }
}
