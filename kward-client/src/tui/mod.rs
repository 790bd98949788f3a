//! The TUI. One loop owns its state: keys first, then the daemon's updates, then one picture.

mod agent;
mod cards;
mod composer;
mod echo;
mod finder;
mod keys;
mod link;
mod markdown;
mod mouse;
mod outage;
mod pager;
mod perform;
mod run_window;
mod selection;
mod slash;
mod state;
mod transcript;
mod updates;
mod view;

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::bail;
use kward_proto::config::ConfigFile;
use kward_proto::screen::OuterTerminal;
use kward_proto::session::{Action, Command, Target, Update};

use crate::connection::Trouble;
use crate::keymap::{self, Keymap};
use crate::outer::{self, Terminal, input::Input, reporting_panics};
use link::Link;
pub use link::Seat;
pub use state::MIN_SIZE;
use state::State;
use view::Needs;

/// Keys wait for a command's outcome, which decides where they go. A hung daemon must not trap them.
const OUTCOME_TIMEOUT: Duration = Duration::from_secs(3);

struct Session {
    seat: Seat,
    link: Link,
    /// The worker takes no more, but may still have something to say.
    is_write_closed: bool,
    terminal: Terminal,
    state: State,
    inputs: VecDeque<Input>,
    /// When the inputs stop waiting for an outcome.
    held_until: Option<Instant>,
    /// What the last picture lacked, and has been asked for.
    needs: Needs,
    reported_facts: OuterTerminal,
    is_stale: bool,
}

pub fn run(target: Target, seat: Seat) -> anyhow::Result<()> {
    let paths = &seat.address.paths;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        bail!(
            "the TUI needs a terminal; in a script, use `kward run`, `kward jobs` and `kward logs`"
        );
    }
    let mut config = ConfigFile::load(&paths.config);
    let mut state = State::new(Keymap::load(&mut config), paths.home.clone(), outer::size());
    if state.is_too_small() {
        bail!(
            "this terminal is {}, and Kward needs at least {MIN_SIZE}; make it larger",
            state.size
        );
    }
    config.problems.into_iter().for_each(|problem| state.warn(problem));
    let mut daemon = seat.address.connect()?;
    daemon.ask(&seat.request(&daemon, target, state.size))?;
    (state.home, state.is_read_only) = (daemon.home(), seat.is_read_only);
    state.host = seat.address.host.as_ref().map(|host| host.name().into());
    if daemon.version() != kward_proto::VERSION && state.host.is_none() {
        state.inform(format!("The daemon is version {}. `kward daemon restart` moves it to the installed one, and interrupts nothing.", daemon.version()));
    }
    // Only now, since a daemon that this client started would pass it on to its jobs.
    kward_proto::platform::prefer_short_turns();
    let (inputs, needs, reported_facts) = Default::default();
    let terminal = Terminal::enter()?;
    if terminal.painter.size() != state.size {
        state.resize(terminal.painter.size());
    }
    let session = Session {
        seat,
        link: Link::Up(Box::new(daemon)),
        is_write_closed: false,
        terminal,
        state,
        inputs,
        held_until: None,
        needs,
        reported_facts,
        is_stale: true,
    };
    let farewell = reporting_panics(|| session.serve())?;
    // The terminal may be what has gone.
    _ = writeln!(io::stdout(), "{farewell}");
    Ok(())
}

impl Session {
    /// Returns what to tell the user at the end.
    fn serve(mut self) -> anyhow::Result<String> {
        loop {
            self.apply_updates()?;
            self.handle_inputs();
            if let Some(farewell) = self.state.farewell.take() {
                // The draft is worth a try, but a daemon that has gone is no reason to fail now.
                _ = self.send_actions();
                return Ok(farewell);
            }
            self.send_actions()?;
            self.bear_outage()?;
            if self.is_stale && self.state.active.is_some() && self.terminal.is_ready() {
                self.draw()?;
                self.send_actions()?;
            }
            self.wait()?;
        }
    }

