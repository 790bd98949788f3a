//! What a job's card offers to do, and what it says about who can see it.

use kward_proto::agent::{Agent, Sent, Via};
use kward_proto::label;

use super::buttons::Buttons;
use super::card::CardView;
use crate::keymap::OnCard;

pub fn buttons(view: &CardView<'_>) -> Buttons {
    let (card, is_selected) = (view.card, view.is_selected);
    let (is_running, has_output) = (card.info.is_running(), !view.lines.is_empty());
    let is_attached = view.state.agent.attached.contains(&card.info.id);
    let recipient = recipient(view);
    let sent = recipient.as_ref().and_then(|agent| card.info.sharing.sent_to(agent));
    let can_send = recipient.is_some()
        && (is_selected || !is_running)
        && sent.is_none_or(|sent| sent.was_running);
    let send =
        recipient.as_ref().map(|agent| format!("Send to {}", agent.name)).unwrap_or_default();
    let offered = [
        (OnCard::Latest, "↓ Latest", card.box_end.is_some()),
        (OnCard::Enter, "Type", is_running && !view.has_keys),
        (OnCard::Stop, "Stop", is_running),
        (OnCard::Send, &send, can_send),
        (OnCard::Rerun, "Rerun", !is_running && !card.info.command.is_empty()),
        (OnCard::Copy, "Copy", has_output),
        (OnCard::EarlierRun, "‹ Earlier", card.runs.first() != Some(&card.info.id)),
        (OnCard::LaterRun, "Later ›", card.runs.last() != Some(&card.info.id)),
        (OnCard::Preview, "Preview", is_selected && recipient.is_some()),
        (
            OnCard::Attach,
            if is_attached { "Unattach" } else { "Attach" },
            is_selected && card.has_box() && view.state.agent.name.is_some(),
        ),
        (
            OnCard::Taller,
            if card.is_tall { "Shorter" } else { "Taller" },
            is_selected && card.has_box() && has_output,
        ),
        (OnCard::Search, "Search", is_selected && has_output),
        (OnCard::Select, "Select", is_selected && has_output),
    ];
    let offered = offered
        .into_iter()
        .filter(|(.., is_offered)| *is_offered && (is_selected || card.has_box()));
    let mut buttons = Buttons::new(
        offered.map(|(action, label, _)| (action, label.into())),
        view.state,
        is_selected,
        view.margin(),
    );
    let forwards = is_running && view.state.agent.forwards(&card.info);
    buttons.footer = match card.info.sharing.sent.as_slice() {
        _ if is_attached => Some("Attached to your next message".into()),
        [] if forwards => recipient.map(|agent| format!("Goes to {} when it ends", agent.name)),
        [] => recipient.map(|agent| format!("{} can't see this", agent.name)),
        sent => Some(sent.iter().map(describe).collect::<Vec<_>>().join("; ")),
    };
    buttons
}

/// Where Send would go. With no agent about, a card says nothing of agents.
fn recipient(view: &CardView<'_>) -> Option<Agent> {
    let conversation =
        || Some(Agent { name: view.state.agent.name.clone()?, via: Via::Tab(view.state.active?) });
    view.card
        .info
        .sharing
        .mcp_client()
        .cloned()
        .or_else(conversation)
        .filter(|_| view.card.has_box())
}

fn describe(sent: &Sent) -> String {
    let at = jiff::Timestamp::try_from(sent.at)
        .unwrap_or_default()
        .to_zoned_datetime(jiff::tz::TimeZone::system());
    let mut text = format!("Sent to {} {}", sent.to.name, at.strftime("%H:%M"));
    text.extend(sent.was_running.then(|| format!(", up to line {}", label::grouped(sent.lines))));
    text.extend(
        (sent.masked > 0)
            .then(|| format!(" · {} masked", label::count(sent.masked.into(), "secret"))),
    );
    text
}
