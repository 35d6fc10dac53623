//! `/proxy/APP/…` over a master that the test plays.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::IntoResponse;
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;

use super::{APP, Scripted, report, scripted};
use crate::support::fields::RESULT;
use crate::support::fields::application_report::ORIGINAL_TRACKING_URL;
use crate::support::fields::node_id::HOST;
use crate::support::fields::node_report::NODE_ID;
use crate::support::fields::yarn_application_state::{FINISHED, RUNNING};
use crate::support::rpc::Proto;
use crate::support::rpc_stub::Script;
use crate::support::{Answer, Gateway, application, client, send};

struct Job {
    gateway: Gateway,
    home: Scripted,
    _other: Scripted,
    /// The master's `host:port`.
    master: String,
    /// The head of each request that reached it.
    seen: Arc<Mutex<Vec<String>>>,
}

impl Job {
    /// Its master redirects `/ui/go` to what the query says, and answers anything else with its own path.
    async fn start(node: &str, config: &str) -> Self {
        let (gateway, other, home) = scripted(config).await;
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let pages = Router::new().fallback(move |request: Request| async move {
            log.lock().push(format!("{} {:?}", request.uri(), request.headers()));
            match request.uri().query().filter(|_| request.uri().path() == "/ui/go") {
                Some(location) => (StatusCode::FOUND, [("Location", location)]).into_response(),
                None if request.uri().path() == "/ui/page" => ([("Content-Type", "text/html")], "<p>").into_response(),
                None if request.uri().path() == "/ui/code" => {
                    ([("Content-Type", "text/javascript")], "").into_response()
                }
                None => ([("Set-Cookie", "hadoop.auth=forged")], request.uri().to_string()).into_response(),
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let master = listener.local_addr().unwrap().to_string();
        tokio::spawn(axum::serve(listener, pages).into_future());
        home.web.answer(&format!("apps/{APP}"), json!({ "app": application(2000, 1) }));
        let nodes = Proto::new().put(RESULT, Proto::new().put(NODE_ID, Proto::new().put(HOST, node)));
        home.rpc.on("getClusterNodes", Script::Reply(nodes));
        let job = Self { gateway, home, _other: other, master, seen };
        job.track(RUNNING, &format!("{}/ui", job.master));
        job
    }

    fn track(&self, state: i64, url: &str) {
        let reply = Proto::new().put(RESULT, report(APP, state).put(ORIGINAL_TRACKING_URL, url));
        self.home.rpc.on("getApplicationReport", Script::Reply(reply));
    }

    async fn get(&self, page: &str) -> Answer {
        self.gateway.get(&format!("/proxy/{APP}{page}")).await
    }

    async fn get_bounced(&self, page: &str) -> Answer {
        self.gateway.get(&format!("/proxy/redirect/{APP}{page}")).await
    }

    fn at_home(&self, page: &str) -> String {
        format!("{}/proxy/{APP}{page}", self.home.web.url())
    }
}

#[tokio::test]
async fn a_page_is_fetched_with_its_path_and_query_and_no_credential_passes_either_way() {
    let job = Job::start("127.0.0.1", "").await;
    let request = client().get(job.gateway.url(&format!("/proxy/{APP}/x?y=1&user.name=bob")));

    let page = send(request.header("Cookie", "session=secret").header("Authorization", "Bearer secret")).await;

    assert_eq!((page.status, page.body.as_str(), page.home()), (200, "/ui/x?y=1", "west"));
    assert!(!format!("{:?}", page.headers).contains("forged"));
    let seen = job.seen.lock().concat();
    assert!(seen.contains("proxy-user=bob") && !seen.contains("secret") && !seen.contains("hadoop.auth"), "{seen}");
    assert_eq!(job.get_bounced("/x?y=1").await.body, "/ui/x?y=1");
}

#[tokio::test]
async fn only_a_jobs_own_page_may_read_its_data_from_a_sandbox() {
    let job = Job::start("127.0.0.1", "").await;
    let request = |path: &str| client().get(job.gateway.url(&format!("/proxy/{path}")));
    let page = send(request(&format!("{APP}/page")).header("Upgrade-Insecure-Requests", "1")).await;
    let key = page.body.split("'Heddle-Page-Key','").nth(1).unwrap().split('\'').next().unwrap();
    let is_readable = async |path: String, key: &str| {
        let answer = send(request(&path).header("Origin", "null").header("Heddle-Page-Key", key)).await;
        answer.header("Access-Control-Allow-Origin") == "null"
    };

    assert!(is_readable(format!("{APP}/data"), key).await);
    assert!(is_readable(format!("{APP}/code"), "").await);
    assert!(!is_readable(format!("{APP}/data"), "").await);
    assert!(!is_readable(format!("{APP}/page"), "").await);
    assert!(!is_readable("application_2000_0002/data".to_owned(), key).await);
}

#[tokio::test]
async fn a_masters_redirect_is_never_followed_and_stays_on_the_gateway_if_it_is_its_own() {
    let job = Job::start("127.0.0.1", "").await;
    let elsewhere = format!("{}/ws/v1/cluster/metrics", job.home.web.url());

    assert_eq!(
        job.get(&format!("/go?http://{}/ui/jobs", job.master)).await.header("Location"),
        format!("/proxy/{APP}/jobs")
    );
    assert_eq!(job.get(&format!("/go?{elsewhere}")).await.header("Location"), elsewhere);
    assert_eq!(job.seen.lock().len(), 2);
}

#[tokio::test]
async fn a_master_that_trusts_only_its_rm_is_reached_through_that() {
    let job = Job::start("127.0.0.1", "").await;
    let page = format!("/go?{}/proxy/redirect/{APP}/", job.home.web.url());

    assert_eq!(job.get(&page).await.header("Location"), job.at_home(&page));
    assert_eq!(job.get_bounced(&page).await.header("Location"), job.at_home(&page));
}

#[tokio::test]
async fn what_would_loop_ends_in_an_error() {
    let job = Job::start("127.0.0.1", "").await;
    let back = job.gateway.url(&format!("/proxy/redirect/{APP}/"));
    assert_eq!(job.get_bounced(&format!("/go?{back}")).await.status, 502);

    for own_route in [back, job.gateway.url("/heddle/v1/clusters")] {
        job.track(RUNNING, &own_route);
        assert_eq!(job.get("/").await.status, 508);
    }
}

#[tokio::test]
async fn a_page_that_is_on_no_node_of_the_home_is_fetched_only_from_a_listed_network() {
    let job = Job::start("node.invalid", "").await;
    assert_eq!(job.get("/x").await.header("Location"), job.at_home("/x"));
    assert_eq!(job.get_bounced("/x").await.status, 403);
    assert!(job.seen.lock().is_empty());

    let job = Job::start("node.invalid", "[masters]\npage_networks = [\"127.0.0.0/8\"]").await;
    assert_eq!(job.get("/x").await.body, "/ui/x");
}

#[tokio::test]
async fn a_finished_jobs_link_leads_where_its_rm_would_send_it() {
    let job = Job::start("127.0.0.1", "").await;

    job.track(FINISHED, "history.invalid:19888/job/1");
    assert_eq!(job.get("/tasks?y=1").await.header("Location"), "http://history.invalid:19888/job/1/tasks?y=1");
    for no_page in ["N/A", "", "file:///etc/passwd"] {
        job.track(FINISHED, no_page);
        assert_eq!(job.get("/").await.header("Location"), job.at_home("/"));
    }
}
