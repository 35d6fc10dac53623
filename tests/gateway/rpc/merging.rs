//! What merged replies keep and count, and what reaches the members.

use serde_json::json;

use super::scripted::list;
use super::{APP, RUNNING, Scripted, connect, report, scripted};
use crate::support::rpc::Proto;
use crate::support::rpc_stub::{RpcStub, Script};
use crate::support::{Gateway, Sim, Site, cluster, until};
use crate::vendors::VENDOR;

const NODE_RUNNING: i64 = 2;
const NODE_LOST: i64 = 5;

/// A queue of the Capacity Scheduler, with no path.
fn queue(name: &str) -> Proto {
    Proto::new().put(1, name).put(12, Proto::new().put(1, ""))
}

fn active_users(queue: &Proto) -> i64 {
    queue.get(10).get(7).number()
}

#[tokio::test]
async fn a_limit_keeps_the_newest_of_all_members() {
    let (gateway, east, west) = scripted("").await;
    let job = |number, started| report(&format!("application_7_{number}"), RUNNING).int(11, started);
    east.rpc.on("getApplications", list([job(1, 10), job(2, 30)]));
    west.rpc.on("getApplications", list([job(3, 20), job(4, 40).put(4, "UnmanagedAM").int(22, 1)]));
    let mut client = connect(&gateway, "alice").await;
    let mut started = async |limit| {
        let listed = client.call("getApplications", Proto::new().int(5, limit)).await.unwrap();
        listed.all(1).iter().map(|job| job.get(11).number()).collect::<Vec<_>>()
    };

    assert_eq!(started(2).await, [40, 30]);
    assert_eq!(west.rpc.heard("getApplications")[0].request, Proto::new());
    assert_eq!(started(i64::MAX).await, [10, 30, 20, 40]);
}

#[tokio::test]
async fn a_moved_node_is_not_lost_but_one_in_another_rack_is() {
    fn node(host: &str, rack: &str, state: i64, health_time: i64) -> Proto {
        Proto::new().put(1, Proto::new().put(1, host).int(2, 1)).put(3, rack).int(7, state).int(9, health_time)
    }
    let (gateway, east, west) = scripted("").await;
    east.rpc.on("getClusterNodes", list([node("a", "/r1", NODE_LOST, 1), node("b", "/r1", NODE_LOST, 1)]));
    let running = |filter: &Proto| match filter.get(1).number() {
        NODE_LOST => list([]),
        _ => list([node("a", "/r1", NODE_RUNNING, 2), node("b", "/r2", NODE_RUNNING, 2)]),
    };
    west.rpc.on("getClusterNodes", Script::By(running));
    let mut client = connect(&gateway, "alice").await;

    let lost = client.call("getClusterNodes", Proto::new().int(1, NODE_LOST)).await.unwrap();

    assert_eq!(lost.all(1), [node("b", "/r1", NODE_LOST, 1)]);
    assert_eq!(client.call("getClusterNodes", Proto::new()).await.unwrap().all(1).len(), 3);
}

#[tokio::test]
async fn a_user_who_is_active_on_two_members_counts_once() {
    let site = Site::start("").await;
    site.east.submit("application_7_0001", &["sim:containers=1000"]).await;
    site.west.submit("application_7_0002", &["sim:containers=1000"]).await;
    let mut client = connect(&site.gateway, "alice").await;
    let query = || Proto::new().put(1, "default");
    for member in ["east", "west"] {
        until("alice is active", async || {
            let queue = client.call("getQueueInfo", query().put(5, member)).await.unwrap().get(1);
            (active_users(&queue) == 1 && queue.get(10).get(16).number() > 1).then_some(())
        })
        .await;
    }

    assert_eq!(active_users(&client.call("getQueueInfo", query()).await.unwrap().get(1)), 1);
    let root = client.call("getQueueInfo", Proto::new().put(1, "root").int(3, 1)).await.unwrap().get(1);
    assert_eq!(root.all(6).iter().map(active_users).sum::<i64>(), 1);
}

