//! The gateway behind a load balancer.

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use crate::rpc::connect;
use crate::support::fields::RESULT;
use crate::support::fields::application_report::TRACKING_URL;
use crate::support::rpc::{Proto, Rpc};
use crate::support::{Site, client, heddle, job, send};

const PUBLIC: &str = "[public]\nurl = 'https://yarn.example/x/'\nrpc = 'lb:1'\nscheduler = 'lb:2'\n";

/// The address of a balancer that starts each connection to `target` with `header`.
async fn balancer(target: &str, header: &'static str) -> String {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), target.to_owned());
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(&target).await.unwrap();
            server.write_all(header.as_bytes()).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    address
}

async fn audited_address(site: &Site, id: &str) -> String {
    let trail = site.get(&format!("/heddle/v1/audit?subject={id}")).await.json();
    trail["records"][0]["from"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn only_a_listed_proxy_names_the_client_and_its_url() {
    for (config, from, url) in [
        ("[proxies]\nforwarded_for = ['127.0.0.1']", "10.0.0.7", "https://lb/yarn/ws/"),
        ("", "127.0.0.1", "http://127.0.0.1:"),
    ] {
        let site = Site::start(config).await;
        let id = site.new_id().await;
        let headers = [("For", "1.1.1.1, 10.0.0.7"), ("Proto", "https"), ("Host", "lb"), ("Prefix", "/yarn/")];
        let request = client().post(site.gateway.url("apps?user.name=alice")).body(job(&id, json!({})).to_string());

        let answer =
            send(headers.iter().fold(request, |it, (name, value)| it.header(format!("X-Forwarded-{name}"), *value)))
                .await;

        assert!(answer.header("Location").starts_with(url), "{answer:?}");
        assert_eq!(audited_address(&site, &id).await, from);
    }
}

#[tokio::test]
async fn a_proxy_header_names_the_client_over_http_and_rpc() {
    let site = Site::start("[proxies]\nproxy_protocol = ['127.0.0.0/8']").await;
    let header = "PROXY TCP4 10.0.0.7 10.0.0.1 5 6\r\n";
    let (gateway, ids) = (&site.gateway.process, [site.new_id().await, site.new_id().await]);
    let (http, rpc) = (balancer(gateway.address("http"), header).await, balancer(gateway.address("rpc"), header).await);

    let url = format!("http://{http}/ws/v1/cluster/apps?user.name=alice");
    send(client().post(url).body(job(&ids[0], json!({})).to_string())).await;
    Rpc::connect(&rpc, "alice").await.unwrap().submit(Proto::job(&ids[1], "job", "default")).await.unwrap();

    for id in ids {
        assert_eq!(audited_address(&site, &id).await, "10.0.0.7");
    }
}

#[tokio::test]
async fn a_tracking_url_names_the_gateway_in_every_read() {
    for config in ["", PUBLIC] {
        let site = Site::start(config).await;
        let (id, _) = site.run(json!({})).await;
        let mut client = connect(&site.gateway, "alice").await;

        let urls = [
            site.get(&format!("apps/{id}")).await.json()["app"]["trackingUrl"].clone(),
            site.get("apps").await.json()["apps"]["app"][0]["trackingUrl"].clone(),
            client.report(&id).await.unwrap().get(TRACKING_URL).text().into(),
            client.call("getApplications", Proto::new()).await.unwrap().get(RESULT).get(TRACKING_URL).text().into(),
        ];

        let gateway = if config.is_empty() { site.gateway.url("/") } else { "https://yarn.example/x/".to_owned() };
        assert_eq!(urls, [(); 4].map(|()| json!(format!("{gateway}proxy/{id}/"))));
    }
}

#[tokio::test]
async fn a_client_config_never_has_a_replicas_ports_for_its_balancer() {
    for (config, code, expected) in [("", 1, "Set [public]"), (PUBLIC, 0, "<value>lb:1</value>")] {
        let site = Site::start(config).await;
        let url = balancer(site.gateway.process.address("http"), "").await;

        let (status, output) = heddle(site.gateway.folder.path(), &["client-config", "--url", &url]).await;

        assert!(status == code && output.contains(expected), "{output}");
        assert!(!output.contains(site.gateway.process.address("rpc")), "{output}");
    }
}

#[tokio::test]
async fn the_dashboard_needs_no_path_but_its_own() {
    let site = Site::start("").await;

    for (page, assets) in [("/cluster", "cluster/assets"), ("/cluster/apps", "assets"), ("/cluster/app/x", "../assets")]
    {
        assert!(site.get(page).await.body.contains(&format!(r#"src="{assets}/main.js""#)), "{page}");
    }
    assert_eq!(site.get("/cluster/api/heddle/v1/session?user.name=bob").await.json()["user"], "bob");
}
