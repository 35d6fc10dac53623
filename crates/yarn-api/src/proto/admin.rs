//! Which cluster and which nodes an administrator's call is about.

use bytes::Bytes;

use super::yarn::{List, NodeIdProto, NodesToAttributesMappingRequestProto};
use super::{AdminMethod, Fields, Malformed, decode, item, items, size, text};

/// What a request says of one node.
pub struct NodeEntry {
    /// `HOST:PORT`, or a host.
    pub node: String,
    entry: Bytes,
}

impl AdminMethod {
    pub fn is_read(self) -> bool {
        matches!(self, Self::CheckForDecommissioningNodes | Self::GetGroupsForUser)
    }

    /// The value of `-subClusterId`.
    pub fn sub_cluster_id(self, request: &[u8]) -> Option<String> {
        let number = match self {
            Self::GetGroupsForUser => return None,
            Self::UpdateNodeResource | Self::RemoveFromClusterNodeLabels => 2,
            Self::RefreshNodes | Self::AddToClusterNodeLabels | Self::ReplaceLabelsOnNodes => 3,
            Self::MapAttributesToNodes => 4,
            _ => 1,
        };
        let given = size::fields(request).filter(|(found, _)| *found == number).last()?.1?;
        Some(text(given).trim().to_owned()).filter(|name| !name.is_empty())
    }

    /// Empty for a call that is about a whole cluster.
    pub fn nodes(self, request: &Bytes) -> Result<Vec<NodeEntry>, Malformed> {
        let entries = match self {
            Self::UpdateNodeResource | Self::ReplaceLabelsOnNodes => items(request)?,
            Self::MapAttributesToNodes => decode::<NodesToAttributesMappingRequestProto>(request)?.node_to_attributes,
            _ => Vec::new(),
        };
        let read = |entry: Bytes| {
            let id = item(&entry)?.unwrap_or_default();
            let node = match self {
                Self::MapAttributesToNodes => text(&id).into(),
                _ => decode(&id).map(|NodeIdProto { host, port }| format!("{host}:{port}"))?,
            };
            Ok(NodeEntry { node, entry })
        };
        entries.into_iter().map(read).collect()
    }

    /// The same request, about some of its nodes.
    pub fn only(self, request: &Bytes, nodes: &[&NodeEntry]) -> Result<Bytes, Malformed> {
        let (fields, entries) = (Fields::read(request)?, nodes.iter().map(|node| node.entry.clone()).collect());
        let changed = match self {
            Self::MapAttributesToNodes => {
                fields.with(&NodesToAttributesMappingRequestProto { node_to_attributes: entries, ..Default::default() })
            }
            _ => fields.with(&List { items: entries }),
        };
        Ok(changed?.into_bytes())
    }
}
