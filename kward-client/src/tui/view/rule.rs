//! The lines above and below the composer, with what they say: the scroll position, what the
//! agent is doing, the Run pill and the attachments.

use kward_proto::agent::Switch;
use kward_proto::text::width;
use ratatui::style::Stylize;
use ratatui::text::Span;

use crate::keymap::Action;
use crate::rows::{self, ACCENT, row};
use crate::tui::state::State;

const END: &str = "──";

pub fn upper(state: &State, has_keys: bool) -> String {
    let with_hint = |text: &str, action, what| {
        let hint = state.keymap.hint(action, what).filter(|_| has_keys);
        [text.to_owned()].into_iter().chain(hint).collect::<Vec<_>>().join(" · ")
    };
    let label = match &state.agent.doing {
        _ if state.agent.approval.is_some() && has_keys => question(state).yellow().bold(),
        _ if state.scroll.is_some() => {
            with_hint("↓ More below", Action::Dismiss, "jumps to the latest").dim()
        }
        Some(_) if state.agent.approval.is_some() => "The agent waits for your answer".yellow(),
        Some(doing) => with_hint(doing, Action::Cancel, "cancels").fg(ACCENT),
        None if state.agent.has_queue => {
            with_hint("Auto-run has more to run", Action::Cancel, "cancels").dim()
        }
        None => "".into(),
    };
    rule(label, pill(state), state.size.cols.into())
}

pub fn lower(state: &State) -> String {
    let describe = |job: &_| match state.transcript.showing(*job) {
        Some(card) => format!("#{job} {}", rows::shorten(&card.info.command, 24)),
        None => format!("#{job}"),
    };
    let attached: Vec<_> = state.agent.attached.iter().map(describe).collect();
    let label = if attached.is_empty() {
        String::new()
    } else {
        format!("Attached: {}", attached.join(", "))
    };
    rule(label.fg(ACCENT), Vec::new(), state.size.cols.into())
}

pub fn is_on_pill(state: &State, col: usize) -> bool {
    let pill = pill(state);
    !pill.is_empty() && col + rows::width(&pill) + width(END) >= state.size.cols.into()
}

fn question(state: &State) -> String {
    let hints = [(true, "allows"), (false, "declines")]
        .map(|(answer, what)| state.keymap.hint(Action::Answer(answer), what));
    match state.composer.text() {
        "" => "y allows · n declines".into(),
        _ => hints.into_iter().flatten().collect::<Vec<_>>().join(" · "),
    }
}

fn pill(state: &State) -> Vec<Span<'static>> {
    let (count, is_auto) = (
        state.agent.offers.len(),
        Switch::ALL.iter().any(|switch| switch.is_on(state.agent.switches)),
    );
    if state.agent.name.is_none() && count == 0 && !is_auto {
        return Vec::new();
    }
    let key = state
        .keymap
        .hint(Action::RunWindow, "")
        .filter(|_| state.size.cols >= 60)
        .unwrap_or_default();
    let label = if count > 0 { format!("Run {count} ").fg(ACCENT).bold() } else { "Run ".dim() };
    [format!(" {key}").dim(), label]
        .into_iter()
        .chain(is_auto.then(|| "· auto ".yellow().bold()))
        .collect()
}

fn rule(label: Span<'_>, right: Vec<Span<'static>>, cols: usize) -> String {
    let room = cols.saturating_sub(rows::width(&right) + 2 * width(END));
    let text = if label.content.is_empty() {
        String::new()
    } else {
        format!(" {} ", rows::shorten(&label.content, room.saturating_sub(2)))
    };
    let line = "─".repeat(room.saturating_sub(width(&text))).dim();
    let label = (!text.is_empty()).then(|| Span::styled(text, label.style));
    row([END.dim()].into_iter().chain(label).chain([line]).chain(right).chain([END.dim()]))
}
