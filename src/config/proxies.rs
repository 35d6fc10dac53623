//! The sections `[public]` and `[proxies]`: what stands between the gateway and its clients.

use std::net::IpAddr;

use heddle_runtime::proxy_protocol::Balancers;
use ipnet::IpNet;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::WebAddress;
use super::address::host_and_port;
use super::values::networks;
use crate::model::{Addresses, Listeners};

/// The load balancer, as clients and nodes reach it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Public {
    /// Where browsers find the gateway's pages. It may have a path.
    url: WebAddress,
    /// Where Hadoop's clients find its REST API, if that is not at the host and port of `url`.
    http: Option<WebAddress>,
    /// `HOST:PORT` that leads to the RPC port.
    #[serde(deserialize_with = "address::<_, { Listeners::RPC_PORT }>")]
    rpc: String,
    /// `HOST:PORT` that leads to the scheduler port.
    #[serde(deserialize_with = "address::<_, { Listeners::SCHEDULER_PORT }>")]
    scheduler: String,
}

/// The addresses and networks whose word on a client's address is taken.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Proxies {
    /// HTTP proxies that append to `X-Forwarded-For`.
    #[serde(deserialize_with = "networks")]
    #[schemars(with = "Vec<String>")]
    pub forwarded_for: Vec<IpNet>,
    /// TCP balancers that start each connection with a PROXY header.
    #[serde(deserialize_with = "networks")]
    #[schemars(with = "Vec<String>")]
    pub proxy_protocol: Vec<IpNet>,
}

impl From<Public> for Addresses {
    fn from(Public { url, http, rpc, scheduler }: Public) -> Self {
        let http = http.as_ref().unwrap_or(&url);
        Self { url: url.to_string(), http: http.host_and_port(), is_https: http.is_https(), rpc, scheduler }
    }
}

impl Proxies {
    pub fn forwards(&self, peer: IpAddr) -> bool {
        self.forwarded_for.iter().any(|network| network.contains(&peer.to_canonical()))
    }

    pub fn balancers(&self) -> Balancers {
        Balancers(self.proxy_protocol.as_slice().into())
    }
}

fn address<'de, D: Deserializer<'de>, const PORT: u16>(input: D) -> Result<String, D::Error> {
    host_and_port(&String::deserialize(input)?, PORT).map_err(D::Error::custom)
}
