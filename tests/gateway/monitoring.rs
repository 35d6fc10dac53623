//! Metrics and the log. `tests/interop/test_monitoring.py` has what needs Prometheus's own tools.

use std::collections::BTreeSet;

use futures::future::{join_all, select_all};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::rpc::{Proto, Rpc};
use crate::support::{Fault, Federation, Gateway, Process, Site, Stub, client, cluster, heddle, send, until};

const NO_APP: &str = "application_1_0001";

struct Scrape(String);

impl Scrape {
    async fn of(gateway: &Gateway) -> Self {
        let answer = gateway.get("/metrics").await;
        assert_eq!(answer.status, 200, "{answer:?}");
        Self(answer.body)
    }

    fn series(&self) -> impl Iterator<Item = (&str, f64)> {
        let samples = self.0.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
        samples.map(|(series, value)| (series, value.parse().unwrap()))
    }

    /// The sum over the series that `words` select: a metric, and `label=value` for some of its labels.
    fn sum(&self, words: &str) -> Option<f64> {
        let mut words = words.split(' ');
        let (metric, labels) = (words.next(), words.map(|it| it.replacen('=', "=\"", 1) + "\"").collect::<Vec<_>>());
        let fits = |series: &str| series.split('{').next() == metric && labels.iter().all(|it| series.contains(it));
        self.series().filter(|(series, _)| fits(series)).map(|(_, value)| value).reduce(|sum, value| sum + value)
    }

    #[track_caller]
    fn assert(&self, expected: &[(&str, u32)]) {
        for (words, value) in expected {
            assert_eq!(self.sum(words), Some(f64::from(*value)), "{words}");
        }
    }
}

async fn await_metric(gateway: &Gateway, words: &str, value: f64) {
    until(words, async || (Scrape::of(gateway).await.sum(words) == Some(value)).then_some(())).await;
}

#[tokio::test]
async fn requests_placements_and_capacity_are_counted() {
    let routes = "[[routes]]\nname = 'no-mining'\nwhen = { name = 'miner' }\nreject = 'no'\n";
    let site = Site::start(&format!("{}[metrics]\nrefresh = '1ms'\n{routes}", Site::EAST_FIRST)).await;
    let (id, _) = site.run(json!({})).await;
    site.submit(&site.new_id().await, json!({ "application-name": "miner" })).await;
    site.get(&format!("apps/{id}")).await;
    site.get(&format!("/clusters/west/ws/v1/cluster/apps/{id}")).await;
    let mut rpc = Rpc::connect(site.gateway.process.address("rpc"), "alice").await.unwrap();
    assert!(rpc.report(&id).await.is_ok() && rpc.report(NO_APP).await.is_err());
    site.post("/heddle/v1/clusters/west/drain", "").await;

    await_metric(&site.gateway, "heddle_queue_applications member=east queue=root.default", 1.0).await;

    let scrape = Scrape::of(&site.gateway).await;
    scrape.assert(&[
        ("heddle_http_requests_total method=POST route=/ws/v1/cluster/apps code=202", 1),
        ("heddle_http_requests_total route=/ws/v1/cluster/apps/{id} code=404", 1),
        ("heddle_http_request_duration_seconds_count route=/ws/v1/cluster/apps/{id}", 2),
        ("heddle_http_requests_total route=/heddle/v1/clusters/{name}/drain code=200", 1),
        ("heddle_rpc_requests_total method=getApplicationReport outcome=ok", 1),
        ("heddle_rpc_requests_total method=getApplicationReport outcome=refused", 1),
        ("heddle_placements_total outcome=placed member=east", 1),
        ("heddle_placements_total outcome=refused route=no-mining", 1),
        ("heddle_member_up", 2),
        ("heddle_member_intent member=west intent=draining", 1),
        ("heddle_member_nodes member=west state=active", 4),
        ("heddle_member_capacity_resources member=east resource=memory-mb", 4 * 65536),
        ("heddle_queue_max_resources member=west queue=root.prod.etl resource=memory-mb", 4 * 65536),
        ("heddle_store_up", 1),
        ("heddle_store_errors_total", 0),
    ]);
    assert!(scrape.sum("heddle_store_duration_seconds_count operation=write") >= Some(2.0));
    assert!(scrape.sum("heddle_member_calls_total member=east protocol=rpc outcome=answered") >= Some(2.0));
}

