//! Takes the unmanaged parts out of a member's counts of applications, so that a job counts once.

use std::collections::HashMap;

use yarn_api::json::Json;
use yarn_api::proto::yarn::QueueStatisticsProto;
use yarn_api::queue::{below_root, is_under};
use yarn_api::{App, AppCounts, AppState, Record};

use super::rest::held::{add, each_queue, items};
use super::rest::jmx;

/// As `metrics` and `/jmx` name them. The first two can fall, and the others are running totals.
const COUNTERS: [[&str; 2]; 6] = [
    ["appsPending", "AppsPending"],
    ["appsRunning", "AppsRunning"],
    ["appsSubmitted", "AppsSubmitted"],
    ["appsCompleted", "AppsCompleted"],
    ["appsFailed", "AppsFailed"],
    ["appsKilled", "AppsKilled"],
];
const LIVE_COUNTERS: usize = 2;

type Counters = [i64; COUNTERS.len()];

/// One member's parts.
#[derive(Clone, Debug, Default)]
pub struct PartCounts {
    /// When its RM started, if the ended parts were listed too. Its running totals begin then.
    totals_since: Option<i64>,
    /// By the path of their queue, and their user.
    counters: HashMap<(String, String), Counters>,
    /// By state, and by type in lower case.
    pub statistics: HashMap<(AppState, String), i64>,
}

/// What was last shown of each running total, and the RM's own figure then. A part may be listed that the RM had yet to
/// count, and a monitor takes a total that falls for a restart.
#[derive(Default)]
pub struct ShownTotals(HashMap<(String, &'static str), (i64, i64)>);

/// One member's parts, for one reading of its metrics.
pub struct MetricsParts<'p> {
    pub parts: &'p PartCounts,
    /// If not, some may be missing.
    pub are_current: bool,
    pub shown: &'p mut ShownTotals,
}

impl PartCounts {
    pub fn new(totals_since: Option<i64>) -> Self {
        Self { totals_since, ..Self::default() }
    }

    /// Takes a JSON report.
    pub fn insert(&mut self, part: &Record<App>, queue_path: &str) {
        let App { state: Some(state), user, kind, finished, .. } = &part.facts else { return };
        *self.statistics.entry((*state, kind.trim().to_lowercase())).or_default() += 1;
        let mut live = AppCounts::default();
        if !state.has_ended() {
            live.count(part);
        }
        // One that the scheduler did not take in fails with other words, and is in no total.
        let was_rejected =
            *state == AppState::Failed && !part.json().get("diagnostics").text().contains("Unmanaged application");
        let is_in_totals = !was_rejected && self.totals_since.is_some_and(|it| !state.has_ended() || *finished >= it);
        let [completed, failed, killed] =
            [AppState::Finished, AppState::Failed, AppState::Killed].map(|it| (is_in_totals && it == *state).into());
        let own = [live.pending, live.running, is_in_totals.into(), completed, failed, killed];
        add_to(self.counters.entry((queue_path.to_owned(), user.to_string())).or_default(), &own);
    }

    /// Of a queue and those below it.
    fn of(&self, path: &str, user: Option<&str>) -> Counters {
        let mut sums = Counters::default();
        for ((queue, owner), counters) in &self.counters {
            let is_meant = path == "root" || below_root(queue) == below_root(path) || is_under(queue, path);
            if is_meant && user.is_none_or(|user| user == owner) {
                add_to(&mut sums, counters);
            }
        }
        sums
    }

    /// `document` is the content of `scheduler`, of either kind.
    pub fn subtract_from_scheduler(&self, document: &mut Json) {
        each_queue(document, "", &mut |queue, path| {
            subtract_live(queue, self.of(path, None));
            for user in queue.get_mut("users").and_then(|users| users.get_mut("user")).into_iter().flat_map(items) {
                subtract_live(user, self.of(path, Some(user.get("username").text())));
            }
        });
    }

    /// The counts that change.
    pub fn subtracted_from(&self, own: &QueueStatisticsProto, path: &str) -> QueueStatisticsProto {
        let [pending, running, submitted, completed, failed, killed] = self.of(path, None);
        let less = |figure: Option<i64>, count: i64| Some(figure.filter(|_| count > 0)?.saturating_sub(count).max(0));
        QueueStatisticsProto {
            num_apps_pending: less(own.num_apps_pending, pending),
            num_apps_running: less(own.num_apps_running, running),
            num_apps_submitted: less(own.num_apps_submitted, submitted),
            num_apps_completed: less(own.num_apps_completed, completed),
            num_apps_failed: less(own.num_apps_failed, failed),
            num_apps_killed: less(own.num_apps_killed, killed),
            ..Default::default()
        }
    }
}

impl MetricsParts<'_> {
    /// `record` is the content of `metrics`, or a bean.
    pub fn subtract_from(&mut self, record: &mut Json) {
        let Self { parts, are_current, shown } = self;
        let name = record.get("name").text().to_owned();
        let whose = if name.is_empty() { Some(("root".to_owned(), None)) } else { jmx::queue_and_user(&name) };
        let Some((path, user)) = whose else { return };
        for (index, (keys, count)) in COUNTERS.iter().zip(parts.of(&path, user)).enumerate() {
            let key = keys[usize::from(!name.is_empty())];
            let Some(own) = record.get(key).as_i64() else { continue };
            let mut figure = own.saturating_sub(count).max(0);
            if index >= LIVE_COUNTERS && parts.totals_since.is_some() {
                let last = shown.0.entry((name.clone(), key)).or_default();
                figure = if own >= last.1 { figure.max(last.0) } else { figure };
                *last = if *are_current { (figure, own) } else { *last };
            }
            add(record, key, figure.saturating_sub(own));
        }
    }
}

