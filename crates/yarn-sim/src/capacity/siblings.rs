//! What legacy mode demands of the children of one parent.

use yarn_api::Resource;

use super::settings::{Setting, Settings};
use super::{Configured, Queue, Refusal, Tree, Unit};

/// Hadoop's tolerance for a sum of shares.
const PRECISION: f32 = 0.0005;

struct Family<'a> {
    settings: &'a Settings<'a>,
    tree: &'a Tree,
    parent: &'a Queue,
    children: Vec<&'a Queue>,
}

pub fn check(settings: &Settings, tree: &Tree, parent: &Queue) -> Result<(), Refusal> {
    let children: Vec<_> = parent.children.iter().map(|child| &tree.queues[*child]).collect();
    let Some(&first) = children.first() else { return Ok(()) };
    let family = Family { settings, tree, parent, children };
    let (theirs, own) = (family.unit_of(&family.children)?, family.unit_of(&[parent])?);
    if (theirs == Unit::Absolute) != (own == Unit::Absolute) && parent.parent.is_some() {
        let cause = format!("{} and its children must be absolute together, or not at all", parent.path);
        return Err(family.capacity(first, "").refuse(cause));
    }
    for (partition, configured) in &parent.configured {
        family.check_absolute_sum(partition, configured)?;
        if theirs == Unit::Percent {
            family.check_percent_sum(partition, (own == Unit::Percent).then_some(configured.share))?;
        }
    }
    Ok(())
}

impl Family<'_> {
    /// The one unit that `queues` use in the parent's partitions.
    fn unit_of(&self, queues: &[&Queue]) -> Result<Unit, Refusal> {
        let (mut percent, mut weight, mut absolute) = (None, None, None);
        for queue in queues {
            for (partition, configured) in &queue.configured {
                if !self.parent.configured.contains_key(partition) {
                    continue;
                }
                let here = Some((*queue, partition.as_str()));
                percent = percent.or(here.filter(|_| configured.share > 0.0));
                weight = weight.or(here.filter(|_| configured.weight.is_some()));
                if configured.absolute_min.is_some() {
                    // Hadoop forgets the percentages that it has met so far.
                    (absolute, percent) = (absolute.or(here), None);
                }
            }
        }
        let uses = [(absolute, "is absolute"), (weight, "has a weight"), (percent, "has a percentage")];
        let mut uses = uses.into_iter().filter_map(|(user, verb)| Some((user?, verb)));
        match (uses.next(), uses.next()) {
            (Some(((one, _), one_is)), Some(((other, partition), other_is))) if other.parent.is_some() => {
                Err(self.capacity(other, partition).refuse(format!(
                    "{} {other_is} while {} {one_is}; legacy mode cannot mix the two under one parent",
                    other.path, one.path
                )))
            }
            _ if weight.is_some() => Ok(Unit::Weight),
            _ if absolute.is_some() => Ok(Unit::Absolute),
            _ => Ok(Unit::Percent),
        }
    }

    fn check_absolute_sum(&self, partition: &str, parent: &Configured) -> Result<(), Refusal> {
        let Some(available) = &parent.absolute_min else { return Ok(()) };
        let asked = absolute_sum(self.tree, self.parent, partition);
        if self.tree.calculator.compare(&Resource::default(), available, &asked).is_lt() {
            let (asked, available) = (self.tree.show(&asked), self.tree.show(available));
            let cause = format!("the children add up to {asked}, more than the {available} of {}", self.parent.path);
            return Err(self.capacity(self.parent, partition).refuse(cause));
        }
        Ok(())
    }

    /// `own` is the parent's share, if that is a percentage.
    fn check_percent_sum(&self, partition: &str, own: Option<f32>) -> Result<(), Refusal> {
        let path = &self.parent.path;
        let mut shares =
            self.children.iter().filter_map(|child| Some((*child, child.configured.get(partition)?.share)));
        let sum = shares.clone().fold(0.0, |sum, (_, share)| sum + share);
        let allows_zero = self.settings.queue(path, "allow-zero-capacity-sum").flag(false);
        let strict_share = own.filter(|_| !allows_zero);
        let problem = if (1.0 - sum).abs() <= PRECISION {
            strict_share.filter(|share| *share <= 0.0).map(|_| format!("but {path} itself has 0"))
        } else if sum.abs() <= PRECISION {
            let hint = format!("not 100; set {path}.allow-zero-capacity-sum if that is meant");
            strict_share.filter(|share| *share > PRECISION).map(|_| hint)
        } else {
            Some("not 100".to_owned())
        };
        let Some(problem) = problem else { return Ok(()) };

        let percent = |share: f32| (f64::from(share) * 1e5).round() / 1e3;
        let parts: Vec<_> = shares.clone().map(|(child, share)| format!("{} {}", child.name, percent(share))).collect();
        let parts = if parts.is_empty() { "none has a capacity there".to_owned() } else { parts.join(", ") };
        let within = if partition.is_empty() { String::new() } else { format!(" in the partition {partition}") };
        let cause = format!("the capacities under {path}{within} add up to {} ({parts}), {problem}", percent(sum));
        let last = shares.next_back().map_or(self.parent, |(child, _)| child);
        Err(self.capacity(last, partition).refuse(cause))
    }

    /// The property to blame. Where the queue sets no capacity, that is the list that names it.
    fn capacity(&self, queue: &Queue, partition: &str) -> Setting<'_> {
        self.settings.partition(&queue.path, partition, "capacity").or(self.settings.queue(&self.parent.path, "queues"))
    }
}

/// The absolute minimums of a queue's children, added up.
pub fn absolute_sum(tree: &Tree, parent: &Queue, partition: &str) -> Resource {
    let configured = parent.children.iter().filter_map(|child| tree.queues[*child].configured.get(partition));
    configured.filter_map(|configured| configured.absolute_min.as_ref()).fold(Resource::default(), Resource::plus)
}
