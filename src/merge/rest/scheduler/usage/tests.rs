use serde_json::{Value, json};
use yarn_api::rest::{Shape, list};

use super::*;

fn usage(members: &[(&str, &str)], applications: &[&str]) -> Value {
    let mut holdings = Holdings::default();
    applications
        .iter()
        .for_each(|report| holdings.add(&list::scan_one(format!(r#"{{"app":{report}}}"#).into()).unwrap()));
    let members: Vec<_> = members.iter().map(|(name, file)| (name.parse().unwrap(), recordings::rest(file))).collect();
    let parts = members.iter().map(|(name, text)| {
        let document = Shape::Wrapped("scheduler").open(text.as_bytes()).unwrap();
        (name, Part { document, sizes: BTreeMap::new() }, &holdings)
    });
    serde_json::to_value(queue_usage(parts)).unwrap()
}

fn queues(queue: &Value) -> BTreeMap<&str, &Value> {
    let below = queue["queues"].as_array().unwrap().iter().flat_map(queues);
    below.chain([(queue["path"].as_str().unwrap(), queue)]).collect()
}

fn used_mb(parts: &Value) -> i64 {
    parts.as_object().unwrap().values().map(|part| part["used"]["memory-mb"].as_i64().unwrap()).sum()
}

#[test]
fn users_and_partitions_roll_up_to_root() {
    let root = usage(&[("east", "3.4.2/scheduler.json")], &[]);

    assert_eq!(root["applications"], 8);
    assert_eq!(root["used"]["memory-mb"], 39936);
    assert_eq!(root["partitions"]["ssd"]["used"]["memory-mb"], 24576);
    assert_eq!(root["pending"]["memory-mb"], 17408);
    assert_eq!(root["users"]["alice"]["applications"], 5);
    assert_eq!(queues(&root)["root.prod"]["users"]["carol"]["members"]["east"]["used"]["memory-mb"], 17408);
}

#[test]
fn two_clusters_read_like_the_one_that_holds_both() {
    let merged = usage(&[("a", "merge/capacity-a-scheduler.json"), ("b", "merge/capacity-b-scheduler.json")], &[]);
    let whole = usage(&[("whole", "merge/capacity-whole-scheduler.json")], &[]);

    assert!(queues(&merged).keys().eq(queues(&whole).keys()));
    for (queue, expected) in queues(&merged).into_values().zip(queues(&whole).into_values()) {
        for key in ["applications", "containers", "used", "pending", "state"] {
            assert_eq!(queue[key], expected[key], "{key} of {}", queue["path"]);
        }
        for split in ["members", "partitions", "users"] {
            assert_eq!(queue["used"]["memory-mb"], used_mb(&queue[split]), "{split} of {}", queue["path"]);
        }
    }
    assert!(used_mb(&merged["users"]) > 0);
}

#[test]
fn a_fair_members_users_come_from_its_applications() {
    let running = r#"{"queue":"root.etl","user":"carol","allocatedMB":13312,"allocatedVCores":4}"#;
    let waiting = r#"{"queue":"root.prod.bi","user":"carol","allocatedMB":-1,"allocatedVCores":-1}"#;

    let root = usage(&[("fair", "3.4.2-fair/scheduler.json")], &[running, waiting]);

    assert_eq!(root["used"], json!({"memory-mb": 39936, "vcores": 12}));
    assert_eq!(root["users"]["carol"]["applications"], 2);
    assert_eq!(root["users"]["carol"]["used"], json!({"memory-mb": 13312, "vcores": 4}));
    assert_eq!(queues(&root)["root.prod"]["users"]["carol"]["applications"], 1);
}
