//! Members that send what no healthy RM would, or what only another version would.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{APP, RUNNING, Scripted, class, connect, report, scripted};
use crate::support::rpc::{Proto, frame, header, read_reply};
use crate::support::rpc_stub::{RpcStub, Script};
use crate::support::{Gateway, Sim, cluster, heddle};

pub fn list(elements: impl IntoIterator<Item = Proto>) -> Script {
    Script::Reply(elements.into_iter().fold(Proto::new(), |list, element| list.put(1, element)))
}

fn nodes(count: i64) -> Script {
    list([Proto::new().int(1, count)])
}

#[tokio::test]
async fn a_broken_member_shrinks_totals_but_fails_lists_and_lookups() {
    let (gateway, east, west) = scripted("answer_timeout = \"500ms\"").await;
    east.rpc.on("getClusterMetrics", nodes(1));
    let mut client = connect(&gateway, "alice").await;
    for fault in [
        Script::Stall(b""),
        Script::Stall(b"\0\0\0\x20trickle"),
        Script::Cut(b"\0\0\0\x20cut"),
        Script::Cut(b"HTTP/1.1 503 Service Unavailable\r\n\r\n"),
        Script::Reply(Proto(b"\x0a\x02\xff\xff".to_vec())),
        Script::Throw("org.apache.hadoop.ipc.StandbyException"),
        Script::Throw("org.apache.hadoop.ipc.RetriableException"),
    ] {
        for method in ["getClusterMetrics", "getApplications", "getApplicationReport"] {
            west.rpc.on(method, fault.clone());
        }

        let metrics = client.call("getClusterMetrics", Proto::new()).await;

        assert_eq!(metrics.map(|reply| reply.get(1).get(1).number()), Ok(1), "{fault:?}");
        assert_eq!(class(client.call("getApplications", Proto::new()).await), "StandbyException", "{fault:?}");
        assert_eq!(class(client.report(APP).await), "StandbyException", "{fault:?}");
    }
}

#[tokio::test]
async fn a_call_is_answered_while_an_earlier_one_on_its_connection_waits_for_a_frozen_member() {
    let (gateway, east, west) = scripted("answer_timeout = \"1h\"").await;
    east.rpc.on("getApplicationReport", list([report("application_1000_0001", RUNNING)]));
    west.rpc.on("getApplications", Script::Stall(b""));
    let mut client = connect(&gateway, "alice").await;

    client.send("getApplications", Proto::new()).await.unwrap();
    let later = client.send("getApplicationReport", Proto::about("application_1000_0001")).await.unwrap();

    let (answered, reply) = read_reply(&mut client.stream).await;
    assert_eq!((answered, reply.is_ok()), (later, true));
}

#[tokio::test]
async fn fields_of_a_later_version_reach_the_client_and_each_call_is_made_as_its_user() {
    let (gateway, east, west) = scripted("").await;
    let novel = report(APP, RUNNING).put(99, "new");
    east.rpc.on("getClusterMetrics", nodes(1));
    west.rpc.on("getClusterMetrics", list([Proto::new().int(1, 2).int(77, 5)]));
    west.rpc.on("getApplications", list([novel.clone()]));

    let metrics = connect(&gateway, "alice").await.call("getClusterMetrics", Proto::new()).await.unwrap();
    let listed = connect(&gateway, "bob").await.call("getApplications", Proto::new().put(88, "filter")).await.unwrap();

    assert_eq!((metrics.get(1), listed.all(1)), (Proto::new().int(1, 3).int(77, 5), vec![novel]));
    let (asked, listing) = (&west.rpc.heard("getClusterMetrics")[0], &west.rpc.heard("getApplications")[0]);
    assert_eq!([&asked.user, &listing.user, &listing.request.get(88).text()], ["alice", "bob", "filter"]);
}

#[tokio::test]
async fn filters_that_hadoop_2_lacks_are_applied_for_it() {
    let old = Scripted::start(2000).await;
    old.web.set_info(2000, "2.10.2", "ACTIVE");
    let queue = |name: &str| Proto::new().put(1, name).put(12, Proto::new().put(1, ""));
    old.rpc.on("getQueueInfo", list([queue("root").put(6, queue("prod").put(6, queue("x"))).put(6, queue("y"))]));
    old.rpc.on("getQueueUserAcls", list([Proto::new().put(1, "x").int(2, 1)]));
    let job =
        |number, queue: &str, name: &str| report(&format!("application_2000_{number}"), 6).put(3, queue).put(4, name);
    old.rpc.on("getApplications", list([job(1, "y", "a"), job(2, "x", "b"), job(3, "x", "a"), job(4, "x", "a")]));
    let gateway = Gateway::start(&old.config("old")).await;

    let filter = Proto::new().put(4, "root.prod.x").int(5, 1).put(12, "a");
    let listed = connect(&gateway, "alice").await.call("getApplications", filter).await.unwrap();

    assert_eq!(listed.all(1), [job(4, "x", "a")]);
    assert_eq!(old.rpc.heard("getApplications")[0].request, Proto::new().put(12, "a"));
    let acls = gateway.get("/heddle/v1/queue-acls").await.json();
    assert_eq!(acls, json!({ "queues": [{ "name": "root.prod.x", "acls": ["SUBMIT_APPLICATIONS"] }] }));
}

