//! Whatever happens, the totals that are kept up step by step equal a fresh count.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use super::*;
use crate::cluster::labels::Sharing;
use crate::cluster::masters::{Heartbeat, Wish};
use crate::cluster::metrics::Amount;
use crate::cluster::node::NodeState;
use crate::cluster::{App, Workload, all_states};

const QUEUES: &str = "root.queues=a,b,plan; root.a.capacity=40; root.b.capacity=40; root.b.maximum-capacity=60; \
                      root.b.queues=b1,b2; root.b.b1.capacity=50; root.b.b2.capacity=50; root.plan.capacity=20; \
                      root.plan.reservable=true; root.a.accessible-node-labels.ssd.capacity=100; user-limit-factor=3; \
                      maximum-am-resource-percent=0.5; yarn.cluster.max-application-priority=3; \
                      resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator; \
                      root.b.max-parallel-apps=6; yarn.resourcemanager.scheduler.monitor.enable=true; \
                      yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval=100000; \
                      yarn.resourcemanager.max-completed-applications=10";

/// Many of these are refused, which must change nothing either.
fn disturb(rm: &mut Rm, chance: &mut StdRng) {
    let queue = *["a", "b1", "b2", "plan", "b"].choose(chance).unwrap();
    let node = rm.nodes.iter().choose(chance).unwrap().id.clone();
    let label = chance.random_bool(0.3).then(|| "ssd".to_owned());
    let Some(app) = rm.apps().choose(chance).cloned() else { return rm.wait(60) };
    match chance.random_range(0..16) {
        0..3 => {
            let (containers, memory) = (chance.random_range(0..5), chance.random_range(1..7000));
            let length = ["seconds=900", "work=2000", "master=external"].choose(chance).unwrap();
            let tags = format!("containers={containers} memory={memory} {length}");
            let reservation = rm.reservations.keys().choose(chance).copied();
            let (id, unmanaged) = (rm.new_application(), chance.random_bool(0.2));
            _ = rm.submit(
                id,
                &app.user,
                Submission { label, unmanaged, reservation, keeps_containers: true, ..job(queue, &tags) },
            );
        }
        3 => _ = rm.kill(app.id, &app.user, None, ""),
        4 => _ = rm.move_to(app.id, &app.user, queue),
        5 => _ = rm.set_priority(app.id, &app.user, chance.random_range(0..3)),
        6 => _ = rm.fail(app.current_attempt(), &app.user),
        7 => _ = app.containers().choose(chance).map(|container| rm.preempt(container.id)),
        8 if chance.random_bool(0.7) => rm.set_node_state(&node, NodeState::Running),
        8 => rm.set_node_state(&node, *all_states()[1..].choose(chance).unwrap()),
        9 => rm.replace_labels(&[(node, Vec::from_iter(label))]).unwrap(),
        10 => rm.resize_node(&node, Size::new(chance.random_range(1..12) * 1024, chance.random_range(1..12))),
        11..14 => play_master(rm, chance, label),
        14 if chance.random_bool(0.2) => rm.restart(),
        _ => rm.wait(chance.random_range(0..400)),
    }
    rm.settle();
}

fn play_master(rm: &mut Rm, chance: &mut StdRng, label: Option<String>) {
    let Some(app) = rm.apps().filter(|app| app.session().is_some()).choose(chance).cloned() else { return };
    let (attempt, size) = (app.current_attempt(), Size::new(chance.random_range(1..7000), 1));
    _ = rm.register_master(attempt);
    let (priority, count) = (chance.random_range(0..3), chance.random_range(0..4));
    let beat = Heartbeat {
        response_id: app.session().unwrap().last.id,
        asks: vec![Wish { priority, id: -1, size, count, label, relaxed: true }],
        releases: app.containers().choose(chance).map(|container| container.id).into_iter().collect(),
        shun: vec![format!("w{}", chance.random_range(1..6))],
        pardon: vec![format!("w{}", chance.random_range(1..6))],
        progress: 0.5,
    };
    _ = rm.master_heartbeat(attempt, beat);
}

fn amount(sizes: impl Iterator<Item = Size>) -> Amount {
    sizes.fold(Amount::default(), |sum, size| Amount { size: sum.size + size, containers: sum.containers + 1 })
}

fn check(rm: &Rm) {
    for queue in rm.queues.iter() {
        let below = |app: &&App| !app.has_ended() && rm.queues.lineage(&app.queue).any(|own| own.path == queue.path);
        let (apps, counters) = (rm.apps().filter(below).collect::<Vec<_>>(), rm.counters(&queue.path));
        assert_eq!(counters.apps.live(), apps.len() as i64);
        assert_eq!(counters.asking, apps.iter().filter(|app| !app.asks().is_empty()).count() as i64);
        for partition in ["", "ssd"] {
            let held = |app: &&App| -> Vec<_> {
                app.containers().iter().filter(|c| *c.partition == *partition).map(|c| c.size()).collect()
            };
            let asked = apps.iter().flat_map(|app| app.asks().iter()).filter(|(it, _)| *it.ask.partition == *partition);
            let reserved = apps.iter().filter_map(|app| app.reserved()).filter(|(at, _)| ***at == *partition);
            let usage = counters.usage(partition);
            assert_eq!(usage.allocated, amount(apps.iter().flat_map(held)));
            assert_eq!(usage.pending, amount(asked.flat_map(|(it, count)| vec![it.ask.size; count as usize])));
            assert_eq!(usage.reserved, amount(reserved.map(|(_, size)| size)));
            let of_users = rm.metrics.of(&queue.path).users.values().map(|user| user.usage(partition).used());
            assert_eq!(usage.used(), of_users.sum());
        }
        let activated = apps.iter().filter(|app| app.queue == queue.path && app.run.as_ref().unwrap().activated);
        assert_eq!(queue.backlog.masters.count, activated.count() as i64);
    }
    assert_eq!(rm.counters("root").apps.live(), rm.apps().filter(|app| !app.has_ended()).count() as i64);
    for node in rm.nodes.iter() {
        let held = rm.apps().flat_map(|app| app.containers().iter().filter(|c| c.node == node.id).map(|c| c.size()));
        assert_eq!(amount(held), Amount { size: node.used, containers: node.containers.len() as i64 });
        assert!(node.is_usable() || node.containers.is_empty());
        assert_eq!(node.reserved_for.is_some(), rm.reserved.contains(&node.id));
    }
    assert_eq!(rm.nodes.cluster_total(), rm.nodes.iter().map(|node| node.offered()).sum());
    assert!(rm.timers.len() <= rm.apps().count() + 3);
}

#[test]
fn totals_equal_a_fresh_count_after_every_step() {
    let (mut allocated, mut reserved) = (0, 0);
    for seed in 0..10 {
        let mut blueprint = blueprint("w[1-5]= res=8192:8;s=ssd res=8192:8", QUEUES);
        blueprint.labels = vec![("ssd".into(), Sharing::new(seed % 2 == 0))];
        blueprint.workload = Workload { seed, per_minute: 1.0, running: 2, finished: 2, reservations: 2 };
        let (mut rm, mut chance) = (Rm::from(blueprint), StdRng::seed_from_u64(seed));
        for _ in 0..300 {
            disturb(&mut rm, &mut chance);
            check(&rm);
            reserved += rm.reserved.len();
        }
        allocated += rm.counters("root").usage("").ever_allocated;
    }
    assert!(allocated > 1000 && reserved > 10, "the steps did too little: {allocated} {reserved}");
}
