//! Frames: a big-endian 32-bit length, then one message in bincode. No other file names bincode.

use std::io;

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest frame that a client may send: twice what Linux allows a command and its environment.
pub const MAX_REQUEST: usize = 4 << 20;
/// The largest frame that the daemon may send: the largest screen with every cell styled.
pub const MAX_REPLY: usize = 64 << 20;

const HEADER: usize = 4;
const READ_SIZE: usize = 16 << 10;
const ENCODING: Configuration<LittleEndian, Varint, Limit<MAX_REPLY>> =
    bincode::config::standard().with_limit();

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("a message of {size} bytes is over the limit of {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("a message is not valid in protocol {}", crate::preamble::PROTOCOL)]
    Malformed,
}

impl From<FrameError> for io::Error {
    fn from(error: FrameError) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// Appends `message` to `out` as one frame.
pub fn encode(message: &impl Serialize, limit: usize, out: &mut Vec<u8>) -> Result<(), FrameError> {
    let start = out.len();
    out.extend([0; HEADER]);
    let size = bincode::serde::encode_into_std_write(message, out, ENCODING)
        .map_err(|_| FrameError::Malformed)
        .and_then(|size| within(size, limit))
        .inspect_err(|_| out.truncate(start))?;
    out[start..start + HEADER].copy_from_slice(&(size as u32).to_be_bytes());
    Ok(())
}

fn within(size: usize, limit: usize) -> Result<usize, FrameError> {
    if size > limit { Err(FrameError::TooLarge { size, limit }) } else { Ok(size) }
}

/// Collects bytes from a socket and cuts messages out of them.
pub struct Decoder {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    limit: usize,
}

impl Decoder {
    pub fn new(limit: usize) -> Self {
        Self { buffer: Vec::new(), start: 0, end: 0, limit }
    }

    /// Room to read into. Report how much of it was used to [`Self::filled`].
    pub fn space(&mut self) -> &mut [u8] {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        // The buffer grows with what has arrived, never with what a header claims.
        if self.buffer.len() - self.end < READ_SIZE / 2 {
            self.buffer.resize(self.end * 2 + READ_SIZE, 0);
        }
        &mut self.buffer[self.end..]
    }

    pub fn filled(&mut self, count: usize) {
        self.end += count;
    }

    /// The next message, once all of it has arrived.
    pub fn decode<T: DeserializeOwned>(&mut self) -> Result<Option<T>, FrameError> {
        let Some((header, rest)) = self.buffer[self.start..self.end].split_first_chunk() else {
            return Ok(None);
        };
        let size = within(u32::from_be_bytes(*header) as usize, self.limit)?;
        let Some(body) = rest.get(..size) else { return Ok(None) };
        self.start += HEADER + size;
        match bincode::serde::borrow_decode_from_slice(body, ENCODING) {
            Ok((message, used)) if used == size => Ok(Some(message)),
            _ => Err(FrameError::Malformed),
        }
    }
}
