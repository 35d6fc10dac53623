use serde_json::Value;
use yarn_api::json::Json;
use yarn_api::rest::Shape;

use super::{Part, SizeSource, Sizes, merge, queue_paths, size_source};
use crate::merge::rest::cluster_metrics;

/// How far a merged figure may be from the one big cluster's, by the field that holds it. The rest must be equal.
const TOLERANCES: &[(f64, &[&str])] = &[
    // Each member rounds its own limit up to whole containers, and grants each user at least one.
    (0.18, &["userAMResourceLimit", "userAmLimit", "userResourceLimit", "users/amLimit"]),
    (0.36, &["amMaxResources"]),
    // Rounding to whole megabytes and cores.
    (0.02, &["minEffectiveCapacity", "effectiveMinResource", "AMResourceLimit", "amLimit"]),
    (0.02, &["usedCapacity", "steadyFairResources", "fairResources"]),
    (2e-6, &["absoluteUsedCapacity", "maxResources"]),
];
/// Clocks, and what happened last.
const INCOMPARABLE: [&str; 2] = ["health", "rmSchedulerBusyPercent"];
const LIST_KEYS: [&str; 7] =
    ["queueName", "partitionName", "username", "name", "accessType", "operation", "resourceName"];

fn open<'a>(root: &'static str, text: &'a str) -> Json<'a> {
    Shape::Wrapped(root).open(text.as_bytes()).unwrap()
}

fn part(text: &str) -> Part<'_> {
    Part { document: Shape::Wrapped("scheduler").open_folded(text.as_bytes()).unwrap(), sizes: Sizes::new() }
}

fn value(json: &Json) -> Value {
    serde_json::from_str(&json.to_string()).unwrap()
}

fn compare(path: &str, merged: &Value, whole: &Value, differences: &mut Vec<String>) {
    match (merged, whole) {
        (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
            for (key, theirs) in theirs.iter().filter(|(key, _)| !INCOMPARABLE.contains(&key.as_str())) {
                compare(&format!("{path}/{key}"), &ours[key], theirs, differences);
            }
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            let name = |item: &Value| LIST_KEYS.iter().find_map(|key| item.get(key)).unwrap_or(item).to_string();
            for item in theirs {
                let ours = ours.iter().find(|ours| name(ours) == name(item)).unwrap_or(&Value::Null);
                compare(&format!("{path}[{}]", name(item)), ours, item, differences);
            }
        }
        (Value::Number(ours), Value::Number(theirs)) if ours.is_f64() == theirs.is_f64() => {
            let names = |fields: &str| fields.split('/').all(|field| path.split(['/', '[']).any(|step| step == field));
            let tolerance =
                TOLERANCES.iter().find(|(_, fields)| fields.iter().copied().any(names)).map_or(0.0, |rule| rule.0);
            let (ours, theirs) = (ours.as_f64().unwrap(), theirs.as_f64().unwrap());
            if (ours - theirs).abs() > tolerance * theirs {
                differences.push(format!("{path}: {ours} for {theirs}"));
            }
        }
        _ if merged != whole => {
            differences.push(format!("{path}: {:.200} for {:.200}", merged.to_string(), whole.to_string()))
        }
        _ => {}
    }
}

#[track_caller]
fn assert_merges_into(merged: &Json, whole: &Json) {
    let mut differences = Vec::new();
    compare("", &value(merged), &value(whole), &mut differences);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn two_real_clusters_merge_into_the_one_that_has_the_nodes_and_jobs_of_both() {
    for scheduler in ["capacity", "fair"] {
        let read =
            |route| ["a", "b", "whole"].map(|name| recordings::rest(&format!("merge/{scheduler}-{name}-{route}.json")));

        let [a, b, whole] = read("metrics");
        let merged = cluster_metrics(&[open("clusterMetrics", &a), open("clusterMetrics", &b)]);
        assert_merges_into(&merged, &open("clusterMetrics", &whole));

        let [a, b, whole] = read("scheduler");
        assert_merges_into(&merge(vec![part(&a), part(&b)]), &open("scheduler", &whole));
        assert_merges_into(&merge(vec![part(&b), part("null"), part(&a)]), &open("scheduler", &whole));
    }
}

#[test]
fn one_members_tree_is_left_as_it_is() {
    let text = recordings::rest("3.3.6/scheduler.json");
    assert_eq!(merge(vec![part("{}"), part(&text)]), part(&text).document);
}

#[test]
fn hadoop_2_is_weighed_by_its_nodes() {
    let [old, nodes, new] =
        ["2.10.2/scheduler", "2.10.2/nodes", "3.4.2/scheduler"].map(|name| recordings::rest(&format!("{name}.json")));
    assert_eq!([&old, &new].map(|text| size_source(&part(text).document)), [Some(SizeSource::Nodes), None]);
    let old =
        Part { sizes: yarn_api::rest::resource::partition_sizes(open("nodes", &nodes).list("node")), ..part(&old) };

    let merged = merge(vec![old, part(&new)]);

    let root = &value(&merged)["schedulerInfo"];
    let default = &root["queues"]["queue"][0];
    assert_eq!((&default["queuePath"], &default["capacity"]), (&"root.default".into(), &40.0.into()));
    assert_eq!(default["minEffectiveCapacity"]["memory"], 2 * 54067);
    assert!((default["usedCapacity"].as_f64().unwrap() - 1.893_946).abs() < 1e-4, "{}", default["usedCapacity"]);
    assert!(root["health"]["operationsInfo"].is_array());
    assert_eq!(queue_paths(&merged).iter().count(), queue_paths(&part(&new).document).iter().count());
}

#[test]
fn a_queue_that_one_member_lacks_has_no_share_of_that_member() {
    let text = recordings::rest("3.4.2/scheduler.json");
    let renamed = text.replace("root.locked", "root.other").replace(r#""locked""#, r#""other""#);

    let merged = value(&merge(vec![part(&text), part(&renamed)]));

    let queues = merged["schedulerInfo"]["queues"]["queue"].as_array().unwrap();
    let shares: Vec<_> = queues
        .iter()
        .map(|queue| (queue["queueName"].as_str().unwrap(), queue["capacity"].as_f64().unwrap()))
        .collect();
    assert_eq!(shares, [("default", 40.0), ("locked", 5.0), ("plan", 10.0), ("prod", 40.0), ("other", 5.0)]);
    assert!(queues[0].get("queues").is_none());
}

#[test]
fn folded_trees_merge_as_whole_ones_do() {
    let names = [
        "3.4.2/scheduler",
        "3.3.6/scheduler",
        "3.4.2-fair/scheduler",
        "merge/capacity-a-scheduler",
        "merge/fair-a-scheduler",
    ];
    let texts = names.map(|name| recordings::rest(&format!("{name}.json")));
    let whole = |text| Part { document: open("scheduler", text), sizes: Sizes::new() };
    for (a, b) in texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b))) {
        assert!(
            merge(vec![part(a), part(b), part(a)]).to_string() == merge(vec![whole(a), whole(b), whole(a)]).to_string()
        );
    }
}
