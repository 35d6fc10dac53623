//! `heddle sim` by itself, and as a member.

mod conversation;
mod faults;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Gateway, Sim, client, cluster, get, heddle, send, until};

const JOB: &str = "application_7_0001";

async fn bean(sim: &Sim, name: &str) -> Value {
    sim.get(&format!("/jmx?qry=Hadoop:service=ResourceManager,name={name}")).await.json()["beans"][0].clone()
}

#[tokio::test]
async fn a_gateway_reads_two_simulated_clusters_as_one() {
    let (east, west) = tokio::join!(Sim::start("east", 2), Sim::start("west", 3));
    let gateway = Gateway::start(&(cluster("east", &[east.url()]) + &cluster("west", &[west.url()]))).await;
    west.submit(JOB, &["sim:containers=2"]).await;

    let metrics = gateway.get("metrics").await.json()["clusterMetrics"].clone();
    let (job, types) = (gateway.get(&format!("apps/{JOB}")).await, gateway.get("/heddle/v1/resource-types").await);

    assert_eq!((&metrics["totalNodes"], &metrics["allocatedMB"]), (&json!(5), &json!(3072)));
    assert_eq!((job.home(), &job.json()["app"]["state"]), ("west", &json!("RUNNING")));
    assert_eq!(
        (types.missing(), &types.json()["types"][0]["name"]),
        ("", &json!("memory-mb")),
        "over RPC, found at /conf"
    );
}

#[tokio::test]
async fn a_job_ends_by_itself_when_its_time_is_up() {
    let sim = Sim::with(&["--nodes", "w= res=4096:4", "--run-time", "50ms"]).await;

    sim.submit(JOB, &[]).await;

    let succeeded =
        async || (sim.get(&format!("apps/{JOB}")).await.json()["app"]["finalStatus"] == "SUCCEEDED").then_some(());
    until("the job has ended", succeeded).await;
}

#[tokio::test]
async fn long_lists_come_whole_in_both_formats() {
    let sim = Sim::with(&["--nodes", "w[1-150]= res=4096:4", "--running", "30", "--finished", "170"]).await;
    let xml = async |route| send(client().get(sim.control(route)).header("Accept", "application/xml")).await.body;

    assert_eq!((sim.get("apps").await.ids().len(), sim.get("apps?states=RUNNING").await.ids().len()), (200, 30));
    assert_eq!(xml("nodes").await.matches("<node>").count(), 150);
    assert!(xml("apps").await.ends_with("</app></apps>") && xml("apps?user=nobody").await.ends_with("?><apps/>"));
}

