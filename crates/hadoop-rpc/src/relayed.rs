//! The frames between a client and a server, for a relay that may change a call's request and its reply.

use std::io;

use bytes::Bytes;
use hadoop_common::Caller;
use hadoop_common::proto::Malformed;
use heddle_runtime::admission::memory::{Memory, MemoryPermit};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::error::FatalError;
use super::frame::Messages;
use super::handshake;
use crate::messages::rpc_response_header_proto::Status;
use crate::messages::{RequestHeaderProto, RpcResponseHeaderProto};

/// A frame as it came, and its share of memory.
pub struct RelayedFrame {
    whole: Messages,
    _memory_permit: MemoryPermit,
}

pub struct RelayedCall {
    id: i32,
    pub method: String,
    pub request: Bytes,
    from_request: Messages,
}

/// To a call that has succeeded.
pub struct RelayedReply {
    pub response: Bytes,
    from_response: Messages,
}

impl RelayedFrame {
    pub async fn read(
        from: &mut (impl AsyncRead + Unpin),
        limit: usize,
        memory: &Memory,
        caller: &Caller,
    ) -> io::Result<Self> {
        let (whole, memory_permit) = Messages::read_request(from, limit, memory, caller).await?;
        Ok(Self { whole, _memory_permit: memory_permit })
    }

    /// Of a client's frame. `None` for the connection's context and for a ping, which get no reply.
    pub fn call(&self) -> Result<Option<RelayedCall>, FatalError> {
        let mut rest = self.whole.clone();
        let id @ 0.. = handshake::read_header(&mut rest)?.call_id() else { return Ok(None) };
        let method = rest.next_message::<RequestHeaderProto>()?.method_name;
        Ok(Some(RelayedCall { id, method, request: rest.clone().next_bytes()?, from_request: rest }))
    }

    /// Of a server's frame. `None` if it holds an error.
    pub fn reply_to(&self, call: &RelayedCall) -> Result<Option<RelayedReply>, Malformed> {
        let mut rest = self.whole.clone();
        let header: RpcResponseHeaderProto = rest.next_message()?;
        if header.status != i32::from(Status::Success) {
            return Ok(None);
        }
        if header.call_id.cast_signed() != call.id {
            return Err(Malformed::new("a reply is to another call"));
        }
        Ok(Some(RelayedReply { response: rest.clone().next_bytes()?, from_response: rest }))
    }

    /// Each of these three says how many bytes it wrote.
    pub async fn pass(&self, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<usize> {
        let frame = self.whole.to_frame();
        to.write_all(&frame).await.map(|()| frame.len())
    }

    pub async fn pass_call(
        &self,
        call: &RelayedCall,
        request: Bytes,
        to: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<usize> {
        self.pass_with(&call.from_request, request, to).await
    }

    pub async fn pass_reply(
        &self,
        reply: &RelayedReply,
        response: Bytes,
        to: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<usize> {
        self.pass_with(&reply.from_response, response, to).await
    }

    async fn pass_with(&self, rest: &Messages, last: Bytes, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<usize> {
        let frame = self.whole.replacing(rest, last);
        let size = frame.size() + 4;
        frame.write(to).await.map(|()| size)
    }
}
