//! A connection to the daemon. It blocks, which keeps a runtime out of the client's start-up.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use kward_proto::codec::{self, Decoder, MAX_REPLY, MAX_REQUEST};
use kward_proto::paths::Paths;
use kward_proto::preamble::{self, PROTOCOL, Preamble};
use kward_proto::request::{Reply, Request};
use kward_proto::{VERSION, platform};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::autostart;

/// A daemon that says nothing for this long is suspended or hung.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Connection {
    socket: UnixStream,
    decoder: Decoder,
    outgoing: Vec<u8>,
    /// The daemon's, once it has been read.
    preamble: Option<Preamble>,
}

impl Connection {
    /// Starts the daemon if there is none.
    pub fn open(paths: &Paths) -> anyhow::Result<Self> {
        let socket =
            UnixStream::connect(&paths.socket).or_else(|error| autostart::connect(paths, error))?;
        if !platform::peer_is_same_user(&socket)? {
            bail!(
                "{} is served by another user; set KWARD_SOCKET to a path of your own",
                paths.socket.display()
            );
        }
        // The preamble leaves with the first request, which saves a round trip.
        let outgoing = Preamble::ours().to_bytes().into();
        Ok(Self { socket, decoder: Decoder::new(MAX_REPLY), outgoing, preamble: None })
    }

    /// The daemon's release. It is known once a request has been sent.
    pub fn version(&self) -> &str {
        self.preamble.as_ref().map_or("", |preamble| &preamble.version)
    }

    pub fn queue(&mut self, message: &impl Serialize) -> anyhow::Result<()> {
        Ok(codec::encode(message, MAX_REQUEST, &mut self.outgoing)?)
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        let written = self.socket.write_all(&self.outgoing);
        self.outgoing.clear();
        if self.preamble.is_none() {
            self.preamble = Some(self.read_preamble()?);
        }
        written.map_err(|_| lost())
    }

    pub fn send(&mut self, message: &impl Serialize) -> anyhow::Result<()> {
        self.queue(message)?;
        self.flush()
    }

    /// Sends a request, and returns its first reply.
    pub fn ask(&mut self, request: &Request) -> anyhow::Result<Reply> {
        self.send(request)?;
        self.reply()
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
        match self.socket.read(self.decoder.space()) {
            Ok(count @ 1..) => self.decoder.filled(count),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => return Err(lost()),
        }
        Ok(())
    }

    fn read_preamble(&mut self) -> anyhow::Result<Preamble> {
        let mut bytes = [0; preamble::LEN];
        self.socket.set_read_timeout(Some(GREETING_TIMEOUT))?;
        self.socket.read_exact(&mut bytes).map_err(|error: io::Error| match error.kind() {
            ErrorKind::WouldBlock => anyhow!(
                "the daemon does not answer; `kward daemon stop --force` ends it and its jobs"
            ),
            _ => lost(),
        })?;
        self.socket.set_read_timeout(None)?;
        match Preamble::parse(&bytes) {
            Some(theirs) if theirs.protocol == PROTOCOL => Ok(theirs),
            Some(theirs) => bail!(
                "the daemon is version {} (protocol {}) and this client is {VERSION} (protocol {PROTOCOL}); \
                 use the matching client, or end the daemon and its jobs with `kward daemon stop --force`",
                theirs.version,
                theirs.protocol
            ),
            None => bail!("another program serves Kward's socket; set KWARD_SOCKET to a free path"),
        }
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

fn lost() -> anyhow::Error {
    anyhow!("lost the connection to the daemon; `kward daemon status` tells whether it runs")
}

/// For a reply that the request cannot have.
pub fn unexpected() -> anyhow::Error {
    anyhow!(
        "the daemon's reply does not fit the request; check that kward and kwardd are one version"
    )
}
