//! The figures of a merged queue. Its shares are those of the merged `scheduler` document, since RPC tells neither a
//! member's size, nor its resource calculator, nor a queue's use of one partition.

use std::collections::HashSet;

use bytes::Bytes;
use yarn_api::json::Json;
use yarn_api::proto::yarn::queue_info_proto::QueueConfigurationsMapProto;
use yarn_api::proto::yarn::resource_proto::ResourceInformationProto;
use yarn_api::proto::yarn::{self, QueueConfigurationsProto, QueueInfoProto, QueueStatisticsProto};
use yarn_api::proto::{self, Fields, Malformed};
use yarn_api::rest::resource;
use yarn_api::{Combine, Resource};

use super::MemberQueue;
use crate::merge::rest::scheduler;
use crate::merge::rpc::resources::combine_encoded;
use crate::merge::rpc::{MergeResult, changed, decode_all, union};

impl MemberQueue<'_> {
    pub(super) fn statistics(&self) -> QueueStatisticsProto {
        self.tree.queue.queue_statistics.as_ref().and_then(|it| proto::decode(it).ok()).unwrap_or_default()
    }
}

/// `merged` is the queue in the merged `scheduler` document. What that lacks stays as the first member has it.
pub(super) fn combine(queues: &[MemberQueue], merged: &Json) -> Result<QueueInfoProto, Malformed> {
    let partitions = union(configurations(queues).map(|each| &each.partition_name)).into_iter().map(|name| {
        Ok(QueueConfigurationsMapProto {
            partition_name: name.clone(),
            queue_configurations: Some(partition(queues, merged, name)?),
        })
    });
    // The Fair Scheduler's tree has no percentages. Over RPC it gives them by the instantaneous fair share.
    let memory = |key| merged.get(key).get("memory").as_f64();
    let ratio = |part, whole| {
        memory(part).zip(memory(whole)).map(|(part, whole)| if whole > 0.0 { (part / whole) as f32 } else { 0.0 })
    };
    Ok(QueueInfoProto {
        capacity: fraction(merged, "capacity").or_else(|| ratio("fairResources", "clusterResources")),
        maximum_capacity: fraction(merged, "maxCapacity"),
        current_capacity: fraction(merged, "usedCapacity").or_else(|| ratio("usedResources", "fairResources")),
        weight: merged.get("weight").as_f64().map(|weight| weight as f32),
        queue_statistics: statistics(queues, merged)?,
        queue_configurations_map: partitions.collect::<Result<_, Malformed>>()?,
        ..Default::default()
    })
}

fn configurations<'a>(queues: &[MemberQueue<'a>]) -> impl Iterator<Item = &'a QueueConfigurationsMapProto> {
    queues.iter().flat_map(|side| &side.tree.queue.queue_configurations_map)
}

fn fraction(record: &Json, percentage: &str) -> Option<f32> {
    record.get(percentage).as_f64().map(|percent| (percent / 100.0) as f32)
}

fn capacities<'q, 'a>(queue: &'q Json<'a>, partition: &str) -> &'q Json<'a> {
    scheduler::partitions(queue).find(|record| record.get("partitionName").text() == partition).unwrap_or(&Json::Null)
}

fn partition(queues: &[MemberQueue], merged: &Json, name: &str) -> MergeResult {
    let listed = configurations(queues).filter(|each| each.partition_name == name);
    let encoded: Vec<_> = listed.filter_map(|each| each.queue_configurations.clone()).collect();
    let (each, record) = (decode_all::<QueueConfigurationsProto>(&encoded)?, capacities(merged, name));
    let sum = |field: fn(&QueueConfigurationsProto) -> Option<Bytes>| {
        let amounts: Vec<_> = each.iter().filter_map(field).collect();
        (!amounts.is_empty()).then(|| combine_encoded(&amounts, Combine::Add)).transpose()
    };
    let effective = |field: fn(&QueueConfigurationsProto) -> Option<Bytes>, key| {
        let own = each.iter().find_map(field).filter(|_| !record.get(key).is_empty());
        own.map(|own| in_units_of(&own, &resource::read(record.get(key)))).transpose()
    };
    let shares = QueueConfigurationsProto {
        capacity: fraction(record, "capacity"),
        absolute_capacity: fraction(record, "absoluteCapacity"),
        max_capacity: fraction(record, "maxCapacity"),
        absolute_max_capacity: fraction(record, "absoluteMaxCapacity"),
        max_am_percentage: fraction(record, "maxAMLimitPercentage"),
        effective_min_capacity: effective(|shares| shares.effective_min_capacity.clone(), "effectiveMinResource")?,
        effective_max_capacity: effective(|shares| shares.effective_max_capacity.clone(), "effectiveMaxResource")?,
        configured_min_capacity: sum(|shares| shares.configured_min_capacity.clone())?,
        configured_max_capacity: sum(|shares| shares.configured_max_capacity.clone())?,
    };
    changed(&encoded, &shares)
}

fn in_units_of(message: &Bytes, resource: &Resource) -> MergeResult {
    let amounts =
        decode_all::<ResourceInformationProto>(&proto::decode::<yarn::ResourceProto>(message)?.resource_value_map)?;
    let units = amounts.into_iter().map(|amount| (amount.key, amount.units.unwrap_or_default())).collect();
    Ok(proto::encode(&yarn::ResourceProto::in_units(resource, &units)))
}

/// Each user once. One whose name is unknown counts as a user of that member alone.
fn active_users(queues: &[MemberQueue]) -> Option<i64> {
    let (mut sum, mut unnamed, mut named) = (None, 0_i64, HashSet::new());
    for side in queues {
        let Some(count) = side.statistics().num_active_users else { continue };
        let names = side.member.active_users.get(&side.tree.path).filter(|_| count > 0);
        sum = Some(count.saturating_add(sum.unwrap_or(0)));
        unnamed = unnamed.saturating_add(count.saturating_sub(names.map_or(0, |names| names.len() as i64)).max(0));
        named.extend(names.into_iter().flatten());
    }
    Some(sum?.min(unnamed.saturating_add(named.len() as i64)))
}

fn statistics(queues: &[MemberQueue], merged: &Json) -> Result<Option<Bytes>, Malformed> {
    let without_parts = |side: &MemberQueue| {
        let counts = side.member.unmanaged_parts.subtracted_from(&side.statistics(), &side.tree.path);
        side.tree.queue.queue_statistics.clone().map(|own| changed(&[own], &counts))
    };
    let encoded: Vec<_> = queues.iter().filter_map(without_parts).collect::<Result<_, _>>()?;
    if encoded.is_empty() {
        return Ok(None);
    }
    // What a queue takes beyond its share on one member comes out of what it has left on another.
    let (guarantee, used) = (capacities(merged, "").get("effectiveMinResource"), scheduler::used(merged, ""));
    let available = |key, name| Some(guarantee.get(key).as_i64()?.saturating_sub(used.as_ref()?.get(name)).max(0));
    let corrected = QueueStatisticsProto {
        num_active_users: active_users(queues),
        available_memory_mb: available("memory", Resource::MEMORY),
        available_v_cores: available("vCores", Resource::VCORES),
        ..Default::default()
    };
    Ok(Some(Fields::sum(&encoded)?.with(&corrected)?.into_bytes()))
}
