//! Members that send what no healthy RM would, or what only another version would.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{APP, Scripted, class, connect, report, scripted};
use crate::support::fields::application_submission_context::AM_CONTAINER_SPEC;
use crate::support::fields::cluster_metrics::NUM_NODE_MANAGERS;
use crate::support::fields::container_launch_context::{COMMAND, ENVIRONMENT};
use crate::support::fields::ha_service_state::ACTIVE;
use crate::support::fields::queue_acl::QACL_SUBMIT_APPLICATIONS;
use crate::support::fields::queue_configurations_map::PARTITION_NAME;
use crate::support::fields::queue_info::{CHILD_QUEUES, QUEUE_CONFIGURATIONS_MAP};
use crate::support::fields::reservation_allocation_state::ALLOCATION_REQUESTS;
use crate::support::fields::string_string_map::{KEY, VALUE};
use crate::support::fields::submit_application_request::APPLICATION_SUBMISSION_CONTEXT;
use crate::support::fields::yarn_application_state::{FINISHED, RUNNING};
use crate::support::fields::{
    CONNECTION_CONTEXT_CALL_ID, RESULT, application_report as app, get_applications_request as apps_request,
    get_service_status_response as service_status, queue_info, queue_user_acl_info as acl_info,
    reservation_list_request as list_request,
};
use crate::support::rpc::{Proto, frame, header, read_reply};
use crate::support::rpc_stub::{RpcStub, Script};
use crate::support::{Gateway, Sim, cluster, heddle};

// Fields that no version of Hadoop has.
const NEW_FIELD: u32 = 99;
const NEW_METRIC: u32 = 77;
const NEW_FILTER: u32 = 88;

pub fn list(elements: impl IntoIterator<Item = Proto>) -> Script {
    Script::Reply(elements.into_iter().fold(Proto::new(), |list, element| list.put(RESULT, element)))
}

fn nodes(count: i64) -> Script {
    list([Proto::new().int(NUM_NODE_MANAGERS, count)])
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

        assert_eq!(metrics.map(|reply| reply.get(RESULT).get(NUM_NODE_MANAGERS).number()), Ok(1), "{fault:?}");
        assert_eq!(class(client.call("getApplications", Proto::new()).await), "StandbyException", "{fault:?}");
        assert_eq!(class(client.report(APP).await), "ConnectException", "{fault:?}");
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
    let novel = report(APP, RUNNING).put(NEW_FIELD, "new");
    east.rpc.on("getClusterMetrics", nodes(1));
    west.rpc.on("getClusterMetrics", list([Proto::new().int(NUM_NODE_MANAGERS, 2).int(NEW_METRIC, 5)]));
    west.rpc.on("getApplications", list([novel.clone()]));

    let metrics = connect(&gateway, "alice").await.call("getClusterMetrics", Proto::new()).await.unwrap();
    let filter = Proto::new().put(NEW_FILTER, "filter");
    let listed = connect(&gateway, "bob").await.call("getApplications", filter).await.unwrap();

    assert_eq!(
        (metrics.get(RESULT), listed.all(RESULT)),
        (Proto::new().int(NUM_NODE_MANAGERS, 3).int(NEW_METRIC, 5), vec![novel])
    );
    let (asked, listing) = (&west.rpc.heard("getClusterMetrics")[0], &west.rpc.heard("getApplications")[0]);
    assert_eq!([&asked.user, &listing.user, &listing.request.get(NEW_FILTER).text()], ["alice", "bob", "filter"]);
}

