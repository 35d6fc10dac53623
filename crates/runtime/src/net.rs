//! Looks up the names of ResourceManagers, and opens the TCP connections for RPC.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::future::{BoxFuture, Shared};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// The system waits 5 s for a dead name server before it asks the next.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(7);
/// How long a lookup is awaited if the result of the one before it can be used.
const SLOW_LOOKUP: Duration = Duration::from_millis(250);
/// The head start of each address over the next.
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);

static RESOLVER: LazyLock<Resolver> = LazyLock::new(Resolver::default);

/// Looks up the host of `address`, a `host:port`, and connects within `limit` after that.
pub async fn connect(address: &str, limit: Duration) -> io::Result<TcpStream> {
    let addresses = resolve(address).await?;
    let stream =
        timeout(limit, race(&addresses, TcpStream::connect)).await.map_err(|_| too_slow("connection", limit))??;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn resolve(address: &str) -> io::Result<Vec<SocketAddr>> {
    if let Ok(literal) = address.parse() {
        return Ok(vec![literal]);
    }
    let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u16>().ok()?)));
    let (host, port) = parts.ok_or_else(|| io::Error::other(format!("{address} is not HOST:PORT")))?;
    let mut found = look_up(host).await?;
    found.iter_mut().for_each(|address| address.set_port(port));
    Ok(found)
}

/// The addresses of `host`, with port 0. All its ports share the lookups, so a probe's result serves RPC too.
pub async fn look_up(host: &str) -> io::Result<Vec<SocketAddr>> {
    let query = (host.to_owned(), 0);
    RESOLVER.resolve(host, async { Ok(lookup_host(query).await?.collect()) }).await
}

fn too_slow(what: &str, limit: Duration) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no {what} within {limit:?}"))
}

/// The first connection to succeed. An attempt goes on while later ones start, so a dead address costs only a delay.
async fn race<T, Attempt: Future<Output = io::Result<T>>>(
    addresses: &[SocketAddr],
    connect: impl Fn(SocketAddr) -> Attempt,
) -> io::Result<T> {
    let (mut untried, mut attempts) = (alternate_families(addresses).into_iter(), FuturesUnordered::new());
    let mut failure = io::Error::other("the lookup of its name gave no address");
    loop {
        attempts.extend(untried.next().map(&connect));
        tokio::select! {
            ended = attempts.next() => match ended {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => failure = error,
                None => return Err(failure),
            },
            () = sleep(ATTEMPT_DELAY), if untried.len() > 0 => {}
        }
    }
}

/// IPv6 and IPv4 take turns, since all addresses of one family tend to fail together.
fn alternate_families(addresses: &[SocketAddr]) -> Vec<SocketAddr> {
    let earlier_of_family =
        |at: usize| addresses[..at].iter().filter(|it| it.is_ipv6() == addresses[at].is_ipv6()).count();
    let mut order: Vec<_> = (0..addresses.len()).collect();
    order.sort_by_key(|at| earlier_of_family(*at));
    order.into_iter().map(|at| addresses[at]).collect()
}

type Lookup = Shared<BoxFuture<'static, Result<Vec<SocketAddr>, String>>>;

/// Each connection looks its name up afresh, or joins the lookup under way. Names come from the config, never a client.
#[derive(Default)]
struct Resolver(Arc<Mutex<HashMap<String, Name>>>);

#[derive(Default)]
struct Name {
    /// What the last lookup gave, unless it failed.
    last: Option<Vec<SocketAddr>>,
    under_way: Option<(Instant, Lookup)>,
}

impl Resolver {
    async fn resolve(
        &self,
        name: &str,
        look_up: impl Future<Output = io::Result<Vec<SocketAddr>>> + Send + 'static,
    ) -> io::Result<Vec<SocketAddr>> {
        let (last, (started, lookup)) = {
            let mut names = self.0.lock();
            let known = names.entry(name.to_owned()).or_default();
            (known.last.clone(), known.under_way.get_or_insert_with(|| self.start(name.to_owned(), look_up)).clone())
        };
        match timeout_at(started + if last.is_some() { SLOW_LOOKUP } else { LOOKUP_TIMEOUT }, lookup).await {
            Ok(found) => found.map_err(io::Error::other),
            Err(_) => last.ok_or_else(|| too_slow("result from the lookup of its name", LOOKUP_TIMEOUT)),
        }
    }

    fn start(
        &self,
        name: String,
        look_up: impl Future<Output = io::Result<Vec<SocketAddr>>> + Send + 'static,
    ) -> (Instant, Lookup) {
        let names = self.0.clone();
        let lookup = async move {
            let found = look_up.await.map_err(|error| error.to_string());
            names.lock().insert(name, Name { last: found.clone().ok(), under_way: None });
            found
        };
        let lookup = lookup.boxed().shared();
        // It goes on when nobody waits any more, for the sake of the next connection.
        tokio::spawn(lookup.clone());
        (Instant::now(), lookup)
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    fn parse(addresses: &str) -> Vec<SocketAddr> {
        addresses.split_whitespace().map(|address| address.parse().unwrap()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_silent_address_costs_a_short_delay_and_a_refusing_one_none() {
        let connect = async |address: SocketAddr| match address.port() {
            1 => pending().await,
            2 => Err(io::ErrorKind::ConnectionRefused.into()),
            _ => Ok(()),
        };
        for (addresses, connects, ms) in [
            ("[::1]:1 [::2]:1 [::3]:1 127.0.0.1:3", true, 250),
            ("127.0.0.1:1 127.0.0.2:1 127.0.0.3:3", true, 500),
            ("[::1]:2 127.0.0.1:3", true, 0),
            ("[::1]:2 127.0.0.1:2", false, 0),
            ("", false, 0),
        ] {
            let start = Instant::now();

            let result = race(&parse(addresses), connect).await;

            assert_eq!((result.is_ok(), start.elapsed().as_millis()), (connects, ms), "{addresses}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_dead_first_name_server_delays_only_the_first_connection() {
        let resolver = Resolver::default();
        // The port stands for the result. Without one the lookup fails.
        let resolve = async |seconds, port: Option<u16>| {
            let start = Instant::now();
            let look_up = async move {
                sleep(Duration::from_secs(seconds)).await;
                port.map(|port| parse(&format!("127.0.0.1:{port}"))).ok_or(io::ErrorKind::NotFound.into())
            };
            let found = resolver.resolve("rm", look_up).await.ok().map(|found| found[0].port());
            (found, start.elapsed().as_millis())
        };

        assert_eq!(resolve(5, Some(1)).await, (Some(1), 5000));
        assert_eq!(resolve(5, Some(2)).await, (Some(1), 250));
        assert_eq!(resolve(5, Some(9)).await, (Some(1), 0));
        sleep(Duration::from_secs(5)).await;
        assert_eq!(resolve(1, Some(3)).await, (Some(2), 250));
        sleep(Duration::from_secs(1)).await;
        assert_eq!(resolve(0, Some(4)).await, (Some(4), 0));
        assert_eq!(resolve(0, None).await, (None, 0));
        assert_eq!(resolve(60, Some(5)).await, (None, 7000));
    }
}
