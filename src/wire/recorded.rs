//! Exchanges with real RMs, for tests. `NAME.sent` and `NAME.received` hold the bytes on the wire.

use bytes::{Buf, Bytes};

pub struct Exchange {
    pub sent: Bytes,
    pub received: Bytes,
}

impl Exchange {
    pub fn read(name: &str) -> Self {
        let read = |side| {
            let path = format!("{}/tests/recordings/rpc/{name}.{side}", env!("CARGO_MANIFEST_DIR"));
            std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}")).into()
        };
        Self { sent: read("sent"), received: read("received") }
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
