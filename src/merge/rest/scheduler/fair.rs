//! The Fair Scheduler's tree: merged with its like, or translated to stand beside a Capacity Scheduler's.

use yarn_api::Resource;
use yarn_api::json::Json;
use yarn_api::queue::leaf;
use yarn_api::rest::resource;

use super::normal;
use super::shares::Calculator;
use crate::merge::rest::rules::{self, ADD_RESOURCES, GREATEST_RESOURCES, Part, Rule, Table};

const LEAF: &str = "fairSchedulerLeafQueueInfo";

#[rustfmt::skip]
const QUEUE: Table = &[
    (ADD_RESOURCES, &[
        "minResources", "maxResources", "usedResources", "amUsedResources", "amMaxResources", "demandResources",
        "steadyFairResources", "fairResources", "reservedResources", "clusterResources",
    ]),
    (Rule::Sum, &["allocatedContainers", "pendingContainers", "reservedContainers", "numActiveApps", "numPendingApps"]),
    (Rule::Max, &["maxApps"]),
    (GREATEST_RESOURCES, &["maxContainerAllocation"]),
    (Rule::With(merge_children), &["childQueues"]),
];

pub fn children<'p, 'a>(queue: &'p Json<'a>) -> impl Iterator<Item = &'p Json<'a>> {
    queue.list("childQueues").flat_map(listed)
}

/// Some releases leave out the level `queue`.
fn listed<'p, 'a>(holder: &'p Json<'a>) -> impl Iterator<Item = &'p Json<'a>> {
    holder.list("queue").chain(Some(holder).filter(|queue| !queue.get("queueName").is_empty()))
}

pub fn merge<'a>(infos: &[Json<'a>]) -> Json<'a> {
    let mut merged = rules::merge(infos, &[(Rule::Record(QUEUE), &["rootQueue"])]);
    if let Some(root) = merged.get_mut("rootQueue") {
        finish(root, &root.get("clusterResources").clone());
    }
    merged
}

fn merge_children<'a>(holders: &[Part<'_, 'a>]) -> Json<'a> {
    let queues =
        holders.iter().flat_map(|part| part.value.items().flat_map(listed).map(|value| Part { value, ..*part }));
    let by_path = crate::merge::group(queues, |queue| queue.value.get("queueName").text());
    Json::object([("queue", Json::Array(by_path.values().map(|same| rules::record(same, QUEUE)).collect()))])
}

/// Every queue shows the whole cluster's size, and one with children on any member is no leaf.
fn finish<'a>(queue: &mut Json<'a>, cluster: &Json<'a>) {
    if let Some(own) = queue.get_mut("clusterResources") {
        own.clone_from(cluster);
    }
    let mut below: Vec<_> = children(queue).cloned().collect();
    if below.is_empty() {
        queue.take_list("childQueues");
    } else {
        below.iter_mut().for_each(|child| finish(child, cluster));
        queue.set("childQueues", Json::object([("queue", Json::Array(below))]));
        queue.take_list("type");
    }
}

/// The same tree as a Capacity Scheduler would show it. A queue's guarantee is its steady fair share, and the Fair
/// Scheduler knows only the default partition.
pub fn translate(info: &Json) -> Json<'static> {
    let root = info.get("rootQueue");
    let size = resource::read(root.get("clusterResources"));
    let mut translated = translate_queue(root, &size);
    let kept = ["capacity", "usedCapacity", "maxCapacity", "queueName", "queuePath", "queues", "capacities"];
    let fields = kept.into_iter().filter_map(|key| Some((key, std::mem::take(translated.get_mut(key)?))));
    Json::object([("type", "capacityScheduler".into())].into_iter().chain(fields))
}

fn translate_queue(queue: &Json, size: &Resource) -> Json<'static> {
    let path = queue.get("queueName").text();
    let [used, steady, max, demand, reserved] =
        ["usedResources", "steadyFairResources", "maxResources", "demandResources", "reservedResources"]
            .map(|key| resource::read(queue.get(key)));
    // The default policy shares out memory alone, and leaves the cores of a fair share at 0.
    let guarantee = if path == "root" { 1.0 } else { Calculator::Memory.share(&steady, size) };
    let mut min = normal::scaled(size, guarantee);
    min.set(Resource::MEMORY, if path == "root" { size.memory_mb() } else { steady.memory_mb() });
    let max: Resource = size.iter().map(|(name, total)| (name, max.get(name).min(total))).collect();
    let pending: Resource =
        demand.iter().map(|(name, all)| (name, all.saturating_sub(used.get(name)).max(0))).collect();
    let (limit, usage) = (Calculator::Memory.share(&max, size), Calculator::Dominant.share(&used, size));
    let percentages = [
        ("capacity", guarantee),
        ("usedCapacity", usage / guarantee),
        ("maxCapacity", limit),
        ("absoluteCapacity", guarantee),
        ("absoluteMaxCapacity", limit),
        ("absoluteUsedCapacity", usage),
    ]
    .map(|(key, share)| (key, Json::float(100.0 * share)));
    let default_partition = |list, fields: &[(&'static str, Json<'static>)]| {
        let record = Json::object([("partitionName", "".into())].into_iter().chain(fields.iter().cloned()));
        Json::object([(list, Json::Array(vec![record]))])
    };
    let effective = [("effectiveMinResource", resource::write(&min)), ("effectiveMaxResource", resource::write(&max))];
    let usages = [("used", &used), ("reserved", &reserved), ("pending", &pending)]
        .map(|(key, amount)| (key, resource::write(amount)));
    let count = |key| Json::from(queue.get(key).as_i64().unwrap_or_default());

    let below: Vec<_> = children(queue).map(|child| translate_queue(child, size)).collect();
    let is_leaf = below.is_empty() && queue.list("type").any(|kind| kind.text() == LEAF);
    let mut fields = Vec::from_iter(is_leaf.then(|| ("type", "capacitySchedulerLeafQueueInfo".into())));
    fields.push(("queuePath", path.to_owned().into()));
    fields.extend(percentages.clone());
    fields.extend([
        ("numApplications", applications(queue).into()),
        ("queueName", leaf(path).to_owned().into()),
        ("state", "RUNNING".into()),
        ("queues", Json::object([("queue", Json::Array(below))])),
        ("resourcesUsed", resource::write(&used)),
        ("allocatedContainers", count("allocatedContainers")),
        ("reservedContainers", count("reservedContainers")),
        ("pendingContainers", count("pendingContainers")),
        ("capacities", default_partition("queueCapacitiesByPartition", &[&percentages[..], &effective].concat())),
        ("resources", default_partition("resourceUsagesByPartition", &usages)),
    ]);
    if is_leaf {
        fields.extend([
            ("numActiveApplications", count("numActiveApps")),
            ("numPendingApplications", count("numPendingApps")),
            ("numContainers", count("allocatedContainers")),
            ("users", Json::Object(Vec::new())),
            ("AMResourceLimit", resource::write(&resource::read(queue.get("amMaxResources")))),
            ("usedAMResource", resource::write(&resource::read(queue.get("amUsedResources")))),
        ]);
    }
    Json::object(fields)
}

fn applications(queue: &Json) -> i64 {
    let own = ["numActiveApps", "numPendingApps"].into_iter().filter_map(|key| queue.get(key).as_i64());
    own.chain(children(queue).map(applications)).fold(0, i64::saturating_add)
}
