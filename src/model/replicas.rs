//! What the replicas of one store tell each other of their configs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ClusterId;

/// Times are in milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplicaRecord {
    /// New with each start.
    pub id: String,
    /// Its host and its HTTP address. Replicas in containers may have the same.
    pub name: String,
    /// When it put its config in force.
    pub loaded: i64,
    pub seen: i64,
    pub has_stopped: bool,
    pub clusters: BTreeSet<ClusterId>,
    /// A digest of each section of its config that replicas should share.
    pub sections: BTreeMap<String, String>,
}

/// One replica, and what it last read of the others.
#[derive(Clone, Debug, Default)]
pub struct Replicas {
    pub own: ReplicaRecord,
    pub others: Vec<ReplicaRecord>,
}

impl ReplicaRecord {
    /// How often a replica writes its record, if nothing else makes it.
    const INTERVAL: i64 = 10_000;
    /// Within this time, every running replica notices another's new config, and writes its own record again.
    pub const NOTICE: i64 = 3000;

    pub fn is_running(&self, now: i64) -> bool {
        !self.has_stopped && now < self.seen + 3 * Self::INTERVAL
    }

    /// The sections that it does not share with `other`.
    pub fn differences<'r>(&'r self, other: &'r Self) -> BTreeSet<&'r str> {
        let names = self.sections.keys().chain(other.sections.keys());
        names.filter(|name| self.sections.get(*name) != other.sections.get(*name)).map(String::as_str).collect()
    }
}

impl Replicas {
    /// Another of the same name that has been silent since this one's config was loaded is taken for its earlier run.
    pub fn new(own: ReplicaRecord, mut others: Vec<ReplicaRecord>) -> Self {
        others.iter_mut().for_each(|other| other.has_stopped |= other.name == own.name && other.seen < own.loaded);
        Self { own, others }
    }

    fn all(&self) -> impl Iterator<Item = &ReplicaRecord> {
        self.others.iter().chain([&self.own])
    }

    pub fn running_others(&self, now: i64) -> impl Iterator<Item = &ReplicaRecord> {
        self.others.iter().filter(move |other| other.is_running(now))
    }

    /// Whether another replica has the cluster of which `is_it` tells. One that is gone counts for as long as its config
    /// is the newest, since the cluster may have its jobs.
    pub fn others_have(&self, is_it: impl Fn(&ClusterId) -> bool, now: i64) -> bool {
        let has_it = |replica: &&ReplicaRecord| replica.clusters.iter().any(&is_it);
        let dropped = self.all().filter(|replica| !has_it(replica)).map(|replica| replica.loaded).max().unwrap_or(0);
        let has_ignored = |other: &ReplicaRecord, loaded| other.seen < loaded && now >= loaded + ReplicaRecord::NOTICE;
        let still_runs =
            |other: &ReplicaRecord| other.is_running(now) && !self.all().any(|it| has_ignored(other, it.loaded));
        self.others.iter().filter(has_it).any(|other| other.loaded > dropped || still_runs(other))
    }

    pub fn is_own_record_due(&self, now: i64) -> bool {
        // A replica whose clock is ahead must not make this one write without pause.
        let is_unanswered = |other: &ReplicaRecord| (self.own.seen..=now).contains(&other.loaded);
        now >= self.own.seen + ReplicaRecord::INTERVAL || self.others.iter().any(is_unanswered)
    }

    /// The records that no longer count, since their replicas are gone and a newer config was loaded.
    pub fn outdated(&self, now: i64) -> impl Iterator<Item = &ReplicaRecord> {
        let newest = self.all().map(|replica| replica.loaded).max().unwrap_or(0);
        self.others.iter().filter(move |other| other.loaded < newest && !other.is_running(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replica(has_it: bool, loaded: i64, seen: i64, has_stopped: bool) -> ReplicaRecord {
        let clusters = has_it.then(|| ClusterId("new".parse().unwrap())).into_iter().collect();
        ReplicaRecord { loaded, seen, has_stopped, clusters, ..ReplicaRecord::default() }
    }

    #[test]
    fn a_cluster_counts_until_a_config_without_it_is_the_last_word() {
        const NOW: i64 = 1_000_000;
        let stopped = || replica(true, 20, 30, true);
        for (case, loaded, others, counts) in [
            ("another has added it", 10, vec![replica(true, 20, NOW, false)], true),
            ("and has since stopped", 10, vec![stopped()], true),
            ("and then a third dropped it", 10, vec![stopped(), replica(false, 40, NOW, false)], false),
            ("this one dropped it, and another has not", 20, vec![replica(true, 10, NOW, false)], true),
            ("this one has just started without it", NOW - 1, vec![replica(true, 10, NOW - 9000, false)], true),
            ("the one that had it was killed before", NOW - 4000, vec![replica(true, 10, NOW - 9000, false)], false),
            (
                "and a later start gives it no more time",
                NOW - 4000,
                vec![replica(true, 10, NOW - 9000, false), replica(false, NOW - 1, NOW, false)],
                false,
            ),
            ("a rolling update has dropped it", 20, vec![replica(true, 10, 30, true)], false),
            ("the one that had it was stopped before", NOW - 1, vec![replica(true, 10, NOW - 2, true)], false),
        ] {
            let replicas =
                Replicas::new(ReplicaRecord { name: "this".into(), ..replica(false, loaded, NOW, false) }, others);
            assert_eq!(replicas.others_have(|id| id.as_str() == "new", NOW), counts, "{case}");
        }
    }
}
