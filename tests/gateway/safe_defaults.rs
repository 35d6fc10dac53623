//! What a gateway keeps from others with no setting that tells it to.

use reqwest::Method;
use tokio::net::{TcpListener, TcpStream};

use crate::support::{Federation, Process, Site, client, cluster, get, heddle, send};

const PAGE: &str = "/proxy/application_1000_0001/jobs";

/// A reverse proxy on the gateway's host that changes no byte of a request.
async fn reverse_proxy(gateway: &Process) -> String {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), gateway.address("http").to_owned());
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(&target).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    });
    url
}

#[tokio::test]
async fn a_proxy_on_the_gateways_host_makes_no_operators_and_a_command_there_is_one() {
    let site = Site::start("").await;
    let proxy = reverse_proxy(&site.gateway.process).await;
    let drain = || client().post(format!("{proxy}/heddle/v1/clusters/east/drain?user.name=root"));

    assert_eq!(send(drain()).await.status, 403);
    assert_eq!(send(drain().header("Host", site.gateway.process.address("http"))).await.status, 403);
    assert_eq!(send(drain().header("Heddle-Operator-Key", "0".repeat(32))).await.status, 403);
    for route in ["audit", "placements", "clusters/east/occupancy"] {
        assert_eq!(get(&format!("{proxy}/heddle/v1/{route}")).await.status, 403, "{route}");
    }
    assert_eq!(get(&format!("{proxy}/heddle/v1/session")).await.json()["operator"], false);
    assert_eq!(get(&format!("{proxy}/ws/v1/cluster/metrics")).await.status, 200);
    assert_eq!(site.command("cluster drain west").await, (0, "west is draining\n".to_owned()));
    assert!(site.command("cluster list").await.1.contains("east     up      active"));
}

#[tokio::test]
async fn the_printed_key_makes_an_operator_until_the_gateway_restarts() {
    let mut site = Site::start("").await;
    let (_, key) = site.command("cluster key").await;
    let audit = async |site: &Site| {
        let request = client().get(site.gateway.url("/heddle/v1/audit"));
        send(request.header("Heddle-Operator-Key", key.trim())).await.status
    };

    assert_eq!(audit(&site).await, 200);
    site.restart().await;
    assert_eq!(audit(&site).await, 403);
}

#[tokio::test]
async fn a_browser_on_the_demos_host_is_an_operator() {
    let folder = tempfile::tempdir().unwrap();
    let demo = Process::start(folder.path(), &["demo", "--http", "127.0.0.1:0"]).await;
    // `send` would add the key, which a browser lacks.
    let drain = || client().post(demo.url("/heddle/v1/clusters/north/drain"));

    assert_eq!(drain().header("X-Forwarded-For", "192.0.2.1").send().await.unwrap().status(), 403);
    assert_eq!(drain().send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_jobs_page_is_sandboxed_and_may_fetch_only_pages() {
    let federation = Federation::start().await;
    let preflight = async |path| {
        let request = client().request(Method::OPTIONS, federation.gateway.url(path)).header("Origin", "null");
        let answer = send(request.header("Access-Control-Request-Method", "GET")).await;
        ["Origin", "Credentials"].map(|name| answer.header(&format!("Access-Control-Allow-{name}")).to_owned())
    };

    let page = federation.get(PAGE).await;

    let policy = page.header("Content-Security-Policy");
    assert!(policy.starts_with("sandbox allow-scripts") && !policy.contains("same-origin"), "{page:?}");
    assert_eq!(preflight(PAGE).await, ["null", ""]);
    for path in ["apps", "/heddle/v1/clusters", "/cluster"] {
        assert_eq!(preflight(path).await[0], "", "{path}");
    }
}

#[tokio::test]
async fn a_route_may_name_only_groups_that_are_known() {
    let folder = tempfile::tempdir().unwrap();
    for (group, is_known) in
        [("interns", true), ("int*", true), ("root", true), ("ro?t", true), ("itnerns", false), ("x-none-*", false)]
    {
        let routes = format!("[groups]\ninterns = []\n[[routes]]\nwhen = {{ group = {group:?} }}\nreject = 'no'");
        std::fs::write(folder.path().join("heddle.toml"), cluster("east", &["rm".into()]) + &routes).unwrap();

        let (code, output) = heddle(folder.path(), &["check", "--offline", "--config", "heddle.toml"]).await;

        assert_eq!(code == 0, is_known, "{group}: {output}");
        assert!(is_known || output.contains(&format!("heddle.toml:6:18: route \"#1\" names the group {group:?}")));
    }
}
