//! The TUI's connection, which comes back by itself after a restart, a crash or a dropped link.

use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use kward_proto::ids::{TabId, TabRef};
use kward_proto::request::Request;
use kward_proto::screen::Size;
use kward_proto::session::{Attach, Target};

use crate::connection::{Address, Connection, Trouble};

/// A restart is over before this, and so shows nothing.
const NOTICEABLE: Duration = Duration::from_millis(300);
/// Keys that have waited longer may be meant for a screen that has changed since.
const KEYS_KEEP: Duration = Duration::from_secs(3);

pub enum Link {
    Up(Box<Connection>),
    Down(Outage),
}

pub struct Outage {
    since: Instant,
    /// A thread reconnects, and writes a byte here for each piece of news.
    waker: (UnixStream, UnixStream),
    news: mpsc::Receiver<News>,
}

pub enum News {
    StillDown(String),
    Back(Box<Connection>),
    GivenUp(anyhow::Error),
}

/// How this client attaches, each time.
#[derive(Clone)]
pub struct Seat {
    pub address: Address,
    pub is_read_only: bool,
}

impl Seat {
    pub fn request(&self, daemon: &Connection, target: Target, size: Size) -> Request {
        let is_remote = self.address.host.is_some();
        let tty =
            nix::unistd::ttyname(std::io::stdin()).ok().filter(|_| !is_remote).unwrap_or_default();
        let (origin, tty) = (daemon.origin(), tty.to_string_lossy().into());
        Request::Attach(Attach {
            origin,
            target,
            size,
            tty,
            is_read_only: self.is_read_only,
            is_remote,
        })
    }

    /// To `tab`, or to another if it has been closed meanwhile.
    pub fn return_to(
        &self,
        mut daemon: Connection,
        tab: Option<TabId>,
        size: Size,
    ) -> anyhow::Result<Connection> {
        let mut attach = |target| {
            daemon.send(&self.request(&daemon, target, size)).and_then(|()| daemon.reply())
        };
        match attach(tab.map_or(Target::LastUsed, |tab| Target::Tab(TabRef::Id(tab)))) {
            Err(refusal) if Trouble::of(&refusal).is_none() => attach(Target::LastUsed),
            reply => reply,
        }?;
        Ok(daemon)
    }
}

impl Outage {
    pub fn begin(seat: Seat, tab: Option<TabId>, size: Size) -> std::io::Result<Self> {
        let (waker, (sender, news)) = (UnixStream::pair()?, mpsc::channel());
        let wake = waker.1.try_clone()?;
        std::thread::spawn(move || {
            let tell = |news| sender.send(news).is_ok() && (&wake).write(&[0]).is_ok();
            loop {
                let daemon = seat.address.reconnect(|cause| tell(News::StillDown(cause.into())));
                match daemon.map(|daemon| seat.return_to(daemon, tab, size)) {
                    Ok(Ok(daemon)) => return tell(News::Back(Box::new(daemon))),
                    Ok(Err(error)) if Trouble::is_lost(&error) => {}
                    Ok(Err(error)) | Err(error) => return tell(News::GivenUp(error)),
                }
            }
        });
        Ok(Self { since: Instant::now(), waker, news })
    }

    /// Once the link has become readable.
    pub fn news(&mut self) -> Option<News> {
        self.waker.0.read_exact(&mut [0]).ok()?;
        self.news.try_recv().ok()
    }

    pub fn is_noticeable(&self) -> bool {
        self.since.elapsed() >= NOTICEABLE
    }

    pub fn keeps_keys(&self) -> bool {
        self.since.elapsed() < KEYS_KEEP
    }

    /// When one of those two next changes.
    pub fn deadline(&self) -> Option<Instant> {
        [NOTICEABLE, KEYS_KEEP]
            .into_iter()
            .map(|time| self.since + time)
            .find(|at| *at > Instant::now())
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Up(daemon) => daemon.as_fd(),
            Self::Down(outage) => outage.waker.0.as_fd(),
        }
    }
}
