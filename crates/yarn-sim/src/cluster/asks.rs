//! The containers that an attempt waits for.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Partition, Size};

/// The shape of a container that is asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ask {
    pub partition: Partition,
    pub size: Size,
    pub is_master: bool,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The lowest is served first.
    pub priority: i32,
    /// The allocation request id, or -1.
    pub id: i64,
    pub ask: Ask,
    /// Only shown in reports.
    pub relaxed: bool,
}

impl Request {
    /// What the RM or a built-in master asks with.
    pub fn plain(ask: Ask) -> Arc<Self> {
        Arc::new(Self { priority: i32::from(!ask.is_master), id: -1, ask, relaxed: true })
    }

    fn key(&self) -> (i32, i64) {
        (self.priority, self.id)
    }
}

/// One request for each priority and id, in that order, with a count above zero.
#[derive(Clone, Debug, Default)]
pub struct Asks(Vec<(Arc<Request>, i64)>);

impl Asks {
    pub const NONE: Self = Self(Vec::new());

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Request, i64)> {
        self.0.iter().map(|(request, count)| (&**request, *count))
    }

    /// What is served next in each partition.
    pub fn firsts(&self) -> impl Iterator<Item = &Ask> {
        let mut seen = BTreeSet::new();
        self.0.iter().map(|(request, _)| &request.ask).filter(move |ask| seen.insert(&ask.partition))
    }

    /// What a node of this partition is used for. A shared partition also takes what names none.
    pub fn next_for(&self, partition: &str) -> Option<&Arc<Request>> {
        let first = |name: &str| self.0.iter().map(|(request, _)| request).find(|it| *it.ask.partition == *name);
        first(partition).or_else(|| first(""))
    }

    /// Replaces the request that has the same priority and id.
    pub fn set(&mut self, request: Request, count: i64) {
        self.0.retain(|(known, _)| known.key() != request.key());
        self.add(&Arc::new(request), count);
    }

    pub fn add(&mut self, request: &Arc<Request>, count: i64) {
        match self.0.binary_search_by_key(&request.key(), |(known, _)| known.key()) {
            Ok(index) => self.0[index].1 += count,
            Err(index) => self.0.insert(index, (request.clone(), count)),
        }
        self.0.retain(|(_, count)| *count > 0);
    }
}
