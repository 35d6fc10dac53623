//! The `[tokens]` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::wait;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tokens {
    /// No renewal or job keeps a token in force for longer.
    #[serde(deserialize_with = "wait")]
    pub lifetime: Duration,
    /// How long a token stays in force without a renewal or a running job.
    #[serde(deserialize_with = "wait")]
    pub renew_interval: Duration,
    /// How long one key signs new tokens.
    #[serde(deserialize_with = "wait")]
    pub roll_keys: Duration,
    pub add_home_token: HomeToken,
}

/// Whose jobs get a token of their home's RM beside the gateway's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HomeToken {
    /// Of callers with a ticket. For a caller with a token, it would outlast that token.
    Kerberos,
    Always,
    Never,
}

impl Default for Tokens {
    fn default() -> Self {
        let day = Duration::from_hours(24);
        Self { lifetime: 7 * day, renew_interval: day, roll_keys: day, add_home_token: HomeToken::Kerberos }
    }
}
