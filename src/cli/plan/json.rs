//! A plan for programs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;
use yarn_api::Resource;
use yarn_sim::capacity::{Queue, Share, Warning};

use super::{Plan, diff};

/// By queue path, then by partition.
type ByQueue<'a, T> = BTreeMap<&'a str, BTreeMap<&'a str, T>>;

#[derive(Serialize)]
struct Report<'a> {
    queues: ByQueue<'a, Bounds<'a>>,
    /// `KIND QUEUE` for Hadoop's own warnings, and the whole message for a misreading.
    warnings: BTreeSet<String>,
    warning_details: Vec<Detail<'a>>,
    left_out: Vec<LeftOut<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<ByQueue<'a, Change<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    other: Option<Box<Self>>,
}

#[derive(Serialize)]
struct Bounds<'a> {
    min: &'a Resource,
    max: &'a Resource,
}

#[derive(Serialize)]
struct Change<'a> {
    before: Option<Bounds<'a>>,
    after: Option<Bounds<'a>>,
}

#[derive(Serialize)]
struct Detail<'a> {
    kind: String,
    queue: &'a str,
    partition: Option<&'a str>,
    message: &'a str,
}

#[derive(Serialize)]
struct LeftOut<'a> {
    property: &'a str,
    file: &'a str,
    line: usize,
    reason: String,
}

pub fn write(out: &mut impl Write, plan: &Plan, other: Option<&Plan>) -> io::Result<()> {
    let report = Report {
        diff: other.map(|other| changes(plan, other)),
        other: other.map(|other| Box::new(report(other))),
        ..report(plan)
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

fn report<'a>(plan: &'a Plan) -> Report<'a> {
    let mut queues = ByQueue::new();
    for partition in plan.cluster.partitions.keys() {
        for side @ (queue, _) in plan.shares(partition) {
            queues.entry(&queue.path).or_default().insert(partition, bounds(side));
        }
    }
    let summary = |Warning { kind, queue, partition, message }: &Warning| {
        format!("{kind} {}", if partition.is_some() { queue } else { message })
    };
    let detail = |Warning { kind, queue, partition, message }: &'a Warning| Detail {
        kind: kind.to_string(),
        queue,
        partition: partition.as_deref(),
        message,
    };
    let left_out = plan.tree.left_out.iter().map(|left_out| LeftOut {
        property: &left_out.property.name,
        file: &left_out.property.file,
        line: left_out.property.line,
        reason: left_out.reason.to_string(),
    });
    Report {
        queues,
        warnings: plan.warnings().map(summary).collect(),
        warning_details: plan.warnings().map(detail).collect(),
        left_out: left_out.collect(),
        diff: None,
        other: None,
    }
}

fn changes<'a>(before: &'a Plan, after: &'a Plan) -> ByQueue<'a, Change<'a>> {
    let mut queues = ByQueue::new();
    for partition in before.cluster.partitions.keys() {
        for (path, change) in diff::changes(before, after, partition) {
            let change = Change { before: change.before.map(bounds), after: change.after.map(bounds) };
            queues.entry(path).or_default().insert(partition, change);
        }
    }
    queues
}

fn bounds<'a>((_, share): (&Queue, &'a Share)) -> Bounds<'a> {
    Bounds { min: &share.min, max: &share.max }
}
