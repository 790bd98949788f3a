//! A card's first rows: its mark, its command and how it stands.

use std::time::Duration;

use kward_proto::job::{Kind, State};
use kward_proto::text;
use ratatui::style::{Color, Stylize};
use ratatui::text::Span;

use super::card::CardView;
use crate::rows::{self, ACCENT, row, spread};
use kward_proto::label;

pub const SPINNER_STEP: Duration = Duration::from_millis(125);
const SPINNER: [&str; 8] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧"];
const MAX_COMMAND_ROWS: usize = 6;
/// Below this width a header leaves out the job's id.
const WIDE: usize = 60;

pub fn draw(view: &CardView<'_>) -> Vec<String> {
    let (job, cols) = (&view.card.info, view.cols);
    let (mark, color) = match job.state {
        _ if job.command.is_empty() => {
            return vec![row([view.margin(), "· Background output".dim()])];
        }
        State::Running if job.waiting.is_some() => ("?", Color::Yellow),
        State::Running if view.is_animated() => (
            SPINNER
                [(job.elapsed().as_millis() / SPINNER_STEP.as_millis()) as usize % SPINNER.len()],
            ACCENT,
        ),
        State::Running => ("●", ACCENT),
        State::Done => ("✓", Color::Green),
        State::Failed if label::is_suspended(job) => ("‖", Color::Yellow),
        State::Failed => ("✗", Color::Red),
        State::Stopped | State::Interrupted => ("■", Color::Yellow),
    };
    let sigil = match job.kind {
        Kind::Oneoff => "! ",
        Kind::Shell => "$ ",
        Kind::Capture => "capture ",
        Kind::Agent => "agent $ ",
        Kind::Card => "",
    };
    let (status, indent) = (status(view, color), 3 + sigil.len());
    let beside = cols.saturating_sub(indent + rows::width(&status) + 2);
    let is_beside = beside >= cols / 2 || text::width(&job.command) <= beside;
    let lines = command_lines(
        &job.command,
        if is_beside { beside } else { cols.saturating_sub(indent + 1) }.max(2),
    );
    let lead = |index| match index {
        0 => vec![view.margin(), format!("{mark} ").fg(color), sigil.dim()],
        _ => vec![view.margin(), " ".repeat(indent - 1).into()],
    };
    let mut rows: Vec<_> = lines
        .into_iter()
        .enumerate()
        .map(|(index, line)| [lead(index), vec![line.bold()]].concat())
        .collect();
    rows.extend((!is_beside).then(|| vec![view.margin()]));
    let (status_row, mut status) = (if is_beside { 0 } else { rows.len() - 1 }, Some(status));
    let finish = |(index, left)| match status.take_if(|_| index == status_row) {
        Some(status) => spread(left, status, cols),
        None => row(left),
    };
    let title = job.sharing.suggested.as_ref().filter(|suggested| !suggested.title.is_empty());
    let title = title.map(|suggested| {
        row([view.margin(), "  ".into(), rows::shorten(&suggested.title, cols - 4).dim()])
    });
    rows.into_iter().enumerate().map(finish).chain(title).collect()
}

fn status(view: &CardView<'_>, color: Color) -> Vec<Span<'static>> {
    let job = &view.card.info;
    let time = job
        .duration
        .map(label::duration)
        .or_else(|| view.is_animated().then(|| label::whole_seconds(job.elapsed())));
    let later_runs = view.card.runs.iter().filter(|run| **run > job.id).count() as u32;
    let run =
        (view.card.runs.len() > 1).then(|| format!("Run {} of {}", job.run, job.run + later_runs));
    let id = (view.cols >= WIDE).then(|| format!("#{}", job.id));
    let details: String =
        [time, run, id].into_iter().flatten().flat_map(|detail| [" · ".into(), detail]).collect();
    let outcome = match job.state {
        State::Running if view.has_keys && view.card.has_box() => " typing ".fg(ACCENT).reversed(),
        State::Done => label::state(job).dim(),
        _ => label::state(job).fg(color),
    };
    vec![outcome, (details + " ").dim()]
}

fn command_lines(command: &str, cols: usize) -> Vec<String> {
    let shown = &command[..command.floor_char_boundary((MAX_COMMAND_ROWS + 1) * cols * 4)];
    let lines = shown.trim_end().split('\n').flat_map(|line| rows::paragraph(line, cols));
    let mut lines: Vec<_> = lines.take(MAX_COMMAND_ROWS + 1).collect();
    if let Some(surplus) = lines.get_mut(MAX_COMMAND_ROWS) {
        *surplus = "…".into();
    }
    lines
}
