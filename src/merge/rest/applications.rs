use bytes::Bytes;
use yarn_api::json::Json;
use yarn_api::queue::QueueFilter;
use yarn_api::rest::{Application, Body, List, ListWriter, Shape};

use super::rules::{self, Rule, Table};
use crate::merge::join::{self, Join, Part, Role};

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

/// One member's list, with the filters that the member may not have applied itself.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub list: &'a List<Application>,
    pub name: Option<&'a str>,
    pub queue: Option<&'a QueueFilter>,
}

impl<'a> Selection<'a> {
    /// Each with its place in the list.
    pub fn iter(self) -> impl Iterator<Item = (usize, &'a Application)> {
        self.list.iter().enumerate().filter(move |(_, application)| {
            self.name.is_none_or(|name| name == application.name)
                && self.queue.is_none_or(|queue| queue.admits(&application.queue, application.ended))
        })
    }
}

/// All applications in member order, or else the newest `limit`; and the join that they came from.
pub fn applications(parts: &[Selection], rules: &join::Rules, limit: Option<usize>) -> (Body, Join<(usize, usize)>) {
    let mut identified = Vec::with_capacity(parts.iter().map(|part| part.list.iter().len()).sum());
    let mut nameless = Vec::new();
    for (member, part) in parts.iter().enumerate() {
        for (index, application) in part.iter() {
            let (at, role) = ((member, index), Role::of(application.unmanaged, &application.name));
            match application.id {
                Some(id) => identified.push(Part { id, member, role, started: application.started, at }),
                None => nameless.push(at),
            }
        }
    }
    let join = join::join(identified, rules).newest(limit);
    let mut merged = ListWriter::default();
    for application in &join.applications {
        let (member, index) = application.main;
        if application.extra.is_empty() {
            merged.push(parts[member].list, index);
        } else {
            let extra = application.extra.iter().map(|&(member, index)| parts[member].list.tree(index));
            let mut whole = add_usage(parts[member].list.tree(index), extra);
            if let Some(name) = &application.rename {
                whole.set("name", name.clone().into());
            }
            merged.push_tree(&whole);
        }
    }
    for (member, index) in nameless.into_iter().take(limit.unwrap_or(usize::MAX) - join.applications.len()) {
        merged.push(parts[member].list, index);
    }
    (merged.finish(), join)
}

/// One application's document, with the usage in those of its unmanaged `parts`.
pub fn application_with_parts(main: &Bytes, parts: &[Bytes]) -> Option<Bytes> {
    let shape = Shape::APPLICATION;
    let whole = add_usage(shape.open(main).ok()?, parts.iter().filter_map(|part| shape.open(part).ok()));
    Some(Json::object([(shape.root(), whole)]).to_string().into())
}

fn add_usage<'a>(main: Json<'a>, extra: impl Iterator<Item = Json<'a>>) -> Json<'a> {
    let is_usage = |key: &str| USAGE.iter().any(|(_, names)| names.contains(&key));
    // An RM writes -1 where it has no usage report, or shows the caller none.
    let is_reported = |value: &Json| value.as_i64().is_none_or(|number| number >= 0);
    let usage_of = |part: &Json<'a>| {
        Json::Object(part.fields().iter().filter(|(key, value)| is_usage(key) && is_reported(value)).cloned().collect())
    };
    let usages: Vec<_> = [usage_of(&main)].into_iter().chain(extra.map(|part| usage_of(&part))).collect();
    let total = rules::merge(&usages, USAGE);
    let mut whole = main;
    for name in USAGE.iter().flat_map(|(_, names)| *names).filter(|name| *total.get(name) != Json::Null) {
        whole.set(name, total.get(name).clone());
    }
    whole
}

/// Hadoop 3.4 writes this map by repeating the key `entry`.
fn seconds_by_resource<'a>(parts: &[rules::Part<'_, 'a>]) -> Json<'a> {
    let mut merged = rules::record(parts, &[(Rule::Keyed(&["key"], &[(Rule::Sum, &["value"])]), &["entry"])]);
    Json::object(merged.take_list("entry").into_iter().map(|entry| ("entry", entry)))
}
