use std::fmt;
use std::net::SocketAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a running gateway listens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listeners {
    pub http: SocketAddr,
    pub rpc: SocketAddr,
    pub scheduler: SocketAddr,
}

/// A gateway as clients and nodes reach it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Addresses {
    /// Where browsers find its pages. It has no slash at the end.
    pub url: String,
    /// Each of these is `HOST:PORT`.
    pub http: String,
    pub rpc: String,
    pub scheduler: String,
    /// Whether `http` takes TLS.
    pub is_https: bool,
}

/// What `client-config` needs to know of a running gateway.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replica {
    #[serde(flatten)]
    pub listeners: Listeners,
    /// Equal on gateways that share a store. Null while the store has been down since the gateway started.
    pub store: Option<String>,
    /// The `[public]` section of its config.
    #[serde(default)]
    pub public: Option<Addresses>,
    /// Whether this call came through a proxy that says so.
    #[serde(default)]
    pub proxied: bool,
}

impl Addresses {
    /// With the HTTP, RPC and scheduler ports on one host.
    pub fn on(host: &str, ports: [u16; 3], is_https: bool) -> Self {
        let [http, rpc, scheduler] = ports.map(|port| format!("{host}:{port}"));
        Self { url: format!("{}://{http}", if is_https { "https" } else { "http" }), http, rpc, scheduler, is_https }
    }
}

impl Listeners {
    /// The ports are those of an RM.
    pub const HTTP_PORT: u16 = 8088;
    pub const RPC_PORT: u16 = 8032;
    pub const SCHEDULER_PORT: u16 = 8030;
    /// An RM's. The gateway serves that protocol on its RPC port.
    pub const ADMIN_PORT: u16 = 8033;

    pub fn ports(self) -> [u16; 3] {
        [self.http, self.rpc, self.scheduler].map(|address| address.port())
    }
}

impl fmt::Display for Listeners {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "http={} rpc={} scheduler={}", self.http, self.rpc, self.scheduler)
    }
}
