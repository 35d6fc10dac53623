//! Members whose Hadoop settings differ.

use serde_json::{Value, json};

use crate::rpc::{APP, Scripted, class, connect};
use crate::support::fields::application_submission_context::AM_CONTAINER_SPEC;
use crate::support::fields::container_launch_context::{ENVIRONMENT, LOCAL_RESOURCES};
use crate::support::fields::map_entry::{KEY, VALUE};
use crate::support::fields::{RESULT, history, local_resource, url};
use crate::support::rpc::Proto;
use crate::support::rpc_stub::{RpcStub, Script};
use crate::support::{Fault, Federation, Gateway, Site, Stub, client, cluster, heddle, send, until};

fn conf(settings: &[(&str, &str)]) -> Value {
    json!({ "properties": Vec::from_iter(settings.iter().map(|(key, value)| json!({ "key": key, "value": value }))) })
}

/// East knows both nameservices, and west only its own.
async fn two_sites(config: &str) -> Site {
    let east =
        ["--set=fs.defaultFS=hdfs://east", "--set=dfs.nameservices=east,west", "--set=my.opts=-Dpassword=hunter2"];
    let west = ["--set=fs.defaultFS=hdfs://west", "--set=dfs.nameservices=west"];
    let site = Site::over(Site::member("east", &east).await, Site::member("west", &west).await, config).await;
    assert_eq!(site.get("/conf").await.missing(), "");
    site
}

fn with_file(url: &str) -> Value {
    json!({ "am-container-spec": { "local-resources": { "entry": [{ "key": "jar", "value": { "resource": url } }] } } })
}

async fn run(gateway: &Gateway, arguments: &[&str]) -> (i32, String) {
    heddle(gateway.folder.path(), arguments).await
}

#[tokio::test]
async fn a_job_goes_only_where_its_files_can_be_read_and_a_route_can_match_them() {
    let routes =
        "[[routes]]\nwhen.file_system = 's3a://*'\nto = ['east']\n[[routes]]\nto = ['west']\nfallback = ['east']";
    let site = two_sites(routes).await;

    for (file, home) in [
        ("hdfs://east/a.jar", "east"),
        ("hdfs://west/a.jar", "west"),
        ("hdfs://east:8020/a.jar", "east"),
        ("hdfs://nn.east:8020/a.jar", "west"),
        ("s3a://b/a.jar", "east"),
    ] {
        let (scheme, rest) = file.split_once("://").unwrap();
        let authority = rest.split('/').next().unwrap();
        let (host, port) = authority.split_once(':').unwrap_or((authority, "-1"));
        let location = Proto::new().put(url::SCHEME, scheme).put(url::HOST, host).int(url::PORT, port.parse().unwrap());
        let entry = Proto::new().put(KEY, "jar").put(VALUE, Proto::new().put(local_resource::RESOURCE, location));
        let id = site.new_id().await;
        let job = Proto::job(&id, "job", "default").put(AM_CONTAINER_SPEC, Proto::new().put(LOCAL_RESOURCES, entry));

        connect(&site.gateway, "alice").await.submit(job).await.unwrap();

        assert_eq!((site.run(with_file(file)).await.1.as_str(), site.holders(&id).await), (home, vec![home]), "{file}");
    }
    let (_, explained) = site.command("route explain --queue default --file-system hdfs://east").await;
    assert!(explained.contains("it does not know the file system hdfs://east"), "{explained}");
}

#[tokio::test]
async fn client_config_writes_a_folder_and_writes_over_nothing_else() {
    let site = two_sites("conf.dfs.namenode.rpc-address.west = 'nn.west:8020'").await;
    let folder = site.gateway.folder.path().join("conf");

    let twice = [site.command("client-config --out conf").await.0, site.command("client-config --out conf").await.0];

    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!(twice, [0, 0]);
    for (file, value) in [
        ("core-site.xml", "hdfs://east"),
        ("hdfs-site.xml", "east,west"),
        ("hdfs-site.xml", "nn.west:8020"),
        (
            "mapred-site.xml",
            &format!("${{env.HEDDLE_MAPREDUCE_JOBHISTORY_ADDRESS:-{}}}", site.gateway.process.address("rpc")),
        ),
        ("yarn-site.xml", site.gateway.process.address("scheduler")),
    ] {
        assert!(read(file).contains(&format!("<value>{value}</value>")), "{}", read(file));
    }

    std::fs::write(folder.join("hdfs-site.xml"), "mine").unwrap();
    let (code, output) = site.command("client-config --out conf").await;
    assert!(code == 1 && output.contains("hdfs-site.xml was not written by this command"), "{output}");
    assert_eq!(read("hdfs-site.xml"), "mine");
}

