//! Gzip toward clients and members.

use std::io::Read;

use flate2::read::GzDecoder;

use crate::support::{Federation, Gateway, application, client, cluster};

/// West holds about 1.4 MB of applications.
async fn filled(config: &str) -> Federation {
    let federation = Federation::with(config).await;
    let applications: Vec<_> = (0..12_000).map(|sequence| application(Federation::WEST, sequence)).collect();
    federation.west.answer("apps", serde_json::json!({ "apps": { "app": applications } }));
    federation
}

/// The body, if it came compressed.
async fn inflated(federation: &Federation, route: &str, accepted: &str) -> Option<String> {
    let request = client().get(federation.gateway.url(route)).header("Accept-Encoding", accepted);
    let response = request.send().await.unwrap();
    assert_eq!(response.headers().get("Content-Encoding")?, "gzip");
    let mut text = String::new();
    GzDecoder::new(&response.bytes().await.unwrap()[..]).read_to_string(&mut text).unwrap();
    Some(text)
}

#[tokio::test]
async fn a_long_answer_is_compressed_for_a_client_that_asks() {
    let federation = filled("").await;

    assert_eq!(inflated(&federation, "apps", "gzip, br").await, Some(federation.get("apps").await.body));
    assert_eq!(inflated(&federation, "apps", "gzip;q=0").await, None);
    assert_eq!(inflated(&federation, "metrics", "gzip").await, None);
}

#[tokio::test]
async fn each_side_has_its_own_switch() {
    let federation = filled("gzip = true\n[http]\ngzip = false").await;

    assert_eq!(inflated(&federation, "apps", "gzip").await, None);
    assert!(federation.west.requests("apps")[0].contains("Accept-Encoding: gzip"));
    assert!(!federation.east.requests("apps")[0].contains("gzip"));
}

#[tokio::test]
async fn a_members_gzip_counts_by_its_inflated_size() {
    // A gateway serves as the member that compresses.
    let inner = filled("").await;
    let member = cluster("far", &[inner.gateway.url("/")]);
    let over = async |limit| Gateway::start(&format!("{member}gzip = true\n[limits]\nanswer_mb = {limit}")).await;

    assert_eq!(over(2).await.get("apps").await.body, inner.get("apps").await.body);
    assert_eq!(over(1).await.get("apps").await.missing(), "far=invalid");
}
