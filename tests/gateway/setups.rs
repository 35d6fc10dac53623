//! Members as sites set them up: behind Knox, with a CSRF filter or a separate web proxy, or named by ordinary files.

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use serde_json::json;
use tokio::net::TcpListener;

use crate::support::{Gateway, Sim, Stub, application, client, cluster, heddle, job, send};

const NODES: &str = "--nodes=w= res=8192:8";
const CSRF_REFUSAL: (StatusCode, &str) = (StatusCode::BAD_REQUEST, "<h2>No header against CSRF</h2>");

type Verdict = Result<String, (StatusCode, &'static str)>;

/// A proxy before `sim`. For each request, `rule` gives the target to pass it on to, or a refusal.
async fn in_front_of(sim: &Sim, rule: fn(&Method, &str, &HeaderMap) -> Verdict) -> String {
    let rm = sim.url();
    let pass_on = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        let target = match rule(&method, &uri.to_string(), &headers) {
            Ok(target) => target,
            Err(refusal) => return refusal.into_response(),
        };
        let answer = send(client().request(method, format!("{rm}{target}")).headers(headers).body(body)).await;
        (StatusCode::from_u16(answer.status).unwrap(), [("Content-Type", "application/json")], answer.body)
            .into_response()
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(pass_on)).into_future());
    url
}

fn csrf_filter(header: &str, method: &Method, target: &str, headers: &HeaderMap) -> Verdict {
    if method == Method::GET || headers.contains_key(header) { Ok(target.to_owned()) } else { Err(CSRF_REFUSAL) }
}

/// Submits a new job with these headers, and gives its id and the status.
async fn submit(gateway: &Gateway, headers: &[(&str, &str)]) -> (String, u16) {
    let id = gateway.process.new_id().await;
    let request = client().post(gateway.url("apps?user.name=alice")).body(job(&id, json!({})).to_string());
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    (id, send(request).await.status)
}

async fn check(url: &str) -> (i32, String) {
    heddle(tempfile::tempdir().unwrap().path(), &["check", &format!("--cluster=east={url}")]).await
}

fn site(properties: &[(&str, &str)]) -> String {
    let row =
        |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>\n");
    format!("<configuration>\n{}</configuration>\n", properties.iter().map(row).collect::<String>())
}

async fn check_files(files: &[(&str, &str)], arguments: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    heddle(folder.path(), &[&["check"], arguments].concat()).await
}

#[tokio::test]
async fn a_csrf_filter_passes_the_gateways_own_writes_and_still_stops_a_browser_without_the_header() {
    let sim = Sim::with(&[NODES]).await;
    let url = in_front_of(&sim, |method, target, headers| csrf_filter("X-XSRF-Header", method, target, headers)).await;
    let gateway = Gateway::start(&cluster("east", &[url])).await;

    assert_eq!(submit(&gateway, &[("User-Agent", "Mozilla/5.0"), ("X-XSRF-Header", "1")]).await.1, 202);
    assert_eq!(submit(&gateway, &[("User-Agent", "Mozilla/5.0")]).await.1, 400);
    assert_eq!(submit(&gateway, &[]).await.1, 202);
    assert_eq!(sim.applications().await.len(), 2);
}

#[tokio::test]
async fn a_csrf_filter_with_a_header_of_its_own_takes_a_client_that_sends_either() {
    let sim = Sim::with(&[NODES, "--set=yarn.resourcemanager.webapp.rest-csrf.custom-header=X-Site"]).await;
    let url = in_front_of(&sim, |method, target, headers| csrf_filter("X-Site", method, target, headers)).await;
    let gateway = Gateway::start(&cluster("east", &[url])).await;

    for (header, status) in [("X-XSRF-Header", 202), ("X-Site", 202), ("X-Other", 400)] {
        assert_eq!(submit(&gateway, &[("User-Agent", "Mozilla/5.0"), (header, "1")]).await.1, status, "{header}");
    }
}

