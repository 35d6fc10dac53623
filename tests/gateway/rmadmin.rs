//! The protocol of `yarn rmadmin`, in front of simulated clusters.

use serde_json::Value;

use crate::rpc::connect;
use crate::support::fields::admin::{
    ADDED_NODE_LABELS, LABEL_NAME, NODE_ID, NODE_LABELS, NODE_RESOURCE_MAP, NODE_TO_LABELS,
    REFRESH_QUEUES_SUB_CLUSTER_ID, RESOURCE, RESOURCE_OPTION,
};
use crate::support::fields::node_id::{HOST, PORT};
use crate::support::fields::resource::{MEMORY, VIRTUAL_CORES};
use crate::support::rpc::{Proto, Reply};
use crate::support::{Sim, Site};

async fn site(east_admins: &str, west_admins: &str) -> Site {
    let member = async |name, admins| {
        let admins = format!("--set=yarn.admin.acl={admins}");
        Site::member(name, &["--set=yarn.acl.enable=true", "--set=yarn.node-labels.enabled=true", &admins]).await
    };
    Site::over(member("east", east_admins).await, member("west", west_admins).await, "").await
}

async fn rmadmin(site: &Site, method: &str, request: Proto) -> Reply {
    let mut client = connect(&site.gateway, "ada").await;
    client.protocol = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB";
    client.call(method, request).await
}

/// Each record's cluster and result, sorted.
async fn audited(site: &Site, method: &str) -> Vec<String> {
    let trail = site.get(&format!("/heddle/v1/audit?action=configure&user=ada&subject={method}")).await.json();
    let line = |it: &Value| format!("{} {}", it["cluster"].as_str().unwrap_or("none"), it["result"].as_str().unwrap());
    let mut lines: Vec<_> = trail["records"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

async fn first_node(member: &Sim) -> Value {
    member.get("nodes").await.json()["nodes"]["node"][0].clone()
}

fn id_of(node: &Value) -> Proto {
    let (host, port) = node["id"].as_str().unwrap().split_once(':').unwrap();
    Proto::new().put(HOST, host).int(PORT, port.parse().unwrap())
}

#[tokio::test]
async fn a_refresh_goes_to_every_member_as_the_caller_and_a_failure_names_each() {
    let site = site("ada", "someone").await;
    let only = |name| Proto::new().put(REFRESH_QUEUES_SUB_CLUSTER_ID, name);

    let refused = rmadmin(&site, "refreshQueues", Proto::new()).await.unwrap_err();
    let on_east = rmadmin(&site, "refreshQueues", only("east")).await;
    let unknown = rmadmin(&site, "refreshQueues", only("north")).await.unwrap_err();

    assert!(refused.message.starts_with("refreshQueues succeeded on east. It failed on west: "), "{refused:?}");
    assert!(refused.message.contains("User ada doesn't have permission"), "{refused:?}");
    assert_eq!(on_east, Ok(Proto::new()));
    assert!(unknown.message.contains("the clusters are east, west"), "{unknown:?}");
    assert_eq!(audited(&site, "refreshQueues").await, ["east ok", "east ok", "none refused", "west refused"]);
}

#[tokio::test]
async fn a_member_that_is_down_fails_the_command_for_good_unless_it_is_disabled() {
    let site = site("ada", "ada").await;
    site.west.fail("refuse").await;
    site.gateway.await_health("west", "down").await;

    let failed = rmadmin(&site, "refreshNodes", Proto::new()).await.unwrap_err();
    site.command("cluster disable west --force").await;
    let passed = rmadmin(&site, "refreshNodes", Proto::new()).await;

    assert_eq!(failed.class, "YarnException");
    assert!(failed.message.starts_with("refreshNodes succeeded on east. It failed on west: unreachable"), "{failed:?}");
    assert_eq!(passed, Ok(Proto::new()));
    assert_eq!(audited(&site, "refreshNodes").await, ["east ok", "east ok", "west unavailable"]);
}

#[tokio::test]
async fn a_command_about_nodes_goes_to_their_members_alone() {
    let site = site("ada", "ada").await;
    let (east, west) = (id_of(&first_node(&site.east).await), id_of(&first_node(&site.west).await));
    let label = |id: &Proto| Proto::new().put(NODE_ID, id).put(NODE_LABELS, "ssd");
    let size = Proto::new().put(RESOURCE, Proto::new().int(MEMORY, 2048).int(VIRTUAL_CORES, 2));
    let resize = |id| Proto::new().put(NODE_RESOURCE_MAP, Proto::new().put(NODE_ID, id).put(RESOURCE_OPTION, &size));

    let new_label = Proto::new().put(ADDED_NODE_LABELS, Proto::new().put(LABEL_NAME, "ssd"));
    rmadmin(&site, "addToClusterNodeLabels", new_label).await.unwrap();
    let both = Proto::new().put(NODE_TO_LABELS, label(&east)).put(NODE_TO_LABELS, label(&west));
    rmadmin(&site, "replaceLabelsOnNodes", both).await.unwrap();
    rmadmin(&site, "updateNodeResource", resize(west)).await.unwrap();
    let unknown = rmadmin(&site, "updateNodeResource", resize(Proto::new().put(HOST, "x").int(PORT, 1))).await;

    for (member, other, memory) in [(&site.east, "west", 65536), (&site.west, "east", 2048)] {
        let (node, mapping) = (first_node(member).await, member.get("get-node-to-labels").await.body);
        assert_eq!((&node["nodeLabels"][0], &node["totalResource"]["memory"]), (&"ssd".into(), &memory.into()));
        assert!(!mapping.contains(other), "{mapping}");
    }
    assert_eq!(unknown.unwrap_err().message, "no cluster lists the node x:1: name its cluster with -subClusterId");
    assert_eq!(audited(&site, "updateNodeResource").await, ["none refused", "west ok"]);
}
