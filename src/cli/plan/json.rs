//! A plan for programs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde_json::{Value, json};
use yarn_sim::capacity::{Queue, Share, Warning};

use super::{Plan, diff};

/// By queue path, then by partition.
type ByQueue<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Value>>;

pub fn write(out: &mut impl Write, plan: &Plan, other: Option<&Plan>) -> io::Result<()> {
    let mut document = report(plan);
    if let Some(other) = other {
        document["diff"] = json!(changes(plan, other));
        document["other"] = report(other);
    }
    writeln!(out, "{document:#}")
}

fn report(plan: &Plan) -> Value {
    let mut queues = ByQueue::new();
    for partition in plan.cluster.partitions.keys() {
        for side @ (queue, _) in plan.shares(partition) {
            queues.entry(&queue.path).or_default().insert(partition, bounds(side));
        }
    }
    // `KIND QUEUE` for Hadoop's own warnings, and the whole message for a misreading.
    let summaries = plan.warnings().map(|Warning { kind, queue, partition, message }| {
        format!("{kind} {}", if partition.is_some() { queue } else { message })
    });
    let details = plan.warnings().map(|Warning { kind, queue, partition, message }| {
        json!({ "kind": kind.to_string(), "queue": queue, "partition": partition, "message": message })
    });
    let left_out = plan.tree.left_out.iter().map(|left_out| {
        let (property, reason) = (&left_out.property, left_out.reason.to_string());
        json!({ "property": property.name, "file": property.file, "line": property.line, "reason": reason })
    });
    json!({
        "queues": queues,
        "warnings": BTreeSet::from_iter(summaries),
        "warning_details": Value::from_iter(details),
        "left_out": Value::from_iter(left_out),
    })
}

fn changes<'a>(before: &'a Plan, after: &'a Plan) -> ByQueue<'a> {
    let mut queues = ByQueue::new();
    for partition in before.cluster.partitions.keys() {
        for (path, change) in diff::changes(before, after, partition) {
            let change = json!({ "before": change.before.map(bounds), "after": change.after.map(bounds) });
            queues.entry(path).or_default().insert(partition, change);
        }
    }
    queues
}

fn bounds((_, share): (&Queue, &Share)) -> Value {
    json!({ "min": share.min, "max": share.max })
}
