use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use yarn_api::Records;
use yarn_api::json::Json;
use yarn_api::rest::{Element, list};

use super::*;
use crate::merge::{MergedList, apps, nodes};

type Merge = for<'a> fn(&[Json<'a>]) -> Json<'a>;

fn merged(merge: Merge, parts: &[Value]) -> Value {
    let texts: Vec<_> = parts.iter().map(Value::to_string).collect();
    let parts: Vec<_> = texts.iter().map(|text| Json::parse(text).unwrap()).collect();
    serde_json::from_str(&merge(&parts).to_string()).unwrap()
}

fn scan<E: Element>(elements: &[Value]) -> Records<E> {
    list::scan(json!({ E::KEYS[0]: { E::KEYS[1]: elements } }).to_string().into()).unwrap().into()
}

fn elements<E: Element>(merged: &MergedList<E>) -> Vec<Value> {
    let document: Value = serde_json::from_slice(&list::write(merged.records()).to_bytes()).unwrap();
    document[E::KEYS[0]][E::KEYS[1]].as_array().cloned().unwrap_or_default()
}

fn joined(parts: &[Vec<Value>], partial_reports: bool) -> Vec<Value> {
    elements(&apps::merged(parts.iter().map(|part| scan(part)), partial_reports, add_usage))
}

fn part(sequence: u32, name: &str, unmanaged: bool) -> Value {
    json!({ "id": format!("application_1_{sequence:04}"), "name": name, "unmanagedApplication": unmanaged })
}

fn using(mut part: Value, containers: i64, reserved_mb: i64) -> Value {
    part["runningContainers"] = containers.into();
    part["reservedMB"] = reserved_mb.into();
    part
}

#[test]
fn node_counts_of_one_and_two_give_three() {
    let counts = |count: i64| -> Value {
        let kinds = ["total", "active", "decommissioned", "lost", "rebooted", "unhealthy"];
        kinds.iter().map(|kind| (format!("{kind}Nodes"), count)).collect()
    };
    assert_eq!(merged(cluster_metrics, &[counts(1), counts(2)]), counts(3));
}

#[test]
fn sums_saturate_at_no_limit() {
    for limit in [i64::MAX, i32::MAX.into()] {
        assert_eq!(merged(cluster_metrics, &[json!({ "totalMB": limit }), json!({ "totalMB": 5 })])["totalMB"], limit);
    }
}

#[test]
fn utilisation_is_weighted_by_size_and_stays_an_integer() {
    let parts =
        [json!({ "totalMB": 100, "utilizedMBPercent": 10 }), json!({ "totalMB": 300, "utilizedMBPercent": 51 })];
    assert_eq!(merged(cluster_metrics, &parts)["utilizedMBPercent"], json!(41));
}

#[test]
fn every_merge_tolerates_a_part_that_is_empty_or_null() {
    let cases: [(Merge, Value); 8] = [
        (cluster_metrics, json!({ "totalMB": 1, "crossPartitionMetricsAvailable": true })),
        (statistics, json!({ "statItem": [{ "state": "NEW", "type": "*", "count": 1 }] })),
        (reservations, json!({ "reservations": [{ "user": "a" }] })),
        (scheduler_overview, json!({ "schedulingResourceType": "vcores" })),
        (queue_access, json!({ "allowed": "false" })),
        (labels, json!({ "nodeLabelInfo": [{ "name": "x" }] })),
        (
            node_to_labels,
            json!({ "nodeToLabels": { "entry": [{ "key": "n:1", "value": { "nodeLabelInfo": [{ "name": "x" }] } }] } }),
        ),
        (
            label_mappings,
            json!({ "labelsToNodes": { "entry": [{ "key": { "name": "x" }, "value": { "nodes": ["n:1"] } }] } }),
        ),
    ];
    for (merge, whole) in cases {
        let first_key = whole.as_object().unwrap().keys().next().unwrap();
        for empty in [json!(null), json!({}), json!(""), json!({ first_key: null })] {
            if whole.get("allowed").is_none() && whole.get("totalMB").is_none() || empty.get(first_key).is_none() {
                assert_eq!(merged(merge, &[empty.clone(), whole.clone(), empty.clone()]), whole, "beside {empty}");
            }
            assert!(merged(merge, &[empty]).is_object());
        }
        assert!(merged(merge, &[]).is_object());
    }
}

#[test]
fn managed_parts_absorb_the_unmanaged_parts_of_their_ids() {
    let plain = [
        vec![part(1, "first", false), part(2, "UnmanagedAM-2", true)],
        vec![part(1, "UnmanagedAM-1", true), part(2, "second", false)],
    ];
    let with_usage = plain.clone().map(|parts| parts.into_iter().map(|part| using(part, 1, 2)).collect());

    assert_eq!(joined(&plain, false), [part(1, "first", false), part(2, "second", false)]);
    assert_eq!(
        joined(&with_usage, false),
        [using(part(1, "first", false), 2, 4), using(part(2, "second", false), 2, 4)]
    );
}

#[test]
fn unmanaged_parts_add_up_to_a_partial_report_only_when_those_are_on() {
    let parts = [vec![using(part(1, "a", true), 1, 2)], vec![using(part(1, "b", true), 1, 2)]];

    assert_eq!(joined(&parts, true), [using(part(1, "Partial Report application_1_0001", true), 2, 4)]);
    assert_eq!(joined(&parts, false), [Value::Null; 0]);
}

