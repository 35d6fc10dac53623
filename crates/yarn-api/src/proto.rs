//! YARN's protobuf messages.
//!
//! The structs are generated from the `.proto` files beside this one. Decoding into them drops the fields that they do
//! not list, so whatever must be passed on goes through [`Fields`].

mod admin;
mod convert;
mod fields;
mod history;
pub mod master;
mod method;
mod queues;
pub mod size;

pub use admin::NodeEntry;
use bytes::Bytes;
use compact_str::CompactString;
pub use fields::Fields;
use hadoop_common::Exception;
pub use hadoop_common::proto::{Malformed, Message, decode, encode};
pub use method::{AdminMethod, HistoryMethod, MasterMethod, Method};
pub use queues::QueueInfoTree;

pub mod tracker {
    include!(concat!(env!("OUT_DIR"), "/tracker.rs"));
}

pub mod yarn {
    include!(concat!(env!("OUT_DIR"), "/yarn.rs"));
}

pub const CLIENT_PROTOCOL: &str = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";
pub const ADMIN_PROTOCOL: &str = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB";
pub const HISTORY_PROTOCOL: &str = "org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB";
pub const MASTER_PROTOCOL: &str = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB";
pub const HA_PROTOCOL: &str = "org.apache.hadoop.ha.HAServiceProtocol";
pub const TRACKER_PROTOCOL: &str = "org.apache.hadoop.yarn.server.api.ResourceTrackerPB";

/// The record in a message's first field.
pub fn item(message: &Bytes) -> Result<Option<Bytes>, Malformed> {
    Ok(decode::<yarn::One>(message)?.item)
}

/// The elements of the list in a message's first field.
pub fn items(message: &Bytes) -> Result<Vec<Bytes>, Malformed> {
    Ok(decode::<yarn::List>(message)?.items)
}

/// For the id in a request.
pub fn required<Id>(id: Option<Id>) -> Result<Id, Exception> {
    id.ok_or_else(|| Exception::new(Exception::YARN, "The request lacks the id of what it is about"))
}

/// Java writes only UTF-8 into a string field.
pub(crate) fn text(field: &[u8]) -> CompactString {
    String::from_utf8_lossy(field).into()
}

/// A message that holds `record` in its first field.
pub fn one(record: &impl Message) -> Bytes {
    encode(&yarn::One { item: Some(encode(record)) })
}

/// A message that lists `records` in its first field.
pub fn list<M: Message>(records: impl IntoIterator<Item = M>) -> Bytes {
    encode(&yarn::List { items: records.into_iter().map(|record| encode(&record)).collect() })
}
