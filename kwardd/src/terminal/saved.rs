//! A terminal for the next worker. It is text and plain numbers, so that worker may have another emulator.

use alacritty_terminal::grid::Cursor;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, StandardCharset};
use kward_proto::ansi;
use kward_proto::screen::{InputModes, Size};
use serde::{Deserialize, Serialize};

use super::Terminal;
use super::cells::{self, Purpose};
use super::emulator::{Emulator, Extras};
use super::grid::Grid;

const CHARSETS: [(CharsetIndex, char); 4] = [
    (CharsetIndex::G0, '('),
    (CharsetIndex::G1, ')'),
    (CharsetIndex::G2, '*'),
    (CharsetIndex::G3, '+'),
];
/// Those that [`Modes`] lacks, with the sequences that set and reset them.
const OTHER_MODES: [(TermMode, &str); 6] = [
    (TermMode::SHOW_CURSOR, "?25"),
    (TermMode::LINE_WRAP, "?7"),
    (TermMode::ORIGIN, "?6"),
    (TermMode::ALTERNATE_SCROLL, "?1007"),
    (TermMode::INSERT, "4"),
    (TermMode::LINE_FEED_NEW_LINE, "20"),
];

/// What a program sets once and would not set again, even if it redrew its screen.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Modes {
    input: InputModes,
    alternate: bool,
    pub takeover: bool,
}

