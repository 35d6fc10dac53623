use std::collections::HashMap;

use yarn_api::{Record, Records};

use crate::model::MemberName;

/// A member's place among the answers, and a record's place in that member's list.
pub(super) type Position = (usize, usize);

/// One list of applications or nodes. It refers to the members' own records, and copies none.
pub struct MergedList<T> {
    pub(super) lists: Vec<(MemberName, Records<T>)>,
    pub(super) listed: Vec<Position>,
    /// The few records that the merge has changed.
    pub(super) changed: HashMap<Position, Record<T>>,
}

impl<T> MergedList<T> {
    /// Each record, with the member that it is from.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&MemberName, &Record<T>)> {
        self.listed.iter().map(|&(member, index)| {
            let (name, list) = &self.lists[member];
            (name, self.changed.get(&(member, index)).unwrap_or(&list[index]))
        })
    }

    pub fn records(&self) -> impl ExactSizeIterator<Item = &Record<T>> {
        self.iter().map(|(_, record)| record)
    }
}
