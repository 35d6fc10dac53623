//! What a web page can make its viewer's browser do.

use reqwest::Method;

use crate::support::{Federation, client, send};

const PAGE: &str = "/proxy/application_1000_0001/jobs?a=b";

#[tokio::test]
async fn the_pages_of_jobs_and_the_api_never_share_an_origin() {
    let federation = Federation::with("[http]\npages_origin = 'http://Jobs.example.com:80/'").await;
    let at = async |host, path| send(client().get(federation.gateway.url(path)).header("Host", host)).await;

    let moved = at("gw.example.com", PAGE).await;
    assert_eq!((moved.status, moved.header("Location")), (307, &*format!("http://jobs.example.com{PAGE}")));
    for host in ["jobs.example.com", "JOBS.example.com:80"] {
        assert!(!at(host, PAGE).await.header("Location").contains("jobs.example.com"));
        for path in ["metrics", "/heddle/v1/clusters", "/cluster"] {
            assert!(at(host, path).await.body.contains("serves only the pages of jobs"), "{host} {path}");
        }
    }
    assert_eq!(at("gw.example.com", "metrics").await.status, 200);
}

#[tokio::test]
async fn no_link_or_image_can_reset_a_scheduler_config() {
    let federation = Federation::start().await;
    federation.east.answer("scheduler-conf/format", "{}");

    for (route, header, value, status) in [
        ("format", "Sec-Fetch-Site", "cross-site", 403),
        ("format/", "Sec-Fetch-Site", "same-site", 403),
        ("%66ormat", "Sec-Fetch-Site", "same-site", 404),
        ("format", "User-Agent", "Mozilla/5.0", 403),
        ("format", "User-Agent", "curl/8", 200),
    ] {
        let url = federation.gateway.url(&format!("/clusters/east/ws/v1/cluster/scheduler-conf/{route}"));
        assert_eq!(send(client().get(url).header(header, value)).await.status, status, "{route} {value}");
    }
    assert_eq!(federation.east.requests("scheduler-conf/format").len(), 1);
}

#[tokio::test]
async fn options_that_is_no_preflight_reaches_its_route() {
    let federation = Federation::start().await;

    let answer = send(client().request(Method::OPTIONS, federation.gateway.url("apps?user.name=alice"))).await;

    assert_eq!(answer.header("Allow"), "GET,HEAD,POST");
    assert!(answer.header("Set-Cookie").contains("u=alice"));
}
