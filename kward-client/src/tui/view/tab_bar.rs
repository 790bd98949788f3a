//! The last row: the tabs with their marks, and the keys to remember.

use kward_proto::agent::AgentActivity;
use kward_proto::tab::{Activity, TabInfo};
use ratatui::style::Stylize;
use ratatui::text::Span;

use crate::keymap::Action;
use crate::rows::{self, ACCENT, spread};
use crate::tui::state::State;

const MAX_NAME: usize = 20;

pub fn draw(state: &State) -> String {
    let cols = usize::from(state.size.cols);
    let tabs: Vec<_> = layout(state).into_iter().flat_map(|(_, spans)| spans).collect();
    let hints: Vec<_> = [(Action::Prefix, "menu"), (Action::Detach, "detach")]
        .into_iter()
        .filter_map(|(action, what)| state.keymap.hint(action, what))
        .collect();
    // Where and how this client is attached matters more than the keys.
    let standing =
        state.is_read_only.then(|| "read-only".into()).into_iter().chain(state.host.clone());
    let hints: Vec<_> = standing.chain(hints).collect();
    let with_model =
        state.agent.model.iter().map(|model| [std::slice::from_ref(model), &hints].concat());
    let choices = with_model.chain((1..=hints.len()).rev().map(|count| hints[..count].to_vec()));
    let mut choices = choices.map(|parts| vec![(parts.join(" · ") + " ").dim()]);
    let hint = choices.find(|hint| rows::width(&tabs) + rows::width(hint) < cols);
    spread(tabs, hint.unwrap_or_default(), cols)
}

/// The position of the tab whose label covers a column.
pub fn tab_at(state: &State, col: usize) -> Option<usize> {
    let mut end = 0;
    let hit = layout(state).into_iter().find(|(_, spans)| {
        end += rows::width(spans);
        col < end
    });
    hit.map(|(position, _)| position)
}

/// The labels that fit, around the active one, each with the position that a click goes to.
fn layout(state: &State) -> Vec<(usize, Vec<Span<'_>>)> {
    let cols = usize::from(state.size.cols);
    let Some(active) = state.tabs.iter().position(|tab| Some(tab.id) == state.active) else {
        return Vec::new();
    };
    let longest_name = (cols / state.tabs.len().min(4)).saturating_sub(7).clamp(4, MAX_NAME);
    let label = |index: usize| label(&state.tabs[index], index + 1, index == active, longest_name);
    let mut room = cols.saturating_sub(rows::width(&label(active)) + "‹›".chars().count() * 2);
    let mut fits = |index: &usize| {
        room.checked_sub(rows::width(&label(*index))).map(|left| room = left).is_some()
    };
    let first = (0..active).rev().take_while(&mut fits).last().unwrap_or(active);
    let last = (active + 1..state.tabs.len()).take_while(&mut fits).last().unwrap_or(active);
    let before = (first > 0).then(|| (first, vec![" ‹".dim()]));
    let after = (last + 1 < state.tabs.len()).then(|| (last + 2, vec![" ›".dim()]));
    before
        .into_iter()
        .chain((first..=last).map(|index| (index + 1, label(index))))
        .chain(after)
        .collect()
}

fn label(
    tab: &TabInfo,
    position: usize,
    is_active: bool,
    longest_name: usize,
) -> Vec<Span<'static>> {
    let mark = match tab.activity {
        _ if tab.agent == AgentActivity::Asking => " ?".yellow().bold(),
        Activity { waiting: 1.., .. } => " ?".yellow().bold(),
        _ if tab.agent == AgentActivity::UnseenRunCard => " ▸".yellow().bold(),
        // What ends in the active tab is on the screen.
        Activity { unseen_failed: 1.., .. } if !is_active => " ✗".red(),
        Activity { running: 1.., .. } => " ●".fg(ACCENT),
        _ if tab.agent == AgentActivity::Replying => " ●".fg(ACCENT),
        _ if tab.agent == AgentActivity::UnseenReply && !is_active => " ✓".green(),
        Activity { unseen: 1.., .. } if !is_active => " ✓".green(),
        _ => "".into(),
    };
    let name = format!("{position} {}", rows::shorten(&tab.name, longest_name));
    match is_active {
        true => vec![format!(" [{name}").fg(ACCENT).bold(), mark, "]".fg(ACCENT).bold()],
        false => vec![format!("  {name}").into(), mark, " ".into()],
    }
}
