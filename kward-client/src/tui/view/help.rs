//! `/help`, and the few things that an empty tab says.

use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::keymap::{Action, BINDINGS, Scope};
use crate::rows::{self, ACCENT, panel, row};
use crate::tui::slash::COMMANDS;
use crate::tui::state::State;

pub fn welcome(state: &State) -> Vec<String> {
    let key = |action| state.keymap.names(action).next();
    let entries = [
        (Some("!command".into()), "Run a command"),
        (state.agent.name.as_ref().map(|_| "Plain text".into()), "Ask the agent"),
        (Some("/shell".into()), "Use a persistent shell"),
        (Some("/sh command".into()), "Run one as a logged card"),
        (key(Action::Detach), "Detach; your work goes on"),
        (Some("/help".into()), "Every key and command"),
    ];
    let entries: Vec<(String, &str)> =
        entries.into_iter().filter_map(|(key, help)| Some((key?, help))).collect();
    let key_width = entries.iter().map(|(key, _)| key.len()).max().unwrap_or(0);
    let workspace = state
        .tab()
        .map(|tab| kward_proto::paths::abbreviate(&tab.workspace, &state.home))
        .unwrap_or_default();
    let title =
        row([" Kward  ".bold(), rows::shorten(&workspace, usize::from(state.size.cols) - 9).dim()]);
    let entries = entries
        .into_iter()
        .map(|(key, help)| row([format!(" {key:key_width$}  ").fg(ACCENT), help.into()]));
    [title, String::new()].into_iter().chain(entries).chain([String::new()]).collect()
}

/// A panel of `height` rows, scrolled to `top`.
pub fn draw(state: &State, top: usize, height: usize) -> Vec<String> {
    let lines = lines(state).into_iter().skip(top).take(height.saturating_sub(2));
    panel("Help", "↑↓ scroll · Esc closes", lines.collect(), state.size.cols)
}

pub fn last_top(state: &State, height: usize) -> usize {
    lines(state).len().saturating_sub(height.saturating_sub(2))
}

fn lines(state: &State) -> Vec<Line<'static>> {
    let keys = |scope| {
        let bindings = BINDINGS.iter().filter(move |binding| binding.scope == scope);
        let entries = bindings.map(|binding| {
            (
                state.keymap.names(binding.action).collect::<Vec<_>>().join(", "),
                binding.help,
                binding.name,
            )
        });
        entries.collect::<Vec<_>>()
    };
    let commands = COMMANDS.iter().map(|slash| (slash.usage(), slash.help, ""));
    let sections = [
        (
            "Commands",
            [
                ("TEXT".into(), "Ask the agent", ""),
                ("? TEXT".into(), "In /shell, ask about the last command", ""),
                ("!COMMAND".into(), "Run a command in the workspace", ""),
            ]
            .into_iter()
            .chain(commands)
            .collect(),
        ),
        ("Keys that always work", keys(Scope::Always)),
        ("Keys in the composer", keys(Scope::Composer)),
        ("Keys on a selected card", keys(Scope::Card)),
        ("Keys in `kward edit`", keys(Scope::Editor)),
    ];
    let cols = usize::from(state.size.cols) - 4;
    let mut lines = Vec::new();
    for (title, entries) in sections {
        let key_width = entries.iter().map(|(keys, ..)| keys.len() + 2).max().unwrap_or(0);
        let indent = if key_width * 2 > cols { 2 } else { key_width };
        lines.extend([title.bold().into()]);
        for (keys, help, name) in entries {
            let mut lead = format!("{keys:indent$}");
            if indent < key_width {
                lines.push(std::mem::replace(&mut lead, " ".repeat(indent)).fg(ACCENT).into());
            }
            for text in rows::paragraph(help, cols - indent) {
                lines.push(Line::from(vec![
                    std::mem::replace(&mut lead, " ".repeat(indent)).fg(ACCENT),
                    text.into(),
                ]));
            }
            // The name under which the config file rebinds it.
            if let Some(last) = lines.last_mut().filter(|last| last.width() + name.len() < cols) {
                last.push_span(format!("{name:>0$}", cols - last.width()).dim());
            }
        }
        lines.push(Line::default());
    }
    lines.pop();
    lines
}
