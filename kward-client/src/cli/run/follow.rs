//! Showing a job that `kward run` has started, to its end.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use anyhow::{bail, ensure};
use clap::ColorChoice;
use kward_proto::ids::JobId;
use kward_proto::job::Waiting;
use kward_proto::request::{Follow, Logs, Reply, Request};
use kward_proto::screen::ScreenUpdate;
use kward_proto::signals::Signals;
use kward_proto::text::printable;
use nix::sys::signal::{Signal, raise};

use super::forward;
use super::inline::Inline;
use crate::cli::logs::{self, Printer};
use crate::cli::warn;
use crate::connection::resume::Upgraded;
use crate::connection::{Connection, Trouble, unexpected};
use crate::outer::{self, QuietKeys};

pub struct Watch {
    pub job: JobId,
    pub takes_input: bool,
    pub piped_input: bool,
    pub shows_screen: bool,
    pub follows_window: bool,
    /// An older client has begun this, and has written the piped input.
    pub is_resumed: bool,
}

enum View {
    Screen(Box<Inline>),
    Lines(Printer),
}

/// Returns the job's status.
pub fn until_end(mut daemon: Connection, mut signals: Signals, watch: Watch) -> anyhow::Result<u8> {
    let Watch { job, takes_input, piped_input, shows_screen, follows_window, is_resumed } = watch;
    let address = daemon.address.clone();
    let follow = if shows_screen { Follow::Screen } else { Follow::AllLines };
    let wanted = Logs { job, last: None, follow, from: None };
    let mut feeder = (piped_input && !is_resumed).then(|| forward::pipe(job, &address));
    logs::request(&mut daemon, wanted)?;
    // Reading the terminal from the background would suspend this process.
    let terminal = File::options()
        .read(true)
        .write(true)
        .open("/dev/tty")
        .ok()
        .filter(|terminal| takes_input && outer::is_in_foreground(terminal));
    let is_alone = shows_screen && !piped_input && terminal.is_some();
    let is_full_screen = Arc::new(AtomicBool::new(false));
    let mut quiet_keys = terminal
        .as_ref()
        .filter(|_| is_alone)
        .map(|terminal| QuietKeys::enable(terminal, true))
        .transpose()?;
    let mut view = match shows_screen {
        true => View::Screen(Box::new(Inline::new(terminal.is_some(), is_full_screen.clone()))),
        false => View::Lines(Printer::new(ColorChoice::Auto)),
    };
    match &terminal {
        Some(_) if is_alone => forward::all_keys(job, &address, is_full_screen.clone()),
        Some(terminal) => forward::unclaimed_keys(job, &address, terminal.try_clone()?),
        None => {}
    }
    let mut waiting = None;

    loop {
        while let Some(reply) = daemon.decode()? {
            if let Reply::Lines(_, position) = reply {
                daemon.resume.position = Some(position);
            }
            if let Reply::Asks(now, prompt) = &reply {
                // Piped lines come only once they are whole, so the question would go unseen.
                if let Some(mut terminal) = terminal.as_ref().filter(|_| !shows_screen) {
                    let unechoed_enter = if waiting == Some(Waiting::Password) && *now != waiting {
                        "\n"
                    } else {
                        ""
                    };
                    _ = write!(terminal, "{unechoed_enter}{}", printable(prompt));
                }
                waiting = *now;
            } else if let Some(exit_code) = view.take(reply)? {
                let has_failed = |feeder: JoinHandle<bool>| {
                    feeder.is_finished() && !feeder.join().unwrap_or(false)
                };
                ensure!(
                    !feeder.is_some_and(has_failed),
                    "the link broke before job {job} had all of its input, so it was stopped"
                );
                return Ok(exit_code);
            }
        }
        if let View::Screen(inline) = &mut view {
            inline.draw()?;
        }
        // In a pipeline, the terminal's modes are left alone unless the job needs them changed.
        let needs_quiet = is_alone
            || is_full_screen.load(Ordering::Relaxed)
            || waiting.is_some_and(|waiting| shows_screen || waiting == Waiting::Password);
        if needs_quiet != quiet_keys.is_some() {
            quiet_keys = terminal
                .as_ref()
                .filter(|_| needs_quiet)
                .map(|terminal| QuietKeys::enable(terminal, is_alone))
                .transpose()?;
        }
        let [has_reply, _] = outer::wait([daemon.as_fd(), signals.as_fd()], None)?;
        if has_reply && daemon.fill().is_err_and(|error| Trouble::is_lost(&error)) {
            view.take(Reply::Screen(ScreenUpdate::Closed))?;
            // Ctrl+C must work while there is no job to send it to.
            quiet_keys.take_if(|_| address.host.is_some());
            if let Err(error) = reconnect(&mut daemon, &mut signals)
                .and_then(|()| logs::request(&mut daemon, wanted))
            {
                // The new client cannot take over the writing of the input.
                feeder.take().filter(|_| error.is::<Upgraded>()).map(JoinHandle::join);
                return Err(error);
            }
        }
        for signal in signals.take() {
            match (signal, &mut view) {
                (Signal::SIGINT, _) => {
                    drop(address.reconnect(|_| true)?.ask(&Request::Stop(vec![job])))
                }
                (Signal::SIGWINCH, View::Screen(inline)) => {
                    let size = inline.resize();
                    if follows_window {
                        _ = address.reconnect(|_| true)?.ask(&Request::Resize(job, size));
                    }
                }
                (Signal::SIGWINCH, View::Lines(_)) => {}
                _ => return Ok(128 + signal as u8),
            }
        }
    }
}

/// A link may stay down for long, so a signal meanwhile gives up on it. The job then goes on.
fn reconnect(daemon: &mut Connection, signals: &mut Signals) -> anyhow::Result<()> {
    // Ctrl+C at the terminal ends ssh too, and is then still meant for the job.
    let earlier: Vec<_> = signals.take().collect();
    daemon.reconnect_unless(|| signals.take().any(|signal| signal != Signal::SIGWINCH))?;
    Ok(earlier.into_iter().try_for_each(raise)?)
}

impl View {
    /// Returns the job's status once it has ended.
    fn take(&mut self, reply: Reply) -> anyhow::Result<Option<u8>> {
        if let (Self::Screen(inline), Reply::Note(_) | Reply::Ended { .. }) = (&mut *self, &reply) {
            inline.draw()?;
        }
        match (reply, self) {
            (Reply::Lines(text, _), Self::Lines(printer)) => printer.print(text)?,
            (Reply::Lines(text, _), Self::Screen(inline)) => inline.add_lines(&text),
            (Reply::Screen(change), Self::Screen(inline)) => inline.change_screen(change),
            (Reply::Screen(_), Self::Lines(_)) => {}
            (Reply::Alert(alert), Self::Screen(inline)) => inline.alert(&alert),
            (Reply::Note(note), _) => warn(&note),
            (Reply::Ended { exit_code }, _) => return Ok(Some(exit_code)),
            (Reply::Refused(reason), _) => bail!(reason),
            _ => return Err(unexpected()),
        }
        Ok(None)
    }
}
