use bytes::Bytes;
use yarn_api::json::Json;
use yarn_api::{App, Record};

use super::rules::{self, Rule, Table};

/// Percentages are left out: they stay relative to the application's home.
#[rustfmt::skip]
const USAGE: Table = &[
    (Rule::Sum, &[
        "allocatedMB", "allocatedVCores", "reservedMB", "reservedVCores", "runningContainers", "memorySeconds",
        "vcoreSeconds", "preemptedResourceMB", "preemptedResourceVCores", "numNonAMContainerPreempted",
        "numAMContainerPreempted", "preemptedMemorySeconds", "preemptedVcoreSeconds",
    ]),
    (Rule::With(seconds_by_resource), &["resourceSecondsMap", "preemptedResourceSecondsMap"]),
    (Rule::Record(super::scheduler::USAGES), &["resourceInfo"]),
];

pub fn add_usage(reports: &[&Record<App>], name: Option<&str>) -> Option<Bytes> {
    let reports: Vec<_> = reports.iter().map(|report| report.json()).collect();
    let total = rules::merge(&Vec::from_iter(reports.iter().map(usage_of)), USAGE);
    let mut whole = reports.into_iter().next()?;
    for key in USAGE.iter().flat_map(|(_, keys)| *keys).filter(|key| *total.get(key) != Json::Null) {
        whole.set(key, total.get(key).clone());
    }
    if let Some(name) = name {
        whole.set("name", name.into());
    }
    Some(whole.to_string().into())
}

/// Takes the home's list, and then those of the parts. These count only for an attempt that runs, and so has its master's.
/// An id that two members have issued is listed once.
pub fn containers<'a>(lists: &[Json<'a>]) -> Json<'a> {
    match lists.first().filter(|home| home.get("container").is_empty()) {
        Some(home) => home.clone(),
        None => rules::merge(lists, &[(Rule::Keyed(&["containerId"], &[]), &["container"])]),
    }
}

fn usage_of<'a>(report: &Json<'a>) -> Json<'a> {
    let is_usage = |key: &str| USAGE.iter().any(|(_, keys)| keys.contains(&key));
    // An RM writes -1 where it has no usage report, or shows the caller none.
    let is_reported = |value: &Json| value.as_i64().is_none_or(|number| number >= 0);
    Json::Object(report.fields().iter().filter(|(key, value)| is_usage(key) && is_reported(value)).cloned().collect())
}

/// Hadoop 3.4 writes this map by repeating the key `entry`.
fn seconds_by_resource<'a>(parts: &[rules::Part<'_, 'a>]) -> Json<'a> {
    let mut merged = rules::record(parts, &[(Rule::Keyed(&["key"], &[(Rule::Sum, &["value"])]), &["entry"])]);
    Json::object(merged.take_list("entry").into_iter().map(|entry| ("entry", entry)))
}
