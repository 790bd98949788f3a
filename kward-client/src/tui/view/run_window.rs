//! The Run window's rows, each with what a click on it means.

use kward_proto::agent::{Offer, Switch, Switches};
use kward_proto::risk::risks;
use kward_proto::text::{self, printable};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::{CHROME_ROWS, Hit};
use crate::rows::{self, ACCENT, panel, shorten};
use crate::tui::run_window::Stop;
use crate::tui::state::State;

const PENCIL: &str = " ✎";
/// The border and the padding on one side.
const EDGE: usize = 2;
const MAX_COMMAND_ROWS: usize = 8;

type Lines = Vec<(Option<Stop>, Line<'static>)>;

pub fn draw(state: &State) -> Vec<String> {
    let hint = match state.run_window.focus {
        Stop::Offer(_) => "Enter runs · Tab edits · Esc",
        Stop::Box => "Enter runs · ↑↓ move · Esc",
        Stop::Switch(_) => "Space switches · Esc",
    };
    panel("Run", hint, in_view(state).into_iter().map(|(_, line)| line).collect(), state.size.cols)
}

/// `row` counts up from the panel's lower border.
pub fn hit(state: &State, row: usize, col: usize) -> Option<Hit> {
    match in_view(state).iter().rev().nth(row.checked_sub(1)?)?.0? {
        Stop::Offer(index) if col + EDGE + text::width(PENCIL) >= state.size.cols.into() => {
            Some(Hit::Pencil(index))
        }
        stop => Some(Hit::Stop(stop)),
    }
}

pub fn shows_whole(state: &State, stop: Stop) -> bool {
    let Stop::Offer(index) = stop else { return true };
    let Some(offer) = state.agent.offers.get(index) else { return false };
    let rows = command_rows(offer, usize::from(state.size.cols) - 2 * EDGE - 2).len();
    let count = |lines: Lines| lines.iter().filter(|(each, _)| *each == Some(stop)).count();
    rows <= if state.run_window.focus == stop { MAX_COMMAND_ROWS } else { 1 }
        && count(in_view(state)) == count(lines(state))
}

/// In a short window, the part around the focus.
fn in_view(state: &State) -> Lines {
    let (mut lines, height) =
        (lines(state), usize::from(state.size.rows.saturating_sub(CHROME_ROWS + 2).max(1)));
    let last_of_focus =
        lines.iter().rposition(|(stop, _)| *stop == Some(state.run_window.focus)).unwrap_or(0);
    let end = if matches!(state.run_window.focus, Stop::Switch(_)) {
        lines.len().min(last_of_focus + height)
    } else {
        last_of_focus + 1
    };
    lines.drain(..end.saturating_sub(height));
    lines.truncate(height);
    lines
}

fn lines(state: &State) -> Lines {
    let (cols, focus) = (usize::from(state.size.cols) - 2 * EDGE, state.run_window.focus);
    let mut lines = Lines::new();
    let mut add = |stop: Option<Stop>, rows: Vec<Vec<Span<'static>>>| {
        let mut pointer = (stop == Some(focus)).then(|| "▸ ".fg(ACCENT).bold());
        lines.extend(rows.into_iter().map(|row| {
            (stop, [pointer.take().unwrap_or("  ".into())].into_iter().chain(row).collect())
        }));
    };
    let remark = |text: &str| {
        rows::paragraph(text, cols - 2).into_iter().map(|line| vec![line.dim()]).collect()
    };
    if state.agent.offers.is_empty() {
        add(None, remark("The last reply has no commands."));
    }
    for (index, offer) in state.agent.offers.iter().enumerate() {
        add(Some(Stop::Offer(index)), offer_rows(offer, focus == Stop::Offer(index), cols - 2));
    }
    add(Some(Stop::Box), box_rows(state, cols - 2));
    add(None, vec![Vec::new()]);
    for (switch, name) in
        Switch::ALL.into_iter().zip(["Auto-run", "Auto forward results", "Forward my own commands"])
    {
        let mark =
            if switch.is_on(state.agent.switches) { "[x] ".yellow().bold() } else { "[ ] ".into() };
        add(Some(Stop::Switch(switch)), vec![vec![mark, name.into()]]);
    }
    add(None, remark(&explanation(state.agent.switches)));
    lines
}

fn command_rows(offer: &Offer, cols: usize) -> Vec<String> {
    let room = cols - text::width(PENCIL) - 1;
    offer
        .command
        .split('\n')
        .flat_map(|line| text::wrap(&printable(line), room))
        .map(|row| row.text)
        .collect()
}

