//! One client's socket.

use std::io::{self, ErrorKind};
use std::time::Duration;

use kward_proto::codec::{self, Decoder, MAX_REPLY, MAX_REQUEST};
use kward_proto::platform;
use kward_proto::preamble::{self, PROTOCOL, Preamble};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

/// Every real client sends its preamble at once. One that does not must not hold a descriptor.
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Connection {
    pub incoming: Incoming,
    pub outgoing: Outgoing,
}

pub struct Incoming {
    socket: OwnedReadHalf,
    decoder: Decoder,
}

pub struct Outgoing {
    socket: OwnedWriteHalf,
    buffer: Vec<u8>,
    written: usize,
}

impl Connection {
    pub async fn greet(mut stream: UnixStream) -> io::Result<Self> {
        if !platform::peer_is_same_user(&stream)? {
            return Err(io::Error::other("it belongs to another user"));
        }
        stream.write_all(&Preamble::ours().to_bytes()).await?;
        let mut theirs = [0; preamble::LEN];
        tokio::time::timeout(GREETING_TIMEOUT, stream.read_exact(&mut theirs)).await??;
        if Preamble::parse(&theirs).is_none_or(|theirs| theirs.protocol != PROTOCOL) {
            return Err(io::Error::other("it speaks another protocol"));
        }
        let (read, write) = stream.into_split();
        Ok(Self {
            incoming: Incoming { socket: read, decoder: Decoder::new(MAX_REQUEST) },
            outgoing: Outgoing { socket: write, buffer: Vec::new(), written: 0 },
        })
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.incoming.receive().await
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.outgoing.queue(message)?;
        self.outgoing.flush().await
    }

    /// Waits for `work`, unless the client leaves first. It has nothing to say meanwhile.
    pub async fn unless_gone<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        tokio::select! {
            biased;
            result = work => Ok(result),
            _ = self.incoming.socket.read_u8() => Err(ErrorKind::ConnectionAborted.into()),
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
            match self.socket.read(self.decoder.space()).await? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                count => self.decoder.filled(count),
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
            self.written += self.socket.write(&self.buffer[self.written..]).await?;
        }
        self.buffer.clear();
        self.written = 0;
        Ok(())
    }

    /// Tells the client that nothing more will come.
    pub async fn close(&mut self) {
        _ = self.socket.shutdown().await;
    }
}
