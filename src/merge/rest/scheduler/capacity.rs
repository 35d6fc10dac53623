//! Joins Capacity Scheduler trees by queue path. Amounts add up here; `shares` then works out the percentages.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use yarn_api::json::Json;

use super::normal::{self, Tree};
use super::{Sizes, shares};
use crate::merge::rest::rules::{self, ADD_RESOURCES, GREATEST_RESOURCES, Part, Rule, Table};
use crate::merge::weighted_mean;

const USAGE: Table = &[(ADD_RESOURCES, &["used", "reserved", "pending", "amUsed", "amLimit", "userAmLimit"])];
pub const USAGES: Table = &[(Rule::Keyed(&["partitionName"], USAGE), &["resourceUsagesByPartition"])];

const USER: Table = &[
    (Rule::Sum, &["numPendingApplications", "numActiveApplications"]),
    (ADD_RESOURCES, &["resourcesUsed", "AMResourceUsed", "userResourceLimit"]),
    (Rule::Record(USAGES), &["resources"]),
    (Rule::Mean, &["userWeight"]),
    (Rule::Prefer("true"), &["isActive"]),
];

#[rustfmt::skip]
const PERCENTAGES: &[&str] = &[
    "capacity", "usedCapacity", "maxCapacity", "absoluteCapacity", "absoluteUsedCapacity", "absoluteMaxCapacity",
    "normalizedWeight", "maxAMLimitPercentage",
];

const PARTITION: Table = &[
    (Rule::Mean, PERCENTAGES),
    (Rule::With(weight), &["weight"]),
    (
        ADD_RESOURCES,
        &["configuredMinResource", "configuredMaxResource", "effectiveMinResource", "effectiveMaxResource"],
    ),
];

#[rustfmt::skip]
const QUEUE: Table = &[
    (Rule::Mean, PERCENTAGES),
    (Rule::Mean, &["userLimit", "userLimitFactor", "configuredMaxAMResourceLimit"]),
    (Rule::With(weight), &["weight"]),
    (Rule::Sum, &[
        "numApplications", "numActiveApplications", "numPendingApplications", "numContainers", "allocatedContainers",
        "reservedContainers", "pendingContainers",
    ]),
    (ADD_RESOURCES, &[
        "resourcesUsed", "usedAMResource", "minEffectiveCapacity", "maxEffectiveCapacity", "AMResourceLimit",
        "userAMResourceLimit",
    ]),
    (GREATEST_RESOURCES, &["maximumAllocation"]),
    (Rule::Max, &["maxApplications", "maxApplicationsPerUser", "maxParallelApps"]),
    (Rule::Prefer("RUNNING"), &["state"]),
    (Rule::Union, &["nodeLabels"]),
    (Rule::Record(USAGES), &["resources"]),
    (Rule::Record(&[(Rule::Keyed(&["username"], USER), &["user"])]), &["users"]),
    (Rule::Record(&[(Rule::Keyed(&["accessType"], &[(Rule::With(acl), &["accessControlList"])]), &["queueAcl"])]), &["queueAcls"]),
    (Rule::With(health), &["health"]),
    // These keep their place, and `queue` fills them: they need to know which member each part is from.
    (Rule::With(|_| Json::Null), &["queues", "capacities"]),
];

/// One member's record, of a queue or of a queue's partition.
type MemberRecord<'p, 'a> = (&'p Json<'a>, &'p Tree<'a>);

pub fn merge<'a>(trees: &[Tree<'a>]) -> Json<'a> {
    let roots: Vec<_> = trees.iter().map(|tree| (&tree.root, tree)).collect();
    let mut root = queue(&roots, trees);
    let mut sizes = Sizes::new();
    for (partition, size) in trees.iter().flat_map(|tree| &tree.sizes) {
        let total = sizes.entry(partition.clone()).or_default();
        *total = size.clone().plus(total);
    }
    shares::recompute(&mut root, &sizes, shares::Calculator::behind(trees));
    root
}

