//! A change of labels on the nodes of several members.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, Fault, Federation, Sim, Site, client, send};

/// Both members have the label `ssd`, and only east has `gpu`.
async fn site(west: &[&str]) -> Site {
    let (east, west) = tokio::join!(Site::member("east", &[]), Site::member("west", west));
    for (member, label) in [(&east, "ssd"), (&east, "gpu"), (&west, "ssd")] {
        let request = client().post(member.control("add-node-labels?user.name=admin"));
        let body = json!({ "nodeLabelInfo": [{ "name": label }] }).to_string();
        assert_eq!(send(request.header("Content-Type", "application/json").body(body)).await.status, 200);
    }
    Site::over(east, west, "").await
}

/// Puts `ssd` on a node of east, and `labels` on one of west.
async fn change(site: &Site, labels: &[&str]) -> Answer {
    let entry = async |member: &Sim, labels: &[&str]| -> Value {
        json!({ "nodeId": member.get("nodes").await.json()["nodes"]["node"][0]["id"], "labels": labels })
    };
    let entries = [entry(&site.east, &["ssd"]).await, entry(&site.west, labels).await];
    site.post("replace-node-to-labels", json!({ "nodeToLabels": entries })).await
}

async fn is_changed(member: &Sim) -> bool {
    member.get("get-node-to-labels").await.body.contains("ssd")
}

#[tokio::test]
async fn labels_that_one_member_would_refuse_are_set_on_none() {
    let site = site(&[]).await;
    for (labels, cause) in [(&["gpu"][..], "no label gpu"), (&["ssd", "gpu"], "only one label")] {
        let answer = change(&site, labels).await;

        assert!(!is_changed(&site.east).await);
        assert!(answer.status == 400 && answer.body.contains(cause), "{answer:?}");
        assert!(answer.body.contains("no label was changed, because of the cluster west"), "{answer:?}");
    }
    assert_eq!(site.get("/heddle/v1/audit").await.json()["records"][0]["result"], "refused");
}

#[tokio::test]
async fn a_caller_who_may_not_set_labels_on_one_member_sets_them_on_none() {
    let site = site(&["--set=yarn.acl.enable=true", "--set=yarn.admin.acl=admin"]).await;

    let answer = change(&site, &["ssd"]).await;

    assert!(!is_changed(&site.east).await);
    assert!(answer.status / 100 == 4 && answer.body.contains("alice not authorized"), "{answer:?}");
}

#[tokio::test]
async fn a_change_that_fails_after_its_checks_says_where_it_was_made() {
    const ROUTE: &str = "replace-node-to-labels";
    let Federation { gateway, east, west } = Federation::start().await;
    for (stub, id) in [(&east, "e:1"), (&west, "w:1")] {
        stub.answer("nodes", json!({ "nodes": { "node": [{ "id": id }] } }));
        stub.answer("get-node-labels", "{}");
        stub.answer(ROUTE, "");
    }
    west.fail_at(ROUTE, Fault::Hang).await;
    let body = json!({ "nodeToLabels": [{ "nodeId": "e:1" }, { "nodeId": "w:1" }] });

    let (answer, ()) = tokio::join!(gateway.process.write(Method::POST, ROUTE, body), async {
        // The check's answer is made, and held back.
        west.await_requests(ROUTE, 1).await;
        west.refuse(ROUTE, 400, "its store is full");
        west.fail(Fault::None).await;
    });

    let message =
        "labels were changed on the cluster east; labels were not changed on the cluster west: its store is full";
    assert_eq!((answer.status, &answer.json()["RemoteException"]["message"]), (400, &json!(message)));
}
