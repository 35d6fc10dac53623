//! Answers recorded from Hadoop 3.4.2's own scheduler.

use std::collections::BTreeMap;

use serde::Deserialize;
use yarn_api::Resource;

use super::*;

#[derive(Deserialize)]
struct Case {
    name: String,
    properties: BTreeMap<String, String>,
    cluster: BTreeMap<String, Resource>,
    /// Absent if Hadoop refuses the file.
    queues: Option<Figures>,
}

type Figures = BTreeMap<String, BTreeMap<String, Bounds>>;

#[derive(Debug, Deserialize, PartialEq)]
struct Bounds {
    min: Resource,
    max: Resource,
}

fn figures(case: &Case) -> Result<Figures, Refusal> {
    let properties: Vec<_> = case.properties.iter().map(|(name, value)| Property::new(name, value)).collect();
    let cluster = Cluster::new(case.cluster.clone());
    let types: Vec<_> = cluster.total.iter().map(|(name, _)| name.to_owned()).collect();
    let tree = Tree::read(&properties, &types)?;
    let allotment = tree.allot(&cluster);
    let bounds = |id, partition: &String| {
        let Share { min, max, .. } = allotment.share(id, partition).clone();
        (partition.clone(), Bounds { min, max })
    };
    let by_partition = |id| case.cluster.keys().map(|partition| bounds(id, partition)).collect();
    Ok(tree.queues.iter().enumerate().map(|(id, queue)| (queue.path.clone(), by_partition(id))).collect())
}

#[test]
fn every_recorded_answer_is_met_to_the_unit() {
    let recorded = recordings::text("capacity.jsonl");
    assert_eq!(recorded.lines().count(), 40);
    for line in recorded.lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let figures = figures(&case);
        assert_eq!(figures.as_ref().ok(), case.queues.as_ref(), "{}: {figures:?}", case.name);
    }
}
