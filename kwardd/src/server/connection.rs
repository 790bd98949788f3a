//! One client's socket.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use kward_proto::codec::{self, Decoder, MAX_REPLY, MAX_REQUEST};
use kward_proto::platform;
use kward_proto::preamble::{self, Preamble};
use nix::sys::socket::{Shutdown, shutdown};
use nix::unistd::{read, write};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio_util::sync::CancellationToken;

use crate::process::{watch, when_writable};

/// Every real client sends its preamble at once. One that does not must not hold a descriptor.
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Connection {
    pub incoming: Incoming,
    pub outgoing: Outgoing,
    /// Tells a job that this client will report its end.
    pub awaited: Option<Rc<()>>,
}

pub struct Incoming {
    socket: AsyncFd<OwnedFd>,
    decoder: Decoder,
    /// Until it has fired.
    handing_over: Option<CancellationToken>,
}

pub struct Outgoing {
    socket: OwnedFd,
    buffer: Vec<u8>,
    written: usize,
}

impl Connection {
    pub async fn greet(
        mut stream: UnixStream,
        handing_over: CancellationToken,
    ) -> io::Result<Self> {
        if !platform::peer_is_same_user(&stream)? {
            return Err(io::Error::other("it belongs to another user"));
        }
        stream.write_all(&Preamble::ours().to_bytes()).await?;
        let mut theirs = [0; preamble::LEN];
        tokio::time::timeout(GREETING_TIMEOUT, stream.read_exact(&mut theirs)).await??;
        if Preamble::parse(&theirs)
            .is_none_or(|theirs| theirs.protocol != Preamble::ours().protocol)
        {
            return Err(io::Error::other("it speaks another protocol"));
        }
        let socket = OwnedFd::from(stream.into_std()?);
        Ok(Self {
            awaited: None,
            outgoing: Outgoing { socket: socket.try_clone()?, buffer: Vec::new(), written: 0 },
            incoming: Incoming {
                socket: watch(socket, Interest::READABLE)?,
                decoder: Decoder::new(MAX_REQUEST),
                handing_over: Some(handing_over),
            },
        })
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.incoming.receive().await
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.outgoing.queue(message)?;
        self.outgoing.flush().await
    }

    /// For a connection on which nothing waits to be written.
    pub fn send_with(&mut self, message: &impl Serialize, fd: BorrowedFd<'_>) -> io::Result<()> {
        let mut frame = Vec::new();
        codec::encode(message, MAX_REPLY, &mut frame)?;
        kward_proto::descriptors::send(&self.outgoing.socket, &frame, &[fd]).map(drop)
    }

    /// Waits for `work`, unless the client leaves first. It has nothing to say meanwhile.
    pub async fn unless_gone<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        tokio::select! {
            biased;
            result = work => Ok(result),
            _ = self.incoming.fill() => Err(ErrorKind::ConnectionAborted.into()),
        }
    }
}

impl Incoming {
    /// Cancelling this loses nothing.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            if let Some(message) = self.decoder.decode()? {
                return Ok(message);
            }
            self.fill().await?;
        }
    }

    async fn fill(&mut self) -> io::Result<()> {
        loop {
            let readable = self.socket.readable();
            let ready = match &self.handing_over {
                Some(token) => token.run_until_cancelled(readable).await,
                None => Some(readable.await),
            };
            let Some(mut ready) = ready.transpose()? else {
                // What has been sent is still read. Any later write fails, and so is kept for the next worker.
                shutdown(self.socket.as_raw_fd(), Shutdown::Read)?;
                self.handing_over = None;
                continue;
            };
            let space = self.decoder.space();
            match ready.try_io(|socket| Ok(read(socket, space)?)) {
                Ok(Ok(0)) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(result) => {
                    let count = result?;
                    // A short read has emptied the socket, which saves asking again.
                    if count < space.len() && self.handing_over.is_some() {
                        ready.clear_ready();
                    }
                    self.decoder.filled(count);
                    return Ok(());
                }
                Err(_would_block) => {}
            }
        }
    }
}

impl Outgoing {
    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    pub fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        Ok(codec::encode(message, MAX_REPLY, &mut self.buffer)?)
    }

    /// Cancelling this loses nothing.
    pub async fn flush(&mut self) -> io::Result<()> {
        while self.written < self.buffer.len() {
            let rest = &self.buffer[self.written..];
            self.written += when_writable(&self.socket, || Ok(write(&self.socket, rest)?)).await?;
        }
        self.buffer.clear();
        self.written = 0;
        Ok(())
    }
}
