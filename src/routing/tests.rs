use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use yarn_api::Resource;

use super::decision::Status;
use super::*;
use crate::model::{Health, Intent, MemberName};

mod eligibility;
mod policies;
mod room;
mod rules;
mod why;

fn name(text: &str) -> MemberName {
    text.parse().unwrap()
}

fn names(texts: &[&str]) -> Vec<MemberName> {
    texts.iter().copied().map(name).collect()
}

fn glob(text: &str) -> Option<Pattern> {
    Some(Pattern::new(&[text.to_owned()]).unwrap())
}

/// A healthy member with the leaves `default` and `prod.etl`, and `free_mb` of 100,000 free in each.
fn member(called: &str, free_mb: f64) -> Candidate {
    let usage = BTreeMap::from([(String::new(), usage(free_mb))]);
    let queue = |(path, kind): (&str, _)| (path.to_owned(), Queue { kind, usage: usage.clone(), ..Queue::default() });
    let by_path = [
        ("root", QueueKind::Parent),
        ("root.default", QueueKind::Leaf),
        ("root.prod", QueueKind::Parent),
        ("root.prod.etl", QueueKind::Leaf),
    ];
    let inventory = Inventory { labels: Some(BTreeSet::new()), ..Inventory::default() };
    let size = [("memory-mb", 100_000), ("vcores", 100_000), ("yarn.io/gpu", 10)].into_iter().collect::<Resource>();
    let queues = Queues::sized(Scheduler::Capacity, &["", "ssd"].map(|it| (it.to_owned(), size.clone())).into(), true);
    Candidate {
        file_access: <_>::default(),
        name: name(called),
        health: Health::Up,
        intent: Intent::Active,
        missed: None,
        maps_queues: false,
        did_not_map: false,
        unanswered: false,
        queues: Arc::new(Queues { tree: by_path.into_iter().map(queue).collect(), ..queues }),
        largest_container: Some(Resource::new(8192, 4)),
        inventory: Arc::new(inventory),
        free_nodes: Arc::default(),
        rights: Arc::default(),
        recent_picks: Picks::default(),
    }
}

/// Cores are as scarce as memory, and no GPU is in use.
fn usage(free_mb: f64) -> Usage {
    Usage { limit: vec![100_000.0, 100_000.0, 10.0], free: vec![free_mb, free_mb, 10.0], ..Usage::default() }
}

fn queue_of<'a>(member: &'a mut Candidate, path: &str) -> &'a mut Queue {
    let tree = &mut Arc::make_mut(&mut member.queues).tree;
    let queue = tree.get(path).map(|(_, queue)| queue.clone()).unwrap_or_default();
    tree.insert(path.to_owned(), queue)
}

fn job(queue: &str) -> Job {
    Job { user: "alice".into(), queue: queue.into(), master: Resource::new(1024, 1), ..Job::default() }
}

/// Two members, of which `a` has more room, and no rules.
struct World {
    members: Vec<Candidate>,
    rules: Vec<Route>,
}

impl World {
    fn new() -> Self {
        Self { members: vec![member("a", 60_000.0), member("b", 50_000.0)], rules: Vec::new() }
    }

    fn with(rule: Route) -> Self {
        Self { rules: vec![rule], ..Self::new() }
    }

    fn routes(&self) -> Routes {
        let members = self.members.iter().map(|member| (member.name.clone(), 1.0)).collect();
        Routes { rules: self.rules.clone(), members, ..Routes::default() }
    }

    fn decide(&self, job: &Job) -> Decision {
        place(&self.routes(), job, None, &self.members, None, 0.0)
    }

    /// `member queue`, `wait: …` or `refused: …`.
    fn outcome(&self, job: &Job) -> String {
        match self.decide(job).outcome {
            Verdict::Placed { cluster, queue } => format!("{cluster} {queue}"),
            Verdict::Held { message } => format!("held: {message}"),
            Verdict::Wait { message } => format!("wait: {message}"),
            Verdict::Refused { message, .. } => format!("refused: {message}"),
        }
    }

    fn home(&self, job: &Job) -> String {
        self.outcome(job).split(' ').next().unwrap().to_owned()
    }
}

#[test]
fn a_recorded_placement_keeps_its_stored_form() {
    let stored = r#"{"job":{"user":"alice","queue":"etl","name":"","type":"","master":{"memory-mb":1024,"vcores":1}},
        "route":null,"policy":"headroom","outcome":"placed","cluster":"a","queue":"etl","clusters":[
        {"name":"a","status":"picked","reason":"60000 MB free"},{"name":"b","status":"kept","reason":"50000 MB free"}]}"#;
    let placement = Placement {
        job: job("etl"),
        decision: Decision { would_take: Vec::new(), ..World::new().decide(&job("etl")) },
    };

    assert_eq!(serde_json::from_str::<Placement>(stored).unwrap(), placement);
}

#[test]
fn a_huge_job_is_recorded_small_and_still_known_when_repeated() {
    let huge = Job { name: "é".repeat(1 << 20), tags: vec!["t".repeat(1000); 1000], ..job("etl") };

    assert!(serde_json::to_string(&huge.abridged()).unwrap().len() < 10_000);
    assert!(huge.repeats(&huge.abridged()));
    assert!(!job("etl").repeats(&huge.abridged()));
}
