//! How a server says no. Classes and codes are those of Hadoop's server, since clients act on them.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::BufMut;
use hadoop_common::Exception;
use hadoop_common::proto::Malformed;
use tokio::io::{AsyncRead, AsyncWrite};

use super::channel::FrameWriter;
use super::frame::{self, Frame, IPC_VERSION, PROTOCOL_VERSION};
use crate::messages::rpc_response_header_proto::{Code, Status};
use crate::messages::{RequestHeaderProto, RpcRequestHeaderProto, RpcResponseHeaderProto};

const SERVER_EXCEPTION: &str = "org.apache.hadoop.ipc.RpcServerException";
const VERSION_MISMATCH: &str = "org.apache.hadoop.ipc.RPC$VersionMismatch";

/// How long a refused peer gets to read why.
const LINGER: Duration = Duration::from_secs(2);

/// Why one call failed.
#[derive(Debug, PartialEq, Eq)]
pub enum CallError {
    Exception(Exception),
    NoSuchMethod,
    NoSuchProtocol,
    ProtocolVersion,
    /// No reply: the connection closes, as when a server dies.
    HangUp,
}

impl From<Exception> for CallError {
    fn from(exception: Exception) -> Self {
        Self::Exception(exception)
    }
}

impl From<Malformed> for CallError {
    fn from(malformed: Malformed) -> Self {
        Self::Exception(malformed.into())
    }
}

impl CallError {
    pub(super) fn frame(self, header: RpcResponseHeaderProto, invocation: &RequestHeaderProto) -> Option<Frame> {
        let (protocol, method) = (&invocation.declaring_class_protocol_name, &invocation.method_name);
        let version = invocation.client_protocol_version;
        let (code, exception) = match self {
            Self::HangUp => return None,
            Self::Exception(exception) => (Code::Application, exception),
            Self::NoSuchMethod => {
                let message = format!("Unknown method {method:.200} called on {protocol} protocol.");
                (Code::NoSuchMethod, Exception::new("org.apache.hadoop.ipc.RpcNoSuchMethodException", message))
            }
            Self::NoSuchProtocol => {
                let message = format!("Unknown protocol: {protocol:.200}");
                (Code::NoSuchProtocol, Exception::new("org.apache.hadoop.ipc.RpcNoSuchProtocolException", message))
            }
            Self::ProtocolVersion => {
                let message = format!("{protocol} has version {PROTOCOL_VERSION} here, and the client wants {version}");
                (Code::ProtocolVersion, Exception::new(VERSION_MISMATCH, message))
            }
        };
        Some(failure(header, Status::Error, code, exception))
    }
}

fn failure(header: RpcResponseHeaderProto, status: Status, code: Code, exception: Exception) -> Frame {
    Frame::new(&RpcResponseHeaderProto {
        status: status.into(),
        error_detail: Some(code.into()),
        exception_class_name: Some(exception.class),
        error_msg: Some(exception.message),
        ..header
    })
}

/// Why a connection ends.
#[derive(Debug, thiserror::Error)]
pub enum FatalError {
    #[error("{exception}")]
    Exception { call_id: i32, code: Code, exception: Exception },
    #[error("it is an HTTP request")]
    Http,
    /// A client from before Hadoop 2, which reads errors in another format.
    #[error("it speaks IPC version {0}")]
    Ancient(u8),
    /// The connection broke, stalled or sent too much. Hadoop then closes it with no reply.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl FatalError {
    pub(super) fn new(call_id: i32, code: Code, class: &str, message: impl Into<String>) -> Self {
        Self::Exception { call_id, code, exception: Exception::new(class, message) }
    }

    pub(super) fn invalid_header(header: &RpcRequestHeaderProto, message: impl Into<String>) -> Self {
        Self::new(header.call_id(), Code::InvalidHeader, SERVER_EXCEPTION, message)
    }

    pub(super) fn access_denied(call_id: i32, message: impl Into<String>) -> Self {
        Self::unauthorized(call_id, Exception::new(Exception::ACCESS_DENIED, message))
    }

    pub(super) fn unauthorized(call_id: i32, exception: Exception) -> Self {
        Self::Exception { call_id, code: Code::Unauthorized, exception }
    }

    pub(super) fn version(client: u8) -> Self {
        Self::new(frame::id::UNKNOWN, Code::IpcVersion, VERSION_MISMATCH, version_message(client))
    }

    pub fn log(&self, peer: SocketAddr) {
        // A load balancer's probe, or a client that exited.
        let has_left = |kind| matches!(kind, io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset);
        match self {
            Self::Io(error) if has_left(error.kind()) => tracing::debug!(%peer, "an RPC connection ended: {self}"),
            _ => tracing::info!(%peer, "closed an RPC connection: {self}"),
        }
    }

    /// Tells the peer, and closes.
    pub async fn send(self, from: &mut (impl AsyncRead + Unpin), to: &mut (impl AsyncWrite + Unpin)) {
        self.send_through(from, &mut FrameWriter::plain(to)).await;
    }

    pub(super) async fn send_through(
        self,
        from: &mut (impl AsyncRead + Unpin),
        to: &mut FrameWriter<impl AsyncWrite + Unpin>,
    ) {
        let farewell = async {
            self.write(to).await?;
            to.close().await?;
            // Closing with unread input resets the connection, which can lose what was just written.
            tokio::io::copy(from, &mut tokio::io::sink()).await
        };
        let _ = tokio::time::timeout(LINGER, farewell).await;
    }

    async fn write(self, to: &mut FrameWriter<impl AsyncWrite + Unpin>) -> io::Result<()> {
        match self {
            Self::Exception { call_id, code, exception } => {
                let header =
                    frame::reply_header(&RpcRequestHeaderProto { call_id: Some(call_id), ..Default::default() });
                to.send(failure(header, Status::Fatal, code, exception)).await
            }
            Self::Http => {
                let page = "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n\
                    This is a Hadoop IPC port. Send an HTTP request to the web port.\r\n";
                to.send_raw(page.as_bytes()).await
            }
            Self::Ancient(version) => {
                // Call id and status are both -1.
                let mut reply = vec![0xFF; 8];
                for text in [VERSION_MISMATCH, &version_message(version)] {
                    reply.put_u32(text.len() as u32);
                    reply.put_slice(text.as_bytes());
                }
                to.send_raw(&reply).await
            }
            Self::Io(_) => Ok(()),
        }
    }
}

impl From<Malformed> for FatalError {
    fn from(malformed: Malformed) -> Self {
        Self::new(frame::id::UNKNOWN, Code::Unreadable, SERVER_EXCEPTION, format!("Unreadable frame: {malformed}"))
    }
}

impl From<tokio::time::error::Elapsed> for FatalError {
    fn from(elapsed: tokio::time::error::Elapsed) -> Self {
        Self::Io(elapsed.into())
    }
}

fn version_message(client: u8) -> String {
    format!("Server IPC version {IPC_VERSION} cannot communicate with client version {client}")
}
