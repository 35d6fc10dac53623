//! Merges of RPC replies. Each takes the members' replies in member order, and gives the reply of one big RM.
//!
//! Elements that need no change go on as the bytes that came, and fields that Heddle does not know are kept.

mod acls;
mod applications;
mod inventory;
mod queues;
mod resources;

use std::hash::Hash;

pub use acls::{acls_by_path, has_short_names, queue_acls, read_queue_acls};
pub use applications::{add_usage, containers};
use bytes::Bytes;
use indexmap::IndexMap;
pub use inventory::{attributes, attributes_to_nodes, groups, labels, metrics, reservations};
pub use queues::{QueuePart, parts_that_may_share_users, queue};
pub use resources::{profile, profiles, read_profile, read_profiles, read_resource_types, resource_types};
use yarn_api::proto::{self, Fields, Malformed, yarn};

use super::union;

type MergeResult = Result<Bytes, Malformed>;

/// The elements of the lists of all `parts`.
fn elements(parts: &[Bytes]) -> Result<Vec<Bytes>, Malformed> {
    let lists: Vec<_> = parts.iter().map(proto::items).collect::<Result<_, _>>()?;
    Ok(lists.into_iter().flatten().collect())
}

/// A reply like `parts` that lists `items`.
fn listing(parts: &[Bytes], items: Vec<Bytes>) -> MergeResult {
    let any_list = yarn::List { items: vec![Bytes::new()] };
    let others = Fields::first_of(parts)?.without(&any_list)?.into_bytes();
    let mut reply = proto::Message::encode_to_vec(&yarn::List { items });
    reply.extend_from_slice(&others);
    Ok(reply.into())
}

/// The one record of each part that has one.
fn records(parts: &[Bytes]) -> Result<Vec<Bytes>, Malformed> {
    parts.iter().filter_map(|part| proto::item(part).transpose()).collect()
}

/// A message like `parts`, with each field that `changes` has replaced.
fn changed(parts: &[Bytes], changes: &impl proto::Message) -> MergeResult {
    Ok(Fields::first_of(parts)?.with(changes)?.into_bytes())
}

/// A reply like `parts` that holds `item`.
fn holding(parts: &[Bytes], item: Bytes) -> MergeResult {
    changed(parts, &yarn::One { item: Some(item) })
}

/// Gathers the elements that have the same key, in order of first appearance.
fn group<Key: Hash + Eq>(
    elements: impl IntoIterator<Item = Bytes>,
    key: impl Fn(&Bytes) -> Result<Key, Malformed>,
) -> Result<IndexMap<Key, Vec<Bytes>>, Malformed> {
    let mut groups = IndexMap::<Key, Vec<Bytes>>::new();
    for element in elements {
        groups.entry(key(&element)?).or_default().push(element);
    }
    Ok(groups)
}

/// A list with one element for each key: what `join` makes of those that have it.
fn join_by<Key: Hash + Eq>(
    parts: &[Bytes],
    key: impl Fn(&Bytes) -> Result<Key, Malformed>,
    join: impl Fn(&Key, &[Bytes]) -> MergeResult,
) -> MergeResult {
    let groups = group(elements(parts)?, key)?;
    listing(parts, groups.iter().map(|(key, same)| join(key, same)).collect::<Result<_, _>>()?)
}

/// Where members disagree about one thing, the first is right.
fn first<Key>(_: &Key, same: &[Bytes]) -> MergeResult {
    Ok(Fields::first_of(same)?.into_bytes())
}

fn decode_all<M: proto::Message + Default>(messages: &[Bytes]) -> Result<Vec<M>, Malformed> {
    messages.iter().map(proto::decode).collect()
}
