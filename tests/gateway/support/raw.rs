//! A client that misbehaves at will, and is cheap enough to run by the thousand.

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use super::{Process, TIMEOUT};

impl Process {
    /// Its window is small, so that what it leaves unread stays with the server.
    pub async fn connect(&self, listener: &str) -> TcpStream {
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(64 << 10).unwrap();
        socket.connect(self.address(listener).parse().unwrap()).await.unwrap()
    }

    /// Sends as much of `bytes` as the server takes before it closes.
    pub async fn say(&self, listener: &str, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = self.connect(listener).await;
        _ = timeout(TIMEOUT, stream.write_all(bytes.as_ref())).await.expect("it neither reads nor closes");
        stream
    }
}

/// A request's head, for a route under `/ws/v1/cluster`. Each of `headers` ends its own line.
pub fn head(method: &str, route: &str, headers: &str) -> String {
    format!("{method} /ws/v1/cluster/{route} HTTP/1.1\r\nHost: test\r\n{headers}\r\n")
}

/// Reads no further than an answer's status. `None` if the connection ends first.
pub async fn status(stream: &mut TcpStream) -> Option<u16> {
    let mut start = [0; "HTTP/1.1 200".len()];
    timeout(TIMEOUT, stream.read_exact(&mut start)).await.expect("no answer came").ok()?;
    str::from_utf8(&start[9..]).unwrap().parse().ok()
}

/// Waits until the server closes, and gives how many bytes it sent.
pub async fn drain(stream: &mut TcpStream) -> usize {
    let (mut chunk, mut total) = (vec![0; 1 << 16], 0);
    while let Ok(size @ 1..) = timeout(TIMEOUT, stream.read(&mut chunk)).await.expect("it stays open") {
        total += size;
    }
    total
}
