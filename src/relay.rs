//! The scheduler port. It learns from a master's handshake which application is calling, and then copies bytes between
//! the master and its home's active RM. It knows no secret of the master's: the RM still authenticates it. Only for a job
//! that may span members does it read the calls.

mod calls;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::Exception;
use hadoop_rpc::{FatalError, Intercepted};
use heddle_runtime::admission::{Activity, BusyGuard, Port};
use heddle_runtime::overload::Limit;
use tokio::io::AsyncWriteExt;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use yarn_api::ApplicationId;
use yarn_api::error::RemoteError;
use yarn_api::proto::Method;
use yarn_api::proto::master::attempt_of_token;

use crate::federation::{Error, Federation, Master, from_member};
use crate::model::Outcome;
use crate::protocol::Protocol;
use crate::protocol::rpc::Rpc;
use crate::telemetry::{Direction, RELAY};

const HANDSHAKE: Duration = Duration::from_secs(30);
/// How long a master is held while its home has no active RM. Its own calls time out after two minutes.
const HOLD: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(500);
/// How long one RM gets to greet the master, before the next is tried.
const HANDSHAKE_WITH_RM: Duration = Duration::from_secs(5);
/// A master's connection is never silent for this long: it pings, or is closed as idle.
const SILENCE: Duration = Duration::from_mins(10);
const CHUNK: usize = 32 << 10;

/// A master's way to its home.
struct Relayed {
    home: TcpStream,
    spanning: Option<Master>,
    /// Whether its calls are known to be neither signed nor encrypted.
    is_plain: bool,
    _working: BusyGuard,
}

/// Serves until `stop`, which cuts the connections: masters connect again.
pub async fn serve(listener: TcpListener, federation: Arc<Federation>, connections: usize, stop: CancellationToken) {
    let port = Port { listener, connections, limit: Limit::RelayedConnections, refusal: Vec::new() };
    port.serve(&stop, |master, peer, activity| {
        let relaying = stop.child_token().run_until_cancelled_owned(relay(federation.clone(), master, peer, activity));
        async { _ = relaying.await }
    })
    .await;
}

async fn relay(federation: Arc<Federation>, mut master: TcpStream, peer: SocketAddr, activity: Arc<Activity>) {
    let balancers = federation.config().proxies.balancers();
    let Ok(peer) = balancers.client(&mut master, peer).await else { return RELAY.fail() };
    // Boxed, so that a connection does not carry the memory of its handshake for the life of the job.
    let fatal = match Box::pin(connect(&federation, &mut master, &activity)).await {
        Ok(Relayed { mut home, spanning: Some(job), is_plain: true, _working }) => {
            let _open = RELAY.open();
            Box::pin(calls::relay(&mut master, &mut home, job, &federation.memory)).await.err()
        }
        Ok(mut relayed) => {
            let _open = RELAY.open();
            let ((from_master, to_master), (from_home, to_home)) = (master.split(), relayed.home.split());
            let end = tokio::select! {
                end = copy(from_master, to_home, Direction::Home) => end,
                end = copy(from_home, to_master, Direction::Master) => end,
            };
            return tracing::debug!(%peer, ?end, "a relayed connection ended");
        }
        Err(fatal) => {
            RELAY.fail();
            Some(fatal)
        }
    };
    if let Some(fatal) = fatal {
        fatal.log(peer);
        let (mut from, mut to) = master.split();
        Box::pin(fatal.send(&mut from, &mut to)).await;
    }
}

/// Only a token that the home has accepted leads to a job's parts.
async fn connect(
    federation: &Arc<Federation>,
    master: &mut TcpStream,
    activity: &Arc<Activity>,
) -> Result<Relayed, FatalError> {
    let (id, mut home, _working) = connect_to_home(federation, master, activity).await?;
    let (mut spanning, mut is_plain) = (None, false);
    if federation.spans.may_span(id).await
        && let Some(login) = timeout(HANDSHAKE, Intercepted::pass_login(master, &mut home)).await??
    {
        let attempt = attempt_of_token(&login.token_identifier).filter(|attempt| attempt.application == id);
        let attempt = attempt.ok_or_else(|| io::Error::other("the master has shown the tokens of two applications"))?;
        (spanning, is_plain) = (federation.spans.connect(attempt).await.map_err(calls::hang_up)?, login.is_plain);
    }
    if let Some(job) = spanning.as_ref().filter(|_| !is_plain) {
        job.keep_at_home("its master's calls are signed or encrypted (hadoop.rpc.protection), so they cannot be read");
    }
    Ok(Relayed { home, spanning, is_plain, _working })
}

