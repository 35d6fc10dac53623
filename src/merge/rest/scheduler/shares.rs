//! Works out a merged tree's percentages from its amounts. A mean of the members' own would be wrong when they are
//! short of different resources; it stays only where there are no amounts to go by.

use yarn_api::Resource;
use yarn_api::json::Json;
use yarn_api::rest::resource;

use super::Sizes;
use super::normal::{self, Tree};

/// How a scheduler turns an amount into a share of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calculator {
    Memory,
    Dominant,
}

impl Calculator {
    pub fn share(self, amount: &Resource, size: &Resource) -> f64 {
        let counted =
            size.iter().filter(|&(name, total)| total > 0 && (self == Self::Dominant || name == Resource::MEMORY));
        counted.map(|(name, total)| amount.get(name) as f64 / total as f64).fold(0.0, f64::max)
    }

    /// No field names the calculator, but a queue's figures give it away.
    pub fn behind(trees: &[Tree]) -> Self {
        let mut evidence = Vec::new();
        for tree in trees.iter().filter(|tree| !tree.translated) {
            let mut queues = vec![&tree.root];
            while let Some(queue) = queues.pop() {
                let by_use =
                    normal::partitions(queue).filter_map(|record| Self::behind_use(queue, record, &tree.sizes));
                evidence.extend(by_use.chain(Self::behind_master_limit(queue, &tree.sizes)));
                queues.extend(queue.get("queues").list("queue"));
            }
        }
        if evidence.is_empty() || evidence.contains(&Self::Dominant) { Self::Dominant } else { Self::Memory }
    }

    /// The one that gives the reported use, where the two differ.
    fn behind_use(queue: &Json, record: &Json, sizes: &Sizes) -> Option<Self> {
        let partition = record.get("partitionName").text();
        let (used, size) = (used(queue, partition)?, sizes.get(partition)?);
        let reported = record.get("absoluteUsedCapacity").as_f64()? / 100.0;
        let [memory, dominant] = [Self::Memory, Self::Dominant].map(|rule| (rule.share(&used, size) - reported).abs());
        ((memory - dominant).abs() > 1e-6).then_some(if memory < dominant { Self::Memory } else { Self::Dominant })
    }

    /// The memory calculator gives a leaf's masters one core, however large their share is.
    fn behind_master_limit(queue: &Json, sizes: &Sizes) -> Option<Self> {
        let (limit, size) = (resource::read(queue.get("AMResourceLimit")), sizes.get("")?);
        let cores_due = Self::Memory.share(&limit, size) * size.vcores() as f64;
        (limit.vcores() == 1 && cores_due > 4.0).then_some(Self::Memory)
    }
}

/// What a queue uses of a partition. The root reports nothing itself.
pub fn used(queue: &Json, partition: &str) -> Option<Resource> {
    let mut usages = queue.get("resources").list("resourceUsagesByPartition");
    match usages.find(|usage| usage.get("partitionName").text() == partition) {
        Some(usage) => Some(resource::read(usage.get("used"))),
        None => {
            let children = queue.get("queues").list("queue");
            children.filter_map(|child| used(child, partition)).reduce(|sum, used| sum.plus(&used))
        }
    }
}

/// Each relative percentage, with the absolute one that it is the ratio of.
const RELATIVE: [(&str, &str); 2] = [("capacity", "absoluteCapacity"), ("maxCapacity", "absoluteMaxCapacity")];
const OWN: [&str; 6] =
    ["capacity", "usedCapacity", "maxCapacity", "absoluteCapacity", "absoluteUsedCapacity", "absoluteMaxCapacity"];

pub fn recompute(root: &mut Json, sizes: &Sizes, calculator: Calculator) {
    let whole = Json::object(RELATIVE.map(|(_, absolute)| (absolute, Json::float(100.0))));
    Totals { sizes, calculator }.queue(root, &Json::Null, &whole);
}

struct Totals<'s> {
    sizes: &'s Sizes,
    calculator: Calculator,
}

impl Totals<'_> {
    /// `parent_capacities` has a record for each partition; `parent` has the default partition's percentages.
    fn queue(&self, queue: &mut Json, parent_capacities: &Json, parent: &Json) {
        let uses: Vec<_> =
            normal::partitions(queue).map(|record| used(queue, record.get("partitionName").text())).collect();
        let mut uses = uses.into_iter();
        normal::edit_partitions(queue, |record| {
            let name = record.get("partitionName").text().to_owned();
            if let Some(above) = parent_capacities.items().find(|above| above.get("partitionName").text() == name) {
                set_relative_capacities(record, above);
            }
            if let (Some(used), Some(size)) = (uses.next().flatten(), self.sizes.get(&name)) {
                self.usage(record, &used, size);
            }
        });
        set_relative_capacities(queue, parent);
        let capacities = Json::Array(normal::partitions(queue).map(percentages).collect());
        let default = capacities.items().find(|record| record.get("partitionName").is_empty());
        for key in OWN {
            if let (Some(own), Some(value)) = (queue.get_mut(key), default.and_then(|record| record.get(key).as_f64()))
            {
                *own = Json::float(value);
            }
        }
        let is_root = queue.get("absoluteCapacity").is_empty();
        let own = percentages(if is_root { parent } else { queue });
        normal::edit_children(queue, |child| self.queue(child, &capacities, &own));
    }

    fn usage(&self, record: &mut Json, used: &Resource, size: &Resource) {
        if size.memory_mb() > 0 {
            let share = self.calculator.share(used, size);
            record.set("absoluteUsedCapacity", Json::float(100.0 * share));
            let guarantee = self.calculator.share(&resource::read(record.get("effectiveMinResource")), size);
            if guarantee > 0.0 {
                record.set("usedCapacity", Json::float(100.0 * share / guarantee));
            }
        }
    }
}

fn percentages(record: &Json) -> Json<'static> {
    let name = ("partitionName", record.get("partitionName").text().to_owned().into());
    Json::object(OWN.iter().filter_map(|key| Some((*key, Json::float(record.get(key).as_f64()?)))).chain([name]))
}

/// A setting that already agrees stays as it is written, free of rounding noise.
fn set_relative_capacities(record: &mut Json, parent: &Json) {
    for (relative, absolute) in RELATIVE {
        let above = parent.get(absolute).as_f64().filter(|above| *above > 0.0);
        if let (Some(own), Some(above)) = (record.get(absolute).as_f64(), above) {
            let percent = 100.0 * own / above;
            if record.get(relative).as_f64().is_none_or(|written| (written - percent).abs() > 1e-3) {
                record.set(relative, Json::float(percent));
            }
        }
    }
}