fn queue<'a>(held: &[MemberRecord<'_, 'a>], trees: &[Tree<'a>]) -> Json<'a> {
    let mut merged = record(held, "", QUEUE, trees);
    let partitions = by_key(held, |partition| partition.get("partitionName").text(), normal::partitions);
    let partitions: Vec<_> = partitions.iter().map(|(name, held)| record(held, name, PARTITION, trees)).collect();
    if !partitions.is_empty() {
        merged.set("capacities", Json::object([("queueCapacitiesByPartition", Json::Array(partitions))]));
    }
    let children = by_key(held, normal::short_name, |queue| queue.get("queues").list("queue"));
    if children.is_empty() {
        // Even an empty `queues` on a leaf breaks clients.
        merged.take_list("queues");
        return merged;
    }
    let children = children.values().map(|held| queue(held, trees)).collect();
    merged.set("queues", Json::object([("queue", Json::Array(children))]));
    if merged.get("type").text() == "capacitySchedulerLeafQueueInfo" {
        merged.take_list("type");
        merged.set("queueType", "parent".into());
    }
    merged
}

/// Groups the records that `list` finds in each of `held` by `key`.
fn by_key<'p, 'a, List: Iterator<Item = &'p Json<'a>>>(
    held: &[MemberRecord<'p, 'a>],
    key: impl Fn(&'p Json<'a>) -> &'p str,
    list: impl Fn(&'p Json<'a>) -> List,
) -> IndexMap<&'p str, Vec<MemberRecord<'p, 'a>>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for &(holder, tree) in held {
        for record in list(holder) {
            groups.entry(key(record)).or_default().push((record, tree));
        }
    }
    groups
}

/// Members count by the size of `partition`. One that lacks the queue gives it no share of its own resources.
fn record<'a>(held: &[MemberRecord<'_, 'a>], partition: &str, table: Table, trees: &[Tree]) -> Json<'a> {
    let parts: Vec<_> = held.iter().map(|&(value, tree)| Part { value, weight: tree.memory(partition) }).collect();
    let mut merged = rules::record(&parts, table);
    let (present, total) = match trees.iter().map(|tree| tree.memory(partition)).sum() {
        // No document gives the size of a label of which no queue has a share, so its members count equally.
        0.0 => (held.len() as f64, trees.iter().filter(|tree| tree.sizes.contains_key(partition)).count() as f64),
        total => (parts.iter().map(|part| part.weight).sum(), total),
    };
    for key in ["absoluteCapacity", "absoluteMaxCapacity", "absoluteUsedCapacity"] {
        if let Some(percent) = merged.get(key).as_f64().filter(|_| present < total) {
            merged.set(key, Json::float(percent * present / total));
        }
    }
    merged
}

/// -1 means that a queue is not configured by weight.
fn weight<'a>(parts: &[Part<'_, 'a>]) -> Json<'a> {
    let set = parts.iter().filter_map(|part| Some((part.value.as_f64().filter(|weight| *weight >= 0.0)?, part.weight)));
    Json::float(if set.clone().next().is_some() { weighted_mean(set) } else { -1.0 })
}

/// Unites lists of the form `user,user group,group`.
fn acl<'a>(parts: &[Part<'_, 'a>]) -> Json<'a> {
    let lists = parts.iter().map(|part| part.value.text());
    if lists.clone().any(|list| list.trim() == "*") {
        return "*".into();
    }
    let (users, groups): (Vec<_>, Vec<_>) = lists.map(|list| list.split_once(' ').unwrap_or((list, ""))).unzip();
    let [users, groups] = [users, groups].map(|lists| {
        let names = lists.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|name| !name.is_empty());
        Vec::from_iter(names.collect::<IndexSet<_>>()).join(",")
    });
    format!("{users} {groups}").into()
}

/// The last operations are those of the member that scheduled last.
fn health<'a>(parts: &[Part<'_, 'a>]) -> Json<'a> {
    const DETAILS: Table = &[(Rule::Sum, &["count"]), (ADD_RESOURCES, &["resources"])];
    let mut latest_first = parts.to_vec();
    latest_first.sort_by_key(|part| Reverse(part.value.get("lastrun").as_i64()));
    rules::record(&latest_first, &[(Rule::Keyed(&["operation"], DETAILS), &["lastRunDetails"])])
}
