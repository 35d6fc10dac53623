use super::*;
use crate::cluster::Workload;
use crate::cluster::labels::Sharing;
use crate::cluster::node::NodeId;

const HALVES: &str = "root.queues=a,b; root.a.capacity=50; root.b.capacity=50; user-limit-factor=2";
const NO_MASTER_LIMIT: &str = "maximum-am-resource-percent=1";

#[test]
fn a_job_waits_for_room_and_priority_jumps_the_line() {
    let mut rm = Rm::new("w= res=1024:1", "yarn.cluster.max-application-priority=5");
    let [running, early, late] = [(); 3].map(|()| rm.run("alice", job("default", "")));
    assert_eq!(rm.then(|cluster| cluster.set_priority(late, "alice", 9)), Ok(5));

    rm.stop(running);

    assert_eq!([early, late].map(|id| rm.state(id)), [AppState::Accepted, AppState::Running]);
}

#[test]
fn masters_may_take_only_their_share_of_a_queue() {
    let mut rm = Rm::new("w= res=10240:10", "maximum-am-resource-percent=0.2");

    let ids = [(); 3].map(|()| rm.run("alice", job("default", "")));

    assert_eq!(ids.map(|id| rm.held(id)), [1, 1, 0]);
    assert!(rm.diagnostics(rm.app(ids[2]).unwrap()).contains("not yet activated. Queue's AM resource limit exceeded."));
    let root = rm.counters("root");
    assert_eq!((root.apps.pending, root.asking, root.usage("").pending.size), (1, 1, Size::new(1024, 1)));
}

#[test]
fn parallel_applications_are_limited_by_a_leaf_a_parent_and_a_user() {
    for (limit, held) in [
        ("root.a.max-parallel-apps=1", [1, 0, 1, 1]),
        ("root.max-parallel-apps=2", [1, 1, 0, 0]),
        ("user.max-parallel-apps=1", [1, 1, 0, 0]),
        ("user.max-parallel-apps=1; user.bob.max-parallel-apps=2", [1, 1, 0, 1]),
    ] {
        let mut rm = Rm::new("w= res=10240:10", &format!("{HALVES}; {NO_MASTER_LIMIT}; {limit}"));

        let jobs = [("alice", "a"), ("bob", "a"), ("alice", "b"), ("bob", "b")];
        let ids = jobs.map(|(user, queue)| rm.run(user, job(queue, "seconds=10")));

        assert_eq!(ids.map(|id| rm.held(id)), held, "{limit}");
        rm.wait(20);
        assert_eq!(ids.map(|id| rm.state(id)), [AppState::Finished; 4], "{limit}");
    }
}

#[test]
fn a_queue_below_its_minimum_gets_it_back_only_where_preemption_is_on() {
    let on = "yarn.resourcemanager.scheduler.monitor.enable=true";
    for (settings, held) in [
        (String::new(), [10, 0]),
        (on.to_owned(), [5, 5]),
        (format!("{on}; root.disable_preemption=true"), [10, 0]),
        (format!("{on}; root.disable_preemption=true; root.a.disable_preemption=false"), [5, 5]),
    ] {
        let mut rm = Rm::new("w= res=10240:10", &format!("{HALVES}; {settings}"));
        let ids = [("alice", "a"), ("bob", "b")].map(|(user, queue)| rm.run(user, job(queue, "containers=100")));
        rm.wait(14);
        assert_eq!(ids.map(|id| rm.held(id)), [10, 0], "{settings}");

        rm.wait(60);

        assert_eq!(ids.map(|id| rm.held(id)), held, "{settings}");
    }
}

#[test]
fn a_queue_borrows_up_to_its_maximum() {
    let mut rm = Rm::new("w[1-2]= res=10240:10", &format!("{HALVES}; root.a.maximum-capacity=75"));

    let id = rm.run("alice", job("a", "containers=100"));

    assert_eq!(rm.held(id), 15);
}

#[test]
fn free_room_goes_to_the_queue_furthest_below_its_minimum() {
    let mut rm = Rm::new("w= res=10240:10", &format!("{HALVES}; {NO_MASTER_LIMIT}"));
    let hog = rm.run("alice", job("a", "containers=9"));
    let ids = [("alice", "a"), ("bob", "b")].map(|(user, queue)| rm.run(user, job(queue, "containers=100")));

    rm.stop(hog);

    assert_eq!(ids.map(|id| rm.held(id)), [5, 5]);
}