#[derive(Serialize, Deserialize)]
pub struct SavedTerminal {
    /// The primary screen as it was left, if the other is the alternate one.
    hidden: Option<SavedScreen>,
    screen: SavedScreen,
    modes: Modes,
    /// Sets the tab stops, the scroll region and the other modes.
    setup: String,
    line_is_open: bool,
    extras: Extras,
    held: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedScreen {
    size: Size,
    /// Each with whether its line goes on in the next.
    rows: Vec<(String, bool)>,
    /// The one that `ESC 7` saved, then the real one.
    cursors: [SavedCursor; 2],
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedCursor {
    row: i32,
    col: usize,
    is_at_edge: bool,
    /// Sets its style, link and character sets.
    pen: String,
}

impl Terminal {
    pub fn modes(&self) -> Modes {
        let emulator = &self.emulator;
        Modes {
            input: emulator.input_modes(),
            alternate: emulator.grid.has(TermMode::ALT_SCREEN),
            takeover: emulator.extras.takeover,
        }
    }

    pub fn set_modes(&mut self, Modes { input, alternate, takeover }: Modes) {
        let mut private = [&[(1049, alternate)], &input.private_modes()[..]].concat();
        // Those that exclude each other go off before one comes on.
        private.sort_by_key(|(_, is_on)| *is_on);
        let mut sequences: String =
            private.iter().map(|(mode, is_on)| set(&format!("?{mode}"), *is_on)).collect();
        sequences += &format!(
            "\x1b{}\x1b[={}u\x1b[>4;{}m",
            if input.keypad { '=' } else { '>' },
            input.kitty_flags,
            input.modify_other_keys
        );
        self.emulator.play(&sequences);
        self.emulator.extras.takeover = takeover;
    }

    pub fn save(&mut self) -> SavedTerminal {
        self.settle();
        let grid = &mut self.emulator.grid;
        let mut setup = if grid.default_tab_stops { String::new() } else { tab_stops(grid) };
        setup += &format!("\x1b[{};{}r", grid.region.start + 1, grid.region.end);
        setup.extend(OTHER_MODES.iter().map(|(mode, number)| set(number, grid.has(*mode))));
        setup.extend((grid.charset == CharsetIndex::G1).then_some('\x0e'));
        SavedTerminal {
            hidden: grid.hidden.clone(),
            screen: SavedScreen::of(grid),
            line_is_open: grid.line_is_open,
            modes: self.modes(),
            setup,
            extras: self.emulator.extras.clone(),
            held: self.held.clone(),
        }
    }

    /// For a terminal that has been fed nothing.
    pub fn restore(&mut self, saved: SavedTerminal) {
        let is_lines_only = std::mem::take(&mut self.emulator.is_lines_only);
        self.emulator.grid.line_is_open = saved.line_is_open;
        if let Some(hidden) = &saved.hidden {
            hidden.paint_rows(&mut self.emulator);
            hidden.place_cursors(&mut self.emulator);
            self.emulator.play("\x1b[?1049h\x1b[m\x1b]8;;\x07\x1b(B");
        }
        saved.screen.paint_rows(&mut self.emulator);
        self.set_modes(saved.modes);
        self.emulator.play(&saved.setup);
        saved.screen.place_cursors(&mut self.emulator);
        self.is_behind = !saved.held.is_empty();
        (self.emulator.extras, self.emulator.is_lines_only, self.held) =
            (saved.extras, is_lines_only, saved.held);
    }
}

impl SavedTerminal {
    /// For one that missed some output, which may have held the end of a sequence or an update.
    pub fn without_unfinished_input(mut self) -> Self {
        (self.held, self.extras.synchronizing, self.line_is_open) = Default::default();
        self
    }
}

impl Emulator {
    fn play(&mut self, sequences: &str) {
        ansi::tokens(sequences.as_bytes()).for_each(|(token, raw)| self.apply(token, raw));
    }
}

impl SavedScreen {
    pub fn of(grid: &Grid) -> Self {
        let rows = (0..grid.size().rows).map(|row| grid.row(row.into()));
        let cursors =
            [&grid.term.grid().saved_cursor, &grid.term.grid().cursor].map(SavedCursor::of);
        Self {
            size: grid.size(),
            rows: rows
                .map(|row| (cells::row_text(row, Purpose::Record), cells::wraps(row)))
                .collect(),
            cursors,
        }
    }

    fn paint_rows(&self, emulator: &mut Emulator) {
        emulator.grid.resize(self.size);
        for ((text, wraps), row) in self.rows.iter().zip(0..) {
            emulator.grid.term.goto(row, 0);
            emulator.play(text);
            if *wraps {
                let grid = emulator.grid.term.grid_mut();
                // A row that wraps falls short only where a wide character did not fit.
                let filler = if grid.cursor.input_needs_wrap {
                    Flags::empty()
                } else {
                    Flags::LEADING_WIDE_CHAR_SPACER
                };
                grid[Line(row)][Column(usize::from(self.size.cols) - 1)].flags |=
                    Flags::WRAPLINE | filler;
            }
        }
    }

    fn place_cursors(&self, emulator: &mut Emulator) {
        for (SavedCursor { row, col, is_at_edge, pen }, is_saved) in
            self.cursors.iter().zip([true, false])
        {
            emulator.play(pen);
            let grid = emulator.grid.term.grid_mut();
            (grid.cursor.point, grid.cursor.input_needs_wrap) =
                (Point::new(Line(*row), Column(*col)), *is_at_edge);
            if is_saved {
                grid.saved_cursor = grid.cursor.clone();
            }
        }
    }
}

impl SavedCursor {
    fn of(cursor: &Cursor<Cell>) -> Self {
        let (mut pen, link) = (String::new(), cursor.template.hyperlink());
        cells::style_of(&cursor.template).write(&mut pen);
        pen += &format!("\x1b]8;;{}\x07", link.as_ref().map_or("", |link| link.uri()));
        for (index, designator) in CHARSETS {
            pen.extend([
                '\x1b',
                designator,
                if cursor.charsets[index] == StandardCharset::Ascii { 'B' } else { '0' },
            ]);
        }
        Self {
            row: cursor.point.line.0,
            col: cursor.point.column.0,
            is_at_edge: cursor.input_needs_wrap,
            pen,
        }
    }
}

fn set(mode: &str, is_on: bool) -> String {
    format!("\x1b[{mode}{}", if is_on { 'h' } else { 'l' })
}

/// alacritty keeps them to itself, so they are found by going from each to the next.
fn tab_stops(grid: &mut Grid) -> String {
    let (cursor, mut sequences) = (grid.term.grid().cursor.clone(), String::from("\x1b[3g"));
    grid.term.carriage_return();
    while grid.cursor().1 + 1 < usize::from(grid.size().cols) {
        let before = grid.cursor().1;
        grid.term.move_forward_tabs(1);
        if grid.cursor().1 == before {
            break;
        }
        sequences += &format!("\x1b[{}G\x1bH", grid.cursor().1 + 1);
    }
    grid.term.grid_mut().cursor = cursor;
    sequences
}
