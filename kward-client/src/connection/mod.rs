//! A connection to the daemon. It blocks, which keeps a runtime out of the client's start-up.

pub mod autostart;
pub mod remote;
pub mod resume;

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use kward_proto::codec::{self, Decoder, MAX_REPLY, MAX_REQUEST};
use kward_proto::job::Origin;
use kward_proto::paths::Paths;
use kward_proto::preamble::{self, Preamble};
use kward_proto::request::{Reply, Request};
use kward_proto::{descriptors, lock, platform};
use nix::sys::socket::MsgFlags;
use serde::Serialize;
use serde::de::DeserializeOwned;

use remote::{Host, Ssh};
use resume::{Resume, Upgraded};

/// A daemon that says nothing for this long is suspended or hung.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// Which daemon is meant.
#[derive(Clone)]
pub struct Address {
    pub paths: Paths,
    pub host: Option<Host>,
}

pub struct Connection {
    socket: UnixStream,
    decoder: Decoder,
    outgoing: Vec<u8>,
    /// The daemon's, once it has been read.
    preamble: Option<Preamble>,
    pub address: Address,
    ssh: Option<Ssh>,
    /// Where a newer client would go on.
    pub resume: Resume,
    /// It came with a reply.
    pub descriptor: Option<OwnedFd>,
}

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("lost the connection to the daemon; `kward daemon status` tells whether it runs")]
    Lost,
    #[error(
        "the daemon is version {} (protocol {}) and this client is {} (protocol {}); \
         `kward daemon restart` on the daemon's machine moves it to the installed version, and interrupts nothing",
        .0.version, .0.protocol, kward_proto::VERSION, Preamble::ours().protocol
    )]
    OtherProtocol(Preamble),
    /// Another try may succeed.
    #[error("{0}")]
    Unreachable(String),
    /// ssh has to ask the user something.
    #[error("{0}")]
    NeedsLogin(String),
}

impl Trouble {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref()
    }

    pub fn is_lost(error: &anyhow::Error) -> bool {
        matches!(Self::of(error), Some(Self::Lost))
    }
}

impl Address {
    pub fn local(paths: &Paths) -> Self {
        Self { paths: paths.clone(), host: None }
    }

    /// Starts the daemon if there is none, and lets ssh ask its questions.
    pub fn connect(&self) -> anyhow::Result<Connection> {
        match &self.host {
            Some(host) => {
                host.connect(true).map(|(socket, ssh)| Connection::over(socket, Some(ssh), self))
            }
            None => Ok(Connection::over(connect_locally(&self.paths)?, None, self)),
        }
    }

    /// Tries until the next worker answers or the link is back, and tells `report` of each failure.
    /// That returns whether to go on.
    /// A daemon on this machine that has stopped stays stopped.
    pub fn reconnect(&self, mut report: impl FnMut(&str) -> bool) -> anyhow::Result<Connection> {
        let mut pause = Duration::from_millis(1);
        loop {
            let attempt = || {
                let (socket, ssh) = match &self.host {
                    Some(host) => host.connect(false).map(|(socket, ssh)| (socket, Some(ssh)))?,
                    None => {
                        (UnixStream::connect(&self.paths.socket).map_err(|_| Trouble::Lost)?, None)
                    }
                };
                let mut connection = Connection::over(socket, ssh, self);
                connection.flush_within(None).map(|()| connection)
            };
            let is_gone = self.host.is_none() && lock::holder(&self.paths.lock()).is_none();
            match if is_gone { Err(Trouble::Lost.into()) } else { attempt() } {
                Err(error)
                    if !is_gone
                        && matches!(
                            Trouble::of(&error),
                            Some(Trouble::Lost | Trouble::Unreachable(_))
                        )
                        && report(&error.to_string()) => {}
                result => return result,
            }
            std::thread::sleep(pause);
            pause = if self.host.is_some() {
                (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE)
            } else {
                (pause * 2).min(FIRST_PAUSE)
            };
        }
    }
}

pub fn connect_locally(paths: &Paths) -> anyhow::Result<UnixStream> {
    let socket =
        UnixStream::connect(&paths.socket).or_else(|error| autostart::connect(paths, error))?;
    if !platform::peer_is_same_user(&socket)? {
        bail!(
            "{} is served by another user; set KWARD_SOCKET to a path of your own",
            paths.socket.display()
        );
    }
    Ok(socket)
}

impl Connection {
    /// To the daemon on this machine.
    pub fn open(paths: &Paths) -> anyhow::Result<Self> {
        Address::local(paths).connect()
    }

    fn over(socket: UnixStream, ssh: Option<Ssh>, address: &Address) -> Self {
        Self {
            socket,
            decoder: Decoder::new(MAX_REPLY),
            // The preamble leaves with the first request, which saves a round trip.
            outgoing: Preamble::ours().to_bytes().into(),
            preamble: None,
            address: address.clone(),
            ssh,
            resume: Resume::default(),
            descriptor: None,
        }
    }

    /// What jobs inherit: this process's environment, or that of the login on the other machine.
    pub fn origin(&self) -> Origin {
        self.ssh.as_ref().map_or_else(Origin::current, Ssh::origin)
    }

