//! What `heddle top` asks the gateway, and what it has heard.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use yarn_api::Resource;

use super::controls::FetchSelection;
use super::panes::Pane;
use crate::cli::cluster::Clusters;
use crate::cli::remote::{Answer, Remote};

/// Longer than a member's default deadline, so that the gateway can say who is missing.
const TIMEOUT: Duration = Duration::from_secs(15);
/// The gateway sorts, so these are the first of all.
const APPLICATIONS_SHOWN: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feed {
    Clusters,
    Load,
    Queues,
    Applications,
}

pub struct FeedUpdate {
    pub feed: Feed,
    pub answer: Result<Answer, String>,
}

/// The last answer of each feed. It stays when the next fails.
#[derive(Default)]
pub struct Snapshot {
    pub clusters: Option<Clusters>,
    pub load: Option<Loads>,
    pub queues: Option<Tree>,
    pub applications: Option<Listing>,
    /// For each feed, what was wrong with its last answer.
    problems: [Option<String>; 4],
}

#[derive(Deserialize)]
pub struct Loads {
    pub clusters: BTreeMap<String, LoadHistory>,
}

#[derive(Deserialize)]
pub struct LoadHistory {
    pub latest: Option<Sample>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Sample {
    pub used_mb: i64,
    pub total_mb: i64,
    pub used_vcores: i64,
    pub total_vcores: i64,
    pub running: i64,
    pub waiting: i64,
    pub nodes: i64,
}

#[derive(Deserialize)]
pub struct Tree {
    pub root: Queue,
}

#[derive(Deserialize)]
pub struct Queue {
    pub path: String,
    pub state: String,
    pub applications: i64,
    pub used: Resource,
    pub pending: Resource,
    pub min: Resource,
    pub max: Resource,
    pub queues: Vec<Queue>,
}

#[derive(Deserialize)]
pub struct Listing {
    pub matching: usize,
    pub rows: Vec<Application>,
}

#[derive(Deserialize)]
pub struct Application {
    pub id: String,
    pub cluster: String,
    pub name: String,
    pub user: String,
    pub queue: String,
    pub state: String,
    /// In percent.
    pub progress: f64,
    /// In milliseconds.
    pub elapsed: i64,
    pub memory_mb: i64,
    pub vcores: i64,
}

impl Feed {
    pub const ALL: [Self; 4] = [Self::Clusters, Self::Load, Self::Queues, Self::Applications];

    pub fn route(self) -> &'static str {
        ["clusters", "load", "queues", "applications"][self as usize]
    }

    pub async fn fetch(
        self,
        remote: &Remote,
        FetchSelection { applications: order, .. }: FetchSelection,
    ) -> FeedUpdate {
        let mut query = vec![("partial", true.to_string())];
        if self == Self::Applications {
            query.extend([
                ("state", "RUNNING,ACCEPTED".to_owned()),
                ("sort", Pane::Applications.columns()[order.column].key.to_owned()),
                ("descending", order.descending.to_string()),
                ("limit", APPLICATIONS_SHOWN.to_string()),
            ]);
        }
        let answer = match tokio::time::timeout(TIMEOUT, remote.get_partial(self.route(), &query)).await {
            Ok(answer) => answer.map_err(|failure| failure.to_string()),
            Err(_) => Err(format!("no answer from {} within {TIMEOUT:?}", remote.address())),
        };
        FeedUpdate { feed: self, answer }
    }
}

impl FeedUpdate {
    /// Why there is no answer, or whom it leaves out.
    pub fn problem(&self) -> Option<String> {
        self.answer
            .as_ref()
            .map_or_else(|problem| Some(problem.clone()), |answer| answer.missing.as_deref().map(without))
    }
}

fn without(members: &str) -> String {
    format!("without {members}")
}

impl Snapshot {
    pub fn take(&mut self, FeedUpdate { feed, answer }: FeedUpdate) {
        self.problems[feed as usize] = match feed {
            Feed::Clusters => keep(&mut self.clusters, answer),
            Feed::Load => keep(&mut self.load, answer),
            Feed::Queues => keep(&mut self.queues, answer),
            Feed::Applications => keep(&mut self.applications, answer),
        };
    }

    pub fn problem(&self, pane: Pane) -> Option<&str> {
        pane.feeds().iter().find_map(|feed| self.problems[*feed as usize].as_deref())
    }
}

/// Gives what is wrong with `answer`.
fn keep<T: DeserializeOwned>(last: &mut Option<T>, answer: Result<Answer, String>) -> Option<String> {
    let read = answer.and_then(|Answer { document, missing }| {
        Ok((T::deserialize(document).map_err(|error| format!("an unreadable answer: {error}"))?, missing))
    });
    match read {
        Ok((value, missing)) => {
            *last = Some(value);
            missing.as_deref().map(without)
        }
        Err(problem) if last.is_some() => Some(format!("STALE: {problem}")),
        Err(problem) => Some(problem),
    }
}
