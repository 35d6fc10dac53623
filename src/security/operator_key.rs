//! How a command shows that it runs on the gateway's host.
//!
//! A loopback address does not show it, since a reverse proxy on the host has one too. So the gateway hands a random
//! key to whoever connects to a Unix socket, which no such proxy leads to. The socket is abstract: it needs no folder
//! that the gateway and the command agree on, and it ends with the process.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use subtle::ConstantTimeEq;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// After a failed accept, most likely for want of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// It is good until the gateway's process ends.
#[derive(Clone, Copy)]
pub struct OperatorKey(u128);

impl OperatorKey {
    pub const HEADER: &str = "heddle-operator-key";

    pub fn random() -> Self {
        Self(rand::random())
    }

    pub fn text(self) -> String {
        format!("{:032x}", self.0)
    }

    pub fn matches(self, shown: &[u8]) -> bool {
        self.text().as_bytes().ct_eq(shown).into()
    }

    /// Opens the socket of the gateway that serves HTTP at `http`. The future serves it until it is dropped.
    pub fn publish(self, http: SocketAddr) -> io::Result<impl Future<Output = ()>> {
        let listener = UnixListener::bind(socket_name(http))?;
        Ok(async move {
            loop {
                match listener.accept().await {
                    // It fits the socket's buffer, so no reader can hold up the next.
                    Ok((mut stream, _)) => _ = stream.write_all(self.text().as_bytes()).await,
                    Err(_) => sleep(ACCEPT_PAUSE).await,
                }
            }
        })
    }

    /// The key of the gateway at `host_and_port`, if that is on this host.
    pub async fn fetch(host_and_port: &str) -> Option<Self> {
        let search = async {
            for address in tokio::net::lookup_host(host_and_port).await.ok()?.filter(is_on_this_host) {
                for bound in [address.ip(), Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()] {
                    if let Ok(mut stream) = UnixStream::connect(socket_name((bound, address.port()).into())).await {
                        let mut text = [0; 32];
                        stream.read_exact(&mut text).await.ok()?;
                        return u128::from_str_radix(str::from_utf8(&text).ok()?, 16).ok().map(Self);
                    }
                }
            }
            None
        };
        timeout(FETCH_TIMEOUT, search).await.ok()?
    }
}

fn socket_name(http: SocketAddr) -> String {
    format!("\0heddle/{http}")
}

/// A gateway elsewhere must not be sent the key of one here that has the same port.
fn is_on_this_host(address: &SocketAddr) -> bool {
    UdpSocket::bind((address.ip(), 0)).is_ok()
}