#[tokio::test]
async fn nothing_that_a_client_sends_becomes_a_label() {
    let federation = Federation::start().await;
    let mut rpc = Rpc::connect(federation.gateway.process.address("rpc"), "zzz").await.unwrap();
    let mut counts = BTreeSet::new();
    Scrape::of(&federation.gateway).await;
    for round in 0..3 {
        let word = format!("zzz{round}");
        let paths =
            ["/?", "?", "nodes/?", "apps/?/?", "/clusters/?/ws/v1/cluster", "/heddle/v1/placements/?", "/proxy/?"];
        for url in paths.map(|path| federation.gateway.url(&format!("{}?user.name={word}", path.replace('?', &word)))) {
            send(client().get(&url)).await;
            send(client().request(word.parse().unwrap(), &url)).await;
        }
        assert!(rpc.call(&word, Proto::new()).await.is_err());

        let scrape = Scrape::of(&federation.gateway).await;
        assert!(!scrape.0.contains("zzz"));
        counts.insert(scrape.series().count());
    }
    assert_eq!(counts.len(), 1, "{counts:?}");
}

#[tokio::test]
async fn scrapes_share_one_read_of_a_member_and_do_not_wait_for_a_frozen_one() {
    let federation = Federation::with("answer_timeout = '1h'\n[metrics]\nrefresh = '1h'").await;
    federation.west.fail_at("scheduler", Fault::Hang).await;

    join_all((0..20).map(|_| Scrape::of(&federation.gateway))).await;

    await_metric(&federation.gateway, "heddle_member_up", 2.0).await;
    let scrape = Scrape::of(&federation.gateway).await;
    // Placement reads it once too, at the start.
    let reads = [&federation.east, &federation.west].map(|stub| stub.requests("scheduler").len());
    assert!(reads.iter().all(|count| (1..=2).contains(count)), "{reads:?}");
    assert!(scrape.sum("heddle_member_figures_age_seconds member=east").is_some());
    assert!(scrape.sum("heddle_member_figures_age_seconds member=west").is_none());
}

#[tokio::test]
async fn shared_fetches_and_partial_answers_are_counted() {
    let federation = Federation::start().await;
    federation.west.fail_at("metrics", Fault::Hang).await;
    let reads = || federation.east.requests("metrics").iter().filter(|it| it.contains("alice")).count();
    let read = async |turn: usize| {
        until("the last read has arrived", async || (reads() >= turn).then_some(())).await;
        federation.get("metrics?user.name=alice").await
    };
    tokio::join!(join_all((0..5).map(read)), async {
        until("all reads have arrived", async || (reads() == 5).then_some(())).await;
        federation.west.fail(Fault::None).await;
    });
    federation.west.refuse("get-node-labels", 500, "broken");
    federation.east.answer("get-node-labels", "{}");

    assert_eq!(federation.get("get-node-labels").await.missing(), "west=error");
    federation.get("get-node-labels?partial=false").await.assert_retriable();

    Scrape::of(&federation.gateway).await.assert(&[
        ("heddle_member_shared_fetches_total member=west", 3),
        ("heddle_member_calls_total member=west outcome=error", 2),
        ("heddle_partial_answers_total member=west reason=error", 1),
        ("heddle_partial_answers_total member=east", 0),
    ]);
}

#[tokio::test]
async fn a_refusal_for_overload_is_counted_under_its_limit() {
    let federation = Federation::with("calls_in_flight = 4\nanswer_timeout = '1h'").await;
    federation.west.fail_at("nodes", Fault::Hang).await;
    let read = async |user: u32| federation.get(&format!("nodes?user.name=u{user}")).await;

    let (first, ..) = select_all((0..4).map(|user| Box::pin(read(user)))).await;

    let scrape = Scrape::of(&federation.gateway).await;
    assert_eq!(first.missing(), "west=busy");
    assert!(scrape.sum("heddle_overload_refusals_total limit=member_calls") >= Some(1.0));
    scrape.assert(&[("heddle_overload_refusals_total limit=http_connections", 0)]);
}

#[tokio::test]
async fn failovers_outages_and_refused_reloads_show() {
    let rms = [1, 2].map(Stub::start);
    rms[0].answer("metrics", json!({ "clusterMetrics": { "activeNodes": 7 } }));
    rms[1].set_info(2, "3.4.2", "STANDBY");
    let config = cluster("ha", &rms.each_ref().map(Stub::url)) + "[probe]\ninterval = '20ms'";
    let gateway = Gateway::start(&config).await;
    await_metric(&gateway, "heddle_member_nodes", 7.0).await;

    rms[0].set_info(1, "3.4.2", "STANDBY");
    await_metric(&gateway, "heddle_member_resource_managers health=standby", 2.0).await;
    let outage = Scrape::of(&gateway).await;
    rms[1].set_info(3, "3.4.2", "ACTIVE");
    std::fs::write(gateway.folder.path().join("heddle.toml"), "nonsense").unwrap();
    gateway.process.signal(Signal::SIGHUP);

    outage.assert(&[("heddle_member_up", 0), ("heddle_member_failovers_total", 0), ("heddle_config_stale", 0)]);
    assert_eq!(outage.sum("heddle_member_nodes"), None);
    await_metric(&gateway, "heddle_member_failovers_total", 1.0).await;
    await_metric(&gateway, "heddle_config_stale", 1.0).await;
}

