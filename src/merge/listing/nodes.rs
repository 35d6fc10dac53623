//! Nodes as the rows of a list.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::json::{self, Kind, Reader};
use yarn_api::queue::partition_name;
use yarn_api::rest::{Element, Node};

use super::{Facet, Key, Row, Summary, amount, is_among, text};
use crate::merge::nodes::{Report, current};
use crate::model::MemberName;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct NodeSummary {
    id: Box<str>,
    /// The host and port of the NodeManager's pages.
    web: Box<str>,
    state: Box<str>,
    rack: Box<str>,
    /// Empty in the default partition.
    label: Box<str>,
    version: Box<str>,
    health_report: Box<str>,
    /// In milliseconds since the epoch.
    last_health_update: i64,
    containers: i64,
    used_mb: i64,
    available_mb: i64,
    used_vcores: i64,
    available_vcores: i64,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct NodeFilter {
    /// One or more, as in `LOST,UNHEALTHY`.
    state: Option<String>,
    cluster: Option<String>,
    /// A label, or `<DEFAULT_PARTITION>`.
    label: Option<String>,
    rack: Option<String>,
    version: Option<String>,
    #[serde(default)]
    sort: NodeOrder,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum NodeOrder {
    #[default]
    Id,
    Cluster,
    State,
    Label,
    Rack,
    Version,
    Health,
    Containers,
    Memory,
    Vcores,
}

impl Element for NodeSummary {
    const KEYS: [&'static str; 2] = Node::KEYS;

    fn note(&mut self, key: &str, value: &mut Reader) -> Result<bool, json::Error> {
        match key {
            "id" => self.id = text(value)?,
            "nodeHTTPAddress" => self.web = text(value)?,
            "state" => self.state = text(value)?,
            "rack" => self.rack = text(value)?,
            // A node has at most one.
            "nodeLabels" if value.kind()? == Kind::Array => value.array(|label| self.note(key, label).map(drop))?,
            "nodeLabels" => self.label = text(value)?,
            "version" => self.version = text(value)?,
            "healthReport" => self.health_report = text(value)?,
            "lastHealthUpdate" => self.last_health_update = amount(value)?,
            "numContainers" => self.containers = amount(value)?,
            "usedMemoryMB" => self.used_mb = amount(value)?,
            "availMemoryMB" => self.available_mb = amount(value)?,
            "usedVirtualCores" => self.used_vcores = amount(value)?,
            "availableVirtualCores" => self.available_vcores = amount(value)?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Summary for NodeSummary {
    type Filter = NodeFilter;

    fn texts(&self) -> impl IntoIterator<Item = &str> {
        [&self.id, &self.rack, &self.label, &self.version, &self.health_report].map(|text| &**text)
    }

    fn facets(filter: &NodeFilter) -> Vec<Facet<'_, Self>> {
        let facet = Facet::<Self>::new;
        vec![
            facet("state", &filter.state, |row| &row.summary.state).matching(is_among),
            facet("cluster", &filter.cluster, |row| row.cluster.as_str()),
            facet("label", &filter.label, |row| row.summary.partition()),
            facet("rack", &filter.rack, |row| &row.summary.rack),
            facet("version", &filter.version, |row| &row.summary.version),
        ]
    }

    fn key<'r>(Row { cluster, summary, .. }: &'r Row<Self>, filter: &NodeFilter) -> Key<'r> {
        let share = |used: i64, free| Key::Number(used.saturating_mul(1000) / used.saturating_add(free).max(1));
        match filter.sort {
            NodeOrder::Id => Key::Place,
            NodeOrder::Cluster => Key::Text(cluster.as_str()),
            NodeOrder::State => Key::Text(&summary.state),
            NodeOrder::Label => Key::Text(&summary.label),
            NodeOrder::Rack => Key::Text(&summary.rack),
            NodeOrder::Version => Key::Text(&summary.version),
            NodeOrder::Health => Key::Number(summary.last_health_update),
            NodeOrder::Containers => Key::Number(summary.containers),
            NodeOrder::Memory => share(summary.used_mb, summary.available_mb),
            NodeOrder::Vcores => share(summary.used_vcores, summary.available_vcores),
        }
    }
}

impl NodeSummary {
    fn partition(&self) -> &str {
        partition_name(&self.label)
    }

    fn report(&self, member: usize) -> Report<'_> {
        let (id, rack) = (self.id.as_bytes(), self.rack.as_bytes());
        Report { member, id, rack, gone: Node::is_gone(&self.state), health_time: self.last_health_update }
    }
}

/// Each node once, in the order of the ids, with `w2` before `w10`.
pub fn node_rows(members: &[MemberName], lists: &[Vec<NodeSummary>]) -> Vec<Row<NodeSummary>> {
    let all = || lists.iter().enumerate().flat_map(|(member, list)| list.iter().map(move |node| (member, node)));
    let reports: Vec<_> = all().map(|(member, node)| node.report(member)).collect();
    let mut nodes: Vec<_> = all().zip(current(&reports)).filter_map(|(node, listed)| listed.then_some(node)).collect();
    nodes.sort_by_cached_key(|&(_, node)| (with_padded_numbers(&node.id), &node.id));
    nodes.into_iter().map(|(member, node)| Row::new(&members[member], node.clone())).collect()
}

fn with_padded_numbers(id: &str) -> Vec<u8> {
    let runs = id.as_bytes().chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit());
    let padding = |run: &[u8]| if run[0].is_ascii_digit() { 10_usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', padding(run)).chain(run.iter().copied())).collect()
}
