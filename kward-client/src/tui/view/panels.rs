//! What appears just above the composer: the picker, the prefix menu, a question and notices.

use kward_proto::session::Candidate;
use kward_proto::text;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::keymap::{Action, BINDINGS};
use crate::rows::{self, ACCENT, panel, row};
use crate::tui::composer::Offer;
use crate::tui::slash::Slash;
use crate::tui::state::{Notice, Overlay, State};
use kward_proto::label;

const MAX_PICKER_ROWS: usize = 8;

pub fn draw(state: &State) -> Vec<String> {
    let is_composing = state.foreground().is_none() && matches!(state.overlay, Overlay::None);
    let picker = state.composer.picker().filter(|_| is_composing);
    match (&state.overlay, picker) {
        _ if state.is_after_prefix => menu(state),
        (Overlay::Run, _) => super::run_window::draw(state),
        (Overlay::ConfirmClose, _) => confirm_close(state),
        (Overlay::Finder(finder), _) => {
            super::finder::draw(finder, list_height(state), state.size.cols)
        }
        (_, Some((commands, picked))) => pick(state, &commands, picked),
        _ => state
            .composer
            .offer()
            .filter(|_| is_composing)
            .map(|offer| candidates(state, offer))
            .unwrap_or_default(),
    }
}

pub fn notices(state: &State) -> Vec<String> {
    let mut rows = Vec::new();
    let outage = state.offline.as_ref().filter(|offline| offline.is_shown).map(|offline| {
        let (place, cause) = (
            state.host.as_deref().unwrap_or("the daemon"),
            offline.cause.as_deref().unwrap_or("Your jobs go on"),
        );
        let next = if offline.needs_login { "Enter logs in to" } else { "Reconnecting to" };
        Notice { text: format!("{next} {place}… {cause}"), is_problem: true }
    });
    for notice in outage.iter().chain(&state.notices) {
        for (index, line) in
            rows::paragraph(&notice.text, usize::from(state.size.cols) - 4).into_iter().enumerate()
        {
            let line = format!(
                " {} {line}",
                if index > 0 {
                    ' '
                } else if notice.is_problem {
                    '!'
                } else {
                    '·'
                }
            );
            rows.push(row([if notice.is_problem { line.yellow() } else { line.dim() }]));
        }
    }
    rows.truncate(usize::from(state.size.rows) / 2);
    rows
}

fn pick(state: &State, commands: &[&Slash], picked: usize) -> Vec<String> {
    let height = list_height(state);
    let usage_width = commands.iter().map(|slash| slash.usage().len()).max().unwrap_or(0);
    let shown = commands.iter().enumerate().skip((picked + 1).saturating_sub(height)).take(height);
    let lines = shown.map(|(index, slash)| {
        let usage = format!("{:usage_width$}  ", slash.usage());
        match index == picked {
            true => Line::from(vec![format!("▸ {usage}").fg(ACCENT).bold(), slash.help.into()]),
            false => Line::from(vec![format!("  {usage}").into(), slash.help.dim()]),
        }
    });
    let count = if commands.len() > height {
        format!("{} of {}", picked + 1, commands.len())
    } else {
        String::new()
    };
    panel("", &count, lines.collect(), state.size.cols)
}

fn list_height(state: &State) -> usize {
    (usize::from(state.size.rows) / 3).clamp(1, MAX_PICKER_ROWS)
}

/// In columns, a page at a time.
fn candidates(state: &State, Offer { completions, picked, .. }: &Offer) -> Vec<String> {
    let (all, cols) = (&completions.candidates, usize::from(state.size.cols) - 4);
    let width =
        all.iter().map(|candidate| text::width(&candidate.label) + 2).max().unwrap_or(1).min(cols);
    let columns = cols / width;
    let height = all.len().div_ceil(columns).min(list_height(state));
    let first = picked.unwrap_or(0) / (height * columns) * (height * columns);
    let cell = |(index, candidate): (usize, &Candidate)| {
        let label = rows::shorten(&candidate.label, width - 2);
        let padding = " ".repeat(width - text::width(&label)).into();
        [if Some(index) == *picked { label.fg(ACCENT).reversed() } else { label.into() }, padding]
    };
    let line = |row| {
        all.iter()
            .enumerate()
            .skip(first + row)
            .step_by(height)
            .take(columns)
            .flat_map(cell)
            .collect()
    };
    let count = picked.map_or(completions.total.to_string(), |picked| {
        format!("{} of {}", picked + 1, completions.total)
    });
    panel("", &count, (0..height).map(line).collect(), state.size.cols)
}

fn menu(state: &State) -> Vec<String> {
    let keymap = &state.keymap;
    let key_of = |action| {
        keymap.chords(action).find(|chord| chord.after_prefix).map(|chord| chord.key.to_string())
    };
    let prefix = keymap.names(Action::Prefix).next().unwrap_or_default();
    let entries = BINDINGS.iter().filter_map(|binding| match binding.action {
        Action::Tab(1) => Some((
            format!("{}…{}", key_of(Action::Tab(1))?, key_of(Action::Tab(9))?),
            "Go to a tab",
        )),
        Action::Tab(_) => None,
        action => Some((key_of(action)?, binding.help)),
    });
    let entries: Vec<_> = entries.chain([(prefix.clone(), "Send it to the job")]).collect();
    let key_width = entries.iter().map(|(key, _)| text::width(key)).max().unwrap_or(0);
    let help_width = entries.iter().map(|(_, help)| help.len()).max().unwrap_or(0);
    let columns = (usize::from(state.size.cols - 2) / (key_width + help_width + 3)).max(1);
    let height = entries.len().div_ceil(columns);
    let line = |row| {
        let cells = entries.iter().skip(row).step_by(height);
        cells
            .flat_map(|(key, help)| {
                [
                    format!("{key:>key_width$} ").fg(ACCENT).bold(),
                    format!("{help:help_width$}  ").into(),
                ]
            })
            .collect()
    };
    panel(&prefix, "Esc cancels", (0..height).map(line).collect(), state.size.cols)
}

fn confirm_close(state: &State) -> Vec<String> {
    let running = state.tab().map_or(0, |tab| tab.activity.running);
    let question =
        format!("Close this tab and end its {}?", label::count(running.into(), "running job"));
    let lines = rows::paragraph(&question, usize::from(state.size.cols) - 4)
        .into_iter()
        .map(|line| line.yellow().into());
    panel("Close tab", "y closes · n keeps it", lines.collect(), state.size.cols)
}
