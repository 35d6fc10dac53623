//! A member's load over the last hour, and the last thing that went wrong with it. It is kept in memory.

use std::collections::VecDeque;

use hadoop_common::MissingReason;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;
use yarn_api::error::RemoteError;
use yarn_api::rest::Request;
use yarn_api::{AppCounts, ClusterMetrics};

use super::MemberState;
use crate::model::Outcome;
use crate::store::{self, Millis};

const POINTS: usize = 360;
const KEPT_CHARS: usize = 500;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct LoadHistory {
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

impl MemberState {
    pub fn load(&self) -> LoadHistory {
        self.load.lock().clone()
    }

    /// Samples the load, unless that was done within `age`, and notes what the probes have found wrong.
    pub async fn sample_load(&self, age: Millis) -> Option<AppCounts> {
        {
            let (mut load, now) = (self.load.lock(), store::now());
            if let Some((rm, error)) = self.member.status().rms.into_iter().find_map(|rm| Some((rm.web, rm.error?))) {
                load.fail(&format!("{rm}: {error}"));
            }
            // The clock may have been set back.
            load.asked = Some(now).filter(|now| (now - load.asked).abs() >= age)?;
        }
        let request = Request::api(&self.member.own_caller(), &["metrics"]);
        let metrics = self.member.metrics(&request, Instant::now()).await;
        let mut load = self.load.lock();
        match &metrics {
            Outcome::Answered(metrics) => load.record(Sample::of(metrics)),
            Outcome::Failed(failure) if failure.reason == MissingReason::Disabled => {}
            Outcome::Failed(failure) => load.fail(&failure.detail),
            Outcome::NotHere(refusal) | Outcome::Refused(refusal) => load.fail(&refusal.message()),
        }
        Some(metrics.answer()?.apps)
    }
}

impl LoadHistory {
    pub const INTERVAL: Millis = 10_000;

    /// The newest point gives way to the next, until it is an interval from the one before it.
    fn record(&mut self, sample: Sample) {
        let mut newest = self.history.iter().rev();
        if newest.next().zip(newest.next()).is_some_and(|(last, before)| last.time - before.time < Self::INTERVAL) {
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
    fn of(metrics @ ClusterMetrics { apps, used, total, .. }: &ClusterMetrics) -> Self {
        let count = |name| metrics.figure(name).unwrap_or_default() as i64;
        Self {
            time: store::now(),
            used_mb: used.memory_mb(),
            total_mb: total.memory_mb(),
            used_vcores: used.vcores(),
            total_vcores: total.vcores(),
            running: apps.running,
            waiting: apps.pending,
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
        let sample = Sample::of(&ClusterMetrics::read(br#"{"clusterMetrics":{"allocatedMB":1,"totalMB":3}}"#).unwrap());
        for step in [2000, 10_000] {
            let mut load = LoadHistory::default();

            (0..=10_000_000).step_by(step).for_each(|time| load.record(Sample { time, ..sample }));

            let (first, last) = (load.history[0], load.history[POINTS - 1]);
            assert_eq!((load.history.len(), first.time, last.time), (POINTS, 6_410_000, 10_000_000));
            assert_eq!((last.memory, last.vcores), (33.3, 0.0));
        }
    }
}
