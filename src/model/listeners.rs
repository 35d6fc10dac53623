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

/// What `client-config` needs to know of a running gateway.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replica {
    #[serde(flatten)]
    pub listeners: Listeners,
    /// Equal on gateways that share a store. Null while the store has been down since the gateway started.
    pub store: Option<String>,
}

impl Listeners {
    /// The ports are those of an RM.
    pub const HTTP_PORT: u16 = 8088;
    pub const RPC_PORT: u16 = 8032;
    pub const SCHEDULER_PORT: u16 = 8030;
}

impl fmt::Display for Listeners {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "http={} rpc={} scheduler={}", self.http, self.rpc, self.scheduler)
    }
}
