//! Brings one member's Capacity Scheduler tree into Hadoop 3.4's form, so that the merge needs to know only that one.

use yarn_api::Resource;
use yarn_api::json::Json;
use yarn_api::queue::leaf;
use yarn_api::rest::resource;

use super::{Sizes, shares};

pub struct Tree<'a> {
    pub root: Json<'a>,
    pub sizes: Sizes,
    /// Whether it was made from a Fair Scheduler's.
    pub translated: bool,
}

impl<'a> Tree<'a> {
    pub fn new(mut root: Json<'a>, sizes: Sizes, translated: bool) -> Self {
        complete(&mut root, "", &sizes);
        if let Some(operations) = root.get_mut("health").and_then(|health| health.get_mut("operationsInfo"))
            && matches!(operations, Json::Object(_))
        {
            *operations = Json::Array(operations.list("entry").map(operation).collect());
        }
        Self { root, sizes, translated }
    }

    pub fn memory(&self, partition: &str) -> f64 {
        self.sizes.get(partition).map_or(0.0, |size| size.memory_mb() as f64)
    }
}

/// A queue's capacities, one record for each partition.
pub fn partitions<'p, 'a>(queue: &'p Json<'a>) -> impl Iterator<Item = &'p Json<'a>> {
    queue.get("capacities").list("queueCapacitiesByPartition")
}

/// The partition that a record is about.
pub fn partition<'p>(record: &'p Json) -> &'p str {
    record.get("partitionName").text()
}

/// What a queue or a user has of the partition `name`.
pub fn usage_in<'p, 'a>(record: &'p Json<'a>, name: &str) -> Option<&'p Json<'a>> {
    record.get("resources").list("resourceUsagesByPartition").find(|it| partition(it) == name)
}

pub fn children<'p, 'a>(queue: &'p Json<'a>) -> impl Iterator<Item = &'p Json<'a>> {
    queue.get("queues").list("queue")
}

/// Changes each record of [`partitions`] in place.
pub fn edit_partitions<'a>(queue: &mut Json<'a>, edit: impl FnMut(&mut Json<'a>)) {
    edit_list(queue, ["capacities", "queueCapacitiesByPartition"], edit);
}

pub fn edit_children<'a>(queue: &mut Json<'a>, edit: impl FnMut(&mut Json<'a>)) {
    edit_list(queue, ["queues", "queue"], edit);
}

fn edit_list<'a>(queue: &mut Json<'a>, [holder, key]: [&'static str; 2], edit: impl FnMut(&mut Json<'a>)) {
    if let Some(holder) = queue.get_mut(holder) {
        let mut items = holder.take_list(key);
        items.iter_mut().for_each(edit);
        holder.set(key, Json::Array(items));
    }
}

/// What tells a queue from its siblings in every version: the one that 2.10 calls `plan-default` has the path
/// `root.plan.root.plan-default` in 3.4.
pub fn short_name<'p>(queue: &'p Json) -> &'p str {
    leaf(queue.get("queueName").text())
}

/// Before 3.4 a queue has only its short name, though the Fair Scheduler and reservation queues put a path there.
pub fn path(queue: &Json, parent: &str) -> String {
    match (queue.get("queuePath").text(), queue.get("queueName").text()) {
        ("", name) if parent.is_empty() => name.to_owned(),
        ("", _) => format!("{parent}.{}", short_name(queue)),
        (path, _) => path.to_owned(),
    }
}

fn complete(queue: &mut Json, parent: &str, sizes: &Sizes) {
    let path = path(queue, parent);
    edit_children(queue, |child| complete(child, &path, sizes));
    queue.set("queuePath", path.into());
    if let Some(limit) = queue.get("userLimit").as_f64() {
        queue.set("userLimit", Json::float(limit)); // an integer before 3.4
    }
    if let Some(kind @ Json::Array(_)) = queue.get_mut("type") {
        let first = kind.items().next().cloned();
        *kind = first.unwrap_or_default();
    }
    edit_partitions(queue, |partition| {
        if let Some(size) = sizes.get(partition.get("partitionName").text()) {
            reconcile(partition, ["absoluteCapacity", "effectiveMinResource"], size);
            reconcile(partition, ["absoluteMaxCapacity", "effectiveMaxResource"], size);
        }
    });
    let default = partitions(queue).find(|partition| partition.get("partitionName").is_empty());
    if let Some(default) = default.filter(|_| !parent.is_empty() && queue.get("minEffectiveCapacity").is_empty()) {
        let [min, max] = ["effectiveMinResource", "effectiveMaxResource"].map(|key| default.get(key).clone());
        if !min.is_empty() {
            queue.set("minEffectiveCapacity", min);
            queue.set("maxEffectiveCapacity", max);
        }
    }
}

/// Makes a percentage and its effective resources agree. 2.10 has only the first. A queue that is configured by
/// weight or by size is right only in the second.
fn reconcile(partition: &mut Json, [percent_key, resource_key]: [&'static str; 2], size: &Resource) {
    let percent = partition.get(percent_key).as_f64().unwrap_or_default();
    if partition.get(resource_key).is_empty() {
        partition.set(resource_key, resource::write(&scaled(size, percent / 100.0)));
    } else if size.memory_mb() > 0 {
        let effective = resource::read(partition.get(resource_key));
        let [memory, dominant] = [shares::Calculator::Memory, shares::Calculator::Dominant]
            .map(|calculator| 100.0 * calculator.share(&effective, size));
        let rounding = 0.01 + 100.0 / size.memory_mb() as f64;
        // A queue with no share of a label has no resources there, whatever its percentages say.
        if memory > 0.0 && (percent - memory).abs() > rounding && (percent - dominant).abs() > rounding {
            partition.set(percent_key, Json::float(memory));
        }
    }
}

pub fn scaled(size: &Resource, fraction: f64) -> Resource {
    size.iter().map(|(name, amount)| (name, (amount as f64 * fraction) as i64)).collect()
}

/// 2.10 has a map from the operation's name to its record.
fn operation<'a>(entry: &Json<'a>) -> Json<'a> {
    let name = ("operation".into(), entry.get("key").clone());
    Json::Object([name].into_iter().chain(entry.get("value").fields().iter().cloned()).collect())
}