#[test]
fn a_lone_unmanaged_application_is_listed_unless_its_name_marks_it_as_a_part() {
    let parts = [vec![part(1, "mine", true), part(2, "UnmanagedAM", true), part(3, "UnmanagedAM-x", true)]];

    assert_eq!(joined(&parts, false), parts[0][..2]);
    assert_eq!(joined(&parts, true), parts[0]);
}

#[test]
fn usage_that_an_rm_hides_or_lacks_adds_nothing() {
    let parts = [vec![using(part(1, "job", false), 3, -1)], vec![using(part(1, "UnmanagedAM", true), -1, -1)]];
    assert_eq!(joined(&parts, false), [using(part(1, "job", false), 3, -1)]);
}

#[test]
fn a_map_of_repeated_keys_is_added_entry_by_entry() {
    let document = |unmanaged: bool| {
        let map = ["memory-mb", "vcores"].map(|name| format!(r#""entry":{{"key":"{name}","value":"2"}}"#)).join(",");
        let element =
            format!(r#"{{"id":"application_1_1","unmanagedApplication":{unmanaged},"resourceSecondsMap":{{{map}}}}}"#);
        format!(r#"{{"apps":{{"app":[{element}]}}}}"#)
    };
    let lists = [false, true].map(|unmanaged| list::scan(document(unmanaged).into()).unwrap().into());

    let body = list::write(apps::merged(lists, false, add_usage).records());

    assert_eq!(body.to_bytes(), document(false).replace(r#""2""#, r#""4""#));
}

#[test]
fn label_lists_are_united_and_their_partitions_added() {
    let label = |name: &str, memory: &str| json!({ "name": name, "partitionInfo": { "resourceAvailable": { "memory": memory } } });
    let parts =
        [json!({ "nodeLabelInfo": label("x", "1") }), json!({ "nodeLabelInfo": [label("y", "5"), label("x", "2")] })];

    assert_eq!(merged(labels, &parts), json!({ "nodeLabelInfo": [label("x", "3"), label("y", "5")] }));
}

#[test]
fn node_to_label_maps_are_united() {
    let entry = |node: &str, label: &str| json!({ "key": node, "value": { "nodeLabelInfo": { "name": label } } });
    let parts = [entry("a:1", "x"), entry("b:1", "y")].map(|entry| json!({ "nodeToLabels": { "entry": entry } }));

    assert_eq!(merged(node_to_labels, &parts)["nodeToLabels"]["entry"], json!([entry("a:1", "x"), entry("b:1", "y")]));
}

#[test]
fn a_label_on_nodes_of_two_members_lists_all_those_nodes() {
    let mapping = |nodes: Value| json!({ "labelsToNodes": { "entry": [{ "key": { "name": "x" }, "value": { "nodes": nodes } }] } });

    assert_eq!(
        merged(label_mappings, &[mapping(json!("a:1")), mapping(json!(["b:1", "c:1"]))]),
        mapping(json!(["a:1", "b:1", "c:1"]))
    );
}

#[test]
fn reservations_are_concatenated_in_member_order() {
    let [a, b, c] = ["z", "a", "m"].map(|id| json!({ "reservation-id": id }));
    let parts = [json!({ "reservations": a }), json!({ "reservations": [b, c] })];

    assert_eq!(merged(reservations, &parts)["reservations"], json!([a, b, c]));
}

#[test]
fn statistics_add_up_by_state_and_type() {
    let item = |state: &str, kind: &str, count: i64| json!({ "state": state, "type": kind, "count": count });
    let parts =
        [json!({ "statItem": [item("NEW", "a", 1), item("NEW", "b", 1)] }), json!({ "statItem": item("NEW", "b", 2) })];

    assert_eq!(merged(statistics, &parts)["statItem"], json!([item("NEW", "a", 1), item("NEW", "b", 3)]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn lists_that_are_split_among_members_merge_back_into_the_whole(homes in prop::collection::vec(0..4_usize, 0..30)) {
        let (mut applications, mut nodes_of) = (vec![vec![]; 4], vec![vec![]; 4]);
        for (sequence, home) in (0..).zip(homes) {
            applications[home].push(part(sequence, "job \"\\ é", false));
            nodes_of[home].push(json!({ "id": format!("n:{sequence}") }));
        }
        let lists: Vec<_> = nodes_of.iter().map(|part| ("m".parse().unwrap(), scan(part))).collect();

        prop_assert_eq!(joined(&applications, false), applications.concat());
        prop_assert_eq!(elements(&nodes::merge(lists, &[])), nodes_of.concat());
    }

    #[test]
    fn the_order_of_members_does_not_change_the_metrics(sizes in prop::collection::vec((0..1_i64 << 30, 0..=100_i64), 1..6)) {
        let metrics = |&(size, percent): &(i64, i64)| json!({ "totalMB": size, "utilizedMBPercent": percent, "rmSchedulerBusyPercent": percent });
        let (forward, backward): (Vec<_>, Vec<_>) = (sizes.iter().map(metrics).collect(), sizes.iter().rev().map(metrics).collect());

        prop_assert_eq!(merged(cluster_metrics, &forward), merged(cluster_metrics, &backward));
    }
}

#[test]
fn a_record_with_endless_keys_is_cut() {
    let endless = Value::Object((0..100_000).map(|key| (format!("k{key}"), json!(1))).collect());

    assert_eq!(merged(cluster_metrics, &[endless, json!({})]).as_object().unwrap().len(), 1024);
}
