//! From an RM's documents to what placement needs of them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::federation::Largest;
use crate::merge::rest::scheduler::{Kind, fair_children, partitions};
use crate::model::queue::leaf;
use crate::model::{Resource, Version};
use crate::routing::{Queue, QueueKind, Queues, Room, Scheduler};
use crate::wire::json::Json;
use crate::wire::rest::{List, Node, resource};

/// Megabytes by partition.
pub type Sizes = BTreeMap<String, f64>;
type Rooms = BTreeMap<String, Room>;

/// `scheduler` is the `schedulerInfo`. `sizes` serves where that gives shares alone, as on Hadoop 2.
pub fn queues(scheduler: &Json, metrics: &Json, version: Version, mut sizes: Sizes) -> Queues {
    let total = metrics.get("totalMB").as_f64();
    let mut by_path = BTreeMap::new();
    let kind = match Kind::of_root(scheduler) {
        Kind::Capacity => {
            sizes.extend(total.map(|total| (String::new(), total)));
            let effective = |it: &Json| Some((partition(it).to_owned(), memory(it.get("effectiveMaxResource"))?));
            sizes.extend(partitions(scheduler).filter_map(effective));
            let whole = sizes.into_iter().map(|(name, size)| (name, (size, size))).collect();
            read_capacity("root".to_owned(), scheduler, &whole, &mut by_path);
            if version < Version::V3_3 { Scheduler::CapacityByLeaf } else { Scheduler::Capacity }
        }
        Kind::Fair => {
            read_fair(scheduler.get("rootQueue"), f64::INFINITY, &mut by_path);
            Scheduler::Fair
        }
        Kind::Other => Scheduler::Unknown,
    };
    // With no better figure, every queue has the room of the whole cluster.
    if let (Some(limit_mb), Some(free_mb)) = (total, metrics.get("availableMB").as_f64()) {
        by_path.entry("root".to_owned()).or_insert_with(|| Queue { kind: QueueKind::Parent, ..Queue::default() });
        for queue in by_path.values_mut() {
            queue.rooms.entry(String::new()).or_insert(Room { free_mb, limit_mb });
        }
    }
    Queues { scheduler: kind, by_path }
}

/// `above` has each partition's size, and what is free of it in the parent.
fn read_capacity(path: String, info: &Json, above: &BTreeMap<String, (f64, f64)>, into: &mut BTreeMap<String, Queue>) {
    let mut rooms = Rooms::new();
    let mut free = BTreeMap::new();
    for (name, &(size, free_above)) in above {
        // The percentages, unlike the megabytes, follow the RM's resource calculator.
        let shares = partitions(info).find(|it| partition(it) == name).or(name.is_empty().then_some(info));
        let part = |key| Some(shares?.get(key).as_f64()? * size / 100.0);
        let (limit_mb, used) = match path.as_str() {
            "root" => (Some(size), part("absoluteUsedCapacity").or_else(|| part("usedCapacity"))),
            _ => (part("absoluteMaxCapacity"), part("absoluteUsedCapacity")),
        };
        let Some(limit_mb) = limit_mb else { continue };
        let unused = (limit_mb - used.unwrap_or_default()).min(free_above).max(0.0);
        let usage = info.get("resources").list("resourceUsagesByPartition").find(|it| partition(it) == name);
        let pending = usage.and_then(|usage| memory(usage.get("pending"))).unwrap_or_default();
        free.insert(name.clone(), (size, unused));
        rooms.insert(name.clone(), Room { free_mb: unused - pending, limit_mb });
    }

    let children: Vec<_> = info.get("queues").list("queue").collect();
    for child in &children {
        read_capacity(format!("{path}.{}", child.get("queueName").text()), child, &free, into);
    }
    let kind = if info.get("hideReservationQueues").is_true() || is_plan(&path, &children) {
        QueueKind::Plan
    } else if info.get("autoCreateChildQueueEnabled").is_true()
        || matches!(info.get("autoCreationEligibility").text(), "legacy" | "flexible")
    {
        QueueKind::Creator
    } else if children.is_empty() && info.get("queueType").text() != "parent" {
        QueueKind::Leaf
    } else {
        QueueKind::Parent
    };
    let labels: BTreeSet<_> = info.list("nodeLabels").map(|label| label.text().to_owned()).collect();
    let default_label = info.get("defaultNodeLabelExpression").text();
    let queue = Queue {
        kind,
        stopped: matches!(info.get("state").text(), "STOPPED" | "DRAINING"),
        labels: Some(labels).filter(|labels| !labels.contains("*") && partitions(info).next().is_some()),
        default_label: above.contains_key(default_label).then(|| default_label.to_owned()),
        largest_container: amounts(info.get("maximumAllocation")),
        rooms,
    };
    into.insert(path, queue);
}

fn read_fair(info: &Json, free_above: f64, into: &mut BTreeMap<String, Queue>) {
    let amount = |key, name| info.get(key).get(name).as_f64().unwrap_or_default();
    let limit = |name| amount("maxResources", name).min(amount("clusterResources", name));
    let used_share = |name| amount("usedResources", name) / limit(name).max(1.0);
    let counts_cores = info.get("schedulingPolicy").text().eq_ignore_ascii_case("drf");
    let used = used_share("memory").max(if counts_cores { used_share("vCores") } else { 0.0 });
    let unused = (limit("memory") * (1.0 - used)).min(free_above).max(0.0);
    let pending = (amount("demandResources", "memory") - amount("usedResources", "memory")).max(0.0);

    let children: Vec<_> = fair_children(info).collect();
    children.iter().for_each(|child| read_fair(child, unused, into));
    let path = info.get("queueName").text();
    let kind = if is_plan(path, &children) {
        QueueKind::Plan
    } else if children.is_empty() {
        QueueKind::Leaf
    } else {
        QueueKind::Creator
    };
    let rooms = [(String::new(), Room { free_mb: unused - pending, limit_mb: limit("memory") })].into();
    let largest_container = amounts(info.get("maxContainerAllocation"));
    into.insert(path.to_owned(), Queue { kind, rooms, largest_container, ..Queue::default() });
}