#[test]
fn users_who_all_ask_divide_a_queue() {
    let mut rm = Rm::new("w= res=10240:10", &format!("minimum-user-limit-percent=25; {NO_MASTER_LIMIT}"));
    let hog = rm.run("carol", job("default", "containers=9"));
    let ids = ["alice", "bob"].map(|user| rm.run(user, job("default", "containers=100")));

    rm.stop(hog);

    assert_eq!(ids.map(|id| rm.held(id)), [6, 4], "a user may pass the limit by one container");
}

#[test]
fn cores_and_gpus_count_only_with_the_dominant_calculator() {
    let held = |settings, tags| {
        let mut rm = Rm::new("w= res=65536:8", settings);
        let id = rm.run("alice", job("default", tags));
        (rm.held(id), rm.counters("root").usage("").used().cores())
    };
    let by_memory = "resource-calculator=org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator";
    assert_eq!([held("", "containers=20 vcores=2"), held(by_memory, "containers=20 vcores=2")], [(4, 7), (21, 21)]);

    let mut rm = Rm::new("g= res=65536:64:2", "yarn.resource-types=yarn.io/gpu");
    let id = rm.run("alice", job("default", "containers=5 yarn.io/gpu=1"));
    assert_eq!(rm.held(id), 3);
}

#[test]
fn only_a_shared_partition_lends_its_room() {
    for (sharing, held) in [(Sharing::Exclusive, 2), (Sharing::Shared, 6)] {
        let mut blueprint = blueprint("w= res=2048:2;s=ssd res=4096:4", "");
        blueprint.labels = vec![("ssd".into(), sharing)];
        let mut rm = Rm::from(blueprint);

        let id = rm.run("alice", job("default", "containers=10"));

        assert_eq!(rm.held(id), held);
    }
}

#[test]
fn a_labelled_job_runs_in_its_partition_and_usage_follows_a_relabelled_node() {
    let mut rm = Rm::new("w= res=8192:8;s=ssd res=4096:4", "");
    rm.run("alice", Submission { label: Some("ssd".into()), ..job("default", "containers=1") });
    let used = |rm: &Rm| ["", "ssd"].map(|partition| rm.counters("root").usage(partition).used().memory());
    assert_eq!(used(&rm), [0, 2048]);

    rm.then(|cluster| cluster.replace_labels(&[(NodeId::new("s", NodeId::ANY_PORT), vec![])])).unwrap();

    assert_eq!((used(&rm), rm.nodes.total("").memory()), ([2048, 0], 12_288));
}

#[test]
fn a_large_container_reserves_a_node_so_that_small_ones_cannot_starve_it() {
    let mut rm = Rm::new("w[1-3]= res=4096:4", NO_MASTER_LIMIT);
    let small = rm.run("alice", job("default", "containers=5"));
    let large = rm.run("bob", Submission { master: Some(Size::new(4096, 1)), ..job("default", "") });
    assert_eq!((rm.held(large), rm.counters("root").usage("").reserved.size), (0, Size::new(4096, 1)));
    rm.run("carol", job("default", "containers=100"));

    rm.stop(small);

    assert_eq!((rm.held(large), rm.counters("root").usage("").reserved.containers), (1, 0));
}

#[test]
fn a_master_goes_to_the_host_that_it_asks_for() {
    let mut rm = Rm::new("w[1-3]= res=4096:4", "");

    let id = rm.run("alice", Submission { near: vec!["w3".into()], ..job("default", "") });

    assert_eq!((&*rm.app(id).unwrap().containers()[0].node.host, rm.counters("root").localities), ("w3", [1, 0, 0]));
}

#[test]
fn a_preempted_container_is_counted_and_asked_for_again() {
    let mut rm = Rm::new("w= res=4096:4", "");
    let id = rm.run("alice", job("default", "containers=1"));
    let worker = rm.app(id).unwrap().containers()[1].id;
    rm.wait(3);

    rm.then(|cluster| cluster.preempt(worker)).unwrap();

    assert_eq!((rm.held(id), rm.counters("root").preempted_seconds), (2, Size::new(3072, 3)));
    assert!(rm.preempt(worker).is_err());
}

#[test]
fn the_workload_depends_on_its_seed_and_not_on_when_it_is_looked_at() {
    let story = |seed, step| {
        let mut blueprint = blueprint("w[1-4]= res=16384:16", HALVES);
        blueprint.workload = Workload { seed, per_minute: 20.0, running: 2, finished: 3, reservations: 0 };
        let mut rm = Rm::from(blueprint);
        (0..600 / step).for_each(|_| rm.wait(step));
        rm.apps().map(|app| (app.name.clone(), app.started, app.finished)).collect::<Vec<_>>()
    };

    assert!((100..300).contains(&story(1, 1).len()), "{}", story(1, 1).len());
    assert_eq!(story(1, 1), story(1, 30));
    assert_ne!(story(1, 30), story(2, 30));
}
