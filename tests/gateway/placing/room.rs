//! `headroom` counts what a job could really use.

use serde_json::json;

use super::{homes, with_both};
use crate::support::{Federation, Site, Stub, job};

const DOMINANT: &str = "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
const GPU_LABEL: [&str; 2] =
    ["root.accessible-node-labels.gpu.capacity=100", "root.default.accessible-node-labels.gpu.capacity=100"];

#[tokio::test]
async fn a_queue_at_its_limit_on_masters_has_no_room() {
    let few_masters = ["maximum-am-resource-percent=0.007"];
    let site = with_both(&few_masters, &["maximum-am-resource-percent=1", "--nodes=w= res=65536:64"], "").await;

    homes(&site, 14, json!({})).await;

    assert_eq!(site.get("metrics").await.json()["clusterMetrics"]["appsRunning"], 14);
}

#[tokio::test]
async fn a_fair_member_with_free_memory_and_no_free_core_has_no_room() {
    let (east, west) = (Stub::start(Federation::EAST), Stub::start(Federation::WEST));
    for (stub, memory, used_cores) in [(&east, 100_000, 16), (&west, 20_000, 1)] {
        let (size, used) = (json!({ "memory": memory, "vCores": 16 }), json!({ "memory": 2048, "vCores": used_cores }));
        let mut root = json!({ "queueName": "root.default", "schedulingPolicy": "fair", "usedResources": used });
        (root["maxResources"], root["clusterResources"]) = (size.clone(), size);
        (root["childQueues"], root["queueName"]) = (json!({ "queue": [root.clone()] }), json!("root"));
        let info = json!({ "type": "fairScheduler", "rootQueue": root });
        stub.answer("scheduler", json!({ "scheduler": { "schedulerInfo": info } }));
    }
    let federation = Federation::over(east, west, "").await;

    let decision = federation.get("/heddle/v1/routes/explain?queue=default&memory=1024&vcores=1").await.json();

    assert_eq!(decision["cluster"], "west", "{decision}");
    assert_eq!(decision["clusters"][0]["reason"], "0 MB free, the master would find too few cores free");
}

#[tokio::test]
async fn taken_gpus_leave_room_for_a_job_that_needs_none() {
    let with_gpus = [DOMINANT, "--set=yarn.resource-types=yarn.io/gpu", "--nodes=e[1-4]= res=65536:64:1"];
    let all = ["root.default.user-limit-factor=10", "root.default.maximum-capacity=100"];
    let mut site = with_both(&[&with_gpus[..], &all].concat(), &["--nodes=w= res=65536:64"], "").await;
    site.east.submit("application_1_0001", &["sim:containers=4", "sim:yarn.io/gpu=1"]).await;
    site.restart().await;

    assert_eq!(site.run(json!({})).await.1, "east");
}

#[tokio::test]
async fn a_non_exclusive_partition_is_room_for_a_job_with_no_label() {
    let lending = ["--nodes=e= res=16384:16;big[1-8]=big res=65536:64", "--partitions=big=65536:64,false"];
    let site = with_both(&lending, &[], "").await;

    assert_eq!(site.run(json!({})).await.1, "east");
}

#[tokio::test]
async fn a_job_whose_master_alone_has_a_label_goes_where_its_containers_have_room() {
    let member = |nodes| [&GPU_LABEL[..], &[nodes]].concat();
    let east = member("--nodes=e= res=4096:4;g[1-8]=gpu res=65536:64");
    let site = with_both(&east, &member("--nodes=w[1-8]= res=65536:64;g=gpu res=16384:16"), "").await;

    assert_eq!(site.run(json!({ "am-container-node-label-expression": "gpu" })).await.1, "west");
    assert_eq!(site.run(json!({ "app-node-label-expression": "gpu" })).await.1, "east");
}

#[tokio::test]
async fn a_member_needs_the_labels_of_both_the_job_and_its_master() {
    let ssd = ["root.accessible-node-labels.ssd.capacity=100", "root.default.accessible-node-labels.ssd.capacity=100"];
    let east = [&ssd[..], &["--nodes=s=ssd res=65536:64"]].concat();
    let west = [&ssd[..], &GPU_LABEL, &["--nodes=s=ssd res=65536:64;g=gpu res=65536:64"]].concat();
    let site = with_both(&east, &west, Site::EAST_FIRST).await;
    let labels = json!({ "app-node-label-expression": "ssd", "am-container-node-label-expression": "gpu" });

    let submitted = site.post("apps", job(&site.new_id().await, labels)).await;

    assert_eq!((submitted.status, submitted.home()), (202, "west"));
}
