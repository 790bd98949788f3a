//! Columns of plain text.

use kward_proto::text::{printable, width};

pub fn format<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let rows = rows.map(|row| row.map(|cell| printable(&cell).into_owned()));
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let mut table = String::new();
    for row in &rows {
        for (cell, column_width) in row.iter().zip(widths).take(COLUMNS - 1) {
            table.extend([cell.as_str(), &" ".repeat(column_width - width(cell) + 2)]);
        }
        table.extend([&row[COLUMNS - 1], "\n"]);
    }
    table
}
