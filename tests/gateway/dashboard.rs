//! The dashboard's files and routes. `tests/interop/test_dashboard.py` drives its pages in a browser.

use serde_json::{Value, json};

use crate::support::{Fault, Federation, application, client, send, until};

const LIST: &str = "/heddle/v1/applications";

fn ids(page: &Value) -> Vec<&str> {
    page["rows"].as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_page_waits_for_no_member_and_its_files_are_revalidated() {
    let federation = Federation::start().await;
    federation.east.fail(Fault::Hang).await;

    for (path, status) in [("/cluster", 200), ("/cluster/app/application_1_0001", 200), ("/cluster/nope", 404)] {
        let page = federation.get(path).await;
        assert_eq!(page.status, status, "{path}");
        assert!(page.header("Content-Security-Policy").starts_with("default-src 'none'"));
        assert!(page.body.contains("<li>west: "));
    }
    let url = federation.gateway.url("/cluster/assets/pages/queues.js");
    let file = send(client().get(&url)).await;
    assert_eq!((file.status, file.header("Content-Type")), (200, "text/javascript; charset=utf-8"));
    assert_eq!(send(client().get(&url).header("If-None-Match", file.header("ETag"))).await.status, 304);
    assert_eq!(send(client().get(&url).header("If-None-Match", "\"old\"")).await.status, 200);
    assert_eq!(federation.get("/cluster/assets/..%2Flib.rs").await.status, 404);
}

#[tokio::test]
async fn paging_asks_the_members_once_for_each_caller() {
    let federation = Federation::start().await;
    federation.east.hold(&[application(1000, 1), application(1000, 2)]);
    federation.west.hold(&[application(2000, 1)]);
    let page = async |query| federation.get(&format!("{LIST}?limit=2&{query}")).await.json();

    let first = page("user.name=alice&descending=true").await;
    federation.west.hold(&[]);
    let second = page("user.name=alice&descending=true&offset=2&max_age=120").await;

    assert_eq!(ids(&first), ["application_2000_0001", "application_1000_0002"]);
    assert_eq!((ids(&second), &second["total"]), (vec!["application_1000_0001"], &json!(3)));
    assert_eq!(federation.east.requests("apps").len(), 1);
    assert_eq!(page("user.name=bob&max_age=120").await["total"], 2);
    assert!(federation.east.requests("apps")[1].contains("user.name=bob"));
    assert_eq!(page("user.name=alice&max_age=0").await["total"], 2);
}

#[tokio::test]
async fn a_list_leaves_a_member_out_only_if_its_caller_agrees() {
    let federation = Federation::start().await;
    federation.west.fail(Fault::Garbage).await;

    for _ in ["fetched", "kept"] {
        let partial = federation.get(&format!("{LIST}?partial=true&max_age=120")).await;
        assert_eq!((partial.status, partial.header("Heddle-Missing")), (200, "west=invalid"));
    }
    assert_eq!(federation.get(&format!("{LIST}?max_age=120")).await.status, 503);
}

#[tokio::test]
async fn a_wrong_parameter_is_named_and_costs_no_member_anything() {
    let federation = Federation::start().await;

    let long = format!("q={}", "x".repeat(257));
    for (query, word) in [("limit=0", "limit"), ("offset=-1", "offset"), ("sort=size", "sort"), (&long, "search")] {
        for list in [LIST, "/heddle/v1/nodes"] {
            let answer = federation.get(&format!("{list}?{query}")).await;
            assert!(answer.status == 400 && answer.body.contains(word), "{query}: {}", answer.body);
        }
    }
    assert!(federation.east.requests("apps").is_empty() && federation.east.requests("nodes").is_empty());
}

#[tokio::test]
async fn a_members_last_error_outlasts_its_recovery() {
    let federation = Federation::start().await;
    let west = async || federation.get("/heddle/v1/load").await.json()["clusters"]["west"].take();
    federation.west.fail_at("metrics", Fault::Status(500)).await;
    until("the error is noted", async || west().await["last_error"].is_object().then_some(())).await;

    federation.west.answer("metrics", json!({ "clusterMetrics": { "allocatedMB": 1024, "totalMB": 4096 } }));
    federation.west.fail(Fault::None).await;

    let load = until("a sample is taken", async || Some(west().await).filter(|it| it["latest"].is_object())).await;
    assert_eq!(load["history"][0]["memory"], 25.0);
    assert!(load["last_error"]["message"].as_str().unwrap().contains("500"), "{load}");
}

#[tokio::test]
async fn the_session_and_the_routes_say_what_the_config_does() {
    let config = "weight = 2\n[operators]\nusers = ['yarn']\n\
        [[routes]]\nname = 'ml'\nwhen = { queue = ['root.ml.*', 'gpu'] }\nfallback = ['east']";
    let federation = Federation::with(config).await;
    let get = async |path| federation.get(&format!("/heddle/v1/{path}")).await;

    assert_eq!(get("session?user.name=yarn").await.json()["operator"], true);
    let stranger = get("session").await.json();
    assert_eq!((&stranger["user"], &stranger["operator"]), (&Value::Null, &json!(false)));
    assert_eq!(
        get("applications/application_1000_0001").await.json(),
        json!({ "placement": null, "parts": [], "audit": [] })
    );
    let routes = get("routes").await.json()["routes"].take();
    assert_eq!(routes[0]["when"], json!({ "queue": ["root.ml.*", "gpu"] }));
    assert_eq!((&routes[0]["to"], &routes[0]["weights"]), (&json!(["west"]), &json!({ "east": 1.0, "west": 2.0 })));
    assert_eq!((&routes[1]["name"], &routes[1]["to"]), (&Value::Null, &json!(["east", "west"])));
}
