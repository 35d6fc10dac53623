//! Learning whose token a client holds, without being able to check it.
//!
//! A client shows its token's identifier only in answer to a challenge. But it accepts a second offer on the same
//! connection and starts over, so the real server can still authenticate it afterwards.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::Exception;
use heddle_runtime::net::connect;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::authenticator;
use super::error::FatalError;
use super::frame::{self, Frame, Messages, id};
use super::handshake::{self, FRAME_LIMIT};
use crate::messages::rpc_response_header_proto::Status;
use crate::messages::{RpcResponseHeaderProto, RpcSaslProto, rpc_sasl_proto};
use crate::security::Protection;
use crate::security::sasl::digest::{Challenge, Response};

/// A client that waits for the second offer.
pub struct Intercepted {
    /// Its first bytes, which the real server has yet to see.
    opening: Vec<u8>,
    /// Unproven: good for routing, and for nothing else.
    pub token_identifier: Bytes,
}

impl Intercepted {
    pub async fn read(client: &mut TcpStream) -> Result<Self, FatalError> {
        let preamble = handshake::read_preamble(client).await?;
        if !handshake::wants_sasl(&preamble) {
            let message = "SIMPLE authentication is not enabled.  Available:[TOKEN]";
            return Err(FatalError::access_denied(id::UNKNOWN, message));
        }
        let negotiate = Messages::read(client, FRAME_LIMIT).await?;
        let opening = [&preamble[..], &negotiate.to_frame()].concat();
        let (header, _) = handshake::sasl_step(negotiate, &[rpc_sasl_proto::State::Negotiate])?;
        Frame::new(&frame::reply_header(&header)).and(&offer()).write(client).await?;

        let (_, initiate) =
            handshake::sasl_step(Messages::read(client, FRAME_LIMIT).await?, &[rpc_sasl_proto::State::Initiate])?;
        let identifier = Response::parse(initiate.token()).and_then(|response| response.token_identifier());
        let identifier = identifier.map_err(|_| FatalError::access_denied(id::SASL, "No token was shown"))?;
        Ok(Self { opening, token_identifier: identifier.into() })
    }

    /// Opens the client's connection to the server at `address`. Gives that, and the offer to pass on to the client.
    pub async fn replay(&self, address: &str, connect_limit: Duration) -> io::Result<(TcpStream, Vec<u8>)> {
        let mut server = connect(address, connect_limit).await?;
        server.write_all(&self.opening).await?;
        let mut reply = Messages::read(&mut server, FRAME_LIMIT).await?;
        let offer = reply.to_frame();
        let header: RpcResponseHeaderProto = reply.next_message().map_err(io::Error::other)?;
        if header.status != i32::from(Status::Success) {
            return Err(io::Error::other(Exception::new(header.exception_class_name(), header.error_msg())));
        }
        Ok((server, offer))
    }

    /// Ends the client's handshake with `exception`.
    pub fn refusal(exception: Exception) -> FatalError {
        FatalError::unauthorized(id::SASL, exception)
    }
}

fn offer() -> RpcSaslProto {
    // A client gives up for good if the protection that it is set to is not on offer.
    let offer = authenticator::token_offer(Challenge::new(&Protection::ALL).text());
    RpcSaslProto { state: rpc_sasl_proto::State::Negotiate.into(), token: None, auths: vec![offer] }
}
