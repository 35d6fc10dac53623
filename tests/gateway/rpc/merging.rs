//! What merged replies keep and count, and what reaches the members.

use serde_json::json;

use super::scripted::list;
use super::{APP, Scripted, connect, report, scripted};
use crate::support::fields::get_applications_request::LIMIT;
use crate::support::fields::get_cluster_nodes_request::NODE_STATES;
use crate::support::fields::get_queue_info_request::{INCLUDE_APPLICATIONS, INCLUDE_CHILD_QUEUES, SUB_CLUSTER_ID};
use crate::support::fields::node_id::{HOST, PORT};
use crate::support::fields::node_report::{LAST_HEALTH_REPORT_TIME, NODE_ID, NODE_STATE, RACK_NAME};
use crate::support::fields::node_state::{NS_LOST, NS_RUNNING};
use crate::support::fields::queue_acl::QACL_SUBMIT_APPLICATIONS;
use crate::support::fields::queue_configurations_map::PARTITION_NAME;
use crate::support::fields::queue_info::{APPLICATIONS, CHILD_QUEUES, QUEUE_CONFIGURATIONS_MAP, QUEUE_STATISTICS};
use crate::support::fields::queue_statistics::{ALLOCATED_CONTAINERS, NUM_ACTIVE_USERS};
use crate::support::fields::reservation_allocation_state::ALLOCATION_REQUESTS;
use crate::support::fields::rpc_caller_context::{CONTEXT, SIGNATURE};
use crate::support::fields::rpc_request_header::CALLER_CONTEXT;
use crate::support::fields::yarn_application_state::RUNNING;
use crate::support::fields::{
    RESULT, application_report as app, get_queue_info_request as queue_request, queue_info,
    queue_user_acl_info as acl_info, reservation_list_request as list_request,
};
use crate::support::rpc::Proto;
use crate::support::rpc_stub::{RpcStub, Script};
use crate::support::{Gateway, Sim, Site, cluster, until};
use crate::vendors::VENDOR;

/// A queue of the Capacity Scheduler, with no path.
fn queue(name: &str) -> Proto {
    Proto::new().put(queue_info::QUEUE_NAME, name).put(QUEUE_CONFIGURATIONS_MAP, Proto::new().put(PARTITION_NAME, ""))
}

fn queue_query(name: &str) -> Proto {
    Proto::new().put(queue_request::QUEUE_NAME, name)
}

fn active_users(queue: &Proto) -> i64 {
    queue.get(QUEUE_STATISTICS).get(NUM_ACTIVE_USERS).number()
}

#[tokio::test]
async fn a_limit_keeps_the_newest_of_all_members() {
    let (gateway, east, west) = scripted("").await;
    let job = |number, started| report(&format!("application_7_{number}"), RUNNING).int(app::START_TIME, started);
    east.rpc.on("getApplications", list([job(1, 10), job(2, 30)]));
    let unmanaged = job(4, 40).put(app::NAME, "UnmanagedAM").int(app::UNMANAGED_APPLICATION, 1);
    west.rpc.on("getApplications", list([job(3, 20), unmanaged]));
    let mut client = connect(&gateway, "alice").await;
    let mut started = async |limit| {
        let listed = client.call("getApplications", Proto::new().int(LIMIT, limit)).await.unwrap();
        listed.all(RESULT).iter().map(|job| job.get(app::START_TIME).number()).collect::<Vec<_>>()
    };

    assert_eq!(started(2).await, [40, 30]);
    assert_eq!(west.rpc.heard("getApplications")[0].request, Proto::new());
    assert_eq!(started(i64::MAX).await, [10, 30, 20, 40]);
}

#[tokio::test]
async fn a_moved_node_is_not_lost_but_one_in_another_rack_is() {
    fn node(host: &str, rack: &str, state: i64, health_time: i64) -> Proto {
        Proto::new()
            .put(NODE_ID, Proto::new().put(HOST, host).int(PORT, 1))
            .put(RACK_NAME, rack)
            .int(NODE_STATE, state)
            .int(LAST_HEALTH_REPORT_TIME, health_time)
    }
    let (gateway, east, west) = scripted("").await;
    east.rpc.on("getClusterNodes", list([node("a", "/r1", NS_LOST, 1), node("b", "/r1", NS_LOST, 1)]));
    let running = |filter: &Proto| match filter.get(NODE_STATES).number() {
        NS_LOST => list([]),
        _ => list([node("a", "/r1", NS_RUNNING, 2), node("b", "/r2", NS_RUNNING, 2)]),
    };
    west.rpc.on("getClusterNodes", Script::By(running));
    let mut client = connect(&gateway, "alice").await;

    let lost = client.call("getClusterNodes", Proto::new().int(NODE_STATES, NS_LOST)).await.unwrap();

    assert_eq!(lost.all(RESULT), [node("b", "/r1", NS_LOST, 1)]);
    assert_eq!(client.call("getClusterNodes", Proto::new()).await.unwrap().all(RESULT).len(), 3);
}

