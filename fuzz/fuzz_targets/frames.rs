#![no_main]

use kward_proto::codec::{Decoder, MAX_REQUEST, encode};
use kward_proto::request::{Reply, Request};
use kward_proto::session::{Action, Update};
use serde::{Serialize, de::DeserializeOwned};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A right length is hard to hit by chance.
    let framed = [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    for stream in [bytes, &framed] {
        check::<Request>(stream);
        check::<Action>(stream);
        check::<Reply>(stream);
        check::<Vec<Update>>(stream);
    }
});

/// What can be read can be written and read again.
fn check<T: Serialize + DeserializeOwned>(stream: &[u8]) {
    if let Some(message) = first::<T>(stream) {
        let mut again = Vec::new();
        encode(&message, MAX_REQUEST, &mut again).unwrap();
        assert!(first::<T>(&again).is_some());
    }
}

fn first<T: DeserializeOwned>(stream: &[u8]) -> Option<T> {
    let mut decoder = Decoder::new(MAX_REQUEST);
    for piece in stream.chunks(100) {
        decoder.space()[..piece.len()].copy_from_slice(piece);
        decoder.filled(piece.len());
    }
    decoder.decode().ok()?
}
