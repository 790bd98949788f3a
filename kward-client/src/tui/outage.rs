//! What the TUI does while its link is down, and when it is back.

use kward_proto::session::Action;

use super::Session;
use super::link::{Link, News, Outage};
use super::state::State;
use crate::connection::resume::{Resume, Upgraded};
use crate::connection::{Connection, Trouble};

/// What the screen says meanwhile.
#[derive(Default)]
pub struct Offline {
    pub cause: Option<String>,
    pub is_shown: bool,
    /// Only the user can get further, by answering ssh.
    pub needs_login: bool,
    pub wants_login: bool,
}

impl Session {
    pub(super) fn lose_link(&mut self) -> anyhow::Result<()> {
        self.link =
            Link::Down(Outage::begin(self.seat.clone(), self.state.active, self.state.size)?);
        let unsent =
            self.state.actions.iter().filter(|action| matches!(action, Action::Command(_))).count();
        self.state.give_back(
            unsent,
            "the link to the daemon broke just then, so that may or may not have run",
        );
        self.state.offline = Some(Offline::default());
        Ok(())
    }

    pub(super) fn take_news(&mut self) -> anyhow::Result<()> {
        let (Link::Down(outage), Some(offline)) = (&mut self.link, &mut self.state.offline) else {
            return Ok(());
        };
        match outage.news() {
            Some(News::StillDown(cause)) => {
                offline.cause = Some(cause).filter(|_| self.seat.address.host.is_some())
            }
            Some(News::Back(daemon)) => self.regain_link(*daemon),
            Some(News::GivenUp(error))
                if matches!(Trouble::of(&error), Some(Trouble::NeedsLogin(_))) =>
            {
                (offline.cause, offline.needs_login) = (Some(error.to_string()), true)
            }
            Some(News::GivenUp(error)) => {
                return Err(Upgraded::instead_of(
                    error,
                    &self.seat.address,
                    Resume { tab: self.state.active, ..Resume::default() },
                ));
            }
            None => {}
        }
        self.is_stale = true;
        Ok(())
    }

    /// What the user does waits for a short outage to pass. In a long one it is refused.
    pub(super) fn bear_outage(&mut self) -> anyhow::Result<()> {
        let (Link::Down(outage), Some(offline)) = (&self.link, &mut self.state.offline) else {
            return Ok(());
        };
        self.is_stale |=
            std::mem::replace(&mut offline.is_shown, outage.is_noticeable()) != offline.is_shown;
        if std::mem::take(&mut offline.wants_login) {
            let (seat, tab, size) = (&self.seat, self.state.active, self.state.size);
            match self.terminal.aside(|| seat.return_to(seat.address.connect()?, tab, size))? {
                Ok(daemon) => self.regain_link(daemon),
                Err(error) => offline.cause = Some(format!("{error:#}")),
            }
            self.is_stale = true;
        } else if !outage.keeps_keys() && !self.state.actions.is_empty() {
            if self.state.actions.drain(..).any(|action| matches!(action, Action::Keys(..))) {
                self.state.warn("those keys were dropped, since there is no link".into());
            }
            self.state.give_back(0, "there is no link to the daemon, so that has not run");
            self.is_stale = true;
        }
        Ok(())
    }

    fn regain_link(&mut self, daemon: Connection) {
        (self.link, self.is_write_closed, self.needs) =
            (Link::Up(Box::new(daemon)), false, Default::default());
        let state = &mut self.state;
        (state.offline, state.is_resuming) = (None, true);
        state.notices.retain(|notice| !notice.text.contains("no link"));
        state.actions.retain(|action| {
            !matches!(action, Action::FetchLines(..) | Action::Hidden(_) | Action::Received)
        });
        state.actions.splice(
            ..0,
            [
                Action::Outer(self.reported_facts),
                Action::Focus(state.has_focus),
                Action::Resize(state.size),
            ],
        );
    }
}

impl State {
    /// Ends the wait for the outcomes of all commands but the last `kept`. Their lines go back into the composer.
    fn give_back(&mut self, kept: usize, reason: &str) {
        let lines: Vec<_> =
            self.unanswered.drain(..self.unanswered.len().saturating_sub(kept)).collect();
        for line in lines.iter().filter(|line| !line.is_empty()) {
            self.composer.buffer.replace(0..0, line);
            self.warn(reason.into());
        }
    }
}
