//! Which reports of nodes to list, whatever protocol they came over.
//!
//! Two members report one name if a node has moved between them, or if each has a machine of that name. No field tells
//! machines apart, so a report is left out only if nothing speaks against a move.

use std::cmp::Reverse;
use std::collections::HashMap;

use foldhash::fast::RandomState;

/// A NodeManager checks its health every two minutes. A report that is further behind another has stopped changing.
const HEALTH_LAG_MS: u64 = 150_000;
/// Two members that both hear from so many nodes of the same names have machines that are named alike.
const NAMES_IN_COMMON: usize = 3;

/// What one member says of one node.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    /// The member's place among the answers.
    pub member: usize,
    pub id: &'a [u8],
    pub rack: &'a [u8],
    /// Whether the RM no longer expects heartbeats from it.
    pub gone: bool,
    /// The node's last health update, by its own clock.
    pub health_time: i64,
}

impl Report<'_> {
    /// Of two reports of one machine, the greater is believed. The old member lists a moved node as running for ten
    /// minutes more, but hears nothing new of its health.
    pub fn rank(&self) -> (bool, i64, Reverse<usize>) {
        (!self.gone, self.health_time, Reverse(self.member))
    }

    /// Whether the node may have moved here from where `old` was made.
    fn may_follow(&self, old: &Self) -> bool {
        self.rank() > old.rank() && self.health_time >= old.health_time && self.rack == old.rack
    }

    fn is_live_beside(&self, other: &Self) -> bool {
        !self.gone && !other.gone && self.health_time.abs_diff(other.health_time) <= HEALTH_LAG_MS
    }
}

/// For each of `reports`, which are in member order, whether it is to be listed.
pub fn current(reports: &[Report]) -> Vec<bool> {
    let mut listed = vec![true; reports.len()];
    let mut first = HashMap::with_capacity_and_hasher(reports.len(), RandomState::default());
    // Each name that is reported twice, with one report from each member.
    let mut repeated = HashMap::<&[u8], Vec<usize>>::new();
    for (index, report) in reports.iter().enumerate().filter(|(_, report)| !report.id.is_empty()) {
        let earlier = *first.entry(report.id).or_insert(index);
        if earlier == index {
            continue;
        }
        let same = repeated.entry(report.id).or_insert_with(|| vec![earlier]);
        match same.last_mut().filter(|last| reports[**last].member == report.member) {
            Some(last) if report.rank() > reports[*last].rank() => listed[std::mem::replace(last, index)] = false,
            Some(_) => listed[index] = false,
            None => same.push(index),
        }
    }
    let pairs = || {
        let pairs = repeated.values().flat_map(|same| same.iter().flat_map(|a| same.iter().map(move |b| (*a, *b))));
        pairs.filter(|(a, b)| a != b).map(|(a, b)| (a, &reports[a], &reports[b]))
    };
    let mut in_common = HashMap::<_, usize, _>::with_hasher(RandomState::default());
    for (_, one, other) in pairs().filter(|(_, one, other)| one.is_live_beside(other)) {
        *in_common.entry((one.member, other.member)).or_default() += 1;
    }
    for (index, old, new) in pairs().filter(|(_, old, new)| new.may_follow(old)) {
        listed[index] &= in_common.get(&(old.member, new.member)).is_some_and(|names| *names >= NAMES_IN_COMMON);
    }
    listed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn live(member: usize, id: &'static str, minute: i64) -> Report<'static> {
        Report { member, id: id.as_bytes(), rack: b"/r1", gone: false, health_time: minute * 60_000 }
    }

    fn lost(member: usize, id: &'static str, minute: i64) -> Report<'static> {
        Report { gone: true, ..live(member, id, minute) }
    }

    #[test]
    fn a_report_is_left_out_only_if_the_node_can_have_moved() {
        for (reports, listed) in [
            ([lost(0, "n", 1), live(1, "n", 20)], [false, true]),
            ([live(0, "n", 5), live(1, "n", 1)], [true, false]),
            ([live(0, "n", 1), live(1, "n", 1)], [true, false]),
            ([lost(0, "n", 1), lost(1, "n", 20)], [false, true]),
            ([lost(0, "n", 9), live(0, "n", 1)], [false, true]),
            ([lost(0, "n", 21), live(1, "n", 20)], [true, true]),
            ([lost(0, "n", 1), Report { rack: b"/r2", ..live(1, "n", 20) }], [true, true]),
            ([live(0, "", 1), live(1, "", 2)], [true, true]),
        ] {
            assert_eq!(current(&reports), listed, "{reports:?}");
        }
    }

    #[test]
    fn members_that_name_their_machines_alike_keep_all_of_them() {
        let listed = |minute| {
            let east = [lost(0, "a", 1), live(0, "b", minute), live(0, "c", minute), live(0, "d", minute)];
            current(&[east, ["a", "b", "c", "d"].map(|id| live(1, id, 20))].concat())
        };

        assert_eq!(listed(19), [true; 8]);
        // The first has heard nothing for a while: they have all moved.
        assert_eq!(listed(15), [[false; 4], [true; 4]].concat());
    }
}
