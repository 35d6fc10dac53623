//! Reads and writes over simulated clusters.

use serde_json::json;

use super::{class, connect};
use crate::support::rpc::{Proto, Rpc};
use crate::support::{Site, until};

const KILLED: i64 = 8;

async fn run(client: &mut Rpc, job: impl FnOnce(&str) -> Proto) -> String {
    let id = client.new_id().await.unwrap();
    client.submit(job(&id)).await.unwrap();
    id
}

fn plain(id: &str) -> Proto {
    Proto::job(id, "job", "default")
}

async fn listed(client: &mut Rpc, filter: Proto) -> Vec<String> {
    let reports = client.call("getApplications", filter).await.unwrap().all(1);
    reports.iter().map(|report| report.get(1).application_id()).collect()
}

async fn kill(client: &mut Rpc, id: &str) {
    let complete = |reply: Proto| (reply.get(1).number() == 1).then_some(());
    until("the kill is complete", async || {
        complete(client.call("forceKillApplication", Proto::about(id)).await.unwrap())
    })
    .await;
    assert_eq!(client.report(id).await.unwrap().get(8).number(), KILLED);
}

#[tokio::test]
async fn a_job_is_routed_listed_moved_and_killed_and_rest_agrees() {
    let route = "[[routes]]\nwhen = { queue = \"root.prod.etl\", user = \"alice\" }\nto = [\"west\"]";
    let site = Site::start(&format!("{}{route}", Site::EAST_FIRST)).await;
    let client = &mut connect(&site.gateway, "alice").await;

    let id = run(client, |id| Proto::job(id, "job", "etl").put(12, "mine")).await;
    let other = run(client, plain).await;

    assert_eq!((site.holders(&id).await, site.holders(&other).await), (vec!["west"], vec!["east"]));
    assert_eq!(listed(client, Proto::new().put(10, "mine")).await, [id.as_str()]);
    assert_eq!(listed(client, Proto::new().int(5, 1)).await, [other.as_str()]);
    client.call("moveApplicationAcrossQueues", Proto::about(&id).put(2, "root.default")).await.unwrap();
    let astray = Proto::about(&id).put(2, "nowhere");
    let mut direct = Rpc::connect(site.west.process.address("rpc"), "alice").await.unwrap();
    let refusal = direct.call("moveApplicationAcrossQueues", astray.clone()).await.unwrap_err();
    assert_eq!(client.call("moveApplicationAcrossQueues", astray).await, Err(refusal));
    kill(client, &id).await;
    let seen = &site.get(&format!("apps/{id}")).await.json()["app"];
    assert_eq!([&seen["user"], &seen["queue"], &seen["state"]], ["alice", "root.default", "KILLED"]);
}

#[tokio::test]
async fn a_job_that_went_straight_to_a_member_is_found_and_can_be_killed() {
    let site = Site::start("").await;
    site.west.submit("application_7_0001", &[]).await;
    let client = &mut connect(&site.gateway, "alice").await;

    kill(client, "application_7_0001").await;

    assert_eq!(class(client.report("application_7_0002").await), "ApplicationNotFoundException");
    let unknown = Proto::about("application_7_0002");
    assert_eq!(class(client.call("forceKillApplication", unknown.clone()).await), "ApplicationNotFoundException");
    let container = Proto::new().put(2, unknown.int(2, 1)).int(3, 1);
    assert_eq!(
        class(client.call("signalToContainer", Proto::new().put(1, container).int(2, 1)).await),
        "YarnException"
    );
}

#[tokio::test]
async fn a_queue_is_one_queue_with_the_jobs_of_both_members() {
    let site = Site::start("").await;
    site.east.submit("application_7_0001", &[]).await;
    site.west.submit("application_7_0002", &[]).await;
    let client = &mut connect(&site.gateway, "alice").await;
    let query = |name: &str| Proto::new().put(1, name).int(2, 1).int(3, 1).int(4, 1);

    let queue = client.call("getQueueInfo", query("default")).await.unwrap().get(1);

    assert_eq!((queue.get(2).float(), queue.all(7).len()), (0.4, 2));
    assert_eq!(client.call("getQueueInfo", query("root")).await.unwrap().get(1).all(6).len(), 3);
    assert_eq!(client.call("getQueueInfo", query("default").put(5, "west")).await.unwrap().get(1).all(7).len(), 1);
    assert_eq!(client.call("getQueueInfo", query("nowhere")).await, Ok(Proto::new()));
    site.west.fail("refuse").await;
    assert_eq!(class(client.call("getQueueInfo", query("nowhere")).await), "StandbyException");
}

