//! Vector mode: each resource goes first to absolute children, then to percentages, then to weights.
//!
//! It computes in `f64`. A NaN from 0/0 runs on as in Hadoop: it fails every comparison, and is stored as 0.

use yarn_api::Resource;

use super::allotment::Branch;
use super::{Amount, Kind, Queue, Share, Unit, Warning, WarningKind};

/// The share of each of the branch's children.
pub fn divide(branch: &Branch, warnings: &mut Vec<Warning>) -> Vec<Share> {
    let nothing: Resource = branch.size.iter().map(|(name, _)| (name, 0)).collect();
    let mut sizes = vec![(nothing.clone(), nothing); branch.children.len()];
    for resource in &branch.tree.resource_types {
        Pool::new(branch, resource, warnings).hand_out(&mut sizes);
    }
    sizes.into_iter().map(|(min, max)| Share::derived(branch, branch.size, min, max)).collect()
}

/// What the parent has of one resource.
struct Pool<'a> {
    branch: &'a Branch<'a>,
    resource: &'a str,
    warnings: &'a mut Vec<Warning>,
    partition: f64,
    min: f64,
    max: f64,
    /// What was left of `min` when the current round began.
    left_for_round: f64,
    left: f64,
}

impl<'a> Pool<'a> {
    fn new(branch: &'a Branch, resource: &'a str, warnings: &'a mut Vec<Warning>) -> Self {
        let [partition, min, max] = [branch.size, &branch.share.min, &branch.share.max].map(|s| s.get(resource) as f64);
        Self { branch, resource, warnings, partition, min, max, left_for_round: min, left: min }
    }

    /// Sets this resource in each child's minimum and maximum. Memory must have gone first.
    fn hand_out(mut self, sizes: &mut [(Resource, Resource)]) {
        let Self { branch, resource, .. } = self;
        let scale = self.absolute_scale();
        let weights = self.asked(Unit::Weight).fold(0.0, |sum, weight| sum + weight);
        for round in [Unit::Absolute, Unit::Percent, Unit::Weight] {
            let mut given = 0.0;
            for ((queue, configured), (min, max)) in branch.children.iter().zip(&mut *sizes) {
                let asked = configured.vector.as_ref().and_then(|vector| vector.get(resource));
                let Some(asked) = asked.filter(|asked| asked.unit == round) else { continue };
                let limit = configured.max_vector.as_ref().and_then(|vector| vector.get(resource));
                let most = self.maximum(queue, limit.copied().unwrap_or_default());
                let lacks_memory = resource != Resource::MEMORY && min.memory_mb() == 0;
                let wanted = if lacks_memory { 0.0 } else { self.minimum(*asked, scale, weights) };
                let least = self.grant(queue, wanted, most);
                min.set(resource, least as i64);
                max.set(resource, most as i64);
                given += least;
                self.left -= least;
            }
            self.left_for_round -= given;
        }
        let message = match self.left_for_round {
            0.0 => return,
            unknown if unknown.is_nan() => format!("it has no {resource} to divide among its children"),
            left => format!("{left} of its {} {resource} go to no child", self.min),
        };
        self.warn(WarningKind::Underutilized, branch.parent, message);
    }

    fn asked(&self, unit: Unit) -> impl Iterator<Item = f64> {
        let amounts = self.branch.children.iter().filter_map(|(_, child)| child.vector.as_ref()?.get(self.resource));
        amounts.filter(move |amount| amount.unit == unit).map(|amount| amount.value)
    }

    fn absolute_scale(&mut self) -> f64 {
        let Self { branch: Branch { parent, partition, .. }, resource, min, .. } = *self;
        let asked = self.asked(Unit::Absolute).fold(0.0, |sum, amount| (sum + amount).trunc());
        let has_capacity = parent.configured.get(*partition).is_some_and(|parent| parent.vector.is_some());
        if asked <= min || !has_capacity || parent.kind == Kind::ManagedParent {
            return 1.0;
        }
        let message = format!("its children ask for {asked} {resource} of its {min}, and are scaled down");
        self.warn(WarningKind::Downscaled, parent, message);
        (min as f32 / asked as f32).into()
    }

    fn minimum(&self, Amount { value, unit }: Amount, scale: f64, weights: f64) -> f64 {
        let left = self.left_for_round / self.min;
        let of_partition = self.min / self.partition * left;
        let whole = |amount: f64| amount.round() as i64 as f64;
        match unit {
            Unit::Absolute => (scale * left * value).floor(),
            Unit::Percent => (self.partition * (of_partition * value / 100.0)).floor(),
            Unit::Weight if value / weights == 1.0 => whole(self.left_for_round),
            Unit::Weight => whole(self.partition * (of_partition * (value / weights))),
        }
    }

    fn maximum(&mut self, queue: &Queue, Amount { value, unit }: Amount) -> f64 {
        let asked = match unit {
            Unit::Percent => (self.partition * (self.max / self.partition * value / 100.0)).floor(),
            // A weight was refused when the file was read.
            Unit::Absolute | Unit::Weight => value.floor(),
        };
        if asked > self.max {
            let message = format!("its maximum of {asked} {} is cut to its parent's, {}", self.resource, self.max);
            self.warn(WarningKind::MaxExceedsParent, queue, message);
        }
        if asked == 0.0 || asked > self.max { self.max } else { asked }
    }

    fn grant(&mut self, queue: &Queue, wanted: f64, most: f64) -> f64 {
        let Self { resource, left, .. } = *self;
        let mut granted = wanted;
        if granted > most {
            let message = format!("its minimum of {granted} {resource} is cut to its maximum, {most}");
            self.warn(WarningKind::MinExceedsMax, queue, message);
            granted = most;
        }
        if granted > left {
            let message = format!("it asks for {granted} {resource}, but its siblings leave only {left}");
            self.warn(WarningKind::Overutilized, queue, message);
            granted = left;
        }
        if granted == 0.0 {
            self.warn(WarningKind::ZeroResource, queue, format!("it is guaranteed no {resource}"));
        }
        granted
    }

    fn warn(&mut self, kind: WarningKind, queue: &Queue, message: String) {
        let partition = Some(self.branch.partition.to_owned());
        self.warnings.push(Warning { kind, queue: queue.path.clone(), partition, message });
    }
}
