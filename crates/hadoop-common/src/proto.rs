//! Protobuf messages to and from bytes.

use bytes::Bytes;
pub use prost::Message;

use crate::Exception;

/// Bytes that are not the message that they should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(String);

impl Malformed {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

impl From<prost::DecodeError> for Malformed {
    fn from(error: prost::DecodeError) -> Self {
        Self(error.to_string())
    }
}

/// What an RM throws at such a request.
impl From<Malformed> for Exception {
    fn from(malformed: Malformed) -> Self {
        Self::new("org.apache.hadoop.thirdparty.protobuf.InvalidProtocolBufferException", malformed.0)
    }
}

/// The `bytes` fields of the result share the memory of `message`.
pub fn decode<M: Message + Default>(message: &Bytes) -> Result<M, Malformed> {
    Ok(M::decode(message.clone())?)
}

pub fn encode(message: &impl Message) -> Bytes {
    message.encode_to_vec().into()
}
