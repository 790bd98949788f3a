//! From ratatui's text and widgets to rows of styled text.
//!
//! Only the terminal's own 16 colours are used, so Kward follows its palette, light or dark.

use std::sync::LazyLock;

use kward_proto::style::{self, Style};
use kward_proto::text::{self, LineWriter, printable};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Widget};

pub const ACCENT: Color = Color::Cyan;

static ALLOWS_COLOR: LazyLock<bool> = LazyLock::new(crate::outer::allows_color);

/// Any control character in the spans shows as a sign.
pub fn row<'a>(spans: impl IntoIterator<Item = Span<'a>>) -> String {
    let mut writer = LineWriter::default();
    for span in spans {
        writer.set(convert(span.style), "");
        writer.push_str(&printable(&span.content));
    }
    writer.finish()
}

/// `left`, then `right` at the right edge if there is room for both.
pub fn spread<'a>(mut left: Vec<Span<'a>>, right: Vec<Span<'a>>, cols: usize) -> String {
    if let Some(gap @ 1..) = cols.checked_sub(width(&left) + width(&right)) {
        left.push(" ".repeat(gap).into());
        left.extend(right);
    }
    row(left)
}

pub fn width(spans: &[Span<'_>]) -> usize {
    spans.iter().map(|span| text::width(&printable(&span.content))).sum()
}

/// The text, or as much of it as fits before an ellipsis.
pub fn shorten(text: &str, cols: usize) -> String {
    let text = printable(&text[..text.floor_char_boundary(cols * 8)]);
    match text::width(&text) > cols {
        true => text::crop(&text, cols.saturating_sub(1)).text + "…",
        false => text.into(),
    }
}

/// Breaks plain text between words, and inside those that are longer than a row.
pub fn paragraph(text: &str, cols: usize) -> Vec<String> {
    text::wrap_words(&printable(text), cols)
}

/// Lines in a box of the full width.
pub fn panel(title: &str, hint: &str, lines: Vec<Line<'_>>, cols: u16) -> Vec<String> {
    let area = Rect::new(0, 0, cols, lines.len() as u16 + 2);
    let mut block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Modifier::DIM)
        .padding(Padding::horizontal(1));
    if !title.is_empty() {
        block = block.title(format!(" {title} ").not_dim().bold());
    }
    if !hint.is_empty() {
        block = block.title_bottom(Line::from(format!(" {hint} ")).right_aligned());
    }
    let mut buffer = Buffer::empty(area);
    Paragraph::new(lines).block(block).render(area, &mut buffer);
    let to_row = |cells: &[ratatui::buffer::Cell]| {
        let mut covered = 0;
        // The cells under a wide character hold blanks.
        let shown = cells.iter().filter(|cell| {
            let is_shown = covered == 0;
            covered =
                if is_shown { text::width(cell.symbol()).saturating_sub(1) } else { covered - 1 };
            is_shown
        });
        row(shown.map(|cell| Span::styled(cell.symbol(), cell.style())))
    };
    buffer.content.chunks(cols.into()).map(to_row).collect()
}

pub fn convert(from: ratatui::style::Style) -> Style {
    const NAMED: [Color; 7] = [
        Color::Black,
        Color::Red,
        Color::Green,
        Color::Yellow,
        Color::Blue,
        Color::Magenta,
        Color::Cyan,
    ];
    const ATTRIBUTES: [(Modifier, u16); 4] = [
        (Modifier::BOLD, Style::BOLD),
        (Modifier::DIM, Style::DIM),
        (Modifier::ITALIC, Style::ITALIC),
        (Modifier::REVERSED, Style::INVERSE),
    ];
    let named = NAMED.iter().position(|color| Some(*color) == from.fg).filter(|_| *ALLOWS_COLOR);
    Style {
        foreground: named.map_or(style::Color::Default, |index| style::Color::Named(index as u8)),
        attributes: ATTRIBUTES
            .iter()
            .filter(|(modifier, _)| from.add_modifier.contains(*modifier))
            .map(|(_, bit)| bit)
            .sum(),
        underline: from.add_modifier.contains(Modifier::UNDERLINED).into(),
        ..Style::default()
    }
}