#[tokio::test]
async fn check_names_a_csrf_filter_whose_header_cannot_be_learned() {
    let sim = Sim::with(&[NODES]).await;
    let url = in_front_of(&sim, |method, target, headers| csrf_filter("X-Site", method, target, headers)).await;

    let (code, output) = check(&url).await;

    assert!(code == 1 && output.contains("rest-csrf.custom-header"), "{output}");
}

#[tokio::test]
async fn a_member_behind_knox_takes_jobs_and_shows_them() {
    let sim = Sim::with(&[NODES]).await;
    let knox = in_front_of(&sim, |_, target, _| match target.strip_prefix("/gateway/prod/resourcemanager/v1/") {
        Some(route) => Ok(format!("/ws/v1/{route}")),
        None => Err((StatusCode::NOT_FOUND, "")),
    });
    let knox = knox.await;

    for ending in ["", "/v1", "/v1/cluster/"] {
        let gateway = Gateway::start(&cluster("east", &[format!("{knox}/gateway/prod/resourcemanager{ending}")])).await;

        let (id, status) = submit(&gateway, &[]).await;

        assert_eq!(status, 202);
        assert!(gateway.get("apps").await.ids().contains(&id));
    }
}

#[tokio::test]
async fn check_names_a_proxy_that_replaces_the_callers_name() {
    let sim = Sim::with(&[NODES]).await;
    let url = in_front_of(&sim, |_, target, _| Ok(target.replace("user.name=heddle", "user.name=anonymous"))).await;

    assert!(check(&url).await.1.contains("it takes heddle for anonymous"));
    assert!(!check(&sim.url()).await.1.contains("warning"));
}

#[tokio::test]
async fn a_jobs_page_is_at_the_web_proxy_that_its_home_names() {
    for (settings, proxy) in [
        (&["--set=yarn.web-proxy.address=proxy.invalid:20888"][..], "http://proxy.invalid:20888"),
        (&["--set=yarn.web-proxy.address=0.0.0.0:9099", "--set=yarn.http.policy=HTTPS_ONLY"], "https://127.0.0.1:9099"),
    ] {
        let sim = Sim::with(&[&[NODES], settings].concat()).await;
        let gateway = Gateway::start(&cluster("east", &[sim.url()])).await;
        let (id, _) = submit(&gateway, &[]).await;

        let page = gateway.get(&format!("/proxy/{id}/jobs?a=b")).await;

        assert_eq!(page.header("Location"), format!("{proxy}/proxy/{id}/jobs?a=b"));
    }
}

#[tokio::test]
async fn a_home_whose_conf_is_closed_names_its_web_proxy_in_the_jobs_report() {
    let (stub, mut report, id) = (Stub::start(1), application(1, 1), "application_1_0001");
    report["trackingUrl"] = format!("http://proxy.invalid:20888/proxy/{id}/").into();
    stub.hold(&[report]);
    let gateway = Gateway::start(&cluster("east", &[stub.url()])).await;

    let page = gateway.get(&format!("/proxy/{id}/jobs")).await;

    assert_eq!(page.header("Location"), format!("http://proxy.invalid:20888/proxy/{id}/jobs"));
}

#[tokio::test]
async fn check_names_a_member_that_caches_application_lists() {
    for (value, is_named) in [("TRUE", true), ("false", false)] {
        let sim = Sim::with(&[NODES, &format!("--set=yarn.apps.cache.enable={value}")]).await;

        let (_, output) = check(&sim.url()).await;

        assert_eq!(output.contains("yarn.apps.cache.enable"), is_named, "{output}");
    }
}

#[tokio::test]
async fn check_names_a_fifo_queue_once_it_has_both_kinds_of_job() {
    for (policy, is_named) in [("fifo", true), ("fair", false)] {
        let policy = format!("--set=yarn.scheduler.capacity.root.default.ordering-policy={policy}");
        let sim = Sim::with(&[NODES, &policy]).await;
        let gateway = Gateway::start(&cluster("east", &[sim.url()])).await;
        submit(&gateway, &[]).await;
        assert!(!check(&sim.url()).await.1.contains("FIFO"));
        sim.submit(&sim.process.new_id().await, &[]).await;

        let (code, output) = check(&sim.url()).await;

        let finding = "FIFO queues (root.default), where those with an id from the ResourceManager itself always go";
        assert_eq!((code, output.contains(finding)), (0, is_named), "{output}");
    }
}

