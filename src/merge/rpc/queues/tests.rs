use super::*;
use crate::recordings;
use crate::wire::proto::yarn::queue::Partition;
use crate::wire::proto::yarn::{self, QueueShares, QueueStatistics};

fn recorded_part(version: &str) -> QueuePart {
    let reply = recordings::reply(&format!("{version}/getQueueInfo-root-recursive"));
    QueuePart {
        root: QueueTree::read(&reply).unwrap().unwrap(),
        total: Resource::new(266_240, 164),
        active_users: QueueUsers::new(),
    }
}

/// A Capacity Scheduler of `total` memory and cores, with leaves of a name, a share, and memory and cores in use.
fn part(total: (i64, i64), leaves: &[(&str, f32, (i64, i64))]) -> QueuePart {
    let build = |name: &str, share: f32, used: (i64, i64)| {
        let min = ((total.0 as f32 * share) as i64, (total.1 as f32 * share) as i64);
        let shares = QueueShares {
            capacity: Some(share),
            absolute_capacity: Some(share),
            effective_min: Some(proto::encode(&yarn::Resource::from(&Resource::new(min.0, min.1)))),
            ..Default::default()
        };
        let statistics = QueueStatistics {
            allocated_mb: Some(used.0),
            allocated_vcores: Some(used.1),
            available_mb: Some((min.0 - used.0).max(0)),
            ..Default::default()
        };
        Queue {
            name: Some(name.into()),
            capacity: Some(share),
            used_capacity: Some((used.0 as f32 / min.0 as f32).max(used.1 as f32 / min.1 as f32)),
            statistics: Some(proto::encode(&statistics)),
            partitions: vec![Partition { name: String::new(), shares: Some(proto::encode(&shares)) }],
            ..Default::default()
        }
    };
    let children = leaves.iter().map(|(name, share, used)| proto::encode(&build(name, *share, *used))).collect();
    let root = QueueTree::read(&proto::one(&Queue { children, ..build("root", 1.0, (0, 0)) })).unwrap().unwrap();
    QueuePart { root, total: Resource::new(total.0, total.1), active_users: QueueUsers::new() }
}

fn ask(parts: &[QueuePart], name: &str) -> Bytes {
    let query = QueueQuery { name: Some(name.into()), ..proto::decode(&QueueTree::request()).unwrap() };
    queue(parts, &query, Vec::new()).unwrap()
}

fn merged(parts: &[QueuePart], name: &str) -> QueueTree {
    QueueTree::read(&ask(parts, name)).unwrap().unwrap()
}

fn statistics(tree: &QueueTree) -> QueueStatistics {
    proto::decode(tree.queue.statistics.as_ref().unwrap()).unwrap()
}

#[test]
fn a_single_real_tree_comes_out_as_it_went_in() {
    assert_eq!(ask(&[recorded_part("3.4.2")], "root"), recordings::reply("3.4.2/getQueueInfo-root-recursive"));
}

#[test]
fn equal_clusters_of_different_versions_keep_their_shares_and_list_each_queue_once() {
    let parts = [recorded_part("2.10.2"), recorded_part("3.4.2")];

    let root = merged(&parts, "root");

    let shape = |root: &QueueTree| {
        let queues = root.all().into_iter().map(|tree| &tree.queue);
        queues
            .map(|queue| (queue.name.clone(), queue.path.clone(), queue.capacity, queue.max_capacity))
            .collect::<Vec<_>>()
    };
    assert_eq!(shape(&root), shape(&parts[1].root));
    let etl = merged(&parts, "etl");
    assert_eq!((statistics(&etl).apps_running, statistics(&etl).available_mb), (Some(2), Some(2 * 74_752)));
    assert!((etl.queue.used_capacity() - 0.0641).abs() < 1e-4);
    let shares: QueueShares = proto::decode(etl.queue.partitions[0].shares.as_ref().unwrap()).unwrap();
    let guaranteed: yarn::Resource = proto::decode(&shares.effective_min.unwrap()).unwrap();
    assert_eq!((guaranteed.memory_mb, guaranteed.vcores), (Some(2 * 79_872), Some(2 * 49)));
}

#[test]
fn hadoop_2_answers_to_a_path_and_an_unknown_queue_is_an_empty_reply() {
    let parts = [recorded_part("2.10.2")];
    assert_eq!(merged(&parts, "root.prod.etl").queue.name(), "etl");
    assert!(ask(&parts, "root.etl").is_empty());
}

#[test]
fn shares_count_by_cluster_size_and_a_missing_queue_as_nothing() {
    let idle = (0, 0);
    let parts = [part((1000, 100), &[("a", 0.5, idle), ("b", 0.5, idle)]), part((3000, 300), &[("a", 1.0, idle)])];
    assert_eq!((merged(&parts, "a").queue.capacity, merged(&parts, "b").queue.capacity), (Some(0.875), Some(0.125)));
}

#[test]
fn a_member_with_no_nodes_does_not_spoil_the_usage() {
    let parts = [part((0, 0), &[("a", 1.0, (0, 0))]), part((1000, 100), &[("a", 1.0, (500, 1))])];
    assert_eq!(merged(&parts, "a").queue.used_capacity, Some(0.5));
}

#[test]
fn members_short_of_different_resources_give_the_dominant_share_of_the_whole() {
    let parts = [part((1000, 100), &[("a", 1.0, (800, 10))]), part((1000, 100), &[("a", 1.0, (100, 60))])];
    assert_eq!(merged(&parts, "a").queue.used_capacity, Some(0.45));
}

#[test]
fn use_beyond_a_share_on_one_member_is_not_available_on_another() {
    let parts = [part((1000, 100), &[("a", 0.5, (700, 1))]), part((1000, 100), &[("a", 0.5, (100, 1))])];
    assert_eq!(statistics(&merged(&parts, "a")).available_mb, Some(200));
}

#[test]
fn a_fair_members_queue_joins_the_capacity_queue_of_its_path() {
    let fair = |name: &str, share, children| Queue {
        name: Some(name.into()),
        capacity: Some(share),
        children,
        ..Default::default()
    };
    let root = fair("root", 1.0, vec![proto::encode(&fair("root.a", 0.25, Vec::new()))]);
    let fair = QueuePart {
        root: QueueTree::read(&proto::one(&root)).unwrap().unwrap(),
        total: Resource::new(1000, 100),
        active_users: QueueUsers::new(),
    };

    let root = merged(&[fair, part((1000, 100), &[("a", 0.75, (0, 0))])], "root");

    let children: Vec<_> = root.children.iter().map(|child| (child.queue.name(), child.queue.capacity())).collect();
    assert_eq!(children, [("a", 0.5)]);
}
