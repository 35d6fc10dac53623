//! The limits of `docs/limits.md`, each just under and far over, with the gateway's memory capped.

mod answers;
mod connecting;
mod crowds;
mod merges;
mod requests;
mod waits;

use serde_json::json;

use crate::support::fields::RESULT;
use crate::support::fields::node_id::{HOST, PORT};
use crate::support::fields::node_report::{HEALTH_REPORT, NODE_ID};
use crate::support::rpc::Proto;

const MIB: usize = 1 << 20;

/// A cluster's list of one node, padded to `size` bytes.
pub fn long_nodes(size: usize) -> String {
    let short = json!({ "nodes": { "node": [{ "id": "n:1", "healthReport": "" }] } }).to_string();
    short.replace(r#""""#, &format!("\"{}\"", "x".repeat(size - short.len())))
}

/// The same over RPC, at about that size.
fn long_node_reports(size: usize) -> Proto {
    let id = Proto::new().put(HOST, "n").int(PORT, 1);
    Proto::new().put(RESULT, Proto::new().put(NODE_ID, id).put(HEALTH_REPORT, vec![b'x'; size]))
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + &close.repeat(depth)
}

/// Declares `&e9;`, which would expand to 10 GB, and `&outside;`, which would fetch `url`.
fn entities(url: &str) -> String {
    let level = |n: usize| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(10));
    let levels: String = (1..=9).map(level).collect();
    format!("<!DOCTYPE x [<!ENTITY outside SYSTEM \"{url}\"><!ENTITY e0 \"0123456789\">{levels}]>")
}
