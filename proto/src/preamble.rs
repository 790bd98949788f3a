//! The first 32 bytes that each side sends. This layout never changes, so that any two versions
//! can name each other.

/// Raised whenever the bytes of any message change.
pub const PROTOCOL: u16 = 2;

/// How this program's preamble starts. The bytes lie together in its file, where tests change them
/// to get a program of another protocol.
static START: [u8; 8] = [b'K', b'W', b'A', b'R', b'D', 0, (PROTOCOL >> 8) as u8, PROTOCOL as u8];

pub const LEN: usize = 32;
const MAGIC: &[u8; 6] = b"KWARD\0";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preamble {
    pub protocol: u16,
    pub version: String,
}

impl Preamble {
    pub fn ours() -> Self {
        let [.., high, low] = *std::hint::black_box(&START);
        Self { protocol: u16::from_be_bytes([high, low]), version: crate::VERSION.into() }
    }

    /// The magic, the protocol as a big-endian number, then the version padded with zeros.
    pub fn to_bytes(&self) -> [u8; LEN] {
        let mut bytes = [0; LEN];
        let protocol = self.protocol.to_be_bytes();
        let fields = MAGIC.iter().chain(&protocol).chain(self.version.as_bytes());
        bytes.iter_mut().zip(fields).for_each(|(slot, byte)| *slot = *byte);
        bytes
    }

    /// `None` if the other side is not Kward.
    pub fn parse(bytes: &[u8; LEN]) -> Option<Self> {
        let (protocol, version) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        let version = version.iter().take_while(|byte| byte.is_ascii_graphic());
        Some(Self {
            protocol: u16::from_be_bytes(*protocol),
            version: version.map(|&byte| char::from(byte)).collect(),
        })
    }
}