#[tokio::test]
async fn conf_answers_as_an_rm_does_and_shows_no_secret() {
    let site = two_sites("").await;
    let as_json =
        async |path: &str| send(client().get(site.gateway.url(path)).header("Accept", "application/json")).await;

    let address = as_json("/conf?name=yarn.resourcemanager.address").await.json();
    let (merged, own) = (site.gateway.get_xml("/conf").await, site.get("/clusters/east/conf").await);

    assert_eq!(address["property"]["value"], site.gateway.process.address("rpc"));
    assert_eq!(as_json("/clusters/west/conf?name=fs.defaultFS").await.json()["property"]["value"], "hdfs://west");
    assert_eq!(site.get("/conf?name=my.opts").await.status, 404);
    assert!(merged.header("Content-Type").starts_with("application/xml") && merged.body.contains("hdfs://east"));
    assert!(own.body.contains("my.opts") && !own.body.contains("hunter2"), "{own:?}");
}

#[tokio::test]
async fn check_says_what_differs_what_that_breaks_and_what_to_do() {
    let site = two_sites("").await;

    let (code, output) = run(&site.gateway, &["check", "--config", "heddle.toml"]).await;

    let expected =
        "warning  HDFS nameservices: east has east, west; west has west. A job cannot start on a member that";
    assert!(code == 0 && output.contains(expected) && output.contains("Add the other members'"), "{output}");
    let differences = site.get("/heddle/v1/differences").await.json();
    assert_eq!(differences["differences"][0]["values"], json!({ "east": "hdfs://east", "west": "hdfs://west" }));
}

#[tokio::test]
async fn a_member_whose_conf_is_closed_huge_or_malformed_works_and_check_says_what_is_unknown() {
    let huge = conf(&[("a", &"x".repeat(9 << 20))]).to_string();
    for (status, body, cause) in [(403, "no", "403"), (200, &huge, "longer than 8 MiB"), (200, "{\"prop", "JSON")] {
        let (east, west) = (Stub::start(1), Stub::start(2));
        east.answer("/conf?format", conf(&[("fs.defaultFS", "hdfs://east")]));
        west.answer_with("/conf?format", status, "application/json", body);
        let federation = Federation::over(east, west, "").await;

        let (_, output) = run(&federation.gateway, &["check", "--config", "heddle.toml"]).await;

        let line = output.lines().find(|line| line.contains("west: Its /conf cannot be read")).unwrap_or_default();
        assert!(line.contains(cause) && line.contains("JobHistory server"), "{output}");
        let (list, conf) = (federation.get("apps").await, federation.get("/conf").await);
        assert_eq!((list.status, list.missing(), conf.status, conf.missing()), (200, "", 200, "west=denied"));
    }
}

#[tokio::test]
async fn no_client_config_is_written_without_a_member_that_has_yet_to_answer() {
    let west = Stub::start(2);
    west.fail(Fault::Refuse).await;
    let Federation { gateway, .. } = &Federation::over(Stub::start(1), west, "").await;

    let (code, output) =
        run(gateway, &["client-config", "--out", "conf", "--url", gateway.process.address("http")]).await;

    assert!(code == 1 && output.contains("cluster west gave no answer"), "{output}");
    assert!(!gateway.folder.path().join("conf").exists());
}

