//! Answers of real RMs, for unit tests.
#![allow(clippy::unwrap_used)]

use bytes::{Buf, Bytes};

fn read(name: &str) -> Vec<u8> {
    let path = format!("{}/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

pub fn text(name: &str) -> String {
    String::from_utf8(read(name)).unwrap()
}

pub fn rest(name: &str) -> String {
    text(&format!("rest/{name}"))
}

/// The bytes on the wire of one RPC call.
pub struct Exchange {
    pub sent: Bytes,
    pub received: Bytes,
}

impl Exchange {
    pub fn read(name: &str) -> Self {
        let side = |side| read(&format!("rpc/{name}.{side}")).into();
        Self { sent: side("sent"), received: side("received") }
    }
}

/// The message that a recorded call was answered with.
pub fn reply(name: &str) -> Bytes {
    let mut frame = Exchange::read(name).received.slice(4..);
    let header = prost::decode_length_delimiter(&mut frame).unwrap();
    frame.advance(header);
    prost::decode_length_delimiter(&mut frame).unwrap();
    frame
}
