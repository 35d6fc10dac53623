//! The order in which jobs leave.

use serde_json::json;

use super::{HOLD, full, kill, occupy, sized, small};
use crate::support::{Site, until};

/// Frees room for one job at a time, and gives the held jobs in the order in which they get it.
async fn order_of_release(site: &Site, first: &str, count: usize) -> Vec<String> {
    let (mut known, mut order) = (site.east.applications().await, vec![first.to_owned()]);
    for _ in 0..count {
        kill(&site.east.process, order.last().unwrap()).await;
        let arrived = async || site.east.applications().await.into_iter().find(|id| !known.contains(id));
        let id = until("a job is released", arrived).await;
        known.push(id.clone());
        order.push(id);
    }
    order.split_off(1)
}

#[tokio::test]
async fn jobs_leave_by_their_queues_share_then_by_priority_then_in_turn_among_users() {
    let (site, on_east) = full(&["--set=yarn.cluster.max-application-priority=5"], HOLD).await;
    let mut many = Vec::new();
    for _ in 0..20 {
        many.push(site.hold("alice", json!({})).await);
    }
    let of_bob = site.hold("bob", json!({})).await;
    let urgent = site.hold("carol", json!({ "priority": 3 })).await;
    let in_idle_queue = site.hold("alice", json!({ "queue": "etl" })).await;
    site.await_diagnostics(&of_bob, "at place 4 of 23").await;

    let order = order_of_release(&site, &on_east[0], 5).await;

    assert_eq!(order, [in_idle_queue, urgent, of_bob, many[0].clone(), many[1].clone()]);
}

#[tokio::test]
async fn a_priority_that_no_member_has_allowed_does_not_pass_the_line() {
    let (site, on_east) = full(&[], HOLD).await;
    let first = site.hold("alice", json!({})).await;
    let urgent = site.hold("carol", json!({ "priority": 1000 })).await;

    assert_eq!(order_of_release(&site, &on_east[0], 2).await, [first, urgent]);
}

#[tokio::test]
async fn small_jobs_do_not_starve_a_large_master() {
    let (site, on_east) = full(&[], HOLD).await;
    let large = site.hold("alice", sized(3072)).await;
    let has_waited = async || (site.report(&large).await["elapsedTime"].as_i64() > Some(2000)).then_some(());
    until("it has waited long enough to keep room", has_waited).await;
    let small = site.hold("bob", json!({})).await;

    kill(&site.east.process, &on_east[0]).await;
    site.await_diagnostics(&small, "east: its room is kept for a job that is ahead in line").await;
    site.hold("carol", json!({})).await;
    kill(&site.east.process, &on_east[1]).await;
    kill(&site.east.process, &on_east[2]).await;

    site.await_state(&large, "RUNNING").await;
    assert_eq!(site.holders(&small).await, [""; 0]);
}

#[tokio::test]
async fn a_queue_at_its_own_limit_holds_up_no_other() {
    for (limit, words) in [
        ("root.default.maximum-capacity=50", "the queue's maximum"),
        ("root.default.max-parallel-apps=1", "parallel applications"),
        ("root.default.maximum-am-resource-percent=0.25", "masters"),
    ] {
        let settings = [limit];
        let (east, west) = tokio::join!(small("east", &settings), small("west", &settings));
        occupy(&east, 1, sized(2048)).await;
        occupy(&west, 2, sized(2048)).await;
        let site = Site::over(east, west, HOLD).await;

        let id = site.hold("alice", json!({})).await;

        site.await_diagnostics(&id, words).await;
        assert_ne!(site.run(json!({ "queue": "etl" })).await.1, "", "{limit}");
    }
}
