//! A queue, as one RM with all the members' nodes would describe it.

mod shares;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;
use yarn_api::json::Json;
use yarn_api::proto::yarn::queue_info_proto::State;
use yarn_api::proto::yarn::{GetQueueInfoRequestProto, One, QueueInfoProto};
use yarn_api::proto::{self, Fields, QueueInfoTree};
use yarn_api::queue::is_under;

use super::{MergeResult, union};
use crate::merge::part_counts::PartCounts;
use crate::merge::rest::scheduler::{self, QueueUsers};

pub struct QueuePart {
    pub root: QueueInfoTree,
    /// Those who are active, or may be. The tree has only their number.
    pub active_users: QueueUsers,
    pub unmanaged_parts: Arc<PartCounts>,
}

/// One member's side of a merged queue.
#[derive(Clone, Copy)]
struct MemberQueue<'a> {
    member: &'a QueuePart,
    tree: &'a QueueInfoTree,
}

/// For each part, whether it and another both have active users in the queue at `path`, or in one of its children.
pub fn parts_that_may_share_users(parts: &[QueuePart], path: &str, with_children: bool) -> Vec<bool> {
    let is_shown = |tree: &&QueueInfoTree| tree.path == path || (with_children && is_under(&tree.path, path));
    let mut active_on = HashMap::<&str, Vec<usize>>::new();
    for (index, part) in parts.iter().enumerate() {
        for tree in part.root.all().into_iter().filter(is_shown) {
            if (MemberQueue { member: part, tree }).statistics().num_active_users() > 0 {
                active_on.entry(&tree.path).or_default().push(index);
            }
        }
    }
    let sharing: HashSet<_> = active_on.into_values().filter(|parts| parts.len() > 1).flatten().collect();
    (0..parts.len()).map(|index| sharing.contains(&index)).collect()
}

/// The reply to `query` for the queue at `path`, which lists `apps`. `scheduler` is the members' merged REST document.
pub fn queue(
    parts: &[QueuePart],
    scheduler: &Json,
    path: &str,
    query: &GetQueueInfoRequestProto,
    apps: Vec<Bytes>,
) -> MergeResult {
    let mut sides: Vec<_> = parts.iter().map(|member| MemberQueue { member, tree: &member.root }).collect();
    let mut shares = scheduler::root(scheduler);
    // A plan's default queue has "root" inside its path, in Hadoop 3 only.
    for step in path.split('.').filter(|step| *step != "root") {
        sides = children(&sides).swap_remove(step).unwrap_or_default();
        shares = scheduler::children_by_name(shares).remove(step).unwrap_or(&Json::Null);
    }
    let depth = match (query.include_child_queues(), query.recursive()) {
        (false, _) => 0,
        (true, false) => 1,
        (true, true) => usize::MAX,
    };
    let merged = merge(&sides, shares, parts.len() > 1, depth)?;
    let merged = merged.with(&QueueInfoProto { applications: apps, ..Default::default() })?;
    Ok(proto::encode(&One { item: Some(merged.into_bytes()) }))
}

fn children<'a>(sides: &[MemberQueue<'a>]) -> IndexMap<&'a str, Vec<MemberQueue<'a>>> {
    let below = sides.iter().flat_map(|side| side.tree.children.iter().map(|tree| MemberQueue { tree, ..*side }));
    crate::merge::group(below, |child| child.tree.leaf())
}

fn merge(
    sides: &[MemberQueue],
    shares: &Json,
    several_members: bool,
    depth: usize,
) -> Result<Fields, proto::Malformed> {
    // Where schedulers or versions are mixed, the queue is named as the Capacity Scheduler of Hadoop 3.4 names it.
    let mut by_dialect = sides.to_vec();
    by_dialect.sort_by_key(|side| (side.tree.is_fair(), side.tree.queue.queue_path.is_none()));
    let path =
        by_dialect.first().filter(|side| !side.tree.is_fair() || several_members).map(|side| side.tree.path.clone());

    let mut merged = if several_members { combine(sides, shares)? } else { QueueInfoProto::default() };
    merged.queue_path = path;
    if depth > 0 {
        let below = scheduler::children_by_name(shares);
        for (name, sides) in children(sides) {
            let shares = below.get(name).copied().unwrap_or(&Json::Null);
            merged.child_queues.push(merge(&sides, shares, several_members, depth - 1)?.into_bytes());
        }
    }
    let any_child = QueueInfoProto { child_queues: vec![Bytes::new()], ..Default::default() };
    Fields::first_of(by_dialect.iter().map(|side| &side.tree.bytes))?.without(&any_child)?.with(&merged)
}

fn combine(sides: &[MemberQueue], shares: &Json) -> Result<QueueInfoProto, proto::Malformed> {
    let queues = || sides.iter().map(|side| &side.tree.queue);
    let sum = |field: fn(&QueueInfoProto) -> Option<i64>| queues().filter_map(field).reduce(i64::saturating_add);
    let sum_32 = |field: fn(&QueueInfoProto) -> Option<i32>| queues().filter_map(field).reduce(i32::saturating_add);
    Ok(QueueInfoProto {
        state: queues().any(|queue| queue.state() == State::Running).then_some(State::Running.into()),
        accessible_node_labels: union(queues().flat_map(|queue| queue.accessible_node_labels.clone())),
        max_parallel_apps: queues().filter_map(|queue| queue.max_parallel_apps).max(),
        max_running_app: queues().filter_map(|queue| queue.max_running_app).max(),
        min_resource_v_core: sum_32(|queue| queue.min_resource_v_core),
        min_resource_memory: sum(|queue| queue.min_resource_memory),
        max_resource_v_core: sum_32(|queue| queue.max_resource_v_core),
        max_resource_memory: sum(|queue| queue.max_resource_memory),
        reserved_resource_v_core: sum_32(|queue| queue.reserved_resource_v_core),
        reserved_resource_memory: sum(|queue| queue.reserved_resource_memory),
        steady_fair_share_v_core: sum_32(|queue| queue.steady_fair_share_v_core),
        steady_fair_share_memory: sum(|queue| queue.steady_fair_share_memory),
        ..shares::combine(sides, shares)?
    })
}