    fn wait(&mut self) -> anyhow::Result<()> {
        let outage = if let Link::Down(outage) = &self.link { outage.deadline() } else { None };
        let letter = self.state.letter.map(|(_, due)| due);
        let deadline =
            [outage, letter, self.terminal.deadline(), self.held_until, self.needs.redraw_at]
                .into_iter()
                .flatten()
                .min();
        let stdin = io::stdin();
        let [has_keys, has_updates, has_signals] = outer::wait(
            [stdin.as_fd(), self.link.as_fd(), self.terminal.signals.as_fd()],
            deadline,
        )?;
        match has_keys.then(|| self.terminal.read()) {
            Some(Ok(inputs)) => self.inputs.extend(inputs),
            Some(Err(_closed)) => self.state.perform(keymap::Action::Detach),
            None => self.inputs.extend(self.terminal.expire()),
        }
        match &mut self.link {
            _ if !has_updates => {}
            Link::Up(daemon) => daemon.fill().or_else(|_| self.lose_link())?,
            Link::Down(_) => self.take_news()?,
        }
        if has_signals {
            if !self.terminal.handle_signals()? {
                self.state.perform(keymap::Action::Detach);
            }
            self.state.resize(self.terminal.painter.size());
            self.is_stale = true;
        }
        if !has_keys && letter.is_some_and(|due| due <= Instant::now()) {
            self.is_stale |= self.state.answer_by_letter();
        }
        self.is_stale |= self.needs.redraw_at.take_if(|at| *at <= Instant::now()).is_some();
        Ok(())
    }

    fn apply_updates(&mut self) -> anyhow::Result<()> {
        while let Link::Up(daemon) = &mut self.link
            && let Some(updates) = daemon.decode::<Vec<Update>>()?
        {
            self.state.actions.extend(self.seat.address.host.as_ref().map(|_| Action::Received));
            let echo = echo::of(&updates, &self.state)
                .filter(|_| !self.is_stale && self.terminal.is_ready());
            match echo.is_some_and(|(text, col)| self.terminal.painter.paint_cursor_row(text, col))
            {
                true => self.terminal.flush()?,
                false => self.is_stale = true,
            }
            for update in updates {
                self.needs.forget_answered(&update);
                self.state.apply(update);
            }
        }
        // Keys that come back unread must land before any that are typed from now on.
        if self.state.has_keys_in_flight && self.state.foreground().is_none() {
            self.state.ask(Command::Sync);
            // What was meant for the job must not act on its card.
            self.state.selected = self.state.selected.filter(|_| !self.state.has_typed_text);
        }
        Ok(())
    }

    fn handle_inputs(&mut self) {
        if self.terminal.facts != self.reported_facts {
            self.reported_facts = self.terminal.facts;
            self.state.has_kitty_keyboard = self.reported_facts.kitty_keyboard;
            self.state.actions.push(Action::Outer(self.reported_facts));
            self.is_stale = true;
        }
        while self.state.active.is_some()
            && self.state.farewell.is_none()
            && !self.inputs.is_empty()
        {
            let now = Instant::now();
            let must_wait = self.inputs.front().is_some_and(|input| self.state.must_wait(input));
            if must_wait && now < *self.held_until.get_or_insert(now + OUTCOME_TIMEOUT) {
                break;
            }
            self.held_until = self.held_until.filter(|_| must_wait);
            let Some(input) = self.inputs.pop_front() else { break };
            // A key for a job changes nothing here until its echo comes.
            self.is_stale |= !self.state.only_forwards(&input);
            self.state.handle(input);
        }
        self.held_until = self.held_until.filter(|_| !self.inputs.is_empty());
        self.state.save_draft();
    }

    fn send_actions(&mut self) -> anyhow::Result<()> {
        if let Link::Up(daemon) = &mut self.link
            && !self.is_write_closed
        {
            match daemon.send_all(&mut self.state.actions) {
                Err(error) if Trouble::is_lost(&error) => self.is_write_closed = true,
                result => result?,
            }
        }
        Ok(())
    }

    fn draw(&mut self) -> io::Result<()> {
        let painter = &mut self.terminal.painter;
        if std::mem::take(&mut self.state.wants_repaint) {
            painter.resize(painter.size());
        }
        let (picture, needs) = view::draw(&self.state);
        painter.set_modes(self.state.input_modes());
        painter.paint(picture);
        let screen = self.state.foreground().and_then(|card| card.screen.as_ref());
        painter.set_title(screen.map_or("", |screen| &screen.state.title));
        self.state.alerts.drain(..).for_each(|alert| painter.alert(&alert));
        self.state.for_system_clipboard.take().into_iter().for_each(outer::clipboard::copy);
        self.state.actions.extend(self.needs.replace(needs));
        self.is_stale = false;
        self.terminal.flush()
    }
}
