//! Who a call reaches an RM as, and which web pages may make one.

use reqwest::Method;

use crate::support::{Federation, client, send};

fn last_request(federation: &Federation) -> String {
    federation.east.requests("metrics").pop().unwrap()
}

#[tokio::test]
async fn a_call_that_names_no_user_reaches_the_rm_with_none() {
    let federation = Federation::start().await;

    federation.get("metrics").await;

    assert!(last_request(&federation).starts_with("GET /ws/v1/cluster/metrics HTTP"));
    assert_eq!(federation.get("userinfo").await.json()["requestedUser"], "dr.who");
}

#[tokio::test]
async fn the_cookie_names_the_caller_afterwards_and_never_travels_upstream() {
    let federation = Federation::start().await;
    let first = federation.get("/cluster?user.name=alice").await;
    let cookie = first.header("Set-Cookie").split(';').next().unwrap();
    let with = async |cookie: &str| {
        send(client().get(federation.gateway.url("metrics?user.name=bob")).header("Cookie", cookie)).await
    };

    assert_eq!(with(cookie).await.header("Set-Cookie"), "");
    let upstream = last_request(&federation);
    assert!(upstream.contains("?user.name=alice ") && !upstream.contains("hadoop.auth"), "{upstream}");

    with(&cookie.replace("alice", "admin")).await;
    assert!(last_request(&federation).contains("?user.name=bob "));
}

#[tokio::test]
async fn parameters_that_change_the_caller_are_rebuilt_and_others_pass() {
    let federation = Federation::start().await;

    federation
        .get("metrics?colour=red;doAs=x&OP=GETDELEGATIONTOKEN&delegation=t&DOAS=alice&user.name=hue&partial=true")
        .await;

    assert!(last_request(&federation).contains("?colour=red%3BdoAs%3Dx&user.name=hue&doAs=alice "));
    assert_eq!(federation.get("metrics?user.name=a%0Ab").await.status, 400);
}

#[tokio::test]
async fn a_path_segment_stays_one_segment() {
    let federation = Federation::start().await;

    federation.get("nodes/..%2F..%2Fconf%3FdoAs=x").await;

    assert_eq!(federation.east.requests("nodes/..%2F..%2Fconf%3FdoAs%3Dx").len(), 1);
}

#[tokio::test]
async fn a_preflight_is_allowed_from_a_listed_origin_only() {
    let federation = Federation::with("[http]\ncors_origins = ['https://hue.example.com/']").await;

    for (origin, allowed) in [("https://hue.example.com", "https://hue.example.com"), ("https://other.example.com", "")]
    {
        let preflight = client().request(Method::OPTIONS, federation.gateway.url("apps"));
        let answer = send(preflight.header("Origin", origin).header("Access-Control-Request-Method", "GET")).await;
        assert_eq!(answer.header("Access-Control-Allow-Origin"), allowed);
    }
}
