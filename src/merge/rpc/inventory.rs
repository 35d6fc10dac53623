//! Nodes' counts, labels and attributes, and reservations.

use bytes::Bytes;
use yarn_api::proto::yarn::{GetClusterNodeLabelsResponseProto, Group, NodeAttributeKeyProto, NodeLabelProto};
use yarn_api::proto::{self, Fields, Malformed};

use super::{MergeResult, changed, decode_all, elements, first, group, holding, join_by, listing, records, union};

pub fn metrics(parts: &[Bytes]) -> MergeResult {
    holding(parts, Fields::sum(&records(parts)?)?.into_bytes())
}

pub fn labels(parts: &[Bytes]) -> MergeResult {
    let lists = decode_all::<GetClusterNodeLabelsResponseProto>(parts)?;
    let names = union(lists.iter().flat_map(|list| list.deprecated_node_labels.clone()));
    let groups = group(lists.into_iter().flat_map(|list| list.node_labels), |label| {
        Ok(proto::decode::<NodeLabelProto>(label)?.name)
    })?;
    let labels = groups.into_values().filter_map(|same| same.into_iter().next()).collect();
    changed(parts, &GetClusterNodeLabelsResponseProto { deprecated_node_labels: names, node_labels: labels })
}

/// Labels to nodes, nodes to labels, or hosts to attributes.
pub fn groups(parts: &[Bytes]) -> MergeResult {
    join_by(parts, |entry| Ok(proto::decode::<Group>(entry)?.key), unite)
}

pub fn attributes(parts: &[Bytes]) -> MergeResult {
    join_by(parts, attribute_key, first)
}

pub fn attributes_to_nodes(parts: &[Bytes]) -> MergeResult {
    join_by(parts, attribute_key, unite)
}

pub fn reservations(parts: &[Bytes]) -> MergeResult {
    listing(parts, elements(parts)?)
}

/// The prefix may be left out, so equal keys can differ in their bytes.
fn attribute_key(entry: &Bytes) -> Result<(String, String), Malformed> {
    let key: NodeAttributeKeyProto = proto::decode(&proto::item(entry)?.unwrap_or_default())?;
    Ok((key.attribute_prefix().to_owned(), key.attribute_name))
}

fn unite<Key>(_: &Key, same: &[Bytes]) -> MergeResult {
    let entries = decode_all::<Group>(same)?;
    let key = entries.first().map(|entry| entry.key.clone()).unwrap_or_default();
    let members = union(entries.into_iter().flat_map(|entry| entry.members));
    changed(same, &Group { key, members })
}

#[cfg(test)]
mod tests {
    use super::*;
    use yarn_api::proto::yarn::YarnClusterMetricsProto;

    fn entry(key: impl Into<Bytes>, members: &[&'static str]) -> Group {
        Group { key: key.into(), members: members.iter().map(|member| Bytes::from(*member)).collect() }
    }

    #[test]
    fn node_counts_of_1_and_2_give_3() {
        let counts = |n| {
            let n = Some(n);
            let counts = YarnClusterMetricsProto {
                num_node_managers: n,
                num_active_nms: n,
                num_decommissioned_nms: n,
                num_lost_nms: n,
                ..Default::default()
            };
            proto::one(&YarnClusterMetricsProto { num_rebooted_nms: n, num_unhealthy_nms: n, ..counts })
        };
        assert_eq!(metrics(&[counts(1), Bytes::new(), counts(2)]).unwrap(), counts(3));
    }

    #[test]
    fn labels_are_united_in_both_of_their_lists() {
        let list = |names: &[&str]| {
            let labels =
                names.iter().map(|name| proto::encode(&NodeLabelProto { name: (*name).into(), is_exclusive: None }));
            proto::encode(&GetClusterNodeLabelsResponseProto {
                deprecated_node_labels: names.iter().map(|name| (*name).into()).collect(),
                node_labels: labels.collect(),
            })
        };
        assert_eq!(labels(&[list(&["x", "y"]), Bytes::new(), list(&["y", "z"])]).unwrap(), list(&["x", "y", "z"]));
    }

    #[test]
    fn a_label_on_two_members_lists_the_nodes_of_both() {
        let parts = [proto::list([entry("x", &["a"])]), proto::list([entry("y", &["c"]), entry("x", &["b"])])];
        assert_eq!(groups(&parts).unwrap(), proto::list([entry("x", &["a", "b"]), entry("y", &["c"])]));
    }

    #[test]
    fn an_attribute_without_a_prefix_has_the_default_one() {
        let key = |prefix: Option<&str>| {
            proto::encode(&NodeAttributeKeyProto {
                attribute_prefix: prefix.map(Into::into),
                attribute_name: "os".into(),
            })
        };
        let parts = [proto::list([entry(key(None), &["a"])]), proto::list([entry(key(Some("rm.yarn.io")), &["b"])])];
        assert_eq!(attributes_to_nodes(&parts).unwrap(), proto::list([entry(key(None), &["a", "b"])]));
    }

    #[test]
    fn reservations_are_concatenated_in_member_order() {
        let parts = ["3.4.2", "2.10.2"].map(|version| recordings::reply(&format!("{version}/listReservations")));
        assert_eq!(reservations(&parts).unwrap(), parts.concat());
    }

    #[test]
    fn a_single_real_reply_comes_out_as_it_went_in() {
        type Merge = fn(&[Bytes]) -> MergeResult;
        let merges: [(&str, Merge); 7] = [
            ("getClusterMetrics", metrics),
            ("getClusterNodeLabels", labels),
            ("getLabelsToNodes", groups),
            ("getNodeToLabels", groups),
            ("getNodesToAttributes", groups),
            ("getClusterNodeAttributes", attributes),
            ("getAttributesToNodes", attributes_to_nodes),
        ];
        for (method, merge) in merges {
            let reply = [recordings::reply(&format!("3.4.2/{method}"))];
            assert_eq!(merge(&reply).unwrap(), reply[0], "{method}");
        }
    }
}
