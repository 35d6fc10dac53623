//! Seeded queues, nodes and jobs, each node and job with the part that it belongs to.
//!
//! Every job either fits wholly into its part, or waits for a partition that has no nodes anywhere. A job that
//! only the whole has room for would rightly fare differently.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Sim, client, send};

const CALCULATORS: [&str; 2] = ["DefaultResourceCalculator", "DominantResourceCalculator"];
const USERS: [&str; 3] = ["alice", "bob", "carol"];

pub struct World {
    pub parts: usize,
    settings: Vec<String>,
    nodes: Vec<(usize, String)>,
    jobs: Vec<Job>,
}

struct Job {
    part: usize,
    user: &'static str,
    submission: Value,
    is_killed: bool,
}

impl World {
    pub fn random(seed: u64) -> Self {
        let chance = &mut StdRng::seed_from_u64(seed);
        let calculator = CALCULATORS.choose(chance).unwrap();
        let settings = vec![
            format!("resource-calculator=org.apache.hadoop.yarn.util.resource.{calculator}"),
            "maximum-am-resource-percent=0.5".to_owned(),
            "user-limit-factor=100".to_owned(),
        ];
        let mut world = Self { parts: chance.random_range(2..=4), settings, nodes: Vec::new(), jobs: Vec::new() };
        let leaves = world.add_queues("root", chance);
        for part in 0..world.parts {
            let labels = if part == 0 || chance.random_bool(0.5) { &["", "ssd"][..] } else { &[""] };
            for label in labels {
                // Members are short of different resources, which is where a mean of percentages goes wrong.
                let (memory, cores) = (65536 * chance.random_range(2..8_u32), 64 * chance.random_range(1..6_u32));
                let count = chance.random_range(10..30);
                world.nodes.push((part, format!("p{part}{label}-[1-{count}]={label} res={memory}:{cores}")));
            }
            for _ in 0..chance.random_range(3..8) {
                world.add_job(part, leaves.choose(chance).unwrap(), labels.choose(chance).unwrap(), chance);
            }
        }
        // Only one waits: each RM activates a queue's first job whatever the limits, so two would differ.
        world.add_job(world.parts - 1, leaves.choose(chance).unwrap(), "cold", chance);
        world
    }

    /// Starts one part, or with `None` the whole.
    pub async fn start(&self, part: Option<usize>) -> Sim {
        let belongs = |owner| part.is_none_or(|part| part == owner);
        let nodes: Vec<_> = self.nodes.iter().filter(|(owner, _)| belongs(*owner)).map(|(_, line)| &**line).collect();
        let mut arguments = vec![format!("--nodes={}", nodes.join(";")), "--partitions=ssd=0,true;cold=0,true".into()];
        arguments.extend(self.settings.iter().map(|setting| format!("--set=yarn.scheduler.capacity.{setting}")));
        let sim = Sim::with(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await;
        for Job { user, submission, is_killed, .. } in self.jobs.iter().filter(|job| belongs(job.part)) {
            let write = async |request: reqwest::RequestBuilder, body: &Value| {
                let answer = send(request.header("Content-Type", "application/json").body(body.to_string())).await;
                assert!((200..300).contains(&answer.status), "{answer:?}");
            };
            write(client().post(sim.control(&format!("apps?user.name={user}"))), submission).await;
            if *is_killed {
                let route = format!("apps/{}/state?user.name={user}", submission["application-id"].as_str().unwrap());
                write(client().put(sim.control(&route)), &json!({ "state": "KILLED" })).await;
            }
        }
        sim
    }

    /// Returns the leaves.
    fn add_queues(&mut self, parent: &str, chance: &mut StdRng) -> Vec<String> {
        let splits: [&[u32]; 5] = [&[100], &[50, 50], &[70, 30], &[45, 35, 20], &[33, 33, 34]];
        let (shares, unit) = (*splits.choose(chance).unwrap(), if chance.random_bool(0.3) { "w" } else { "" });
        let names: Vec<_> = ["a", "b", "c"].into_iter().take(shares.len()).collect();
        self.settings.push(format!("{parent}.queues={}", names.join(",")));
        let mut leaves = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            let path = format!("{parent}.{name}");
            self.settings.push(format!("{path}.capacity={}{unit}", shares[index]));
            self.settings.push(format!("{path}.maximum-capacity={}", [100, 100, 80].choose(chance).unwrap()));
            for label in ["ssd", "cold"] {
                let share = shares[shares.len() - 1 - index];
                self.settings.push(format!("{path}.accessible-node-labels.{label}.capacity={share}{unit}"));
            }
            if path.matches('.').count() < 3 && chance.random_bool(0.4) {
                leaves.extend(self.add_queues(&path, chance));
            } else {
                leaves.push(path);
            }
        }
        leaves
    }

    fn add_job(&mut self, part: usize, queue: &str, label: &str, chance: &mut StdRng) {
        let tags = [
            format!("sim:containers={}", chance.random_range(0..4)),
            format!("sim:memory={}", 1024 * chance.random_range(1..=4_u32)),
            format!("sim:vcores={}", chance.random_range(1..=2)),
        ];
        let submission = json!({
            "application-id": format!("application_1000_{:04}", self.jobs.len() + 1),
            "application-type": (["SPARK", "TEZ"].choose(chance)),
            "queue": queue,
            "app-node-label-expression": label,
            "resource": { "memory": 1024, "vCores": 1 },
            "application-tags": { "tag": tags },
        });
        self.jobs.push(Job {
            part,
            user: USERS.choose(chance).unwrap(),
            submission,
            is_killed: chance.random_bool(0.2),
        });
    }
}
