//! The `[metrics]` section.

use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{networks, wait};

/// What Prometheus gets, and who else.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Metrics {
    /// Under Kerberos, the addresses and networks that may scrape without a ticket.
    #[serde(deserialize_with = "networks")]
    #[schemars(with = "Vec<String>")]
    pub scrapers: Vec<IpNet>,
    /// The least time between two reads of a member's capacity and queues.
    #[serde(deserialize_with = "wait")]
    pub refresh: Duration,
    /// The most series that one member's queues may have. A plain queue has 12.
    pub queue_series: u32,
}

impl Metrics {
    /// Whether `peer` may scrape without logging in.
    pub fn admits(&self, peer: IpAddr) -> bool {
        self.scrapers.iter().any(|network| network.contains(&peer.to_canonical()))
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self { scrapers: Vec::new(), refresh: Duration::from_secs(5), queue_series: 12_000 }
    }
}
