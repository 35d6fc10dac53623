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

/// A login that the real server has accepted.
pub struct RelayedLogin {
    pub token_identifier: Bytes,
    /// Whether the calls that follow are neither signed nor encrypted.
    pub is_plain: bool,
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

        let shown = shown_token(Messages::read(client, FRAME_LIMIT).await?)?;
        Ok(Self { opening, token_identifier: shown.token_identifier })
    }

    /// Passes on the client's answer to the real server's offer, and that server's verdict. `None` if it refuses.
    pub async fn pass_login(
        client: &mut TcpStream,
        server: &mut TcpStream,
    ) -> Result<Option<RelayedLogin>, FatalError> {
        let initiate = Messages::read(client, FRAME_LIMIT).await?;
        let shown = shown_token(initiate.clone())?;
        server.write_all(&initiate.to_frame()).await?;
        let mut verdict = Messages::read(server, FRAME_LIMIT).await?;
        client.write_all(&verdict.to_frame()).await?;
        let is_accepted = verdict.next_message::<RpcResponseHeaderProto>()?.status == i32::from(Status::Success)
            && verdict.next_message::<RpcSaslProto>()?.state == i32::from(rpc_sasl_proto::State::Success);
        Ok(is_accepted.then_some(shown))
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

fn shown_token(frame: Messages) -> Result<RelayedLogin, FatalError> {
    let (_, initiate) = handshake::sasl_step(frame, &[rpc_sasl_proto::State::Initiate])?;
    let is_by_token = initiate.auths.iter().all(|it| (&*it.method, &*it.mechanism) == authenticator::TOKEN);
    let login = Response::parse(initiate.token()).ok().filter(|_| is_by_token).and_then(|response| {
        let token_identifier = response.token_identifier().ok()?.into();
        Some(RelayedLogin { token_identifier, is_plain: response.leaves_calls_plain() })
    });
    login.ok_or_else(|| FatalError::access_denied(id::SASL, "No token was shown"))
}

fn offer() -> RpcSaslProto {
    // A client gives up for good if the protection that it is set to is not on offer.
    let offer = authenticator::token_offer(Challenge::new(&Protection::ALL).text());
    RpcSaslProto { state: rpc_sasl_proto::State::Negotiate.into(), token: None, auths: vec![offer] }
}
