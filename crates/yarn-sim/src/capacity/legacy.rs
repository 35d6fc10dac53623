//! Legacy mode: fractions multiplied down from root, or absolute sizes scaled to fit. It computes in `f32`.

use yarn_api::Resource;

use super::allotment::Branch;
use super::{Configured, Share, calculator, siblings};

/// The share of each of the branch's children.
pub fn divide(branch: &Branch) -> Vec<Share> {
    let weights = branch.children.iter().filter_map(|(_, child)| child.weight).fold(0.0, |sum, weight| sum + weight);
    let asked = siblings::absolute_sum(branch.tree, branch.parent, branch.partition);
    let share = |child: &Configured| {
        // Hadoop divides its "unset" of -1 like any other weight.
        let normalized_weight = if weights > 1e-6 { child.weight.unwrap_or(-1.0) / weights } else { 0.0 };
        if child.is_absolute { absolute(branch, child, &asked) } else { relative(branch, child, normalized_weight) }
    };
    branch.children.iter().map(|(_, child)| share(child)).collect()
}

fn relative(branch: &Branch, child: &Configured, normalized_weight: f32) -> Share {
    let times = |own: f32, parents: f32| if own > 0.0 { own * parents } else { 0.0 };
    let absolute_capacity = times(child.share.max(normalized_weight), branch.share.absolute_capacity);
    let absolute_max_capacity = times(child.max_share, branch.share.absolute_max_capacity);
    let of_partition = |fraction: f32| {
        branch.size.iter().map(|(name, amount)| (name, (amount as f64 * f64::from(fraction)) as i64)).collect()
    };
    Share {
        min: of_partition(absolute_capacity),
        max: of_partition(absolute_max_capacity),
        capacity: child.share,
        max_capacity: child.max_share,
        absolute_capacity,
        absolute_max_capacity,
        normalized_weight,
    }
}

/// `asked` is what the child and its siblings ask for together.
fn absolute(branch: &Branch, child: &Configured, asked: &Resource) -> Share {
    let Branch { tree, cluster, parent, share: above, size, .. } = *branch;
    let waits_for_nodes = parent.parent.is_none() && calculator::is_empty(size);
    let is_scaled = !waits_for_nodes && tree.calculator.compare(&cluster.total, &above.min, asked).is_lt();
    let minimum = |name: &str| {
        let own = child.absolute_min.as_ref().map_or(0, |own| own.get(name));
        match asked.get(name) {
            asked if is_scaled && asked != 0 => (own as f32 * (above.min.get(name) as f32 / asked as f32)) as i64,
            _ => own,
        }
    };
    let min = size.iter().map(|(name, _)| (name, minimum(name))).collect();

    let parents_own = parent.configured.get(branch.partition).and_then(|parent| parent.absolute_max.as_ref());
    let ceiling = parents_own.unwrap_or(&above.max);
    let own = child.absolute_max.as_ref().filter(|own| tree.calculator.compare(size, own, ceiling).is_le());
    let max = own.unwrap_or(ceiling).clone();
    Share::derived(branch, &cluster.total, min, max)
}
