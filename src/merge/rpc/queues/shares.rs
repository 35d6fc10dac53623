//! The arithmetic of a merged queue.

use std::collections::HashSet;

use bytes::Bytes;

use super::Side;
use crate::merge::rpc::resources::combine_encoded;
use crate::merge::rpc::{Merged, union};
use crate::merge::weighted_mean;
use crate::model::{Combine, Resource};
use crate::wire::proto::yarn::queue::Partition;
use crate::wire::proto::yarn::{self, Queue, QueueShares, QueueStatistics};
use crate::wire::proto::{self, Fields, Malformed};

const DEFAULT_PARTITION: &str = "";

/// The members' sides of a queue, of its parent and of the root. A member that lacks the queue counts as 0.
#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    pub roots: &'a [Side<'a>],
    pub parents: &'a [Side<'a>],
    pub sides: &'a [Side<'a>],
}

/// Reads the memory that a queue is guaranteed in a partition, or the most that it may have.
type Measure<'a> = fn(&Side<'a>, &str) -> f64;

impl Side<'_> {
    fn encoded_shares(&self, partition: &str) -> Option<&Bytes> {
        self.tree.queue.partitions.iter().find(|each| each.name == partition)?.shares.as_ref()
    }

    fn shares(&self, partition: &str) -> QueueShares {
        self.encoded_shares(partition).and_then(|shares| proto::decode(shares).ok()).unwrap_or_default()
    }

    pub(super) fn statistics(&self) -> QueueStatistics {
        self.tree.queue.statistics.as_ref().and_then(|statistics| proto::decode(statistics).ok()).unwrap_or_default()
    }

    /// An effective amount, or where the member reports none, `share` of its total.
    fn amount(&self, partition: &str, name: &str, effective: Option<Bytes>, share: f32) -> f64 {
        match effective.and_then(|effective| proto::decode::<yarn::Resource>(&effective).ok()) {
            Some(effective) => Resource::from(&effective).get(name) as f64,
            None if partition == DEFAULT_PARTITION => self.member.total.get(name) as f64 * finite(share),
            None => 0.0,
        }
    }

    fn guaranteed(&self, partition: &str, name: &str) -> f64 {
        let shares = self.shares(partition);
        let share = if self.tree.is_fair() { self.tree.queue.capacity() } else { shares.absolute_capacity() };
        self.amount(partition, name, shares.effective_min, share)
    }

    fn min_mb(&self, partition: &str) -> f64 {
        self.guaranteed(partition, Resource::MEMORY)
    }

    fn max_mb(&self, partition: &str) -> f64 {
        let shares = self.shares(partition);
        let share = if self.tree.is_fair() { 1.0 } else { shares.absolute_max_capacity() };
        let most = self.amount(partition, Resource::MEMORY, shares.effective_max, share);
        self.tree.queue.max_mb.filter(|limit| *limit > 0).map_or(most, |limit| most.min(limit as f64))
    }
}