/// Only the one with the focus is shown in full.
fn offer_rows(offer: &Offer, has_focus: bool, cols: usize) -> Vec<Vec<Span<'static>>> {
    let room = cols - text::width(PENCIL) - 1;
    let mut command = match has_focus {
        true => command_rows(offer, cols),
        false => vec![shorten(&offer.command, room)],
    };
    if command.len() > MAX_COMMAND_ROWS {
        command[MAX_COMMAND_ROWS - 1] =
            format!("… {} more rows", command.len() - MAX_COMMAND_ROWS + 1);
        command.truncate(MAX_COMMAND_ROWS);
    }
    let left = room.saturating_sub(text::width(&command[0])) + 1;
    let title = if left > 10 { shorten(&offer.title, left - 3) } else { String::new() };
    let mut rows: Vec<_> = command
        .into_iter()
        .map(|row| vec![if has_focus { row.green().bold() } else { row.green() }])
        .collect();
    rows[0].extend([" ".repeat(left - text::width(&title)).into(), title.dim(), PENCIL.dim()]);
    rows.extend(warnings(&offer.command, cols));
    rows
}

fn box_rows(state: &State, cols: usize) -> Vec<Vec<Span<'static>>> {
    let (buffer, has_focus) = (&state.run_window.input.buffer, state.run_window.focus == Stop::Box);
    let (before, after) = buffer.text().split_at(buffer.cursor());
    let reach = MAX_COMMAND_ROWS * cols;
    let wrap = |text: &str, first| {
        let padded = format!("{:first$}{text}", "");
        padded
            .split('\n')
            .flat_map(|line| text::wrap(&printable(line), cols - 3))
            .map(|row| row.text)
            .collect::<Vec<_>>()
    };
    let mut above =
        wrap(&before[before.floor_char_boundary(before.len().saturating_sub(reach))..], 0);
    let left = above.pop().unwrap_or_default();
    let (under, after) =
        after.split_at(if after.starts_with('\n') { 0 } else { after.ceil_char_boundary(1) });
    let used = text::width(&left) + 1;
    let mut below =
        wrap(&after[..after.floor_char_boundary(reach)], used.min(cols - 3)).into_iter();
    let right = below.next().unwrap_or_default().chars().skip(used).collect::<String>();
    let cursor: Span<'_> =
        if under.is_empty() { " ".into() } else { printable(under).into_owned().into() };
    let right = if buffer.text().is_empty() {
        shorten("Type or paste a command", cols - 3).dim()
    } else {
        right.into()
    };
    let cursor_row = vec![left.into(), if has_focus { cursor.reversed() } else { cursor }, right];
    above.drain(..above.len().saturating_sub(MAX_COMMAND_ROWS - 2));
    let plain = |row: String| vec![row.into()];
    let rows = above
        .into_iter()
        .map(plain)
        .chain([cursor_row])
        .chain(below.map(plain))
        .take(MAX_COMMAND_ROWS);
    let mut prompt = Some("$ ".fg(ACCENT).bold());
    let rows =
        rows.map(|row| [prompt.take().unwrap_or("  ".into())].into_iter().chain(row).collect());
    // Past a size that nobody types, each key would take long.
    rows.chain(warnings(&buffer.text()[..buffer.text().floor_char_boundary(32 << 10)], cols))
        .collect()
}

fn warnings(line: &str, cols: usize) -> impl Iterator<Item = Vec<Span<'static>>> + use<> {
    let rows = risks(line)
        .into_iter()
        .flat_map(move |risk| rows::paragraph(&format!("⚠ {}", risk.warning()), cols));
    rows.map(|row| vec![row.yellow()])
}

fn explanation(switches: Switches) -> String {
    let suggested = match (switches.run, switches.forward_results) {
        (false, false) if !switches.forward_own => {
            return "Nothing runs until you press Run, and nothing is sent until you press Send."
                .into();
        }
        (false, false) => "An agent's commands wait for Run, and their output for Send.",
        (true, false) => {
            "An agent's commands run by themselves, as you. Their output waits for Send."
        }
        (false, true) => "An agent's commands wait for Run. Their output then goes back by itself.",
        (true, true) => {
            "An agent can run commands as you, read their output and go on, with nobody pressing anything."
        }
    };
    let limits = match (switches.run, switches.run_risky) {
        (false, _) => "",
        (true, false) => " One with a warning waits for you.",
        (true, true) => " Those with a warning run too.",
    };
    let own = if switches.forward_own {
        " What your own /sh commands print is sent, whatever it holds."
    } else {
        ""
    };
    [suggested, limits, own].concat()
}
