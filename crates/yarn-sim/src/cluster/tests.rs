//! A cluster on a clock that only the test moves.

mod applications;
mod bookkeeping;
mod masters;
mod reservations;
mod scheduling;

use std::ops::{Deref, DerefMut};

use yarn_api::ApplicationId;

use super::app::AppState;
use super::metrics::Counters;
use super::submit::Submission;
use super::{Blueprint, Cluster, Size};
use crate::Spec;

pub const START: i64 = 1_700_000_000_000;

pub struct Rm(Cluster);

impl Deref for Rm {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.0
    }
}

impl DerefMut for Rm {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.0
    }
}

/// `settings` is `KEY=VALUE` pairs between `;`s. A key outside `yarn.`, `hadoop.` and `heddle.` is the scheduler's.
pub fn blueprint(nodes: &str, settings: &str) -> Blueprint {
    let setting = |(key, value): (&str, &str)| {
        let is_full = ["yarn.", "hadoop.", "heddle."].iter().any(|start| key.trim().starts_with(start));
        (format!("{}{}", if is_full { "" } else { "yarn.scheduler.capacity." }, key.trim()), value.to_owned())
    };
    let settings = settings.split(';').filter_map(|pair| pair.split_once('=')).map(setting).collect();
    Spec { nodes: (!nodes.is_empty()).then(|| nodes.to_owned()), settings, ..Spec::default() }.blueprint().unwrap()
}

/// A job whose master takes 1024 MB and a core. `tags` are its `sim:` tags, between spaces.
pub fn job(queue: &str, tags: &str) -> Submission {
    let tags = tags.split_whitespace().map(|tag| format!("sim:{tag}")).collect();
    Submission { queue: queue.into(), tags, master: Some(Size::new(1024, 1)), ..Submission::default() }
}

impl Rm {
    pub fn new(nodes: &str, settings: &str) -> Self {
        Self::from(blueprint(nodes, settings))
    }

    pub fn from(blueprint: Blueprint) -> Self {
        Self(Cluster::new(blueprint, START).unwrap())
    }

    /// Makes a change, and lets the scheduler act on it.
    pub fn then<T>(&mut self, change: impl FnOnce(&mut Cluster) -> T) -> T {
        let result = change(&mut self.0);
        self.settle();
        result
    }

    pub fn run(&mut self, user: &str, submission: Submission) -> ApplicationId {
        let id = self.new_application();
        self.then(|cluster| cluster.submit(id, user, submission)).unwrap();
        id
    }

    pub fn wait(&mut self, seconds: i64) {
        let later = self.now + seconds * 1000;
        self.advance(later);
    }

    pub fn stop(&mut self, id: ApplicationId) {
        self.then(|cluster| cluster.kill(id, "admin", None, "")).unwrap();
    }

    pub fn state(&self, id: ApplicationId) -> AppState {
        self.app(id).unwrap().state
    }

    /// How many containers it holds, its master's included.
    pub fn held(&self, id: ApplicationId) -> usize {
        self.app(id).unwrap().containers().len()
    }

    pub fn counters(&self, queue: &str) -> &Counters {
        &self.metrics.of(queue).own
    }
}
