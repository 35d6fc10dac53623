//! Seeded federations whose members differ in their queues, resource calculators, sizes and schedulers.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::fields::{RESULT, queue_info, queue_statistics};
use crate::support::rpc::Proto;
use crate::support::rpc_stub::{RpcStub, Script};
use crate::support::{Gateway, Sim, Stub, client, cluster, job, send, until};

const CALCULATORS: [&str; 2] = ["DefaultResourceCalculator", "DominantResourceCalculator"];
/// A member has some of these, so a short name may be unknown to it, or stand for one queue or for two.
const LEAVES: [&str; 5] = ["root.default", "root.prod.etl", "root.prod.bi", "root.dev.etl", "root.dev.ml"];
const USERS: [&str; 3] = ["alice", "bob", "carol"];
const PATIENT: &str = "answer_timeout = \"50s\"\n";

pub struct World {
    pub gateway: Gateway,
    pub jobs: Vec<Job>,
    /// Each member's leaves.
    pub leaves: Vec<Vec<&'static str>>,
    _members: (Vec<Sim>, Option<Stub>),
}

/// Every container of a job has its master's 1024 MB.
pub struct Job {
    pub id: String,
    pub queue: &'static str,
    /// On all members.
    pub containers: u32,
    pub is_killed: bool,
}

