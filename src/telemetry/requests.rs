//! Clients' requests over HTTP and RPC: their number, their duration, and their line in the access log.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use http::Method;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::logs::{ACCESS, logs_access};
use super::{Fixed, Named, durations};

/// The status of a request whose client left before the answer, as nginx has it.
const HUNG_UP: u16 = 499;
const METHODS: [&str; 6] = ["GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS"];
const LONGEST_PATH: usize = 512;

static HTTP: LazyLock<Family<Answered, Counter>> = LazyLock::new(Family::default);
static HTTP_SECONDS: LazyLock<Family<Named<1>, Histogram>> = LazyLock::new(durations);
static RPC: LazyLock<Family<Fixed<2>, Counter>> = LazyLock::new(Family::default);
static RPC_SECONDS: LazyLock<Family<Fixed<1>, Histogram>> = LazyLock::new(durations);

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    method: &'static str,
    route: String,
    code: u16,
}

/// Among a request's extensions, it takes the caller's name for the access log.
#[derive(Clone, Default)]
pub struct LoggedUser(Arc<OnceLock<String>>);

impl LoggedUser {
    pub fn set(&self, user: &str) {
        _ = self.0.set(user.to_owned());
    }
}

/// One HTTP request. It is recorded when it is dropped, so also if its client hangs up.
pub struct HttpExchange {
    /// A template, never a path.
    route: String,
    pub status: u16,
    method: &'static str,
    started: Instant,
    /// The client and the path, if the access log wants them. A query may hold a token, and is never logged.
    logged: Option<(SocketAddr, String, LoggedUser)>,
}

impl HttpExchange {
    pub fn begin(method: &Method, route: &str, path: &str, peer: SocketAddr) -> Self {
        Self {
            route: route.to_owned(),
            status: HUNG_UP,
            method: METHODS.into_iter().find(|known| *known == method.as_str()).unwrap_or("other"),
            started: Instant::now(),
            logged: logs_access()
                .then(|| (peer, path[..path.floor_char_boundary(LONGEST_PATH)].to_owned(), LoggedUser::default())),
        }
    }

    pub fn logged_user(&self) -> Option<LoggedUser> {
        self.logged.as_ref().map(|(.., user)| user.clone())
    }
}

impl Drop for HttpExchange {
    fn drop(&mut self) {
        let (method, status, took) = (self.method, self.status, self.started.elapsed());
        record(http_series(Answered { method, route: std::mem::take(&mut self.route), code: status }), took);
        if let Some((peer, path, user)) = &self.logged {
            let (user, ms) = (user.0.get(), milliseconds(took));
            tracing::info!(target: ACCESS, %peer, user, method, path, status, ms, "http");
        }
    }
}

/// One RPC call.
pub struct RpcCall(Instant);

#[derive(Clone, Copy)]
pub enum RpcOutcome {
    Ok,
    /// Asking again will not help.
    Refused,
    /// The client was told to try again.
    Unavailable,
}

impl RpcCall {
    pub fn begin() -> Self {
        Self(Instant::now())
    }

    pub fn end(self, method: &'static str, outcome: RpcOutcome, user: &str, peer: SocketAddr) {
        let (outcome, took) = (outcome.label(), self.0.elapsed());
        record(rpc_series(method, outcome), took);
        tracing::info!(target: ACCESS, %peer, user, method, outcome, ms = milliseconds(took), "rpc");
    }
}

impl RpcOutcome {
    fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Refused => "refused",
            Self::Unavailable => "unavailable",
        }
    }
}

fn record((count, seconds): (Counter, Histogram), took: Duration) {
    count.inc();
    seconds.observe(took.as_secs_f64());
}

fn http_series(labels: Answered) -> (Counter, Histogram) {
    (HTTP.get_or_create_owned(&labels), HTTP_SECONDS.get_or_create_owned(&[("route", labels.route)]))
}

fn rpc_series(method: &'static str, outcome: &'static str) -> (Counter, Histogram) {
    let count = RPC.get_or_create_owned(&[("method", method), ("outcome", outcome)]);
    (count, RPC_SECONDS.get_or_create_owned(&[("method", method)]))
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

pub(super) fn register(registry: &mut Registry) {
    // The poll of one application has its series from the start, so that each metric exists on an idle gateway.
    let (route, method) = ("/ws/v1/cluster/apps/{id}", "getApplicationReport");
    for (code, outcome) in [(200, RpcOutcome::Ok), (503, RpcOutcome::Unavailable)] {
        http_series(Answered { method: "GET", route: route.to_owned(), code });
        rpc_series(method, outcome.label());
    }

    registry.register("heddle_http_requests", "HTTP requests", HTTP.clone());
    registry.register("heddle_http_request_duration_seconds", "The time to an answer's head", HTTP_SECONDS.clone());
    registry.register("heddle_rpc_requests", "RPC calls", RPC.clone());
    registry.register("heddle_rpc_request_duration_seconds", "The time to a call's reply", RPC_SECONDS.clone());
}
