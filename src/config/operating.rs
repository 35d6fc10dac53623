//! The sections for running a gateway: its store, its operators, and how it stops.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::values::{duration, wait};

const WEEK: Duration = Duration::from_hours(7 * 24);

/// The users of each group. They add to the operating system's.
pub type Groups = BTreeMap<String, Vec<String>>;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Store {
    /// `sqlite:PATH` or `postgres://…`. It may hold a password.
    pub url: Option<String>,
    /// A file that holds PostgreSQL's password.
    pub password_file: Option<PathBuf>,
    /// A home's record stays at least this long, and then until its member has forgotten the job.
    #[serde(deserialize_with = "at_least_a_week")]
    pub keep_records: Duration,
    #[serde(deserialize_with = "wait")]
    pub keep_audit: Duration,
}

/// Who may drain members, and see everyone's records.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Operators {
    pub users: Vec<String>,
    pub groups: Vec<String>,
    /// For the demo, whose clusters are simulated: a browser on its host needs no operator key.
    #[serde(skip)]
    pub trust_loopback: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shutdown {
    /// How long the gateway still takes calls after it has said that it is not ready.
    #[serde(deserialize_with = "duration")]
    pub delay: Duration,
    /// How long the calls in flight may take after that.
    #[serde(deserialize_with = "duration")]
    pub grace: Duration,
}

impl Operators {
    pub fn is_empty(&self) -> bool {
        self.users.is_empty() && self.groups.is_empty()
    }
}

impl Store {
    /// Makes a path count from the config's folder, so that a start from elsewhere does not begin a new store.
    pub(super) fn beside(mut self, config: &Path) -> Self {
        let path = self.url.as_deref().and_then(|url| url.strip_prefix("sqlite:"));
        let path = path.filter(|path| !path.is_empty() && !path.starts_with([':', '/']));
        if let (Some(path), Some(folder)) = (path, config.parent()) {
            self.url = Some(format!("sqlite:{}", folder.join(path).display()));
        }
        self.password_file = self.password_file.map(|file| config.with_file_name("").join(file));
        self
    }
}

impl Default for Store {
    fn default() -> Self {
        Self { url: None, password_file: None, keep_records: WEEK, keep_audit: Duration::from_hours(90 * 24) }
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Store").field("keep_records", &self.keep_records).finish_non_exhaustive()
    }
}

impl Default for Shutdown {
    fn default() -> Self {
        Self { delay: Duration::from_secs(2), grace: Duration::from_secs(25) }
    }
}

fn at_least_a_week<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let too_short =
        || D::Error::custom("records must be kept for at least \"7d\": a client may repeat a submit that late");
    Some(duration(input)?).filter(|time| *time >= WEEK).ok_or_else(too_short)
}