#[tokio::test]
async fn jmx_has_a_record_for_each_queue_user_and_partition() {
    let users = "yarn.scheduler.capacity.user-metrics.enable=true";
    let sim = Sim::with(&["--nodes", "w= res=4096:4;g=gpu res=2048:2", "--set", users]).await;
    sim.submit(JOB, &["sim:containers=5"]).await;

    for name in ["q0=root", "q0=root,q1=default", "q0=root,user=alice", "q0=root,q1=default,user=alice"] {
        let bean = bean(&sim, &format!("QueueMetrics,{name}")).await;
        let figures = ["AppsRunning", "running_0", "AllocatedMB", "PendingContainers", "ActiveApplications"];
        assert_eq!(figures.map(|figure| bean[figure].as_i64().unwrap()), [1, 1, 4096, 2, 1], "{name}");
    }
    assert_eq!(bean(&sim, "QueueMetrics,q0=root,q1=default").await["UsedAMResourceMB"], 1024);
    assert_eq!(bean(&sim, "PartitionQueueMetrics,partition=gpu").await["AvailableMB"], 2048);
    assert_eq!(bean(&sim, "ClusterMetrics").await["NumActiveNMs"], 2);
    assert_eq!(sim.get("/jmx?qry=Hadoop:name=Queue*,*").await.json()["beans"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn a_refresh_reads_the_host_files_again() {
    let exclude = "yarn.resourcemanager.nodes.exclude-path=exclude";
    let sim = Sim::with(&["--nodes", "w[1-3]= res=4096:4", "--set", exclude]).await;
    let decommissioned = async || sim.get("metrics").await.json()["clusterMetrics"]["decommissionedNodes"].clone();

    std::fs::write(sim.folder.path().join("exclude"), "w1\n").unwrap();
    assert_eq!(send(client().post(sim.control("/sim/refresh-nodes"))).await.status, 200);
    assert_eq!(decommissioned().await, 1);

    std::fs::write(sim.folder.path().join("exclude"), "w1 w2\n").unwrap();
    kill(Pid::from_raw(sim.process.child.id().unwrap() as i32), Signal::SIGHUP).unwrap();
    sim.process.await_output("the host lists again").await;
    assert_eq!(decommissioned().await, 2);
}

#[tokio::test]
async fn queues_can_be_added_over_rest_and_a_bad_change_changes_nothing() {
    let sim = Sim::start("east", 1).await;
    let split = async |own: &str| {
        let capacity = |percent| json!({ "entry": { "key": "capacity", "value": percent } });
        let change = json!({
            "add-queue": { "queue-name": "root.ml", "params": capacity(own) },
            "update-queue": [{ "queue-name": "root.default", "params": capacity("75") }],
        });
        let request = client().put(sim.control("scheduler-conf")).header("Content-Type", "application/json");
        (send(request.body(change.to_string())).await.status, sim.get("apps?queue=ml").await.status)
    };

    assert_eq!([split("50").await, split("25").await], [(400, 400), (200, 200)]);
    assert_eq!(bean(&sim, "QueueMetrics,q0=root,q1=ml").await["GuaranteedMB"], 16384);
    let endless = json!({ "remove-queue": vec!["root.ml"; 1001] }).to_string();
    let request = client().put(sim.control("scheduler-conf")).header("Content-Type", "application/json");
    assert!(send(request.body(endless)).await.body.contains("One call may change 1000 queues"));
}

#[tokio::test]
async fn a_cookie_beats_user_name_and_text_stays_text_in_pages() {
    let sim = Sim::start("east", 1).await;
    let first = get(&sim.process.url("userinfo?user.name=alice")).await;
    let cookie = first.header("Set-Cookie").split(';').next().unwrap();
    let as_bob = async |cookie: &str| {
        send(client().get(sim.process.url("userinfo?user.name=bob")).header("Cookie", cookie)).await.json()["requestedUser"].clone()
    };
    assert_eq!([as_bob(cookie).await, as_bob(&cookie.replace("alice", "admin")).await], ["alice", "bob"]);

    let job = format!("<s><application-id>{JOB}</application-id><application-name>&lt;b&gt;</application-name></s>");
    send(client().post(sim.control("apps")).header("Content-Type", "application/xml").body(job)).await;
    for page in ["/cluster".to_owned(), format!("/proxy/{JOB}/")] {
        assert!(sim.get(&page).await.body.contains("<td>&lt;b&gt;</td>"), "{page}");
    }
}

#[tokio::test]
async fn what_it_cannot_start_with_is_named() {
    let running = Sim::start("east", 1).await;
    for (arguments, code, message) in [
        (["--nodes", "w1 res=1"], 1, "it must start with HOST="),
        (["--queues", "absent.xml"], 1, "cannot read absent.xml"),
        (["--conf", "absent"], 1, "absent: this is no folder"),
        (["--rpc", running.process.address("rpc")], 1, "cannot listen on"),
        (["--workload", "NaN"], 2, "give a number from 0 to 60000"),
    ] {
        let (actual, output) =
            heddle(running.folder.path(), &[&["sim", "--http", "127.0.0.1:0"], &arguments[..]].concat()).await;
        assert!(actual == code && output.contains(message), "{actual}: {output}");
    }
}