/// Connects the master with its home. Once it has shown a token, it never gives way to another connection.
async fn connect_to_home(
    federation: &Arc<Federation>,
    master: &mut TcpStream,
    activity: &Arc<Activity>,
) -> Result<(ApplicationId, TcpStream, BusyGuard), FatalError> {
    let refuse = |class, message: String| Intercepted::refusal(Exception::new(class, message));
    let intercepted = timeout(HANDSHAKE, Intercepted::read(master)).await??;
    let no_master = || refuse(Exception::INVALID_TOKEN, "The token is no application master's".into());
    let id = attempt_of_token(&intercepted.token_identifier).ok_or_else(no_master)?.application;
    let (working, until) = (activity.work(), Instant::now() + HOLD);
    loop {
        let cause = match reach_home(federation, id, &intercepted).await {
            Ok((home, offer)) => {
                master.write_all(&offer).await?;
                return Ok((id, home, working));
            }
            // This ends the master, so it takes the word of every member.
            Err(Error::Refused(refusal)) if refusal.value.is_not_found() => {
                return Err(refuse(Exception::INVALID_TOKEN, format!("No cluster knows {id}")));
            }
            Err(error) => error.cause(),
        };
        if Instant::now() >= until {
            return Err(refuse(Exception::STANDBY, format!("The home of {id} cannot be reached: {cause}")));
        }
        sleep(RETRY).await;
    }
}

async fn reach_home(
    federation: &Arc<Federation>,
    id: ApplicationId,
    master: &Intercepted,
) -> Result<(TcpStream, Vec<u8>), Error> {
    let mut causes = Vec::new();
    for address in scheduler_addresses(federation, id).await? {
        let greeting =
            timeout(HANDSHAKE_WITH_RM, master.replay(&address, federation.config().limits.connect_timeout)).await;
        match greeting.unwrap_or_else(|late| Err(late.into())) {
            Ok(greeted) => return Ok(greeted),
            Err(error) => causes.push(format!("{address}: {error}")),
        }
    }
    Err(Error::unavailable(causes.join("; ")))
}

/// Those of the RMs of an application's home, the likeliest first.
async fn scheduler_addresses(federation: &Federation, id: ApplicationId) -> Result<Vec<String>, Error> {
    let context = &federation.members.own_context();
    // A master's token names no user. Anyone may learn that an application exists.
    let located = federation.locator.locate(context, id, |member| async move {
        let call = Rpc::new(&member.own_caller(), Method::GetApplicationReport, Bytes::new());
        call.application(member, id, context.arrived).await
    });
    let (home, _) = located.await?;
    Ok(from_member(home.name(), home.scheduler_addresses().map_or_else(Outcome::Failed, Outcome::Answered))?.value)
}

/// Holds a buffer only while it has bytes in hand. Most connections are idle most of the time.
async fn copy(from: ReadHalf<'_>, mut to: WriteHalf<'_>, direction: Direction) -> io::Result<()> {
    loop {
        timeout(SILENCE, from.readable()).await??;
        let mut chunk = Vec::with_capacity(CHUNK);
        match from.try_read_buf(&mut chunk) {
            Ok(0) => return Ok(()),
            Ok(bytes) => {
                RELAY.copy(bytes, direction);
                timeout(SILENCE, to.write_all(&chunk)).await??;
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_silent_connection_is_given_up() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (mut stream, start) = (TcpStream::connect(listener.local_addr().unwrap()).await.unwrap(), Instant::now());
        let (from, to) = stream.split();

        let end = copy(from, to, Direction::Home).await;

        assert_eq!((end.unwrap_err().kind(), start.elapsed()), (io::ErrorKind::TimedOut, SILENCE));
    }
}
