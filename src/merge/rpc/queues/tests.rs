use yarn_api::proto::yarn::{self, QueueConfigurationsProto, QueueStatisticsProto};

use super::*;

fn recorded_part(version: &str) -> QueuePart {
    let reply = recordings::reply(&format!("{version}/getQueueInfo-root-recursive"));
    QueuePart {
        root: QueueInfoTree::read(&reply).unwrap().unwrap(),
        active_users: QueueUsers::new(),
        unmanaged_parts: <_>::default(),
    }
}

fn ask(parts: &[QueuePart], scheduler: &Json, path: &str) -> Bytes {
    queue(parts, scheduler, path, &proto::decode(&QueueInfoTree::request()).unwrap(), Vec::new()).unwrap()
}

fn merged(parts: &[QueuePart], scheduler: &Json, path: &str) -> QueueInfoTree {
    QueueInfoTree::read(&ask(parts, scheduler, path)).unwrap().unwrap()
}

fn statistics(tree: &QueueInfoTree) -> QueueStatisticsProto {
    proto::decode(tree.queue.queue_statistics.as_ref().unwrap()).unwrap()
}

#[test]
fn a_single_real_tree_comes_out_as_it_went_in() {
    let reply = ask(&[recorded_part("3.4.2")], &Json::Null, "root");

    assert_eq!(reply, recordings::reply("3.4.2/getQueueInfo-root-recursive"));
}

#[test]
fn clusters_of_different_versions_list_each_queue_once() {
    let parts = [recorded_part("2.10.2"), recorded_part("3.4.2")];

    let root = merged(&parts, &Json::Null, "root");

    let names = |root: &QueueInfoTree| -> Vec<_> {
        root.all().into_iter().map(|tree| (tree.queue.queue_name.clone(), tree.queue.queue_path.clone())).collect()
    };
    assert_eq!(names(&root), names(&parts[1].root));
    assert_eq!(statistics(&merged(&parts, &Json::Null, "root.prod.etl")).num_apps_running, Some(2));
}

#[test]
fn shares_and_what_is_left_of_them_come_from_the_merged_scheduler_document() {
    let document = r#"{"schedulerInfo":{"queues":{"queue":[{"queueName":"default","capacity":25.0,"usedCapacity":80.0,
        "capacities":{"queueCapacitiesByPartition":[{"effectiveMinResource":{"memory":1000,"vCores":10}}]},
        "resources":{"resourceUsagesByPartition":[{"used":{"memory":800,"vCores":12}}]}}]}}}"#;

    let tree = merged(&["3.4.2"; 2].map(recorded_part), &Json::parse(document).unwrap(), "root.default");

    assert_eq!((tree.queue.capacity, tree.queue.current_capacity), (Some(0.25), Some(0.8)));
    assert_eq!((statistics(&tree).available_memory_mb, statistics(&tree).available_v_cores), (Some(200), Some(0)));
    let default =
        tree.queue.queue_configurations_map.iter().find(|partition| partition.partition_name.is_empty()).unwrap();
    let shares: QueueConfigurationsProto = proto::decode(default.queue_configurations.as_ref().unwrap()).unwrap();
    let guaranteed: yarn::ResourceProto = proto::decode(&shares.effective_min_capacity.unwrap()).unwrap();
    assert_eq!((guaranteed.memory, guaranteed.virtual_cores), (Some(1000), Some(10)));
}
