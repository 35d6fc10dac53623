//! The start of an HTTPS connection.

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_rustls::server::TlsStream;

use crate::security::tls::Acceptor;

const TIMEOUT: Duration = Duration::from_secs(10);
const HANDSHAKE_RECORD: u8 = 0x16;
const NOT_PLAIN: &[u8] =
    b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 29\r\n\r\nThis port speaks only HTTPS.\n";

/// `None` if the handshake fails or stalls.
pub async fn accept<S: AsyncRead + AsyncWrite + Unpin>(
    acceptor: Acceptor,
    mut stream: S,
) -> Option<TlsStream<impl AsyncRead + AsyncWrite + Unpin + use<S>>> {
    let handshake = async {
        let mut start = vec![0; 4096];
        let length = stream.read(&mut start).await?;
        start.truncate(length);
        if start.first() != Some(&HANDSHAKE_RECORD) {
            stream.write_all(NOT_PLAIN).await?;
            return Err(std::io::Error::other("the client does not speak TLS"));
        }
        let (reader, writer) = tokio::io::split(stream);
        acceptor.accept(tokio::io::join(std::io::Cursor::new(start).chain(reader), writer)).await
    };
    let ended = tokio::time::timeout(TIMEOUT, handshake).await.unwrap_or_else(|late| Err(late.into()));
    ended.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()
}
