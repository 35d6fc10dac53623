//! The `[masters]` section: how application masters and their web pages are reached.

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::networks;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Masters {
    /// Whether to put the home's addresses in each master's environment, for configs from `client-config --direct`.
    pub direct: bool,
    /// Where a job's web pages may be, beside the nodes of its home.
    #[serde(deserialize_with = "networks")]
    #[schemars(with = "Vec<String>")]
    pub page_networks: Vec<IpNet>,
}
