//! A frame is a 4-byte length and then messages, each behind its own varint length.

use std::io;

use bytes::{Buf, BufMut, Bytes};
use hadoop_common::Caller;
use hadoop_common::proto::{self, Malformed, Message};
use heddle_runtime::admission::memory::{self, Memory, MemoryPermit};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::caller_context;
use crate::messages;

pub const MAGIC: [u8; 4] = *b"hrpc";
pub const IPC_VERSION: u8 = 9;
/// The version of every YARN protocol.
pub const PROTOCOL_VERSION: u64 = 1;

/// The last byte of the preamble.
pub const AUTH_NONE: u8 = 0;
pub const AUTH_SASL: u8 = 0xDF;

pub const KIND_PROTOBUF: i32 = 2;
/// The only operation that Hadoop implements: the frame is the whole call.
pub const OPERATION_WHOLE: i32 = 0;

/// Negative call ids name what is not a call.
pub mod id {
    pub const UNKNOWN: i32 = -1;
    pub const CONTEXT: i32 = -3;
    pub const PING: i32 = -4;
    pub const SASL: i32 = -33;
}

/// A frame to send. Its last message, which can be large, is never copied.
pub struct Frame {
    head: Vec<u8>,
    tail: Bytes,
}

impl Frame {
    pub fn new(header: &impl Message) -> Self {
        let mut head = Vec::with_capacity(192);
        head.put_u32(0);
        Self { head, tail: Bytes::new() }.and(header)
    }

    pub fn and(mut self, message: &impl Message) -> Self {
        prost::encoding::encode_varint(message.encoded_len() as u64, &mut self.head);
        message.encode_raw(&mut self.head);
        self
    }

    pub fn ending_in(mut self, message: Bytes) -> Self {
        prost::encoding::encode_varint(message.len() as u64, &mut self.head);
        Self { tail: message, ..self }
    }

    pub fn size(&self) -> usize {
        self.head.len() - 4 + self.tail.len()
    }

    pub fn into_bytes(mut self) -> io::Result<impl Buf + Send> {
        let size = i32::try_from(self.size()).map_err(io::Error::other)?;
        self.head[..4].copy_from_slice(&size.to_be_bytes());
        Ok(Buf::chain(Bytes::from(self.head), self.tail))
    }

    pub async fn write(self, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        to.write_all_buf(&mut self.into_bytes()?).await
    }
}

/// The messages of a frame that arrived.
#[derive(Clone)]
pub struct Messages(Bytes);

impl Messages {
    pub async fn read(from: &mut (impl AsyncRead + Unpin), limit: usize) -> io::Result<Self> {
        let size = Self::read_size(from, limit).await?;
        Self::read_content(from, size).await
    }

    /// Counts the frame against the memory of `caller`.
    pub async fn read_request(
        from: &mut (impl AsyncRead + Unpin),
        limit: usize,
        memory: &Memory,
        caller: &Caller,
    ) -> io::Result<(Self, MemoryPermit)> {
        let size = Self::read_size(from, limit).await?;
        // A frame that only claims to be large must not take much memory from others.
        let (mut content, mut memory_permit) = (Vec::new(), memory.for_request(caller));
        while content.len() < size {
            let more = (size - content.len()).min(content.len().max(memory::LARGE_REQUEST));
            memory_permit.grow_request(caller, content.len() + more, 0)?;
            read_more(from, &mut content, more).await?;
        }
        Ok((content.into(), memory_permit))
    }

    pub async fn read_size(from: &mut (impl AsyncRead + Unpin), limit: usize) -> io::Result<usize> {
        within(from.read_u32().await? as usize, limit)
    }

    pub async fn read_content(from: &mut (impl AsyncRead + Unpin), size: usize) -> io::Result<Self> {
        let mut content = Vec::new();
        read_more(from, &mut content, size).await?;
        Ok(content.into())
    }

    /// What is left of it, as a frame to pass on.
    pub fn to_frame(&self) -> Vec<u8> {
        [&(self.0.len() as u32).to_be_bytes()[..], &self.0].concat()
    }

    /// A frame with these messages, and with `last` in place of the one that `rest` begins with.
    pub fn replacing(&self, rest: &Self, last: Bytes) -> Frame {
        let head = [&[0; 4], &self.0[..self.0.len() - rest.0.len()]].concat();
        Frame { head, tail: Bytes::new() }.ending_in(last)
    }

    pub fn next_bytes(&mut self) -> Result<Bytes, Malformed> {
        let size = prost::decode_length_delimiter(&mut self.0)?;
        if size > self.0.len() {
            return Err(Malformed::new("a message is longer than its frame"));
        }
        Ok(self.0.split_to(size))
    }

    pub fn next_message<M: Message + Default>(&mut self) -> Result<M, Malformed> {
        proto::decode(&self.next_bytes()?)
    }
}

impl From<Vec<u8>> for Messages {
    fn from(content: Vec<u8>) -> Self {
        Self(content.into())
    }
}

/// Appends the next `size` bytes of a frame.
async fn read_more(from: &mut (impl AsyncRead + Unpin), content: &mut Vec<u8>, size: usize) -> io::Result<()> {
    // Reserved memory costs nothing until bytes arrive in it.
    content.reserve_exact(size);
    let mut rest = content.limit(size);
    while rest.has_remaining_mut() {
        if from.read_buf(&mut rest).await? == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection closed inside a frame"));
        }
    }
    Ok(())
}

pub fn within(size: usize, limit: usize) -> io::Result<usize> {
    if size > limit {
        let reason = format!("a frame of {size} bytes is over the limit of {limit}");
        return Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    }
    Ok(size)
}

pub fn request_header(call_id: i32, client_id: &Bytes) -> messages::RpcRequestHeaderProto {
    messages::RpcRequestHeaderProto {
        rpc_kind: Some(KIND_PROTOBUF),
        rpc_op: Some(OPERATION_WHOLE),
        call_id: Some(call_id),
        client_id: Some(client_id.clone()),
        retry_count: Some(if call_id < 0 { -1 } else { 0 }),
        caller_context: caller_context::current(),
    }
}

/// The header of a successful reply to `request`.
pub fn reply_header(request: &messages::RpcRequestHeaderProto) -> messages::RpcResponseHeaderProto {
    messages::RpcResponseHeaderProto {
        call_id: request.call_id.unwrap_or(id::UNKNOWN).cast_unsigned(),
        server_ipc_version_num: Some(IPC_VERSION.into()),
        // A copy, so that a waiting reply does not hold on to the whole request.
        client_id: Some(Bytes::copy_from_slice(request.client_id())),
        retry_count: Some(request.retry_count.unwrap_or(-1)),
        ..Default::default()
    }
}
