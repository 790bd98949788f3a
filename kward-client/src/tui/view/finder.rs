//! A fuzzy search: the matches, with the best next to the query.

use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::rows::{ACCENT, panel, shorten};
use crate::tui::finder::Finder;

pub fn draw(finder: &Finder, height: usize, cols: u16) -> Vec<String> {
    let shown = finder
        .found
        .iter()
        .enumerate()
        .skip((finder.picked + 1).saturating_sub(height))
        .take(height);
    let line = |(rank, &index): (usize, &usize)| {
        let text = shorten(&finder.items[index], usize::from(cols) - 6);
        if rank == finder.picked {
            format!("▸ {text}").fg(ACCENT).bold().into()
        } else {
            Line::from(format!("  {text}"))
        }
    };
    let mut lines: Vec<_> = shown.map(line).collect();
    lines.reverse();
    let (before, after) = finder.query.text().split_at(finder.query.cursor());
    let (under, after) = after.split_at(after.ceil_char_boundary(1));
    let cursor = if under.is_empty() { " " } else { under }.reversed();
    lines.push(Line::from(vec!["Search: ".dim(), before.into(), cursor, after.into()]));
    panel(
        finder.title,
        &format!("{} of {} · Enter takes it", finder.found.len(), finder.items.len()),
        lines,
        cols,
    )
}
