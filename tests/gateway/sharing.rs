//! Shared fetches, and the opt-in cache.

use futures::future::join_all;
use serde_json::json;

use crate::support::{Fault, Federation, application, client, send};

#[tokio::test]
async fn a_read_never_shares_a_fetch_that_began_before_it() {
    let federation = Federation::start().await;
    federation.west.fail_at("apps", Fault::Hang).await;

    let (early, late) = tokio::join!(federation.get("apps"), async {
        federation.west.await_requests("apps", 1).await;
        federation.west.hold(&[application(Federation::WEST, 1)]);
        let (late, ()) = tokio::join!(federation.get("apps"), async {
            federation.east.await_requests("apps", 2).await;
            federation.west.fail(Fault::None).await;
        });
        late
    });

    assert_eq!((early.ids().len(), late.ids().len()), (0, 1));
}

#[tokio::test]
async fn equal_reads_share_fetches_but_never_across_users() {
    let federation = Federation::with("answer_timeout = '1h'").await;
    for (user, nodes) in [("alice", 10), ("bob", 20)] {
        federation
            .west
            .answer(&format!("metrics?user.name={user}"), json!({ "clusterMetrics": { "totalNodes": nodes } }));
    }
    federation.west.fail_at("metrics", Fault::Hang).await;

    // East answers at once, so its count of requests shows that each read has arrived.
    let read = async |turn: usize| {
        federation.east.await_requests("metrics", turn).await;
        let (user, nodes) = [("alice", 11), ("bob", 21)][turn % 2];
        let answer = federation.get(&format!("metrics?user.name={user}")).await;
        assert_eq!(answer.json()["clusterMetrics"]["totalNodes"], nodes);
    };
    tokio::join!(join_all((0..50).map(read)), async {
        federation.east.await_requests("metrics", 50).await;
        federation.west.fail(Fault::None).await;
    });

    // Two for each user. The last read may reach west only after the thaw, and need a third.
    assert!((4..=5).contains(&federation.west.requests("metrics").len()));
}

#[tokio::test]
async fn a_read_does_not_spend_its_deadline_on_the_fetch_before_it() {
    let federation = Federation::start().await;
    federation.west.fail_at("apps", Fault::Hang).await;

    // West answers neither read until it has been asked for both.
    let (early, late) = tokio::join!(federation.get("apps"), async {
        federation.west.await_requests("apps", 1).await;
        let (late, ()) = tokio::join!(federation.get("apps"), async {
            federation.west.await_requests("apps", 2).await;
            federation.west.fail(Fault::None).await;
        });
        late
    });

    assert_eq!((early.status, late.status), (200, 200));
}

#[tokio::test]
async fn the_cache_states_its_age_and_keeps_users_and_single_applications_out() {
    let federation = Federation::with("[reads]\ncache_for = '1h'").await;
    federation.east.hold(&[application(Federation::EAST, 1)]);
    let ages = async |route| {
        [federation.get(route).await, federation.get(route).await].map(|answer| !answer.header("Age").is_empty())
    };

    assert_eq!(ages("metrics?user.name=alice").await, [false, true]);
    assert_eq!(ages("metrics?user.name=bob").await, [false, true]);
    assert_eq!(ages("apps/application_1000_0001").await, [false, false]);
    assert_eq!(federation.east.requests("metrics").len(), 2);

    let fresh = client().get(federation.gateway.url("metrics?user.name=bob")).header("Cache-Control", "no-cache");
    assert_eq!(send(fresh).await.header("Age"), "");
    federation.west.fail(Fault::Refuse).await;
    assert_eq!(ages("nodes").await, [false, false]);
}