#[tokio::test]
async fn filters_that_hadoop_2_lacks_are_applied_for_it() {
    let old = Scripted::start(2000).await;
    old.web.set_info(2000, "2.10.2", "ACTIVE");
    let queue = |name: &str| {
        Proto::new()
            .put(queue_info::QUEUE_NAME, name)
            .put(QUEUE_CONFIGURATIONS_MAP, Proto::new().put(PARTITION_NAME, ""))
    };
    let prod = queue("prod").put(CHILD_QUEUES, queue("x"));
    old.rpc.on("getQueueInfo", list([queue("root").put(CHILD_QUEUES, prod).put(CHILD_QUEUES, queue("y"))]));
    let rights = Proto::new().put(acl_info::QUEUE_NAME, "x").int(acl_info::USER_ACLS, QACL_SUBMIT_APPLICATIONS);
    old.rpc.on("getQueueUserAcls", list([rights]));
    let job = |number, queue: &str, name: &str| {
        report(&format!("application_2000_{number}"), FINISHED).put(app::QUEUE, queue).put(app::NAME, name)
    };
    old.rpc.on("getApplications", list([job(1, "y", "a"), job(2, "x", "b"), job(3, "x", "a"), job(4, "x", "a")]));
    let gateway = Gateway::start(&old.config("old")).await;

    let filter =
        Proto::new().put(apps_request::QUEUES, "root.prod.x").int(apps_request::LIMIT, 1).put(apps_request::NAME, "a");
    let listed = connect(&gateway, "alice").await.call("getApplications", filter).await.unwrap();

    assert_eq!(listed.all(RESULT), [job(4, "x", "a")]);
    assert_eq!(old.rpc.heard("getApplications")[0].request, Proto::new().put(apps_request::NAME, "a"));
    let acls = gateway.get("/heddle/v1/queue-acls").await.json();
    assert_eq!(acls, json!({ "queues": [{ "name": "root.prod.x", "acls": ["SUBMIT_APPLICATIONS"] }] }));
}

#[tokio::test]
async fn bad_input_is_refused_on_both_ports_and_harms_no_other_connection() {
    let (gateway, ..) = scripted("").await;
    let mut bystander = connect(&gateway, "alice").await;
    let no_user = [&b"hrpc\x09\0\0"[..], &frame(&[header(CONNECTION_CONTEXT_CALL_ID), Proto::new()])].concat();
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
    let status = client.call("getServiceStatus", Proto::new()).await.unwrap();
    assert_eq!(status.get(service_status::STATE).number(), ACTIVE);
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
        let job = Proto::job(&client.new_id().await.unwrap(), "job", "default").put(NEW_FIELD, "new");

        client.submit(job.clone()).await.unwrap();

        let sent = rpc.heard("submitApplication")[0].request.get(APPLICATION_SUBMISSION_CONTEXT);
        let pairs = sent.get(AM_CONTAINER_SPEC).all(ENVIRONMENT);
        let environment: Vec<_> =
            pairs.iter().map(|pair| format!("{}={}", pair.get(KEY).text(), pair.get(VALUE).text())).collect();
        let web = sim.process.address("http");
        let slot = |slot| [format!("HEDDLE_SCHEDULER_{slot}=rm.invalid:1"), format!("HEDDLE_WEB_{slot}={web}")];
        assert_eq!(environment, if direct { [slot(1), slot(2)].concat() } else { Vec::new() });
        assert_eq!(
            (sent == job, sent.get(NEW_FIELD), sent.get(AM_CONTAINER_SPEC).get(COMMAND)),
            (!direct, job.get(NEW_FIELD), job.get(AM_CONTAINER_SPEC).get(COMMAND))
        );
    }
}

#[tokio::test]
async fn a_reservation_is_not_denied_while_its_home_may_be_down() {
    let (gateway, east, west) = scripted("").await;
    east.rpc.on("listReservations", list([]));
    west.rpc.on("listReservations", Script::Throw("org.apache.hadoop.ipc.StandbyException"));
    let mut client = connect(&gateway, "alice").await;
    let one = || Proto::new().put(list_request::QUEUE, "plan").put(list_request::RESERVATION_ID, "reservation_1_0001");

    assert_eq!(client.call("listReservations", Proto::new().put(list_request::QUEUE, "plan")).await, Ok(Proto::new()));
    assert_eq!(class(client.call("listReservations", one()).await), "StandbyException");
    east.rpc.on("listReservations", list([Proto::new().put(ALLOCATION_REQUESTS, "alice")]));
    assert_eq!(client.call("listReservations", one()).await.unwrap().all(RESULT).len(), 1);
}