#[tokio::test]
async fn a_user_who_is_active_on_two_members_counts_once() {
    let site = Site::start("").await;
    site.east.submit("application_7_0001", &["sim:containers=1000"]).await;
    site.west.submit("application_7_0002", &["sim:containers=1000"]).await;
    let mut client = connect(&site.gateway, "alice").await;
    let query = || queue_query("default");
    for member in ["east", "west"] {
        until("alice is active", async || {
            let queue = client.call("getQueueInfo", query().put(SUB_CLUSTER_ID, member)).await.unwrap().get(RESULT);
            (active_users(&queue) == 1 && queue.get(QUEUE_STATISTICS).get(ALLOCATED_CONTAINERS).number() > 1)
                .then_some(())
        })
        .await;
    }

    assert_eq!(active_users(&client.call("getQueueInfo", query()).await.unwrap().get(RESULT)), 1);
    let with_children = queue_query("root").int(INCLUDE_CHILD_QUEUES, 1);
    let root = client.call("getQueueInfo", with_children).await.unwrap().get(RESULT);
    assert_eq!(root.all(CHILD_QUEUES).iter().map(active_users).sum::<i64>(), 1);
}

#[tokio::test]
async fn the_active_users_of_fair_members_are_the_owners_of_live_applications() {
    let (gateway, east, west) = scripted("").await;
    let job = |user| report(APP, RUNNING).put(app::USER, user).put(app::QUEUE, "root.q");
    for (member, users) in [(&east, ["alice", "bob"]), (&west, ["bob", "carol"])] {
        let leaf = Proto::new()
            .put(queue_info::QUEUE_NAME, "root.q")
            .put(QUEUE_STATISTICS, Proto::new().int(NUM_ACTIVE_USERS, 2));
        member.rpc.on("getQueueInfo", list([Proto::new().put(queue_info::QUEUE_NAME, "root").put(CHILD_QUEUES, leaf)]));
        member.rpc.on("getApplications", list(users.map(job)));
    }

    let reply = connect(&gateway, "alice").await.call("getQueueInfo", queue_query("root.q")).await;

    assert_eq!(active_users(&reply.unwrap().get(RESULT)), 3);
}

#[tokio::test]
async fn a_queue_is_asked_for_by_its_path_and_then_by_its_short_name() {
    let vendor = Scripted::start(2000).await;
    vendor.web.set_info(2000, VENDOR, "ACTIVE");
    // It knows `etl` only by a path, and `plan` only by its short name.
    let queues = |request: &Proto| match &*request.get(queue_request::QUEUE_NAME).text() {
        "root" => {
            let two = queue("two").put(CHILD_QUEUES, queue("etl")).put(CHILD_QUEUES, queue("plan"));
            list([queue("root").put(CHILD_QUEUES, queue("one").put(CHILD_QUEUES, queue("etl"))).put(CHILD_QUEUES, two)])
        }
        name @ ("root.one.etl" | "plan") => list([queue(name).put(APPLICATIONS, report(APP, RUNNING))]),
        _ => list([]),
    };
    vendor.rpc.on("getQueueInfo", Script::By(queues));
    let plans = |request: &Proto| match &*request.get(list_request::QUEUE).text() {
        "root.one.etl" | "plan" => list([Proto::new().put(ALLOCATION_REQUESTS, "alice")]),
        _ => Script::Refuse("The specified queue is not managed by reservation system"),
    };
    vendor.rpc.on("listReservations", Script::By(plans));
    let gateway = Gateway::start(&vendor.config("vendor")).await;
    let mut client = connect(&gateway, "alice").await;

    for path in ["root.one.etl", "root.two.plan"] {
        let query = queue_query(path).int(INCLUDE_APPLICATIONS, 1);
        let queue = client.call("getQueueInfo", query).await.unwrap().get(RESULT);
        let reservations = client.call("listReservations", Proto::new().put(list_request::QUEUE, path)).await.unwrap();
        assert_eq!((queue.all(APPLICATIONS).len(), reservations.all(RESULT).len()), (1, 1), "{path}");
    }
    assert!(client.call("listReservations", Proto::new().put(list_request::QUEUE, "root.one.plan")).await.is_err());
}

#[tokio::test]
async fn short_names_in_a_list_of_rights_become_paths_whatever_the_version() {
    let member = Scripted::start(2000).await;
    member.rpc.on("getQueueInfo", list([queue("root").put(CHILD_QUEUES, queue("prod").put(CHILD_QUEUES, queue("x")))]));
    let rights = Proto::new().put(acl_info::QUEUE_NAME, "x").int(acl_info::USER_ACLS, QACL_SUBMIT_APPLICATIONS);
    member.rpc.on("getQueueUserAcls", list([rights]));
    let gateway = Gateway::start(&member.config("west")).await;

    assert_eq!(gateway.get("/heddle/v1/queue-acls").await.json()["queues"][0]["name"], json!("root.prod.x"));
}

#[tokio::test]
async fn a_caller_context_reaches_the_member_with_its_own_call_alone() {
    let (sim, rpc) = (Sim::start("west", 1).await, RpcStub::start().await);
    let gateway = Gateway::start(&format!("{}rpc = [{:?}]", cluster("west", &[sim.url()]), rpc.address)).await;
    let mut client = connect(&gateway, "alice").await;
    let context = Proto::new().put(CONTEXT, "hive_query_7").put(SIGNATURE, [0xff, 0]);

    for header in [Proto::new().put(CALLER_CONTEXT, &context), Proto::new()] {
        client.header = header;
        let id = client.new_id().await.unwrap();
        client.submit(Proto::job(&id, "job", "default")).await.unwrap();
        client.call("forceKillApplication", Proto::about(&id)).await.unwrap();
    }

    for method in ["submitApplication", "forceKillApplication"] {
        let sent: Vec<_> = rpc.heard(method).iter().map(|call| call.header.all(CALLER_CONTEXT)).collect();
        assert_eq!(sent, [vec![context.clone()], Vec::new()], "{method}");
    }
}