/// A plan `x` always has a child `x-default`, for jobs without a reservation.
fn is_plan(path: &str, children: &[&Json]) -> bool {
    children.iter().any(|child| leaf(child.get("queueName").text()).strip_suffix("-default") == Some(leaf(path)))
}

fn partition<'a>(info: &'a Json) -> &'a str {
    info.get("partitionName").text()
}

fn memory(resource: &Json) -> Option<f64> {
    resource.get("memory").as_f64()
}

/// The amounts of a resource record, if there is one.
fn amounts(record: &Json) -> Option<Resource> {
    Some(resource::read(record)).filter(|amounts| amounts.iter().next().is_some())
}

/// From the answer to `new-application`.
pub fn largest(offer: &Json) -> Option<Largest> {
    let record = offer.get("maximum-resource-capability");
    let listed = record.get(resource::TYPES).list("resourceInformation");
    let units = listed.map(|it| (it.get("name").text().to_owned(), it.get("units").text().to_owned()));
    Some(Largest { amounts: amounts(record)?, units: units.collect() })
}

/// The size of each partition, and every host and rack.
pub fn nodes(list: &List<Node>) -> (Sizes, HashSet<String>) {
    let (mut sizes, mut places) = (Sizes::new(), HashSet::new());
    let present = list.iter().enumerate().filter(|(_, node)| !node.gone).map(|(index, _)| list.tree(index));
    let usable = resource::partition_sizes(present.inspect(|node| {
        // A partition whose nodes are all unhealthy is full, not absent.
        sizes.extend(node.list("nodeLabels").next().map(|label| (label.text().to_owned(), 0.0)));
        places.extend(["nodeHostName", "rack"].map(|key| node.get(key).text().to_owned()));
    }));
    sizes.extend(usable.into_iter().map(|(name, size)| (name, size.memory_mb() as f64)));
    (sizes, places)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(folder: &str, version: &str, sizes: Sizes) -> Queues {
        let text = crate::recordings::rest(&format!("{folder}/scheduler.json"));
        let document = Json::parse(&text).unwrap();
        queues(document.get("scheduler").get("schedulerInfo"), &Json::Null, Version::parse(version).unwrap(), sizes)
    }

    fn free(queues: &Queues, queue: &str, partition: &str) -> f64 {
        queues.find(queue).unwrap().1.rooms[partition].free_mb.round()
    }

    #[test]
    fn the_capacity_scheduler_gives_the_same_picture_in_old_and_new_versions() {
        let sizes = Sizes::from([(String::new(), 135_168.0), ("ssd".to_owned(), 262_144.0)]);
        for queues in [recorded("3.4.2", "3.4.2", Sizes::new()), recorded("2.10.2", "2.10.2", sizes)] {
            let kinds = ["etl", "prod", "plan"].map(|name| queues.find(name).unwrap().1.kind);

            assert_eq!(kinds, [QueueKind::Leaf, QueueKind::Parent, QueueKind::Plan]);
            // The one unlabelled node reports 132096 MB free.
            assert_eq!(free(&queues, "default", ""), 132_096.0);
            // The queue uses 12288 MB of this partition, and other queues as much again.
            assert_eq!(free(&queues, "default", "ssd"), 262_144.0 - 24_576.0);
        }
    }

    #[test]
    fn a_fair_queue_has_the_clusters_room_less_its_own_backlog() {
        let queues = recorded("3.4.2-fair", "3.4.2", Sizes::new());

        assert_eq!(free(&queues, "alice", ""), 462_848.0 - 39_936.0);
        assert_eq!(free(&queues, "root", ""), 462_848.0 - 56_320.0);
    }

    #[test]
    fn fair_children_are_found_in_each_dialect() {
        let child = r#"{"type":"fairSchedulerLeafQueueInfo","queueName":"root.a"}"#;
        for children in [format!(r#"{{"queue":[{child}]}}"#), format!("[{child}]")] {
            let text =
                format!(r#"{{"type":"fairScheduler","rootQueue":{{"queueName":"root","childQueues":{children}}}}}"#);

            let queues = queues(&Json::parse(&text).unwrap(), &Json::Null, Version::V3_4, Sizes::new());

            assert_eq!(queues.find("a").unwrap().1.kind, QueueKind::Leaf, "{children}");
        }
    }

    #[test]
    fn a_partition_of_unhealthy_nodes_has_no_room() {
        let node =
            |id, state| format!(r#"{{"id":"{id}:1","state":"{state}","nodeLabels":["{id}"],"availMemoryMB":8}}"#);
        let text = format!(r#"{{"nodes":{{"node":[{},{}]}}}}"#, node("gpu", "UNHEALTHY"), node("ssd", "RUNNING"));

        let (sizes, _) = nodes(&List::scan(text.into()).unwrap());

        assert_eq!(sizes, Sizes::from([("gpu".to_owned(), 0.0), ("ssd".to_owned(), 8.0)]));
    }

    #[test]
    fn another_scheduler_has_the_room_in_the_metrics() {
        let [fifo, metrics] = [r#"{"type":"fifoScheduler"}"#, r#"{"totalMB":9,"availableMB":4}"#].map(Json::parse);

        assert_eq!(free(&queues(&fifo.unwrap(), &metrics.unwrap(), Version::V3_4, Sizes::new()), "root", ""), 4.0);
    }
}
