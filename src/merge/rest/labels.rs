//! Labels and the maps between labels and nodes. Where members disagree on exclusivity, the first is right.

use yarn_api::json::Json;

use super::rules::{self, ADD_RESOURCES, Rule, Table};

const PARTITION: Rule = Rule::Record(&[(ADD_RESOURCES, &["resourceAvailable"])]);
const LABEL: Table = &[(PARTITION, &["partitionInfo"]), (Rule::Sum, &["activeNMs"])];
const LABELS: Table = &[(Rule::Keyed(&["name"], LABEL), &["nodeLabelInfo"])];

pub fn labels<'a>(parts: &[Json<'a>]) -> Json<'a> {
    rules::merge(parts, LABELS)
}

pub fn node_to_labels<'a>(parts: &[Json<'a>]) -> Json<'a> {
    const ENTRIES: Table = &[(Rule::Keyed(&["key"], &[(Rule::Record(LABELS), &["value"])]), &["entry"])];
    with_key(rules::merge(parts, &[(Rule::Record(ENTRIES), &["nodeToLabels"])]), "nodeToLabels")
}

pub fn label_mappings<'a>(parts: &[Json<'a>]) -> Json<'a> {
    const NODES: Table = &[(Rule::Union, &["nodes"]), (PARTITION, &["partitionInfo"])];
    const ENTRIES: Table = &[(Rule::Keyed(&["key/name"], &[(Rule::Record(NODES), &["value"])]), &["entry"])];
    with_key(rules::merge(parts, &[(Rule::Record(ENTRIES), &["labelsToNodes"])]), "labelsToNodes")
}

/// Hadoop 3.5 leaves an empty map out, where 3.4 writes `null`.
fn with_key<'a>(mut document: Json<'a>, key: &'a str) -> Json<'a> {
    if document.get(key).is_empty() {
        document.set(key, Json::Null);
    }
    document
}
