//! Text selected with the mouse, within one card or message.

use std::ops::Range;

use kward_proto::ids::JobId;
use kward_proto::text;

use super::transcript::Item;

/// A cell of a card's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub line: u64,
    /// Which of the line's wrapped rows.
    pub row: usize,
    pub col: usize,
}

#[derive(Clone, Copy)]
pub struct Selection {
    pub card: JobId,
    pub anchor: Point,
    pub head: Point,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.anchor == self.head
    }

    /// The selected columns of one row.
    pub fn columns(&self, line: u64, row: usize) -> Option<Range<usize>> {
        let (first, last) = (self.anchor.min(self.head), self.anchor.max(self.head));
        let edge =
            |point: Point| Some(point.col).filter(|_| (point.line, point.row) == (line, row));
        let is_within = ((first.line, first.row)..=(last.line, last.row)).contains(&(line, row));
        (is_within && !self.is_empty())
            .then(|| edge(first).unwrap_or(0)..edge(last).map_or(usize::MAX, |col| col + 1))
    }

    /// The text as it was printed: wrapping adds no line ends.
    pub fn text(&self, item: &Item, cols: usize) -> String {
        let (first, last) =
            (self.anchor.line.min(self.head.line), self.anchor.line.max(self.head.line));
        let mut selected = String::new();
        for number in first..=last {
            let line = item.line(number).unwrap_or_default();
            let rows: Vec<_> =
                text::wrap(line, cols).iter().map(|row| text::plain(&row.text)).collect();
            let part: String = rows
                .iter()
                .enumerate()
                .flat_map(|(index, row)| within(row, self.columns(number, index).unwrap_or(0..0)))
                .collect();
            // Only the line itself has its tabs.
            selected += &if part == rows.concat() { text::plain(line) } else { part };
            selected.extend(
                (number < last && !item.as_card().is_some_and(|card| card.is_wrapped(number)))
                    .then_some('\n'),
            );
        }
        selected
    }
}

fn within(row: &str, columns: Range<usize>) -> impl Iterator<Item = char> {
    let mut cells = Cells::default();
    row.chars().filter(move |&character| cells.next_overlaps(character, &columns))
}

/// Follows the columns of a row's characters.
#[derive(Default)]
pub struct Cells(Range<usize>);

impl Cells {
    /// A mark goes with the character before it.
    pub fn next_overlaps(&mut self, character: char, columns: &Range<usize>) -> bool {
        if let width @ 1.. = text::width(character.encode_utf8(&mut [0; 4])) {
            self.0 = self.0.end..self.0.end + width;
        }
        self.0.start < columns.end && columns.start < self.0.end
    }
}