#[tokio::test]
async fn a_site_file_that_names_no_host_means_this_machine() {
    let stock = site(&[("yarn.nodemanager.aux-services", "mapreduce_shuffle")]);
    let (code, output) = check_files(&[("yarn-site.xml", &stock)], &["--offline", "--cluster=east=."]).await;
    assert!(code == 0 && output.contains("127.0.0.1:8088"), "{output}");

    let sim = Sim::with(&[NODES]).await;
    let [web, rpc] = ["http", "rpc"].map(|listener| sim.process.address(listener).replace("127.0.0.1", "0.0.0.0"));
    let ports = site(&[("yarn.resourcemanager.webapp.address", &web), ("yarn.resourcemanager.address", &rpc)]);
    let (code, output) = check_files(&[("yarn-site.xml", &ports)], &["--cluster=east=."]).await;
    assert!(code == 0 && output.contains(&format!("RPC answers at {}", sim.process.address("rpc"))), "{output}");
}

#[tokio::test]
async fn an_unset_variable_is_an_error_only_in_a_key_that_is_needed() {
    const KERBEROS: &str = "[kerberos]\nprincipal = 'heddle/gw@EXAMPLE.COM'\nkeytab = 'heddle.keytab'\n";
    let yarn = site(&[
        ("yarn.resourcemanager.hostname", "${rm.host}"),
        ("yarn.resourcemanager.webapp.address", "rm.invalid:8088"),
        ("yarn.resourcemanager.scheduler.address", "${rm.host}:8030"),
        ("yarn.resourcemanager.principal", "${rm.login}/_HOST@EXAMPLE.COM"),
    ]);
    for (authentication, config, loads) in [
        ("simple", String::new(), true),
        ("simple", KERBEROS.to_owned(), true),
        ("kerberos", format!("principal = 'rm/_HOST@EXAMPLE.COM'\n{KERBEROS}"), true),
        ("kerberos", KERBEROS.to_owned(), false),
    ] {
        let core = site(&[("hadoop.security.authentication", authentication)]);
        let config = format!("[clusters.east]\nhadoop_conf = '.'\n{config}");
        let files = [("yarn-site.xml", &*yarn), ("core-site.xml", &core), ("heddle.toml", &config)];

        let (code, output) = check_files(&files, &["--offline", "--config=heddle.toml"]).await;

        assert_eq!((code == 0, output.contains("${rm.login}")), (loads, !loads), "{config}: {output}");
    }
}

#[tokio::test]
async fn a_character_that_came_with_pasted_text_is_named() {
    for (line, cause) in [
        ("resource_managers =\u{a0}['rm']", "a no-break space"),
        ("resource_managers = [“rm”]", "a curly quote"),
        ("```", "a backquote"),
    ] {
        let config = format!("[clusters.east]\n{line}\n");

        let (code, output) = check_files(&[("heddle.toml", &config)], &["--offline", "--config=heddle.toml"]).await;

        assert!(code == 1 && output.contains("heddle.toml:2:") && output.contains(cause), "{output}");
    }
}

#[tokio::test]
async fn blank_lines_around_a_password_are_dropped_and_a_space_beside_it_is_named() {
    let (folder, stub) = (tempfile::tempdir().unwrap(), Stub::start(1));
    std::fs::write(folder.path().join("password"), "\r\nsecret \r\n  \r\n").unwrap();
    let (member, store) =
        (format!("--cluster=a={}", stub.url()), stub.url().replace("http://", "--store=postgres://me@"));
    // The mistake in the URL ends the command once the password is read.
    let arguments =
        ["serve", &member, &format!("{store}/db?sslmode=wrong"), "--store-password-file=password", "--http=0"];

    let (_, output) = heddle(folder.path(), &arguments).await;

    assert!(output.contains("ends with a space") && !output.contains("more than one line"), "{output}");
}