#[tokio::test]
async fn a_master_gets_its_members_own_variables_and_settings() {
    let west = Scripted::start(2000).await;
    let own = "masters.environment.JAVA_HOME = '/opt/17'\nmasters.settings.map.mb = 512\nconf.map.mb = 1";
    let gateway = Gateway::start(&(west.config("west") + own)).await;
    let mut client = connect(&gateway, "alice").await;

    client.submit(Proto::job("application_7_0001", "job", "default")).await.unwrap();

    let launch = west.rpc.heard("submitApplication")[0].request.get(RESULT).get(AM_CONTAINER_SPEC);
    let variables =
        launch.all(ENVIRONMENT).into_iter().map(|it| format!("{}={}", it.get(KEY).text(), it.get(VALUE).text()));
    assert_eq!(Vec::from_iter(variables), ["HEDDLE_MAP_MB=512", "HEDDLE_MAP_MB_SOURCE=own", "JAVA_HOME=/opt/17"]);
    let shown = gateway.get("/conf?name=heddle.usual.map.mb").await.body;
    assert!(shown.contains("<value>1</value>"), "{shown}");
}

#[tokio::test]
async fn a_job_that_has_ended_is_found_on_whichever_history_server_has_it() {
    let (east, west) = (RpcStub::start().await, RpcStub::start().await);
    let member = |timestamp, server: &RpcStub| {
        let stub = Stub::start(timestamp);
        stub.answer("/conf?format", conf(&[("mapreduce.jobhistory.address", &server.address)]));
        stub
    };
    let federation = Federation::over(member(1000, &east), member(2000, &west), "").await;
    let mut client = connect(&federation.gateway, "alice").await;
    client.protocol = "org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB";
    let about = |id| Proto::new().put(history::ID, id);
    let (job, found) = (about(Proto::new().put(history::APP_ID, Proto::id(APP))), Proto::new().put(RESULT, "found"));

    assert_eq!(client.call("getJobReport", job.clone()).await, Ok(Proto::new()));

    for method in ["getJobReport", "getDiagnostics"] {
        west.on(method, Script::Reply(found.clone()));
    }
    east.on("getDiagnostics", Script::Refuse("Unknown Job job_2000_0001"));
    assert_eq!(client.call("getJobReport", job.clone()).await, Ok(found.clone()));
    assert_eq!(client.call("getDiagnostics", about(about(job.clone()))).await, Ok(found));
    assert_eq!(west.heard("getDiagnostics")[0].user, "alice");

    west.on("getJobReport", Script::Cut(b""));
    assert_eq!(class(client.call("getJobReport", job).await), "StandbyException");
}

#[tokio::test]
async fn jmx_has_the_federations_figures_under_an_rms_names() {
    let site = Site::start("").await;
    site.run(json!({})).await;
    let bean = async |path: &str| site.get(path).await.json()["beans"].as_array().unwrap().clone();
    const NODES: &str = "jmx?get=Hadoop:service=ResourceManager,name=ClusterMetrics::NumActiveNMs";

    let queue = bean("/jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1=default").await;

    assert_eq!(bean(&format!("/{NODES}")).await[0]["NumActiveNMs"], 8);
    assert_eq!(bean(&format!("/clusters/east/{NODES}")).await[0]["NumActiveNMs"], 4);
    assert_eq!((queue.len(), &queue[0]["AppsSubmitted"], &queue[0]["GuaranteedCapacity"]), (1, &json!(1), &json!(0.4)));
    assert!(site.gateway.get_xml("/jmx").await.json()["beans"].is_array());
    assert_eq!(site.get("/jmx?qry=x").await.status, 400);

    site.west.fail("refuse").await;
    assert_eq!(site.get("/jmx").await.missing(), "west=unreachable");
}

#[tokio::test]
async fn no_counter_of_jmx_falls_while_a_member_is_missing() {
    let federation = Federation::start().await;
    let name = "Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1=a";
    let beans = |count: i64| {
        json!({ "beans": [{
            "name": name, "AllocatedMB": count, "AppsFailed": count, "UnmanagedAppsSubmitted": count,
            "AggregateContainersAllocated": count, "DelayNumOps": count,
        }] })
    };
    federation.east.answer("/jmx", beans(1));
    federation.west.answer("/jmx", beans(2));
    assert_eq!(federation.get("/jmx").await.json(), beans(3));

    federation.west.fail(Fault::Refuse).await;

    assert_eq!(federation.get("/jmx").await.json(), json!({ "beans": [{ "name": name, "AllocatedMB": 1 }] }));
}