#[tokio::test]
async fn the_active_users_of_fair_members_are_the_owners_of_live_applications() {
    let (gateway, east, west) = scripted("").await;
    let job = |user| report(APP, RUNNING).put(2, user).put(3, "root.q");
    for (member, users) in [(&east, ["alice", "bob"]), (&west, ["bob", "carol"])] {
        let leaf = Proto::new().put(1, "root.q").put(10, Proto::new().int(7, 2));
        member.rpc.on("getQueueInfo", list([Proto::new().put(1, "root").put(6, leaf)]));
        member.rpc.on("getApplications", list(users.map(job)));
    }

    let reply = connect(&gateway, "alice").await.call("getQueueInfo", Proto::new().put(1, "root.q")).await;

    assert_eq!(active_users(&reply.unwrap().get(1)), 3);
}

#[tokio::test]
async fn a_queue_is_asked_for_by_its_path_and_then_by_its_short_name() {
    let vendor = Scripted::start(2000).await;
    vendor.web.set_info(2000, VENDOR, "ACTIVE");
    // It knows `etl` only by a path, and `plan` only by its short name.
    let queues = |request: &Proto| match &*request.get(1).text() {
        "root" => {
            let two = queue("two").put(6, queue("etl")).put(6, queue("plan"));
            list([queue("root").put(6, queue("one").put(6, queue("etl"))).put(6, two)])
        }
        name @ ("root.one.etl" | "plan") => list([queue(name).put(7, report(APP, RUNNING))]),
        _ => list([]),
    };
    vendor.rpc.on("getQueueInfo", Script::By(queues));
    let plans = |request: &Proto| match &*request.get(1).text() {
        "root.one.etl" | "plan" => list([Proto::new().put(2, "alice")]),
        _ => Script::Refuse("The specified queue is not managed by reservation system"),
    };
    vendor.rpc.on("listReservations", Script::By(plans));
    let gateway = Gateway::start(&vendor.config("vendor")).await;
    let mut client = connect(&gateway, "alice").await;

    for path in ["root.one.etl", "root.two.plan"] {
        let queue = client.call("getQueueInfo", Proto::new().put(1, path).int(2, 1)).await.unwrap().get(1);
        let reservations = client.call("listReservations", Proto::new().put(1, path)).await.unwrap();
        assert_eq!((queue.all(7).len(), reservations.all(1).len()), (1, 1), "{path}");
    }
    assert!(client.call("listReservations", Proto::new().put(1, "root.one.plan")).await.is_err());
}

#[tokio::test]
async fn short_names_in_a_list_of_rights_become_paths_whatever_the_version() {
    let member = Scripted::start(2000).await;
    member.rpc.on("getQueueInfo", list([queue("root").put(6, queue("prod").put(6, queue("x")))]));
    member.rpc.on("getQueueUserAcls", list([Proto::new().put(1, "x").int(2, 1)]));
    let gateway = Gateway::start(&member.config("west")).await;

    assert_eq!(gateway.get("/heddle/v1/queue-acls").await.json()["queues"][0]["name"], json!("root.prod.x"));
}

#[tokio::test]
async fn a_caller_context_reaches_the_member_with_its_own_call_alone() {
    let (sim, rpc) = (Sim::start("west", 1).await, RpcStub::start().await);
    let gateway = Gateway::start(&format!("{}rpc = [{:?}]", cluster("west", &[sim.url()]), rpc.address)).await;
    let mut client = connect(&gateway, "alice").await;
    let context = Proto::new().put(1, "hive_query_7").put(2, [0xff, 0]);

    for header in [Proto::new().put(7, &context), Proto::new()] {
        client.header = header;
        let id = client.new_id().await.unwrap();
        client.submit(Proto::job(&id, "job", "default")).await.unwrap();
        client.call("forceKillApplication", Proto::about(&id)).await.unwrap();
    }

    for method in ["submitApplication", "forceKillApplication"] {
        let sent: Vec<_> = rpc.heard(method).iter().map(|call| call.header.all(7)).collect();
        assert_eq!(sent, [vec![context.clone()], Vec::new()], "{method}");
    }
}