fn add_to(sums: &mut Counters, counters: &Counters) {
    sums.iter_mut().zip(counters).for_each(|(sum, count)| *sum += count);
}

/// No report tells whether a scheduler has activated a part that has had no container. It has not if others wait too.
fn subtract_live(record: &mut Json, [unserved, served, ..]: Counters) {
    add(record, "numApplications", -(unserved + served));
    for (pending, active) in [("numPendingApplications", "numActiveApplications"), ("numPendingApps", "numActiveApps")]
    {
        let waiting = unserved.min(record.get(pending).as_i64().unwrap_or_default().max(0));
        add(record, pending, -waiting);
        add(record, active, waiting - unserved - served);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parts(reports: &[(&str, i64, &str)]) -> PartCounts {
        let mut parts = PartCounts::new(Some(100));
        for (state, finished, diagnostics) in reports {
            let report = json!({
                "state": state, "user": "alice", "finishedTime": finished, "diagnostics": diagnostics,
                "runningContainers": 0, "memorySeconds": i32::from(*state != "ACCEPTED"),
            });
            parts.insert(&Record::of_json(&report.to_string()).unwrap(), "root.a.b");
        }
        parts
    }

    fn subtract(parts: &PartCounts, shown: &mut ShownTotals, metrics: &mut Json) {
        MetricsParts { parts, are_current: true, shown }.subtract_from(metrics);
    }

    fn changed(document: Value, change: impl FnOnce(&mut Json)) -> Value {
        let text = document.to_string();
        let mut document = Json::parse(&text).unwrap();
        change(&mut document);
        serde_json::from_str(&document.to_string()).unwrap()
    }

    #[test]
    fn a_total_loses_only_the_parts_that_the_rm_has_counted() {
        let failed = "Unmanaged application x failed";
        let parts = parts(&[("RUNNING", 0, ""), ("FINISHED", 99, ""), ("FAILED", 100, failed), ("FAILED", 100, "")]);
        let metrics = json!({ "appsSubmitted": 9, "appsRunning": 9, "appsCompleted": 9, "appsFailed": 9 });

        let metrics = changed(metrics, |it| subtract(&parts, &mut ShownTotals::default(), it));

        assert_eq!(metrics, json!({ "appsSubmitted": 7, "appsRunning": 8, "appsCompleted": 9, "appsFailed": 8 }));
    }

    #[test]
    fn a_total_falls_only_when_the_rms_own_does() {
        let mut shown = ShownTotals::default();
        for (own, count, expected) in [(5, 0, 5), (5, 1, 5), (6, 1, 5), (7, 1, 6), (2, 1, 1)] {
            let parts = parts(&vec![("RUNNING", 0, ""); count]);

            let metrics = changed(json!({ "appsSubmitted": own }), |it| subtract(&parts, &mut shown, it));

            assert_eq!(metrics["appsSubmitted"], expected, "{own} less {count}");
        }
    }

    #[test]
    fn a_part_without_containers_waits_in_a_queue_only_where_something_waits() {
        let parts = parts(&[("RUNNING", 0, ""), ("ACCEPTED", 0, ""), ("FINISHED", 100, "")]);
        let tree = |pending: i64, active: i64| {
            let b = json!({ "queueName": "root.a.b", "numPendingApps": pending, "numActiveApps": active });
            let a = json!({ "queueName": "root.a", "childQueues": { "queue": [b] } });
            let other = json!({ "queueName": "root.b", "numActiveApps": 1 });
            json!({ "schedulerInfo": { "rootQueue": { "queueName": "root", "childQueues": { "queue": [a, other] } } } })
        };

        assert_eq!(changed(tree(2, 3), |it| parts.subtract_from_scheduler(it)), tree(1, 2));
        assert_eq!(changed(tree(0, 3), |it| parts.subtract_from_scheduler(it)), tree(0, 1));
    }
}