impl World {
    /// The world of every third seed has a member with the Fair Scheduler.
    pub async fn start(seed: u64) -> Self {
        let chance = &mut StdRng::seed_from_u64(seed);
        let (mut sims, mut leaves, mut config) = (Vec::new(), Vec::new(), String::new());
        for index in 0..chance.random_range(2..=3) {
            let own: Vec<_> = LEAVES.into_iter().filter(|it| *it == LEAVES[0] || chance.random_bool(0.6)).collect();
            let sim = capacity_member(index, &own, chance).await;
            config += &(cluster(&format!("member{index}"), &[sim.url()]) + PATIENT);
            sims.push(sim);
            leaves.push(own);
        }
        let mut jobs = Vec::new();
        for number in 1..=8 {
            let (id, home) = (format!("application_1000_{number:04}"), chance.random_range(0..sims.len()));
            let (queue, user) = (*leaves[home].choose(chance).unwrap(), *USERS.choose(chance).unwrap());
            let (workers, cores) = (chance.random_range(0..4), chance.random_range(1..=4));
            let label = if chance.random_bool(0.3) { "ssd" } else { "" };
            let fields = json!({ "queue": queue, "application-name": "job", "app-node-label-expression": label });
            submit(&sims[home], user, &id, (workers, cores), fields).await;
            let mut job = Job { id, queue, containers: 1 + workers, is_killed: number % 4 == 0 };
            let other = (home + 1) % sims.len();
            if job.is_killed {
                let request = client().put(sims[home].control(&format!("apps/{}/state?user.name={user}", job.id)));
                send(request.header("Content-Type", "application/json").body(r#"{"state":"KILLED"}"#)).await;
                job.containers = 0;
            } else if leaves[other].contains(&queue) && chance.random_bool(0.6) {
                submit_part(&sims[other], user, &job.id, queue).await;
                job.containers += 3;
            }
            jobs.push(job);
        }
        let mut fair = None;
        if seed.is_multiple_of(3) {
            let (web, rpc) = fair_member(2000, chance.random_range(1..30)).await;
            config += &format!("{}rpc = [{:?}]\n{PATIENT}", cluster("fair", &[web.url()]), rpc.address);
            leaves.push(FAIR_LEAVES.into());
            fair = Some(web);
        }
        Self { gateway: Gateway::start(&config).await, jobs, leaves, _members: (sims, fair) }
    }
}

async fn capacity_member(index: usize, leaves: &[&str], chance: &mut StdRng) -> Sim {
    let mut settings = vec![
        format!("resource-calculator=org.apache.hadoop.yarn.util.resource.{}", CALCULATORS.choose(chance).unwrap()),
        "maximum-am-resource-percent=1".to_owned(),
        "user-limit-factor=100".to_owned(),
    ];
    add_queues("root", leaves, &mut settings, chance);
    let nodes = ["", "ssd"].map(|label| {
        let (memory, cores) = (65536 * chance.random_range(1..8_u32), 64 * chance.random_range(1..4_u32));
        format!("m{index}{label}-[1-{}]={label} res={memory}:{cores}", chance.random_range(4..8))
    });
    let mut arguments = vec![format!("--nodes={}", nodes.join(";")), "--partitions=ssd=0,true".to_owned()];
    arguments.extend(settings.iter().map(|setting| format!("--set=yarn.scheduler.capacity.{setting}")));
    Sim::with(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await
}

fn add_queues(parent: &str, leaves: &[&str], settings: &mut Vec<String>, chance: &mut StdRng) {
    let prefix = format!("{parent}.");
    let mut names: Vec<_> = leaves.iter().filter_map(|path| path.strip_prefix(&prefix)?.split('.').next()).collect();
    names.dedup();
    if names.is_empty() {
        return;
    }
    settings.push(format!("{parent}.queues={}", names.join(",")));
    let mut left = 100;
    for (index, name) in names.iter().enumerate() {
        let (path, share) = (format!("{prefix}{name}"), chance.random_range(20..=40));
        let share = if index + 1 == names.len() { left } else { share };
        left -= share;
        settings.push(format!("{path}.capacity={share}"));
        settings.push(format!("{path}.accessible-node-labels.ssd.capacity={share}"));
        settings
            .push(format!("{path}.maximum-capacity={}", if share < 80 && chance.random_bool(0.4) { 80 } else { 100 }));
        add_queues(&path, leaves, settings, chance);
    }
}

/// Submits a job straight to a member, and waits until it has so many `workers`, with so many cores each.
pub async fn submit(sim: &Sim, user: &str, id: &str, (workers, cores): (u32, u32), mut fields: Value) {
    let tags = [format!("sim:containers={workers}"), format!("sim:vcores={cores}"), "sim:memory=1024".to_owned()];
    fields["application-tags"] = json!({ "tag": tags });
    let containers = workers + u32::from(fields["unmanaged-AM"] != true);
    let request = client().post(sim.control(&format!("apps?user.name={user}")));
    let answer = send(request.header("Content-Type", "application/json").body(job(id, fields).to_string())).await;
    assert_eq!(answer.status, 202, "{answer:?}");
    until("the job has its containers", async || {
        (sim.get(&format!("apps/{id}")).await.json()["app"]["runningContainers"] == containers).then_some(())
    })
    .await;
}

/// An unmanaged part with three containers, named as Hadoop's federation names one.
pub async fn submit_part(sim: &Sim, user: &str, id: &str, queue: &str) {
    let fields = json!({ "queue": queue, "unmanaged-AM": true, "application-name": format!("UnmanagedAM-{id}") });
    submit(sim, user, id, (3, 1), fields).await;
}

const FAIR_LEAVES: [&str; 2] = ["root.default", "root.adhoc"];

/// A Fair Scheduler of 64 GB and 64 cores, which the simulator has not. Of its two queues only `default` is active,
/// so its instantaneous fair share is twice its steady one. It lists no applications or nodes.
pub async fn fair_member(timestamp: i64, containers: i64) -> (Stub, RpcStub) {
    const SIZE: i64 = 65536;
    let amount = |memory: i64, cores: i64| json!({ "memory": memory, "vCores": cores });
    let queue = |path: &str, steady, share: i64, containers: i64| {
        let used = amount(1024 * containers, 2 * containers);
        let document = json!({
            "queueName": path, "clusterResources": amount(SIZE, 64), "maxResources": amount(SIZE, 64),
            "steadyFairResources": amount(steady, 0), "fairResources": amount(share, 0),
            "usedResources": used, "demandResources": used, "allocatedContainers": containers,
        });
        let message = Proto::new()
            .put(queue_info::QUEUE_NAME, path)
            .put_float(queue_info::CAPACITY, share as f32 / SIZE as f32)
            .put_float(queue_info::CURRENT_CAPACITY, (1024 * containers) as f32 / share.max(1) as f32)
            .put(queue_info::QUEUE_STATISTICS, Proto::new().int(queue_statistics::ALLOCATED_CONTAINERS, containers));
        (document, message)
    };
    let (mut root, mut message) = queue("root", SIZE, SIZE, containers);
    let leaves = [queue(FAIR_LEAVES[0], SIZE / 2, SIZE, containers), queue(FAIR_LEAVES[1], SIZE / 2, 0, 0)];
    let mut children = Vec::new();
    for (mut document, leaf) in leaves {
        document["type"] = "fairSchedulerLeafQueueInfo".into();
        children.push(document);
        message = message.put(queue_info::CHILD_QUEUES, leaf);
    }
    root["childQueues"] = json!({ "queue": children });

    let (web, rpc) = (Stub::start(timestamp), RpcStub::start().await);
    web.answer(
        "scheduler",
        json!({ "scheduler": { "schedulerInfo": { "type": "fairScheduler", "rootQueue": root } } }),
    );
    web.answer("metrics", json!({ "clusterMetrics": { "totalMB": SIZE, "totalVirtualCores": 64 } }));
    rpc.on("getQueueInfo", Script::Reply(Proto::new().put(RESULT, message)));
    (web, rpc)
}