/// A gateway whose only member is down.
async fn logging(flags: &[&str]) -> (Process, Stub, tempfile::TempDir) {
    let (stub, folder) = (Stub::start(1), tempfile::tempdir().unwrap());
    stub.set_info(1, "3.4.2", "STANDBY");
    let member = format!("--cluster=east={}", stub.url());
    (Process::start(folder.path(), &[&["serve", "--http=127.0.0.1:0", &member], flags].concat()).await, stub, folder)
}

async fn request_id(gateway: &Process, given: &str) -> String {
    let request = client().get(gateway.url("metrics?user.name=alice&delegation=secret"));
    send(request.header("X-Request-Id", given)).await.header("X-Request-Id").to_owned()
}

#[tokio::test]
async fn the_json_access_log_names_each_request_and_no_query() {
    let (gateway, _stub, _folder) = logging(&["--log-format=json", "--access-log"]).await;

    let (kept, replaced) = (request_id(&gateway, "from-nginx").await, request_id(&gateway, "\"}{").await);
    Rpc::connect(gateway.address("rpc"), "bob\n").await.unwrap().report(NO_APP).await.unwrap_err();

    gateway.await_output("getApplicationReport").await;
    let output = gateway.output();
    let lines = output.lines().filter(|line| !line.starts_with("listening "));
    let lines: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let [first, second, call] = &lines.iter().filter(|line| line["peer"].is_string()).collect::<Vec<_>>()[..] else {
        panic!("three requests should have three lines")
    };
    assert_eq!((kept.as_str(), replaced.len()), ("from-nginx", 16));
    assert_eq!([&first["request_id"], &second["request_id"]], [&json!(kept), &json!(replaced)]);
    assert_eq!(json!([first["user"], first["path"], first["status"]]), json!(["alice", "/ws/v1/cluster/metrics", 503]));
    assert_eq!(json!([call["user"], call["outcome"]]), json!(["bob\n", "unavailable"]));
    assert!(call["request_id"].as_str().unwrap().starts_with(&format!("{}:", "07".repeat(16))));
    assert!(!output.contains("secret"));
}

#[tokio::test]
async fn a_writes_own_task_logs_under_its_request_and_there_is_no_access_log_unasked() {
    let site = Site::start("").await;
    let (id, _) = site.run(json!({})).await;
    site.alter_store("DROP TABLE heddle_audit").await;

    let kill = site.put(&format!("apps/{id}/state"), json!({ "state": "KILLED" })).await;

    site.gateway.process.await_output("audit record, not stored").await;
    let output = site.gateway.process.output();
    let line = output.lines().find(|line| line.contains("audit record, not stored")).unwrap();
    assert!(line.ends_with(&format!(" request_id={}", kill.header("X-Request-Id"))), "{line}");
    assert!(!output.contains("path="));
}

#[tokio::test]
async fn top_prints_one_snapshot_into_a_pipe() {
    let site = Site::start(Site::EAST_FIRST).await;
    let (id, _) = site.run(json!({ "application-name": "a\u{1b}[2Jb" })).await;

    let ((code, text), (_, json)) = (site.command("top").await, site.command("top --json").await);

    let row = |start: &str| text.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{text}"));
    assert_eq!(code, 0);
    assert!(row("west").contains(" up ") && row("west").contains("256.0G"), "{text}");
    assert!(row("root.prod.etl").contains("RUNNING"));
    assert!(row(&id).contains("alice") && row(&id).ends_with(r"a\u{1b}[2Jb"), "{text}");
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["applications"]["rows"][0]["id"], id);
}

#[tokio::test]
async fn top_as_json_says_whom_it_leaves_out() {
    let site = Site::start("").await;
    let problems =
        async || serde_json::from_str::<Value>(&site.command("top --json").await.1).unwrap()["problems"].take();
    assert_eq!(problems().await, Value::Null);

    assert_eq!(site.command("cluster disable west --force").await.0, 0);

    assert_eq!(problems().await["queues"], "without west=disabled");
}

#[tokio::test]
async fn top_fails_if_what_answers_is_no_gateway() {
    let (stub, folder) = (Stub::start(1), tempfile::tempdir().unwrap());

    let (code, text) = heddle(folder.path(), &["top", "--url", &stub.url()]).await;

    assert!(code == 1 && text.starts_with("heddle: ") && text.lines().count() == 1, "{text}");
}
