//! The composer between its two rules.

use std::ops::Range;

use kward_proto::job::Kind;
use kward_proto::paths::abbreviate;
use kward_proto::screen::Cursor;
use kward_proto::syntax::{self, Role};
use kward_proto::tab::Mode;
use kward_proto::text::{self, printable};
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use super::rule;
use crate::keymap::{Action, OnCard};
use crate::outer::Picture;
use crate::rows::{self, ACCENT, row};
use crate::tui::slash;
use crate::tui::state::State;

const MAX_ROWS: usize = 10;

pub fn draw(state: &State) -> Picture<'static> {
    let cols = usize::from(state.size.cols);
    let mut picture = match elsewhere(state) {
        Some(hints) => frozen(state, hints, cols),
        None => editable(state, cols),
    };
    picture.rows.insert(0, rule::upper(state, elsewhere(state).is_none()).into());
    picture.rows.push(rule::lower(state).into());
    picture.cursor.row += 1;
    picture
}

fn prompt(state: &State, cols: usize) -> Vec<Span<'static>> {
    match state.tab().filter(|tab| tab.mode == Mode::Shell) {
        Some(tab) => {
            let folder = printable(&abbreviate(&tab.shell_cwd, &state.home)).into_owned();
            let room = (cols * 2 / 3).saturating_sub(" Shell  $ ".len());
            let mut tails = folder.char_indices().map(|(start, _)| &folder[start..]);
            let folder = match text::width(&folder) > room {
                true => {
                    format!("…{}", tails.find(|tail| text::width(tail) < room).unwrap_or_default())
                }
                false => folder,
            };
            vec![" Shell ".fg(ACCENT).bold(), folder.into(), " $ ".fg(ACCENT).bold()]
        }
        None => vec![" › ".fg(ACCENT).bold()],
    }
}

/// Where the keys go and how to get them back, if that is not the composer.
fn elsewhere(state: &State) -> Option<Vec<Option<String>>> {
    let (hint, say) =
        (|action, what| state.keymap.hint(action, what), |text: &str| Some(text.to_owned()));
    Some(match state.foreground() {
        Some(_) if state.is_read_only => vec![
            say("Read-only"),
            hint(Action::Scrollback, "scrolls"),
            hint(Action::Detach, "detaches"),
        ],
        Some(card) if matches!(card.info.kind, Kind::Capture | Kind::Agent) => {
            vec![say("A capture takes no keys"), say("Ctrl+C stops it")]
        }
        Some(card) if card.has_box() => vec![say("Keys go to the card"), say("Esc stops typing")],
        Some(_) => vec![
            say("Keys go to the job"),
            hint(Action::Background, "leaves it running"),
            hint(Action::Scrollback, "scrolls"),
        ],
        None if state.paused.is_some() => {
            vec![say("Typing is paused"), say("Enter resumes"), say("Esc leaves")]
        }
        None if state.selected.is_some() => {
            vec![say("A card is selected"), hint(Action::OnCard(OnCard::Back), "returns here")]
        }
        None => return None,
    })
}

fn frozen(state: &State, hints: Vec<Option<String>>, cols: usize) -> Picture<'static> {
    let mut spans: Vec<_> =
        prompt(state, cols).into_iter().map(|span| span.content.dim()).collect();
    let mut text = String::new();
    for hint in hints.into_iter().flatten() {
        let longer = if text.is_empty() { hint } else { format!("{text} · {hint}") };
        if rows::width(&spans) + text::width(&longer) < cols {
            text = longer;
        }
    }
    spans.push(text.dim().italic());
    Picture { rows: vec![row(spans).into()], cursor: Cursor::default() }
}