    pub fn home(&self) -> PathBuf {
        self.ssh
            .as_ref()
            .and_then(|ssh| ssh.origin().var("HOME").map(Into::into))
            .unwrap_or(self.address.paths.home.clone())
    }

    /// The daemon's release. It is known once a request has been sent.
    pub fn version(&self) -> &str {
        self.preamble.as_ref().map_or("", |preamble| &preamble.version)
    }

    pub fn send(&mut self, message: &impl Serialize) -> anyhow::Result<()> {
        codec::encode(message, MAX_REQUEST, &mut self.outgoing)?;
        self.flush_within(Some(GREETING_TIMEOUT))
    }

    /// Takes out of `messages` those that the daemon has been given whole.
    pub fn send_all<T: Serialize>(&mut self, messages: &mut Vec<T>) -> anyhow::Result<()> {
        let (mut bytes, mut ends, mut written) = (Vec::new(), Vec::new(), 0);
        for message in messages.iter() {
            codec::encode(message, MAX_REQUEST, &mut bytes)?;
            ends.push(bytes.len());
        }
        while written < bytes.len() {
            match self.socket.write(&bytes[written..]) {
                Ok(count) => written += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => break,
            }
        }
        messages.drain(..ends.partition_point(|end| *end <= written));
        if messages.is_empty() { Ok(()) } else { Err(Trouble::Lost.into()) }
    }

    /// Sends a request, and returns its first reply. A worker that leaves one unanswered has not
    /// acted on it, so the next worker is asked.
    pub fn ask(&mut self, request: &Request) -> anyhow::Result<Reply> {
        loop {
            match self.send(request).and_then(|()| self.reply()) {
                Err(error) if Trouble::is_lost(&error) => self.reconnect()?,
                reply => return reply,
            }
        }
    }

    pub fn reconnect(&mut self) -> anyhow::Result<()> {
        self.reconnect_unless(|| false)
    }

    pub fn reconnect_unless(&mut self, mut gives_up: impl FnMut() -> bool) -> anyhow::Result<()> {
        let mut host = self.address.host.as_ref().map(Host::name);
        let say_so = |_: &str| {
            host.take().into_iter().for_each(|host| {
                crate::cli::warn(&format!("the link to {host} is down; reconnecting"))
            });
            !gives_up()
        };
        self.ssh = None;
        match self.address.reconnect(say_so) {
            Ok(new) => *self = Self { resume: self.resume, ..new },
            Err(error) => return Err(Upgraded::instead_of(error, &self.address, self.resume)),
        }
        Ok(())
    }

    /// The next reply. A refusal is an error, and notes go to standard error.
    pub fn reply(&mut self) -> anyhow::Result<Reply> {
        loop {
            match self.decode()? {
                Some(Reply::Refused(reason)) => bail!(reason),
                Some(Reply::Note(note)) => crate::cli::warn(&note),
                Some(reply) => return Ok(reply),
                None => self.fill()?,
            }
        }
    }

    /// The next message, if all of it has been read.
    pub fn decode<T: DeserializeOwned>(&mut self) -> anyhow::Result<Option<T>> {
        self.decoder.decode().context("cannot understand the daemon")
    }

    /// Reads once, and waits if nothing has arrived.
    pub fn fill(&mut self) -> anyhow::Result<()> {
        match descriptors::receive(&self.socket, self.decoder.space(), MsgFlags::empty()) {
            Ok((count @ 1.., mut fds)) => {
                self.decoder.filled(count);
                self.descriptor = fds.pop().or(self.descriptor.take());
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => return Err(Trouble::Lost.into()),
        }
        Ok(())
    }

    fn flush_within(&mut self, greeting_timeout: Option<Duration>) -> anyhow::Result<()> {
        let written = self.socket.write_all(&self.outgoing);
        self.outgoing.clear();
        if self.preamble.is_none() {
            self.preamble = Some(self.read_preamble(greeting_timeout)?);
        }
        Ok(written.map_err(|_| Trouble::Lost)?)
    }

    fn read_preamble(&mut self, timeout: Option<Duration>) -> anyhow::Result<Preamble> {
        let mut bytes = [0; preamble::LEN];
        self.socket.set_read_timeout(timeout).map_err(|_| Trouble::Lost)?;
        self.socket.read_exact(&mut bytes).map_err(|error: io::Error| match error.kind() {
            ErrorKind::WouldBlock => anyhow!("the daemon does not answer; `kward daemon restart` replaces its worker, and keeps the jobs"),
            _ => Trouble::Lost.into(),
        })?;
        self.socket.set_read_timeout(None)?;
        match Preamble::parse(&bytes) {
            Some(theirs) if theirs.protocol == Preamble::ours().protocol => Ok(theirs),
            Some(theirs) => Err(Trouble::OtherProtocol(theirs).into()),
            None => bail!("another program serves Kward's socket; set KWARD_SOCKET to a free path"),
        }
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// For a reply that the request cannot have.
pub fn unexpected() -> anyhow::Error {
    anyhow!(
        "the daemon's reply does not fit the request; check that kward and kwardd are one version"
    )
}
