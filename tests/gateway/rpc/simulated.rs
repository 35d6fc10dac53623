//! Reads and writes over simulated clusters.

use serde_json::json;

use super::{class, connect};
use crate::support::fields::application_attempt_id::ATTEMPT_ID;
use crate::support::fields::get_queue_info_request::{
    INCLUDE_APPLICATIONS, INCLUDE_CHILD_QUEUES, QUEUE_NAME, RECURSIVE, SUB_CLUSTER_ID,
};
use crate::support::fields::kill_application_response::IS_KILL_COMPLETED;
use crate::support::fields::move_application_across_queues_request::TARGET_QUEUE;
use crate::support::fields::queue_info::{APPLICATIONS, CAPACITY, CHILD_QUEUES};
use crate::support::fields::reservation_definition::{ARRIVAL, DEADLINE, RESERVATION_NAME, RESERVATION_REQUESTS};
use crate::support::fields::reservation_request::{CAPABILITY, DURATION};
use crate::support::fields::reservation_requests::RESERVATION_RESOURCES;
use crate::support::fields::resource::{MEMORY, VIRTUAL_CORES};
use crate::support::fields::signal_container_command::OUTPUT_THREAD_DUMP;
use crate::support::fields::yarn_application_state::KILLED;
use crate::support::fields::{
    RESULT, application_report as app, application_submission_context as submission, container_id,
    get_applications_request as apps_request, reservation_delete_request as delete,
    reservation_submission_request as submit, reservation_update_request as update, signal_container_request as signal,
};
use crate::support::rpc::{Proto, Rpc};
use crate::support::{Site, until};

async fn run(client: &mut Rpc, job: impl FnOnce(&str) -> Proto) -> String {
    let id = client.new_id().await.unwrap();
    client.submit(job(&id)).await.unwrap();
    id
}

fn plain(id: &str) -> Proto {
    Proto::job(id, "job", "default")
}

async fn listed(client: &mut Rpc, filter: Proto) -> Vec<String> {
    let reports = client.call("getApplications", filter).await.unwrap().all(RESULT);
    reports.iter().map(|report| report.get(app::APPLICATION_ID).application_id()).collect()
}

async fn kill(client: &mut Rpc, id: &str) {
    let complete = |reply: Proto| (reply.get(IS_KILL_COMPLETED).number() == 1).then_some(());
    until("the kill is complete", async || {
        complete(client.call("forceKillApplication", Proto::about(id)).await.unwrap())
    })
    .await;
    assert_eq!(client.report(id).await.unwrap().get(app::YARN_APPLICATION_STATE).number(), KILLED);
}

#[tokio::test]
async fn a_job_is_routed_listed_moved_and_killed_and_rest_agrees() {
    let route = "[[routes]]\nwhen = { queue = \"root.prod.etl\", user = \"alice\" }\nto = [\"west\"]";
    let site = Site::start(&format!("{}{route}", Site::EAST_FIRST)).await;
    let client = &mut connect(&site.gateway, "alice").await;

    let id = run(client, |id| Proto::job(id, "job", "etl").put(submission::APPLICATION_TAGS, "mine")).await;
    let other = run(client, plain).await;

    assert_eq!((site.holders(&id).await, site.holders(&other).await), (vec!["west"], vec!["east"]));
    assert_eq!(listed(client, Proto::new().put(apps_request::APPLICATION_TAGS, "mine")).await, [id.as_str()]);
    assert_eq!(listed(client, Proto::new().int(apps_request::LIMIT, 1)).await, [other.as_str()]);
    client.call("moveApplicationAcrossQueues", Proto::about(&id).put(TARGET_QUEUE, "root.default")).await.unwrap();
    let astray = Proto::about(&id).put(TARGET_QUEUE, "nowhere");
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
    let container = Proto::new().put(container_id::APP_ATTEMPT_ID, unknown.int(ATTEMPT_ID, 1)).int(container_id::ID, 1);
    let dump = Proto::new().put(signal::CONTAINER_ID, container).int(signal::COMMAND, OUTPUT_THREAD_DUMP);
    assert_eq!(class(client.call("signalToContainer", dump).await), "YarnException");
}

#[tokio::test]
async fn a_queue_is_one_queue_with_the_jobs_of_both_members() {
    let site = Site::start("").await;
    site.east.submit("application_7_0001", &[]).await;
    site.west.submit("application_7_0002", &[]).await;
    let client = &mut connect(&site.gateway, "alice").await;
    let query = |name: &str| {
        Proto::new().put(QUEUE_NAME, name).int(INCLUDE_APPLICATIONS, 1).int(INCLUDE_CHILD_QUEUES, 1).int(RECURSIVE, 1)
    };

    let queue = client.call("getQueueInfo", query("default")).await.unwrap().get(RESULT);

    assert_eq!((queue.get(CAPACITY).float(), queue.all(APPLICATIONS).len()), (0.4, 2));
    assert_eq!(client.call("getQueueInfo", query("root")).await.unwrap().get(RESULT).all(CHILD_QUEUES).len(), 3);
    let in_west = query("default").put(SUB_CLUSTER_ID, "west");
    assert_eq!(client.call("getQueueInfo", in_west).await.unwrap().get(RESULT).all(APPLICATIONS).len(), 1);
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

    assert_eq!(client.call("getClusterNodes", Proto::new()).await.unwrap().all(RESULT).len(), 4);
    let id = run(client, plain).await;
    assert_eq!(site.holders(&id).await, ["east"]);

    site.east.fail("standby").await;
    for method in ["getClusterMetrics", "getClusterNodes", "getQueueUserAcls", "getLabelsToNodes"] {
        assert_eq!(class(client.call(method, Proto::new()).await), "StandbyException", "{method}");
    }
    assert_eq!(class(client.report(&id).await), "ConnectException");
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
    let reservation = client.call("getNewReservation", Proto::new()).await.unwrap().get(RESULT);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let hour =
        Proto::new().put(CAPABILITY, Proto::new().int(MEMORY, 1024).int(VIRTUAL_CORES, 1)).int(DURATION, 3_600_000);
    let definition = Proto::new()
        .put(RESERVATION_REQUESTS, Proto::new().put(RESERVATION_RESOURCES, hour))
        .int(ARRIVAL, now)
        .int(DEADLINE, now + 7_200_000)
        .put(RESERVATION_NAME, "night");
    let in_plan = || Proto::new().put(submit::QUEUE, "plan");
    let request = in_plan().put(submit::RESERVATION_DEFINITION, &definition).put(submit::RESERVATION_ID, &reservation);
    client.call("submitReservation", request).await.unwrap();

    let id = run(client, |id| Proto::job(id, "job", "plan").put(submission::RESERVATION_ID, &reservation)).await;

    assert_eq!(site.holders(&id).await, ["west"]);
    assert_eq!(client.call("listReservations", in_plan()).await.unwrap().all(RESULT).len(), 1);
    let request =
        Proto::new().put(update::RESERVATION_DEFINITION, definition).put(update::RESERVATION_ID, &reservation);
    client.call("updateReservation", request).await.unwrap();
    client.call("deleteReservation", Proto::new().put(delete::RESERVATION_ID, reservation)).await.unwrap();
    assert_eq!(client.call("listReservations", in_plan()).await, Ok(Proto::new()));
}