fn finite(share: f32) -> f64 {
    if share.is_finite() { share.into() } else { 0.0 }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

impl<'a> Level<'a> {
    /// The queue's share of `whole`. A setting that all members agree on stays as it is.
    fn share(
        self,
        whole: &[Side<'a>],
        partition: &str,
        measure: Measure<'a>,
        setting: impl Fn(&Side) -> Option<f32>,
    ) -> Option<f32> {
        let first = self.sides.iter().find_map(&setting)?;
        let agreed = self.sides.len() == whole.len() && self.sides.iter().all(|side| setting(side) == Some(first));
        let sum = |sides: &[Side<'a>]| sides.iter().map(|side| measure(side, partition)).sum();
        Some(ratio(sum(self.sides), sum(whole)).filter(|_| !agreed).map_or(first, |share| share as f32))
    }

    fn mean(self, weight: impl Fn(&Side) -> f64, value: impl Fn(&Side) -> Option<f32>) -> Option<f32> {
        let values: Vec<_> = self.sides.iter().filter_map(|side| Some((finite(value(side)?), weight(side)))).collect();
        (!values.is_empty()).then(|| weighted_mean(values.into_iter()) as f32)
    }

    fn partition(self, name: &str) -> Merged {
        let share = |whole, measure, setting: fn(&QueueShares) -> Option<f32>| {
            self.share(whole, name, measure, |side| setting(&side.shares(name)))
        };
        let sum = |field: fn(QueueShares) -> Option<Bytes>, fallback: Option<Measure<'a>>| {
            let listed: Vec<_> = self.sides.iter().filter_map(|side| field(side.shares(name))).collect();
            if listed.is_empty() {
                return Ok(None);
            }
            let unlisted = self.sides.iter().filter(|side| field(side.shares(name)).is_none());
            let derived = unlisted.filter_map(|side| {
                let (mb, total) = (fallback?(side, name), &side.member.total);
                let vcores = total.vcores() as f64 * ratio(mb, total.memory_mb() as f64)?;
                Some(proto::encode(&yarn::Resource::from(&Resource::new(mb.round() as i64, vcores as i64))))
            });
            combine_encoded(&listed.into_iter().chain(derived).collect::<Vec<_>>(), Combine::Add).map(Some)
        };
        let shares = QueueShares {
            capacity: share(self.parents, Side::min_mb, |shares| shares.capacity),
            absolute_capacity: share(self.roots, Side::min_mb, |shares| shares.absolute_capacity),
            max_capacity: share(self.parents, Side::max_mb, |shares| shares.max_capacity),
            absolute_max_capacity: share(self.roots, Side::max_mb, |shares| shares.absolute_max_capacity),
            max_master_share: self.mean(|side| side.min_mb(name), |side| side.shares(name).max_master_share),
            effective_min: sum(|shares| shares.effective_min, Some(Side::min_mb))?,
            effective_max: sum(|shares| shares.effective_max, Some(Side::max_mb))?,
            configured_min: sum(|shares| shares.configured_min, None)?,
            configured_max: sum(|shares| shares.configured_max, None)?,
        };
        Ok(Fields::first_of(self.sides.iter().filter_map(|side| side.encoded_shares(name)))?
            .with(&shares)?
            .into_bytes())
    }

    /// The mean by guaranteed memory is exact where memory alone counts. Where a member's own figure is its share of
    /// cores, the dominant resource counts, and that may be another one for the whole.
    fn used_capacity(self) -> Option<f32> {
        let used = |sides: &[Side], name: &str, allocated: fn(&QueueStatistics) -> i64| {
            let allocated = sides.iter().map(|side| allocated(&side.statistics()) as f64).sum();
            ratio(allocated, sides.iter().map(|side| side.guaranteed(DEFAULT_PARTITION, name)).sum()).unwrap_or(0.0)
        };
        let memory = |sides: &[Side]| used(sides, Resource::MEMORY, QueueStatistics::allocated_mb);
        let dominant =
            |sides: &[Side]| memory(sides).max(used(sides, Resource::VCORES, QueueStatistics::allocated_vcores));
        // Statistics span all partitions, so with labels in use they explain nobody's figure.
        let explains = |rule: &dyn Fn(&[Side]) -> f64| {
            self.sides.iter().all(|side| (rule(&[*side]) - finite(side.tree.queue.used_capacity())).abs() < 0.01)
        };
        if explains(&dominant) && !explains(&memory) {
            return Some(dominant(self.sides) as f32);
        }
        self.mean(|side| side.min_mb(DEFAULT_PARTITION), |side| side.tree.queue.used_capacity)
    }

    /// Each user once. One whose name is unknown counts as a user of that member alone.
    fn active_users(self) -> Option<i64> {
        let (mut sum, mut unnamed, mut named) = (None, 0_i64, HashSet::new());
        for side in self.sides {
            let Some(count) = side.statistics().active_users else { continue };
            let names = side.member.active_users.get(&side.tree.path).filter(|_| count > 0);
            sum = Some(count.saturating_add(sum.unwrap_or(0)));
            unnamed = unnamed.saturating_add(count.saturating_sub(names.map_or(0, |names| names.len() as i64)).max(0));
            named.extend(names.into_iter().flatten());
        }
        Some(sum?.min(unnamed.saturating_add(named.len() as i64)))
    }

    fn statistics(self) -> Result<Option<Bytes>, Malformed> {
        let encoded: Vec<_> = self.sides.iter().filter_map(|side| side.tree.queue.statistics.as_ref()).collect();
        if encoded.is_empty() {
            return Ok(None);
        }
        // What a queue takes beyond its share on one member comes out of what it has left on another.
        let available = |name: &str, read: fn(QueueStatistics) -> (i64, i64)| {
            let left = self.sides.iter().map(|side| match read(side.statistics()) {
                (0, allocated) if !side.tree.is_fair() => {
                    (side.guaranteed(DEFAULT_PARTITION, name) as i64).saturating_sub(allocated).min(0)
                }
                (available, _) => available,
            });
            left.reduce(i64::saturating_add).map(|left| left.max(0))
        };
        let corrected = QueueStatistics {
            active_users: self.active_users(),
            available_mb: available(Resource::MEMORY, |all| (all.available_mb(), all.allocated_mb())),
            available_vcores: available(Resource::VCORES, |all| (all.available_vcores(), all.allocated_vcores())),
            ..Default::default()
        };
        Ok(Some(Fields::sum(encoded)?.with(&corrected)?.into_bytes()))
    }
}

pub(super) fn combine(level: Level) -> Result<Queue, Malformed> {
    // The Fair Scheduler's capacity is a share of the cluster, and the Capacity Scheduler's is one of the parent.
    let whole = if level.sides.iter().all(|side| side.tree.is_fair()) { level.roots } else { level.parents };
    let names = union(level.sides.iter().flat_map(|side| &side.tree.queue.partitions).map(|each| &each.name));
    let partitions =
        names.into_iter().map(|name| Ok(Partition { name: name.clone(), shares: Some(level.partition(name)?) }));
    // -1 stands for "not set".
    let weight = |side: &Side| side.tree.queue.weight.filter(|weight| *weight >= 0.0);
    Ok(Queue {
        capacity: level.share(whole, DEFAULT_PARTITION, Side::min_mb, |side| side.tree.queue.capacity),
        max_capacity: level.share(level.parents, DEFAULT_PARTITION, Side::max_mb, |side| side.tree.queue.max_capacity),
        used_capacity: level.used_capacity(),
        weight: level.mean(|side| side.member.total.memory_mb() as f64, weight),
        statistics: level.statistics()?,
        partitions: partitions.collect::<Result<_, Malformed>>()?,
        ..Default::default()
    })
}
