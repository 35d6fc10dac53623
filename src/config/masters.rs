//! The `[masters]` section: how application masters and their web pages are reached.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Masters {
    /// Whether to put the home's addresses in each master's environment, for configs from `client-config --direct`.
    pub direct: bool,
    /// Where a job's web pages may be, beside the nodes of its home.
    #[serde(deserialize_with = "networks")]
    pub page_networks: Vec<IpNet>,
}

fn networks<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<IpNet>, D::Error> {
    let network = |text: &String| {
        let network = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        network.map_err(|_| D::Error::custom(format!(r#"{text:?} is no network: write one such as "10.1.0.0/16""#)))
    };
    Vec::<String>::deserialize(input)?.iter().map(network).collect()
}