fn editable(state: &State, cols: usize) -> Picture<'static> {
    let (text, cursor) = (state.composer.text(), state.composer.buffer.cursor());
    let max_rows = (usize::from(state.size.rows) / 3).clamp(1, MAX_ROWS);
    // Only text that can be in view is laid out, however much there is.
    let reach = max_rows * cols * 4;
    let start = text[..cursor].rmatch_indices('\n').nth(max_rows).map_or(0, |(end, _)| end + 1);
    let end = text.floor_char_boundary(cursor + reach);

    let mut prompt = prompt(state, cols);
    let mut layout = Layout { rows: vec![Vec::new()], col: rows::width(&prompt), cols };
    let styles = styles(&text[..end], state.mode());
    let styled = |range: Range<usize>| {
        text[range.clone()].char_indices().map(move |(at, character)| (range.start + at, character))
    };
    let style_at = |at| styles.get(at).copied().map(role_style).unwrap_or_default();
    styled(start..cursor).for_each(|(at, character)| layout.add(character, style_at(at)));
    layout.make_room(1);
    let (cursor_row, cursor_col) = (layout.rows.len() - 1, layout.col);
    styled(cursor..end).for_each(|(at, character)| layout.add(character, style_at(at)));
    if let Some(rest) = state.suggestion() {
        rows::shorten(rest, cols - layout.col)
            .chars()
            .for_each(|character| layout.add(character, Style::new().dim()));
    }
    if text.is_empty() {
        prompt.push(rows::shorten(&placeholder(state), cols.saturating_sub(layout.col)).dim());
    }
    let top = (cursor_row + 1).saturating_sub(max_rows);
    let lead = |index| if index == 0 { prompt.clone() } else { vec![" ".repeat(INDENT).into()] };
    let shown = layout.rows.into_iter().enumerate().skip(top).take(max_rows);
    Picture {
        rows: shown
            .map(|(index, spans)| row(lead(index).into_iter().chain(spans)).into())
            .collect(),
        cursor: Cursor {
            row: (cursor_row - top) as u16,
            col: cursor_col as u16,
            visible: true,
            shape: 0,
        },
    }
}

fn placeholder(state: &State) -> String {
    match (&state.agent.name, state.mode()) {
        _ if state.is_read_only => "Read-only: /tab, /jobs and /copy work".into(),
        (_, Mode::Shell) => String::new(),
        (Some(agent), _) => format!("Ask {agent}, or !command, /shell or /help"),
        (None, _) => "!command, /shell or /help".into(),
    }
}

/// The role of each byte of a shell line. Past a size that nobody types, there are no colours.
fn styles(text: &str, mode: Mode) -> Vec<Role> {
    const MAX_COLORED: usize = 32 << 10;
    let Some((start, _)) = slash::shell_line(text, mode).filter(|_| text.len() <= MAX_COLORED)
    else {
        return Vec::new();
    };
    let mut roles = vec![Role::Argument; text.len()];
    roles[..start].fill(Role::Operator);
    for token in syntax::parse(&text[start..]).tokens {
        roles[start..][token.range].fill(token.role);
    }
    roles
}

fn role_style(role: Role) -> Style {
    match role {
        Role::Command => Style::new().green().bold(),
        Role::Keyword => Style::new().magenta().bold(),
        Role::Operator | Role::Redirection => Style::new().magenta(),
        Role::Quoted => Style::new().yellow(),
        Role::Variable | Role::Assignment => Style::new().cyan(),
        Role::Comment => Style::new().dim(),
        Role::Argument | Role::Target => Style::new(),
    }
}

/// Rows after the first start under the text of the plain prompt.
const INDENT: usize = 3;

struct Layout {
    rows: Vec<Vec<Span<'static>>>,
    col: usize,
    cols: usize,
}

impl Layout {
    fn add(&mut self, character: char, style: Style) {
        let mut bytes = [0; 4];
        let shown = printable(character.encode_utf8(&mut bytes));
        let width = if character == '\n' { self.cols } else { text::width(&shown) };
        self.make_room(width);
        if let Some(row) = self.rows.last_mut().filter(|_| character != '\n') {
            match row.last_mut().filter(|span| span.style == style) {
                Some(span) => span.content.to_mut().push_str(&shown),
                None => row.push(Span::styled(shown.into_owned(), style)),
            }
            self.col += width;
        }
    }

    fn make_room(&mut self, width: usize) {
        if self.col + width > self.cols {
            self.rows.push(Vec::new());
            self.col = INDENT;
        }
    }
}
