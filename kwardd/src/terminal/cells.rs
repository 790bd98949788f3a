//! Between alacritty's cells and styled text.

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{self, NamedColor, Rgb};
use kward_proto::style::{Color, Style};
use kward_proto::text::{LineWriter, next_tab_stop};

/// Marks a cell that the program wrote, so that its trailing spaces survive. The bit is unused in
/// alacritty, which clears it along with the rest when it erases.
pub const WRITTEN: Flags = Flags::from_bits_retain(1 << 15);

/// Past this many bytes a row keeps its text but not its links, which could be 2 kB a cell.
const MAX_LINKED_ROW: usize = 16 << 10;

const ATTRIBUTES: [(u16, Flags); 6] = [
    (Style::BOLD, Flags::BOLD),
    (Style::DIM, Flags::DIM),
    (Style::ITALIC, Flags::ITALIC),
    (Style::INVERSE, Flags::INVERSE),
    (Style::HIDDEN, Flags::HIDDEN),
    (Style::STRIKE, Flags::STRIKEOUT),
];

const UNDERLINES: [Flags; 6] = [
    Flags::empty(),
    Flags::UNDERLINE,
    Flags::DOUBLE_UNDERLINE,
    Flags::UNDERCURL,
    Flags::DOTTED_UNDERLINE,
    Flags::DASHED_UNDERLINE,
];

const NAMED: [NamedColor; 16] = {
    use NamedColor::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        White,
        BrightBlack,
        BrightRed,
        BrightGreen,
        BrightYellow,
        BrightBlue,
        BrightMagenta,
        BrightCyan,
        BrightWhite,
    ]
};

/// What a row is written out for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One character a column.
    Display,
    /// The text as it was printed, with its tabs.
    Record,
}

pub fn set_style(cell: &mut Cell, style: Style) {
    let color = |color| match color {
        Color::Default => None,
        Color::Named(index) => Some(ansi::Color::Named(NAMED[usize::from(index) % 16])),
        Color::Indexed(index) => Some(ansi::Color::Indexed(index)),
        Color::Rgb(r, g, b) => Some(ansi::Color::Spec(Rgb { r, g, b })),
    };
    cell.fg = color(style.foreground).unwrap_or(ansi::Color::Named(NamedColor::Foreground));
    cell.bg = color(style.background).unwrap_or(ansi::Color::Named(NamedColor::Background));
    cell.flags = (ATTRIBUTES.iter().filter(|(bit, _)| style.attributes & bit != 0))
        .fold(WRITTEN | UNDERLINES[usize::from(style.underline)], |all, (_, flag)| all | *flag);
    let underline_color = color(style.underline_color);
    if underline_color != cell.underline_color() {
        cell.set_underline_color(underline_color);
    }
}

pub fn style_of(cell: &Cell) -> Style {
    let color = |color| match color {
        ansi::Color::Named(named) if (named as usize) < NAMED.len() => Color::Named(named as u8),
        ansi::Color::Named(_) => Color::Default,
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(Rgb { r, g, b }) => Color::Rgb(r, g, b),
    };
    Style {
        foreground: color(cell.fg),
        background: color(cell.bg),
        underline_color: cell.underline_color().map_or(Color::Default, color),
        attributes: ATTRIBUTES
            .iter()
            .filter(|(_, flag)| cell.flags.contains(*flag))
            .map(|(bit, _)| bit)
            .sum(),
        underline: UNDERLINES.iter().position(|flag| cell.flags.intersects(*flag)).unwrap_or(0)
            as u8,
    }
}

/// Whether a cell is as erasing leaves it, but for any zero-width characters on it.
#[inline]
pub fn is_erased(cell: &Cell) -> bool {
    cell.c == ' '
        && (cell.flags - Flags::WRAPLINE).is_empty()
        && cell.bg == ansi::Color::Named(NamedColor::Background)
}

pub fn wraps(row: &[Cell]) -> bool {
    row.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
}

pub fn row_text(row: &[Cell], purpose: Purpose) -> String {
    let length = match purpose == Purpose::Record && wraps(row) {
        true => row.len(),
        false => row
            .iter()
            .rposition(|cell| !is_erased(cell) || cell.extra.is_some())
            .map_or(0, |at| at + 1),
    };
    let mut writer = LineWriter::with_capacity(length);
    let (mut styled_like, mut covered_until) = (&Cell::default(), 0);
    let mut narrow_flags = WRITTEN;
    for (col, cell) in row[..length].iter().enumerate() {
        // Most cells are just one more character in the same style.
        if col >= covered_until
            && cell.c > '\t'
            && cell.flags == narrow_flags
            && same_colors(cell, styled_like)
        {
            writer.push(cell.c);
            continue;
        }
        let is_filler =
            purpose == Purpose::Record && cell.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER);
        if col >= covered_until && !is_filler {
            if !same_style(cell, styled_like) {
                let link = cell.hyperlink().filter(|_| writer.bytes_written() < MAX_LINKED_ROW);
                writer.set(style_of(cell), link.as_ref().map_or("", |link| link.uri()));
                styled_like = cell;
                narrow_flags = cell.flags - Flags::WIDE_CHAR - Flags::LEADING_WIDE_CHAR_SPACER;
            }
            let (character, width) = character_at(row, col, purpose);
            writer.push(character);
            covered_until = col + width;
        }
        for &mark in cell.zerowidth().unwrap_or_default() {
            if mark != '\t' || purpose == Purpose::Record {
                writer.push(mark);
            }
        }
    }
    writer.finish()
}

/// The character to write for a cell, and the columns that it stands for.
#[inline]
fn character_at(row: &[Cell], col: usize, purpose: Purpose) -> (char, usize) {
    let cell = &row[col];
    if cell.flags.contains(Flags::WIDE_CHAR) {
        // Inserting, deleting or erasing may have taken the other half.
        let whole =
            row.get(col + 1).is_some_and(|next| next.flags.contains(Flags::WIDE_CHAR_SPACER));
        return if whole { (cell.c, 2) } else { (' ', 1) };
    }
    if cell.c != '\t' {
        return (cell.c, 1);
    }
    let stop = next_tab_stop(col, row.len()).max(col + 1);
    let intact = purpose == Purpose::Record && row[col + 1..stop].iter().all(is_erased);
    if intact { ('\t', stop - col) } else { (' ', 1) }
}

#[inline]
fn same_style(a: &Cell, b: &Cell) -> bool {
    let layout = WRITTEN | Flags::WIDE_CHAR | Flags::WRAPLINE;
    a.flags - layout == b.flags - layout && same_colors(a, b)
}

/// And neither has a link, an underline colour or a mark.
#[inline(always)]
fn same_colors(a: &Cell, b: &Cell) -> bool {
    (a.fg == b.fg) & (a.bg == b.bg) & a.extra.is_none() & b.extra.is_none()
}
