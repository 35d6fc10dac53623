//! A cluster's totals. Only REST tells more of them than the number of nodes.

use std::collections::HashMap;

use crate::json::Json;
use crate::rest::{Shape, Unreadable, resource};
use crate::{App, AppState, Record, Resource};

#[derive(Clone, Debug, Default)]
pub struct ClusterMetrics {
    pub apps: AppCounts,
    /// Of all partitions if the RM tells them, and otherwise of the default one.
    pub used: Resource,
    pub total: Resource,
    /// Every figure, by its name in `clusterMetrics`.
    pub figures: HashMap<String, f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AppCounts {
    pub submitted: i64,
    pub pending: i64,
    pub running: i64,
}

impl ClusterMetrics {
    pub fn read(document: &[u8]) -> Result<Self, Unreadable> {
        let metrics = &Shape::METRICS.open(document)?;
        let count = |key| metrics.get(key).as_i64().unwrap_or_default();
        let amount = |everywhere, memory, vcores| match metrics.get("crossPartitionMetricsAvailable").is_true() {
            true => resource::read(metrics.get(everywhere)),
            false => Resource::new(count(memory), count(vcores)),
        };
        let figures = metrics.fields().iter().filter_map(|(key, value)| Some((key.to_string(), value.as_f64()?)));
        Ok(Self {
            apps: AppCounts::of(metrics),
            used: amount("totalUsedResourcesAcrossPartition", "allocatedMB", "allocatedVirtualCores"),
            total: amount("totalClusterResourcesAcrossPartition", "totalMB", "totalVirtualCores"),
            figures: figures.collect(),
        })
    }

    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures.get(name).copied()
    }

    /// The size of the default partition.
    pub fn default_partition(&self) -> Resource {
        let [memory, vcores] = ["totalMB", "totalVirtualCores"].map(|name| self.figure(name).unwrap_or_default());
        Resource::new(memory as i64, vcores as i64)
    }
}

impl AppCounts {
    /// From the content of `clusterMetrics`, or from a bean of queue metrics.
    pub fn of(metrics: &Json) -> Self {
        let [submitted, pending, running] =
            Self::keys(metrics).map(|key| metrics.get(key).as_i64().unwrap_or_default());
        Self { submitted, pending, running }
    }

    fn keys(metrics: &Json) -> [&'static str; 3] {
        match metrics.get("modelerType").is_empty() {
            true => ["appsSubmitted", "appsPending", "appsRunning"],
            false => ["AppsSubmitted", "AppsPending", "AppsRunning"],
        }
    }

    /// Counts a live application's JSON report as an RM does: it is pending until it gets its first container.
    pub fn count(&mut self, app: &Record<App>) {
        let report = app.json();
        let never_had_any =
            ["runningContainers", "memorySeconds"].iter().all(|key| report.get(key).as_i64() == Some(0));
        match app.facts.state {
            Some(AppState::Running) if !never_had_any => self.running += 1,
            Some(AppState::Running | AppState::Accepted) => self.pending += 1,
            _ => {}
        }
    }

    /// Takes these live applications out of the same.
    pub fn subtract_from(self, metrics: &mut Json) {
        let [_, pending, running] = Self::keys(metrics);
        for (key, count) in [(pending, self.pending), (running, self.running)] {
            if let Some(all) = metrics.get(key).as_i64().filter(|_| count > 0) {
                metrics.set(key, all.saturating_sub(count).max(0).into());
            }
        }
    }
}
