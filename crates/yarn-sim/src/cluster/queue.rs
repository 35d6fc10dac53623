use std::collections::{BTreeMap, BTreeSet};

use super::access::{Acl, QueueRight};
use super::backlog::Backlog;
use super::metrics::Counters;
use super::size::Types;
use super::{Partition, QueuePath, Size};
use crate::capacity::{self, Configured};

pub const ROOT: &str = "root";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Parent,
    Leaf,
    /// A reservable queue. Its first child takes the applications that have no reservation.
    Plan,
    /// A child of a plan.
    Reservation,
}

/// What a queue gets of one partition. The fractions run from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub min: Size,
    pub max: Size,
    pub capacity: f32,
    pub max_capacity: f32,
    pub absolute: f32,
    pub absolute_max: f32,
    pub normalized_weight: f32,
}

impl Share {
    pub fn new(share: &capacity::Share, types: &Types) -> Self {
        let number = |fraction: f32| if fraction.is_finite() { fraction } else { 0.0 };
        Self {
            min: types.size(&share.min),
            max: types.size(&share.max),
            capacity: number(share.capacity),
            max_capacity: number(share.max_capacity),
            absolute: number(share.absolute_capacity),
            absolute_max: number(share.absolute_max_capacity),
            normalized_weight: number(share.normalized_weight),
        }
    }
}

/// A queue's settings, in the forms that the scheduler asks for.
#[derive(Clone, Debug)]
pub struct Rules {
    submit_acl: Acl,
    admin_acl: Acl,
    pub stopped: bool,
    pub labels: Vec<String>,
    pub default_label: Option<String>,
    pub maximum_allocation: Size,
    pub limits: capacity::Limits,
    pub configured: BTreeMap<String, Configured>,
}

impl Rules {
    pub fn new(queue: &capacity::Queue, types: &Types) -> Self {
        Self {
            submit_acl: Acl::parse(&queue.submit_acl),
            admin_acl: Acl::parse(&queue.admin_acl),
            stopped: queue.state == capacity::State::Stopped,
            labels: queue.accessible_labels.iter().cloned().collect(),
            default_label: queue.default_label.clone(),
            maximum_allocation: types.size(&queue.limits.max_allocation),
            limits: queue.limits.clone(),
            configured: queue.configured.clone(),
        }
    }

    /// The rules of a plan's child that has `share` of it.
    pub fn for_reservation(&self, share: f32) -> Self {
        let mut rules = Self { submit_acl: Acl::default(), admin_acl: Acl::default(), ..self.clone() };
        rules.limits.ordering_policy = "fifo".to_owned();
        for configured in rules.configured.values_mut() {
            configured.am_share = 1.0;
            let amounts = configured.vector.iter_mut().flat_map(BTreeMap::values_mut);
            amounts.for_each(|amount| amount.value = f64::from(share * 100.0));
        }
        rules
    }

    pub fn acl(&self, right: QueueRight) -> &Acl {
        match right {
            QueueRight::Submit => &self.submit_acl,
            QueueRight::Administer => &self.admin_acl,
        }
    }

    pub fn may_access(&self, label: &str) -> bool {
        label.is_empty() || self.labels.iter().any(|own| own == "*" || own == label)
    }

    pub fn master_share(&self, partition: &str) -> f32 {
        self.configured.get(partition).map_or(0.0, |configured| configured.am_share)
    }

    /// The minimum and maximum, where they are written as amounts.
    pub fn written_bounds(&self, partition: &str, types: &Types) -> [Size; 2] {
        let Some(configured) = self.configured.get(partition) else { return [Size::ZERO; 2] };
        [&configured.absolute_min, &configured.absolute_max]
            .map(|it| it.as_ref().map_or(Size::ZERO, |it| types.size(it)))
    }

    /// -1 if the capacity is no weight.
    pub fn weight(&self, partition: &str) -> f32 {
        self.configured.get(partition).and_then(|configured| configured.weight).unwrap_or(-1.0)
    }

    /// How many seconds an application that asks for `asked` may live.
    pub fn lifetime(&self, asked: Option<i64>) -> Option<i64> {
        let longest = if self.limits.max_lifetime > 0 { self.limits.max_lifetime } else { i64::MAX };
        Some(asked.map_or(self.limits.default_lifetime, |seconds| seconds.min(longest))).filter(|seconds| *seconds > 0)
    }
}

#[derive(Debug)]
pub struct Queue {
    pub path: QueuePath,
    pub name: String,
    pub parent: Option<QueuePath>,
    pub children: Vec<QueuePath>,
    pub kind: Kind,
    pub rules: Rules,
    pub shares: BTreeMap<Partition, Share>,
    /// How many applications it admits: in all, and from one user.
    pub max_applications: (i64, i64),
    pub backlog: Backlog,
}

impl Queue {
    pub fn new(parent: Option<&QueuePath>, name: &str, kind: Kind, rules: Rules) -> Self {
        Self {
            path: parent.map_or(name.into(), |parent| format!("{parent}.{name}").into()),
            name: name.to_owned(),
            parent: parent.cloned(),
            children: Vec::new(),
            kind,
            rules,
            shares: BTreeMap::new(),
            max_applications: (0, 0),
            backlog: Backlog::default(),
        }
    }

    pub fn is_leaf(&self) -> bool {
        matches!(self.kind, Kind::Leaf | Kind::Reservation)
    }

    /// Those that it has, and those that it has used.
    pub fn partitions<'a>(&'a self, counters: &'a Counters) -> BTreeSet<&'a str> {
        self.shares.keys().chain(counters.partitions.keys()).map(|name| &**name).collect()
    }

    pub fn share(&self, partition: &str) -> Share {
        self.shares.get(partition).copied().unwrap_or(Share { max_capacity: 1.0, ..Share::default() })
    }
}
