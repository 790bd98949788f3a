//! What the whole outer terminal should show.

use std::borrow::Cow;

use kward_proto::screen::{Cursor, Screen, Size};

#[derive(Default)]
pub struct Picture<'a> {
    /// Styled text, from the top. The painter crops each row and drops what is not safe.
    pub rows: Vec<Cow<'a, str>>,
    pub cursor: Cursor,
}

impl<'a> Picture<'a> {
    /// A job's screen. If that is taller than the terminal, the part with the cursor.
    pub fn of_screen(screen: &'a Screen, size: Size) -> Self {
        let cursor = screen.state.cursor;
        let hidden = (cursor.row + 1).saturating_sub(size.rows);
        let rows = screen.rows.iter().skip(hidden.into()).take(size.rows.into());
        Self {
            rows: rows.map(|row| row.as_str().into()).collect(),
            cursor: Cursor { row: cursor.row - hidden, ..cursor },
        }
    }
}
