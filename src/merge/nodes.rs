//! Which reports of nodes to list.
//!
//! Two members report one name if a node has moved between them, or if each has a machine of that name. No field tells
//! machines apart, so a report is left out only if nothing speaks against a move.

use std::cmp::Reverse;
use std::collections::HashMap;

use foldhash::fast::RandomState;
use yarn_api::{Node, NodeState, Records};

use super::MergedList;
use crate::model::MemberName;

/// A NodeManager checks its health every two minutes. A report that is further behind another has stopped changing.
const HEALTH_LAG_MS: u64 = 150_000;
/// Two members that both hear from so many nodes of the same names have machines that are named alike.
const NAMES_IN_COMMON: usize = 3;

/// What one member says of one node.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    /// The member's place among the answers.
    pub member: usize,
    pub node: &'a Node,
}

impl Report<'_> {
    /// Of two reports of one machine, the greater is believed. The old member lists a moved node as running for ten
    /// minutes more, but hears nothing new of its health.
    pub fn rank(&self) -> (bool, i64, Reverse<usize>) {
        (!self.node.is_gone(), self.node.last_health_update, Reverse(self.member))
    }

    /// Whether the node may have moved here from where `old` was made.
    fn may_follow(&self, old: &Self) -> bool {
        self.rank() > old.rank()
            && self.node.last_health_update >= old.node.last_health_update
            && self.node.rack == old.node.rack
    }

    fn is_live_beside(&self, other: &Self) -> bool {
        let lag = self.node.last_health_update.abs_diff(other.node.last_health_update);
        !self.node.is_gone() && !other.node.is_gone() && lag <= HEALTH_LAG_MS
    }
}

/// Lists each node once, if it is in one of `states` or those are empty. One that moved is shown as its new member
/// reports it.
pub fn merge(lists: Vec<(MemberName, Records<Node>)>, states: &[NodeState]) -> MergedList<Node> {
    let count = lists.iter().map(|(_, list)| list.len()).sum();
    let (mut reports, mut listed) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for (member, (_, list)) in lists.iter().enumerate() {
        reports.extend(list.iter().map(|record| Report { member, node: &record.facts }));
        listed.extend((0..list.len()).map(|index| (member, index)));
    }
    let is_wanted = |node: &Node| states.is_empty() || node.state.is_some_and(|state| states.contains(&state));
    let mut kept =
        reports.iter().zip(current(&reports)).map(|(report, is_current)| is_current && is_wanted(report.node));
    listed.retain(|_| kept.next() == Some(true));
    MergedList { lists, listed, changed: HashMap::new() }
}

/// For each of `reports`, which are in member order, whether it is to be listed.
fn current(reports: &[Report]) -> Vec<bool> {
    let mut listed = vec![true; reports.len()];
    let mut first = HashMap::with_capacity_and_hasher(reports.len(), RandomState::default());
    // Each name that is reported twice, with one report from each member.
    let mut repeated = HashMap::<&str, Vec<usize>>::new();
    for (index, report) in reports.iter().enumerate().filter(|(_, report)| !report.node.id.is_empty()) {
        let earlier = *first.entry(report.node.id.as_str()).or_insert(index);
        if earlier == index {
            continue;
        }
        let same = repeated.entry(report.node.id.as_str()).or_insert_with(|| vec![earlier]);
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

    fn live(member: usize, id: &str, minute: i64) -> (usize, Node) {
        (member, Node { id: id.into(), rack: "/r1".into(), state: None, last_health_update: minute * 60_000 })
    }

    fn lost(member: usize, id: &str, minute: i64) -> (usize, Node) {
        (member, Node { state: Some(NodeState::Lost), ..live(member, id, minute).1 })
    }

    fn listed(nodes: &[(usize, Node)]) -> Vec<bool> {
        current(&Vec::from_iter(nodes.iter().map(|(member, node)| Report { member: *member, node })))
    }

    #[test]
    fn a_report_is_left_out_only_if_the_node_can_have_moved() {
        for (reports, expected) in [
            ([lost(0, "n", 1), live(1, "n", 20)], [false, true]),
            ([live(0, "n", 5), live(1, "n", 1)], [true, false]),
            ([live(0, "n", 1), live(1, "n", 1)], [true, false]),
            ([lost(0, "n", 1), lost(1, "n", 20)], [false, true]),
            ([lost(0, "n", 9), live(0, "n", 1)], [false, true]),
            ([lost(0, "n", 21), live(1, "n", 20)], [true, true]),
            ([lost(0, "n", 1), (1, Node { rack: "/r2".into(), ..live(1, "n", 20).1 })], [true, true]),
            ([live(0, "", 1), live(1, "", 2)], [true, true]),
        ] {
            assert_eq!(listed(&reports), expected, "{reports:?}");
        }
    }

    #[test]
    fn members_that_name_their_machines_alike_keep_all_of_them() {
        let kept = |minute| {
            let east = [lost(0, "a", 1), live(0, "b", minute), live(0, "c", minute), live(0, "d", minute)];
            listed(&[east, ["a", "b", "c", "d"].map(|id| live(1, id, 20))].concat())
        };

        assert_eq!(kept(19), [true; 8]);
        // The first has heard nothing for a while: they have all moved.
        assert_eq!(kept(15), [[false; 4], [true; 4]].concat());
    }
}
