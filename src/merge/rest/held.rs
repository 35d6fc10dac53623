//! Adds the jobs that the gateway holds to an RM's counts of applications.

use std::collections::BTreeMap;

use yarn_api::AppState;
use yarn_api::json::Json;
use yarn_api::queue::{below_root, is_under};

use super::jmx;
use super::scheduler::short_name;

/// How many jobs are held in each queue.
pub type Pending = BTreeMap<String, i64>;

pub fn add_to_metrics(metrics: &mut Json, pending: &Pending) {
    add(metrics, "appsPending", pending.values().sum());
}

/// `counts` are by state, and by type in lower case.
pub fn add_to_statistics(statistics: &mut Json, counts: &BTreeMap<(AppState, String), i64>) {
    for item in statistics.get_mut("statItem").into_iter().flat_map(items) {
        let is_meant = |(state, kind): &(AppState, String)| {
            item.get("state").text() == state.name() && ["*", kind].contains(&item.get("type").text())
        };
        let count = counts.iter().filter(|(key, _)| is_meant(key)).map(|(_, count)| count).sum();
        add(item, "count", count);
    }
}

/// Only a queue's own bean counts them, and not those of its users or partitions.
pub fn add_to_bean(bean: &mut Json, pending: &Pending) {
    if let Some((path, None)) = jmx::queue_and_user(bean.get("name").text()) {
        add(bean, "AppsPending", at_or_below(&path, pending));
    }
}

/// `document` is the content of `scheduler`, of either kind.
pub fn add_to_scheduler(document: &mut Json, pending: &Pending) {
    each_queue(document, "", &mut |queue, path| {
        let count = at_or_below(path, pending);
        ["numApplications", "numPendingApplications", "numPendingApps"]
            .into_iter()
            .for_each(|key| add(queue, key, count));
    });
}

/// `change` gets each queue with its path.
pub(in crate::merge) fn each_queue(record: &mut Json, parent: &str, change: &mut impl FnMut(&mut Json, &str)) {
    let mut path = parent.to_owned();
    if !record.get("queueName").is_empty() {
        path = if parent.is_empty() { "root".to_owned() } else { format!("{parent}.{}", short_name(record)) };
        change(record, &path);
    }
    let Json::Object(fields) = record else { return };
    let leads_to_queues = |key: &str| ["schedulerInfo", "rootQueue", "queues", "childQueues", "queue"].contains(&key);
    for below in fields.iter_mut().filter(|(key, _)| leads_to_queues(key)).flat_map(|(_, value)| items(value)) {
        each_queue(below, &path, change);
    }
}

fn at_or_below(path: &str, pending: &Pending) -> i64 {
    let is_meant = |queue: &str| path == "root" || below_root(queue) == below_root(path) || is_under(queue, path);
    pending.iter().filter(|(queue, _)| is_meant(queue)).map(|(_, count)| count).sum()
}

pub(in crate::merge) fn items<'j, 'a>(list: &'j mut Json<'a>) -> &'j mut [Json<'a>] {
    match list {
        Json::Array(items) => items,
        lone => std::slice::from_mut(lone),
    }
}

/// A figure that the RM does not give stays absent.
pub(in crate::merge) fn add(record: &mut Json, key: &str, count: i64) {
    if let Some(figure) = record.get_mut(key).filter(|_| count != 0) {
        *figure = figure.as_i64().unwrap_or_default().saturating_add(count).max(0).into();
    }
}
