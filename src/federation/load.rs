//! Each member's load over the last hour, and the last thing that went wrong with it. It is kept in memory.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::MissingReason;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use yarn_api::Resource;
use yarn_api::json::Json;
use yarn_api::rest::{Request, Shape, resource};

use super::{Federation, RemoteError};
use crate::member::Member;
use crate::merge::rest::AppCounts;
use crate::model::{MemberName, Outcome};
use crate::store::{self, Millis};

const INTERVAL: Millis = 10_000;
const POINTS: usize = 360;
/// While somebody looks, a sample is renewed sooner. They wait for it only so long.
const WATCHED_INTERVAL: Millis = 2000;
const TIMEOUT: Duration = Duration::from_millis(300);
const KEPT_CHARS: usize = 500;

#[derive(Default)]
pub(super) struct LoadHistories(Mutex<BTreeMap<MemberName, LoadHistory>>);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Loads {
    /// The gateway's clock. Like every time here, it is in milliseconds since the epoch.
    time: Millis,
    clusters: BTreeMap<MemberName, LoadHistory>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
struct LoadHistory {
    /// The last that the member gave, however old.
    latest: Option<Sample>,
    /// The oldest first, about 10 seconds apart. There is a gap where the member gave no answer.
    history: VecDeque<Point>,
    /// It stays after the member has recovered.
    last_error: Option<LastError>,
    #[serde(skip)]
    asked: Millis,
}

/// Amounts cover all partitions if the member tells them, and otherwise the default one.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
struct Sample {
    time: Millis,
    used_mb: i64,
    total_mb: i64,
    used_vcores: i64,
    total_vcores: i64,
    running: i64,
    waiting: i64,
    nodes: i64,
    unhealthy_nodes: i64,
    lost_nodes: i64,
}

/// What was in use, in percent.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
struct Point {
    time: Millis,
    memory: f64,
    vcores: f64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct LastError {
    time: Millis,
    message: String,
}

impl Federation {
    pub async fn loads(self: &Arc<Self>) -> Loads {
        _ = timeout(TIMEOUT, join_all(self.sample_older_than(WATCHED_INTERVAL))).await;
        Loads { time: store::now(), clusters: self.load_histories.0.lock().clone() }
    }

    /// A gateway's start is busy enough, so the first sample waits its interval.
    pub(super) fn watch_load(self: &Arc<Self>) {
        if store::now() - self.started >= INTERVAL {
            self.sample_older_than(INTERVAL);
        }
    }

    /// It also notes what the probes have found wrong.
    fn sample_older_than(self: &Arc<Self>, age: Millis) -> Vec<JoinHandle<()>> {
        let (member_set, now, mut sampling) = (self.member_set.load(), store::now(), Vec::new());
        let mut load_histories = self.load_histories.0.lock();
        load_histories.retain(|name, _| member_set.member_states.contains_key(name));
        for member in &member_set.members {
            let load_history = load_histories.entry(member.name().clone()).or_default();
            if let Some(error) = member.status().rms.into_iter().find_map(|rm| Some((rm.web, rm.error?))) {
                load_history.fail(&format!("{}: {}", error.0, error.1));
            }
            // The clock may have been set back.
            if (now - load_history.asked).abs() >= age {
                load_history.asked = now;
                sampling.push(tokio::spawn(self.clone().sample(member.clone())));
            }
        }
        sampling
    }

    async fn sample(self: Arc<Self>, member: Arc<Member>) {
        let request = Request::api(&member.own_caller(), &["metrics"]);
        let fetched = member.read(&request, Instant::now()).await;
        let sample =
            fetched.read(|document| Shape::METRICS.open(&document).map(|it| (Sample::of(&it), AppCounts::of(&it))));
        if let Outcome::Answered((_, counts)) = sample {
            // So that unmanaged parts become known though no client reads a list.
            let (this, member) = (self.clone(), member.clone());
            tokio::spawn(async move { this.scope().count_parts(&member, counts).await });
        }
        let mut load_histories = self.load_histories.0.lock();
        let Some(load_history) = load_histories.get_mut(member.name()) else { return };
        match sample {
            Outcome::Answered((sample, _)) => load_history.record(sample),
            Outcome::Failed(failure) if failure.reason == MissingReason::Disabled => {}
            Outcome::Failed(failure) => load_history.fail(&failure.detail),
            Outcome::NotHere(refusal) | Outcome::Refused(refusal) => load_history.fail(&refusal.message()),
        }
    }
}

impl LoadHistory {
    /// The newest point gives way to the next, until it is an interval from the one before it.
    fn record(&mut self, sample: Sample) {
        let mut newest = self.history.iter().rev();
        if newest.next().zip(newest.next()).is_some_and(|(last, before)| last.time - before.time < INTERVAL) {
            self.history.pop_back();
        }
        if self.history.len() == POINTS {
            self.history.pop_front();
        }
        let percent = |used: i64, total: i64| (1000.0 * used as f64 / total.max(1) as f64).round() / 10.0;
        self.history.push_back(Point {
            time: sample.time,
            memory: percent(sample.used_mb, sample.total_mb),
            vcores: percent(sample.used_vcores, sample.total_vcores),
        });
        self.latest = Some(sample);
    }

    fn fail(&mut self, message: &str) {
        self.last_error = Some(LastError { time: store::now(), message: message.chars().take(KEPT_CHARS).collect() });
    }
}

impl Sample {
    fn of(metrics: &Json) -> Self {
        let count = |key| metrics.get(key).as_i64().unwrap_or_default();
        let amount = |everywhere, memory, vcores| match metrics.get("crossPartitionMetricsAvailable").is_true() {
            true => resource::read(metrics.get(everywhere)),
            false => Resource::new(count(memory), count(vcores)),
        };
        let used = amount("totalUsedResourcesAcrossPartition", "allocatedMB", "allocatedVirtualCores");
        let total = amount("totalClusterResourcesAcrossPartition", "totalMB", "totalVirtualCores");
        Self {
            time: store::now(),
            used_mb: used.memory_mb(),
            total_mb: total.memory_mb(),
            used_vcores: used.vcores(),
            total_vcores: total.vcores(),
            running: count("appsRunning"),
            waiting: count("appsPending"),
            nodes: count("activeNodes"),
            unhealthy_nodes: count("unhealthyNodes"),
            lost_nodes: count("lostNodes"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_history_spans_an_hour_however_often_it_is_sampled() {
        let sample = Sample::of(&Json::parse(r#"{"allocatedMB":1,"totalMB":3}"#).unwrap());
        for step in [2000, 10_000] {
            let mut load_history = LoadHistory::default();

            (0..=10_000_000).step_by(step).for_each(|time| load_history.record(Sample { time, ..sample }));

            let (first, last) = (load_history.history[0], load_history.history[POINTS - 1]);
            assert_eq!((load_history.history.len(), first.time, last.time), (POINTS, 6_410_000, 10_000_000));
            assert_eq!((last.memory, last.vcores), (33.3, 0.0));
        }
    }
}