#[tokio::test]
async fn with_one_member_down_a_client_still_submits_and_with_all_down_it_is_told_to_retry() {
    let mut site = Site::start("").await;
    site.west.fail("refuse").await;
    site.restart().await;
    let client = &mut connect(&site.gateway, "alice").await;

    assert_eq!(client.call("getClusterNodes", Proto::new()).await.unwrap().all(1).len(), 4);
    let id = run(client, plain).await;
    assert_eq!(site.holders(&id).await, ["east"]);

    site.east.fail("standby").await;
    for method in ["getClusterMetrics", "getClusterNodes", "getApplications", "getQueueUserAcls", "getLabelsToNodes"] {
        assert_eq!(class(client.call(method, Proto::new()).await), "StandbyException", "{method}");
    }
    assert_eq!(class(client.report(&id).await), "StandbyException");
    assert_eq!(class(client.call("forceKillApplication", Proto::about(&id)).await), "StandbyException");
    site.east.fail("none").await;
    until("the job is reported again", async || client.report(&id).await.ok()).await;
}

#[tokio::test]
async fn a_submit_that_the_acls_deny_is_refused_with_an_rms_class() {
    let closed = ["root.acl_submit_applications= ", "root.acl_administer_queue= ", "--set=yarn.admin.acl=admin"];
    let (east, west) = tokio::join!(Site::member("east", &closed), Site::member("west", &closed));
    let site = Site::over(east, west, Site::EAST_FIRST).await;
    let client = &mut connect(&site.gateway, "alice").await;
    let id = client.new_id().await.unwrap();

    let refusal = client.submit(plain(&id)).await.unwrap_err();

    let direct = Rpc::connect(site.east.process.address("rpc"), "alice").await.unwrap().submit(plain(&id)).await;
    assert_eq!(refusal.class, direct.unwrap_err().class);
    assert_eq!(site.holders(&id).await, [""; 0]);
}

#[tokio::test]
async fn a_submit_whose_reply_is_lost_runs_once_and_is_found_on_another_replica() {
    let site = Site::start(Site::EAST_FIRST).await;
    let replica = site.replica().await;
    site.east.fail_with(json!({ "fault": "lose-reply", "calls": "writes", "count": 1 })).await;

    let id = run(&mut connect(&site.gateway, "alice").await, plain).await;

    site.east.await_hits(1).await;
    assert_eq!(site.holders(&id).await, ["east"]);
    Rpc::connect(replica.address("rpc"), "alice").await.unwrap().report(&id).await.unwrap();
}

#[tokio::test]
async fn a_job_follows_its_reservation() {
    let route = "[[routes]]\nwhen = { name = \"night\" }\nto = [\"west\"]";
    let site = Site::start(&format!("{}{route}", Site::EAST_FIRST)).await;
    let client = &mut connect(&site.gateway, "alice").await;
    let reservation = client.call("getNewReservation", Proto::new()).await.unwrap().get(1);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let hour = Proto::new().put(1, Proto::new().int(1, 1024).int(2, 1)).int(4, 3_600_000);
    let definition = Proto::new().put(1, Proto::new().put(1, hour)).int(2, now).int(3, now + 7_200_000).put(4, "night");
    let in_plan = || Proto::new().put(1, "plan");
    client.call("submitReservation", in_plan().put(2, &definition).put(3, &reservation)).await.unwrap();

    let id = run(client, |id| Proto::job(id, "job", "plan").put(15, &reservation)).await;

    assert_eq!(site.holders(&id).await, ["west"]);
    assert_eq!(client.call("listReservations", in_plan()).await.unwrap().all(1).len(), 1);
    client.call("updateReservation", Proto::new().put(1, definition).put(2, &reservation)).await.unwrap();
    client.call("deleteReservation", Proto::new().put(1, reservation)).await.unwrap();
    assert_eq!(client.call("listReservations", in_plan()).await, Ok(Proto::new()));
}