#[tokio::test]
async fn bad_input_is_refused_on_both_ports_and_harms_no_other_connection() {
    let (gateway, ..) = scripted("").await;
    let mut bystander = connect(&gateway, "alice").await;
    let no_user = [&b"hrpc\x09\0\0"[..], &frame(&[header(-3), Proto::new()])].concat();
    for port in ["rpc", "scheduler"] {
        for (input, said) in [
            (&b"GET / HTTP/1.1\r\n\r\n"[..], "404 Not Found"),
            (b"POST / HTTP/1.1\r\n\r\n", "VersionMismatch"),
            (b"hrpc\x0a\0\0", "VersionMismatch"),
            (&no_user, "AccessControlException"),
            (b"hrpc\x09\0\xdf\x7f\xff\xff\xff", ""),
            (b"hrpc\x09\0\xdf\0\0\0\x09cut", ""),
        ] {
            let mut stream = TcpStream::connect(gateway.process.address(port)).await.unwrap();
            stream.write_all(input).await.unwrap();
            stream.shutdown().await.unwrap();
            let mut output = Vec::new();
            stream.read_to_end(&mut output).await.unwrap();

            let output = String::from_utf8_lossy(&output);
            assert!(output.contains(said) && output.is_empty() == said.is_empty(), "{port} {input:?}: {output}");
        }
    }
    assert_eq!(class(bystander.call("getApplications", Proto(vec![0xff])).await), "InvalidProtocolBufferException");
    assert_eq!(class(bystander.call("getApplicationReport", Proto::new()).await), "YarnException");
    assert_eq!(class(bystander.report(APP).await), "ApplicationNotFoundException");
}

#[tokio::test]
async fn a_client_config_names_the_gateways_ports_and_its_admin_address_says_active() {
    let (gateway, ..) = scripted("").await;

    let (code, config) = heddle(gateway.folder.path(), &["client-config", "--url", &gateway.url("/")]).await;

    let config: String = config.split_whitespace().collect();
    for (key, port) in [("address", "rpc"), ("admin.address", "rpc"), ("scheduler.address", "scheduler")] {
        let property = format!("resourcemanager.{key}</name><value>{}<", gateway.process.address(port));
        assert!(code == 0 && config.contains(&property), "{config}");
    }
    let mut client = connect(&gateway, "alice").await;
    client.protocol = "org.apache.hadoop.ha.HAServiceProtocol";
    assert_eq!(client.call("getServiceStatus", Proto::new()).await.unwrap().get(1).number(), 1);
    assert_eq!(class(client.call("transitionToStandby", Proto::new()).await), "RpcNoSuchMethodException");
}

#[tokio::test]
async fn a_submit_passes_as_it_came_but_for_a_direct_masters_environment() {
    for direct in [false, true] {
        let (sim, rpc) = (Sim::start("west", 1).await, RpcStub::start().await);
        let west =
            format!("{}rpc = [{:?}]\nscheduler = [\"rm.invalid:1\"]", cluster("west", &[sim.url()]), rpc.address);
        let gateway = Gateway::start(&format!("{west}\n[masters]\ndirect = {direct}")).await;
        let mut client = connect(&gateway, "alice").await;
        let job = Proto::job(&client.new_id().await.unwrap(), "job", "default").put(99, "new");

        client.submit(job.clone()).await.unwrap();

        let sent = rpc.heard("submitApplication")[0].request.get(1);
        let pairs = sent.get(5).all(4);
        let environment: Vec<_> =
            pairs.iter().map(|pair| format!("{}={}", pair.get(1).text(), pair.get(2).text())).collect();
        let web = sim.process.address("http");
        let slot = |slot| [format!("HEDDLE_SCHEDULER_{slot}=rm.invalid:1"), format!("HEDDLE_WEB_{slot}={web}")];
        assert_eq!(environment, if direct { [slot(1), slot(2)].concat() } else { Vec::new() });
        assert_eq!((sent == job, sent.get(99), sent.get(5).get(5)), (!direct, job.get(99), job.get(5).get(5)));
    }
}

#[tokio::test]
async fn a_reservation_is_not_denied_while_its_home_may_be_down() {
    let (gateway, east, west) = scripted("").await;
    east.rpc.on("listReservations", list([]));
    west.rpc.on("listReservations", Script::Throw("org.apache.hadoop.ipc.StandbyException"));
    let mut client = connect(&gateway, "alice").await;
    let one = || Proto::new().put(1, "plan").put(3, "reservation_1_0001");

    assert_eq!(client.call("listReservations", Proto::new().put(1, "plan")).await, Ok(Proto::new()));
    assert_eq!(class(client.call("listReservations", one()).await), "StandbyException");
    east.rpc.on("listReservations", list([Proto::new().put(2, "alice")]));
    assert_eq!(client.call("listReservations", one()).await.unwrap().all(1).len(), 1);
}
