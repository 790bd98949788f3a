//! The short cut for a key's echo: one row is painted without laying out the picture again.

use kward_proto::screen::{Cursor, Frame, ScreenState, ScreenUpdate};
use kward_proto::session::Update;

use super::state::{Overlay, State};

/// The new text of the cursor's row and the cursor's new column, if nothing else has changed.
pub fn of<'a>(updates: &'a [Update], state: &State) -> Option<(&'a str, u16)> {
    let [Update::Frame(Frame { job, kept, screen: ScreenUpdate::Changed(change), .. })] = updates
    else {
        return None;
    };
    let card = state
        .foreground()
        .filter(|card| card.info.id == *job && card.kept == *kept && card.box_end.is_none())?;
    let (old, new) = (&card.screen.as_ref()?.state, &change.state);
    let [(row, text)] = change.rows.as_slice() else { return None };
    let moved = ScreenState { cursor: Cursor { col: new.cursor.col, ..old.cursor }, ..old.clone() };
    let is_echo = *row == old.cursor.row
        && moved == *new
        && !text.contains("://")
        && new.cursor.col < state.size.cols;
    (is_echo && matches!(state.overlay, Overlay::None)).then_some((text, new.cursor.col))
}