#[tokio::test]
async fn health_checks_go_on_while_a_members_conf_hangs() {
    let west = Stub::start(2);
    west.fail_at("/conf?format", Fault::Hang).await;
    let federation = Federation::over(Stub::start(1), west, "[limits]\nanswer_timeout = '5m'").await;
    let reads = || federation.west.requests("/conf").iter().filter(|head| head.contains("/conf?format")).count();
    until("its /conf is asked for", async || (reads() == 1).then_some(())).await;

    federation.west.await_requests("info", federation.west.requests("info").len() + 2).await;

    assert_eq!(reads(), 1);
}

fn rm_with(ha_state: &str, file_system: &str) -> Stub {
    let rm = Stub::start(1);
    rm.set_info(1, "3.4.2", ha_state);
    rm.answer("/conf?format", conf(&[("fs.defaultFS", file_system)]));
    rm
}

async fn has_file_system(gateway: &Gateway, file_system: &str) -> bool {
    gateway.get("/conf?name=fs.defaultFS").await.body.contains(file_system)
}

async fn await_file_system(gateway: &Gateway, file_system: &str) {
    until(file_system, async || has_file_system(gateway, file_system).await.then_some(())).await;
}

#[tokio::test]
async fn settings_are_read_again_when_an_rm_that_was_starting_is_active() {
    let rm = rm_with("INITIALIZING", "hdfs://early");
    let gateway = Gateway::start(&cluster("east", &[rm.url()])).await;
    await_file_system(&gateway, "hdfs://early").await;

    rm.answer("/conf?format", conf(&[("fs.defaultFS", "hdfs://whole")]));
    rm.set_info(1, "3.4.2", "ACTIVE");

    await_file_system(&gateway, "hdfs://whole").await;
}

#[tokio::test]
async fn a_standby_that_restarts_does_not_replace_the_active_rms_settings() {
    let (active, standby) = (rm_with("ACTIVE", "hdfs://whole"), rm_with("STANDBY", "hdfs://early"));
    let config = cluster("east", &[active.url(), standby.url()]) + "[probe]\ninterval = '500ms'";
    let gateway = Gateway::start(&config).await;
    await_file_system(&gateway, "hdfs://whole").await;
    let reads = || standby.requests("/conf").iter().filter(|head| head.contains("/conf?format")).count();

    // The second read shows that the first has had its effect.
    for start in [2, 3] {
        let before = reads();
        standby.set_info(start, "3.4.2", "STANDBY");
        until("its /conf is read", async || (reads() > before).then_some(())).await;
    }

    assert!(has_file_system(&gateway, "hdfs://whole").await);
}

#[tokio::test]
async fn settings_that_an_rm_loads_late_are_found_but_loosen_no_rights() {
    let rm = rm_with("ACTIVE", "hdfs://early");
    let gateway = Gateway::start(&(cluster("east", &[rm.url()]) + "[probe]\ninterval = '10ms'")).await;
    await_file_system(&gateway, "hdfs://early").await;

    rm.answer("/conf?format", conf(&[("fs.defaultFS", "hdfs://whole"), ("yarn.acl.enable", "false")]));

    await_file_system(&gateway, "hdfs://whole").await;
    assert_eq!(gateway.get("apps?user.name=alice").await.status, 200);
    let lists = rm.requests("apps");
    assert!(matches!(&lists[..], [list] if list.contains("user.name=alice")), "{lists:?}");
}

#[tokio::test]
async fn a_members_jmx_keeps_its_jvms_options_to_itself() {
    let federation = Federation::start().await;
    let bean = json!({ "Uptime": 1, "InputArguments": ["-Da=hunter2"], "SystemProperties": [{ "value": "hunter2" }] });
    federation.west.answer("/jmx", json!({ "beans": [bean] }));

    assert_eq!(federation.get("/clusters/west/jmx").await.json(), json!({ "beans": [{ "Uptime": 1 }] }));
}
