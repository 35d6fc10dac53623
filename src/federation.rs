//! The members as one cluster: fan out, find homes, and decide what a missing member means. Every front end calls this.

mod answer;
mod fan_out;
mod inventory;
mod locate;
mod rest;
mod status;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

pub use answer::{Answer, Error, Refusal};
use arc_swap::ArcSwap;
pub use rest::{Merged, RestResult, Route};
pub use status::ClusterStatus;
use tokio::time::Instant;

use self::locate::Homes;
use crate::config::Config;
use crate::member::Member;

pub struct Federation {
    roster: ArcSwap<Roster>,
    homes: Homes,
    /// In milliseconds since the epoch.
    started: i64,
}

/// A config and its members. A call keeps the one that it began with.
struct Roster {
    config: Arc<Config>,
    members: Vec<Arc<Member>>,
}

/// The members that one client's call is about, and the moment from which its deadlines count.
pub struct Scope<'f> {
    federation: &'f Federation,
    roster: Arc<Roster>,
    /// The member that the call names, if it is about one alone.
    named: Option<Arc<Member>>,
    arrived: Instant,
    /// Whether the client accepts an answer that leaves a member out, if it said.
    partial: Option<bool>,
}

impl Federation {
    /// Starts to watch the members. It does not wait for them: one that is down is simply reported as down.
    pub fn start(config: Config) -> Result<Self, reqwest::Error> {
        let members = config.members.iter().map(|member| Member::start(member.clone()).map(Arc::new));
        let roster = Roster { members: members.collect::<Result<_, _>>()?, config: Arc::new(config) };
        Ok(Self { roster: ArcSwap::from_pointee(roster), homes: Homes::default(), started: now_ms() })
    }

    pub fn config(&self) -> Arc<Config> {
        self.roster.load().config.clone()
    }

    /// Begins a call about all members.
    pub fn scope(&self) -> Scope<'_> {
        Scope { federation: self, roster: self.roster.load_full(), named: None, arrived: Instant::now(), partial: None }
    }
}

impl Scope<'_> {
    /// Narrows the call to one member. The error says which there are.
    pub fn named(self, name: &str) -> Result<Self, String> {
        match self.member(name) {
            Some(member) => Ok(Self { named: Some(member.clone()), ..self }),
            None => Err(format!("there is no cluster {name:?}; the clusters are {}", self.names())),
        }
    }

    pub fn accepting_partial(self, partial: Option<bool>) -> Self {
        Self { partial, ..self }
    }

    fn members(&self) -> &[Arc<Member>] {
        self.named.as_ref().map_or(&self.roster.members, std::slice::from_ref)
    }

    fn member(&self, name: &str) -> Option<&Arc<Member>> {
        self.roster.members.iter().find(|member| member.name().as_str() == name)
    }

    fn names(&self) -> String {
        self.roster.members.iter().map(|member| member.name().as_str()).collect::<Vec<_>>().join(", ")
    }
}

fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}
