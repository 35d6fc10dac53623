//! The sections of the config file that are about serving and calling: addresses, reads, probes and limits.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZero;
use std::time::Duration;

use hadoop_common::Caller;
use schemars::JsonSchema;
use serde::Deserialize;
use yarn_api::Combine;

use super::values::{duration, origins, socket_address, some_origin, some_socket_address, wait, years};
use crate::model::Listeners;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Listen {
    /// `IP:PORT`, or a port on loopback.
    #[serde(deserialize_with = "socket_address")]
    pub http: SocketAddr,
    /// For Hadoop's clients. The default is port 8032, beside HTTP.
    #[serde(deserialize_with = "some_socket_address")]
    pub rpc: Option<SocketAddr>,
    /// For application masters. The default is port 8030, beside HTTP.
    #[serde(deserialize_with = "some_socket_address")]
    pub scheduler: Option<SocketAddr>,
}

impl Default for Listen {
    fn default() -> Self {
        Self { http: (Ipv4Addr::LOCALHOST, Listeners::HTTP_PORT).into(), rpc: None, scheduler: None }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// The web origins whose pages may call the gateway.
    #[serde(deserialize_with = "origins")]
    pub cors_origins: Vec<String>,
    /// The origin that serves the pages of jobs, and nothing else.
    #[serde(deserialize_with = "some_origin")]
    pub pages_origin: Option<String>,
    /// Whether to compress long answers for clients that accept gzip.
    pub gzip: bool,
}

impl Default for Http {
    fn default() -> Self {
        Self { cors_origins: Vec::new(), pages_origin: None, gzip: true }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reads {
    /// Whether totals and inventories may leave a member out.
    pub partial_totals: bool,
    /// Whether application lists may. Job servers take an absent job for a dead one.
    pub partial_applications: bool,
    /// How long a merged answer may be served again. Zero switches the cache off.
    #[serde(deserialize_with = "duration")]
    pub cache_for: Duration,
}

impl Default for Reads {
    fn default() -> Self {
        Self { partial_totals: true, partial_applications: false, cache_for: Duration::ZERO }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Merge {
    /// Whether to list unmanaged parts whose application is on no member.
    pub partial_reports: bool,
    /// How resource profiles of one name are merged.
    pub profiles: Combine,
}

/// The health check of each RM.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Probe {
    #[serde(deserialize_with = "wait")]
    pub interval: Duration,
    /// Whom the gateway asks as, when it asks for itself.
    pub user: String,
}

impl Probe {
    pub fn caller(&self) -> Caller {
        Caller::gateway(&self.user)
    }
}

impl Default for Probe {
    fn default() -> Self {
        Self { interval: Duration::from_secs(2), user: "heddle".to_owned() }
    }
}

/// The one view of each member's applications, which all callers share.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    /// Whom it is read as. The default is `probe.user`, or the gateway's own principal on a secured member.
    pub user: Option<String>,
    /// How often it is read for the history and for events, while no client reads it.
    #[serde(deserialize_with = "wait")]
    pub interval: Duration,
}

impl Default for View {
    fn default() -> Self {
        Self { user: None, interval: Duration::from_secs(2) }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// How long ended applications and their usage are kept.
    #[serde(deserialize_with = "years")]
    pub keep: Duration,
}

impl Default for History {
    fn default() -> Self {
        Self { keep: Duration::from_hours(90 * 24) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "wait")]
    pub connect_timeout: Duration,
    /// For a member's whole answer, from the moment that the client's call arrived.
    #[serde(deserialize_with = "wait")]
    pub answer_timeout: Duration,
    /// For each member. A quarter of them is kept for writes.
    pub calls_in_flight: NonZero<u16>,
    /// For one answer of one member, in MiB.
    pub answer_mb: NonZero<u16>,
    /// For all long answers, their merges and large requests together, in MiB.
    pub buffered_mb: NonZero<u32>,
    /// Under way over REST and RPC together. Reads may take three quarters, and half may wait for one member.
    pub client_calls: NonZero<u32>,
    /// For clients of the HTTP port.
    pub http_connections: NonZero<u32>,
    /// For clients of the RPC port.
    pub rpc_connections: NonZero<u32>,
    /// For application masters. Each takes two file descriptors.
    pub relayed_connections: NonZero<u32>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Linux sends a lost SYN again after 1 s, and once more after 3 s at the latest.
            connect_timeout: Duration::from_secs(4),
            answer_timeout: Duration::from_secs(10),
            calls_in_flight: const { NonZero::new(256).unwrap() },
            answer_mb: const { NonZero::new(512).unwrap() },
            buffered_mb: const { NonZero::new(2048).unwrap() },
            client_calls: const { NonZero::new(8192).unwrap() },
            http_connections: const { NonZero::new(10_000).unwrap() },
            rpc_connections: const { NonZero::new(10_000).unwrap() },
            relayed_connections: const { NonZero::new(50_000).unwrap() },
        }
    }
}

impl Limits {
    /// Only a connect that fails before the call's deadline proves a submit unsent, so that it may go elsewhere.
    pub fn connect_within(&self) -> Duration {
        self.connect_timeout.min(self.answer_timeout / 2)
    }

    /// Until when a call may wait for room to merge. The members may have used up one `answer_timeout`.
    pub fn merge_deadline(&self, arrived: tokio::time::Instant) -> tokio::time::Instant {
        arrived + 2 * self.answer_timeout
    }

    pub fn answer_bytes(&self) -> usize {
        usize::from(self.answer_mb.get()) << 20
    }

    pub fn buffered_bytes(&self) -> usize {
        (self.buffered_mb.get() as usize).saturating_mul(1 << 20)
    }
}
