//! The PROXY protocol, with which a TCP load balancer names its client at the start of a connection.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

const TEXT: &[u8] = b"PROXY ";
const LONGEST_TEXT: usize = 107;
const BINARY: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";
/// A balancer sends its header at once, and a client its first bytes soon.
const TIMEOUT: Duration = Duration::from_secs(60);
/// `peek` returns at once while any byte is unread, so it cannot wait for the next.
const PEEK_INTERVAL: Duration = Duration::from_millis(10);

/// The balancers whose header is believed.
#[derive(Clone, Debug, Default)]
pub struct Balancers(pub Arc<[IpNet]>);

impl Balancers {
    /// The client of a new connection from `peer`. A balancer may leave the header out, as for a health check.
    pub async fn client(&self, stream: &mut TcpStream, peer: SocketAddr) -> io::Result<SocketAddr> {
        if !self.0.iter().any(|network| network.contains(&peer.ip().to_canonical())) {
            return Ok(peer);
        }
        Ok(Box::pin(timeout(TIMEOUT, read_header(stream))).await??.unwrap_or(peer))
    }
}

async fn read_header(stream: &mut TcpStream) -> io::Result<Option<SocketAddr>> {
    let mut start = [0; TEXT.len()];
    loop {
        let seen = stream.peek(&mut start).await?;
        match &start[..seen] {
            TEXT => return read_text(stream).await,
            start if start == &BINARY[..TEXT.len()] => return read_binary(stream).await,
            start if seen > 0 && (TEXT.starts_with(start) || BINARY.starts_with(start)) => sleep(PEEK_INTERVAL).await,
            _ => return Ok(None),
        }
    }
}

async fn read_text(stream: &mut TcpStream) -> io::Result<Option<SocketAddr>> {
    let mut line = String::new();
    while !line.ends_with("\r\n") && line.len() < LONGEST_TEXT {
        line.push(stream.read_u8().await?.into());
    }
    match line.strip_suffix("\r\n").ok_or_else(malformed)?.split(' ').collect::<Vec<_>>()[..] {
        [_, "UNKNOWN", ..] => Ok(None),
        [_, "TCP4" | "TCP6", ip, _, port, _] => {
            Ok(Some(ip.parse::<IpAddr>().ok().zip(port.parse().ok()).ok_or_else(malformed)?.into()))
        }
        _ => Err(malformed()),
    }
}

async fn read_binary(stream: &mut TcpStream) -> io::Result<Option<SocketAddr>> {
    const LOCAL: u8 = 0x20;
    const PROXY: u8 = 0x21;
    const TCP4: u8 = 0x11;
    const TCP6: u8 = 0x21;
    let mut head = [0; 16];
    stream.read_exact(&mut head).await?;
    let [signature @ .., command, family, high, low] = head;
    let mut rest = vec![0; u16::from_be_bytes([high, low]).into()];
    stream.read_exact(&mut rest).await?;
    let client = match (command, family) {
        _ if signature != BINARY => None,
        (PROXY, TCP4) => source::<4>(&rest),
        (PROXY, TCP6) => source::<16>(&rest),
        (LOCAL | PROXY, _) => return Ok(None),
        _ => None,
    };
    client.map(Some).ok_or_else(malformed)
}

/// Two addresses of `N` bytes, and then two ports. The source comes first.
fn source<const N: usize>(addresses: &[u8]) -> Option<SocketAddr>
where
    IpAddr: From<[u8; N]>,
{
    let port = u16::from_be_bytes(*addresses.get(2 * N..)?.first_chunk()?);
    Some(SocketAddr::new(IpAddr::from(*addresses.first_chunk::<N>()?), port))
}

fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the PROXY header is malformed")
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio::net::TcpListener;

    use super::*;

    /// The client that is found, and what is left to read.
    async fn accept(listed: &str, sent: &[u8]) -> Option<(String, Vec<u8>)> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut balancer = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        balancer.write_all(sent).await.unwrap();
        drop(balancer);
        let ((mut stream, peer), mut rest) = (listener.accept().await.unwrap(), Vec::new());
        let client = Balancers([listed.parse().unwrap()].into()).client(&mut stream, peer).await.ok()?;
        stream.read_to_end(&mut rest).await.unwrap();
        Some((client.ip().to_string(), rest))
    }

    #[tokio::test]
    async fn a_listed_balancer_names_its_client_in_either_version() {
        let binary = |rest: &[u8]| [BINARY, rest, b"hrpc"].concat();
        for (sent, client) in [
            (b"PROXY TCP4 10.0.0.7 10.0.0.1 5 8032\r\nhrpc".to_vec(), Some("10.0.0.7")),
            (b"PROXY TCP6 fd00::7 fd00::1 5 8032\r\nhrpc".to_vec(), Some("fd00::7")),
            (b"PROXY UNKNOWN\r\nhrpc".to_vec(), Some("127.0.0.1")),
            (b"hrpc".to_vec(), Some("127.0.0.1")),
            (binary(&[0x21, 0x11, 0, 15, 10, 0, 0, 7, 10, 0, 0, 1, 0, 5, 0, 6, 4, 0, 0]), Some("10.0.0.7")),
            (binary(&[0x20, 0, 0, 0]), Some("127.0.0.1")),
            (binary(&[0x21, 0x11, 0, 1, 10]), None),
            (b"PROXY TCP4 nobody 10.0.0.1 5 8032\r\nhrpc".to_vec(), None),
            ([TEXT, &[b'x'; 200]].concat(), None),
        ] {
            let expected = client.map(|client| (client.to_owned(), b"hrpc".to_vec()));
            assert_eq!(accept("127.0.0.0/8", &sent).await, expected, "{}", sent.escape_ascii());
        }
    }

    #[tokio::test]
    async fn the_header_of_any_other_peer_is_left_unread() {
        let sent = b"PROXY TCP4 10.0.0.7 10.0.0.1 5 8032\r\n";

        assert_eq!(accept("10.0.0.0/8", sent).await, Some(("127.0.0.1".to_owned(), sent.to_vec())));
    }
}
