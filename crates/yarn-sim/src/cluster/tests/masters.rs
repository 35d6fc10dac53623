//! What an external master is told.

use hadoop_common::Exception;
use yarn_api::{AttemptId, ContainerId};

use super::*;
use crate::cluster::Refusal;
use crate::cluster::app::FinalStatus;
use crate::cluster::masters::{Heartbeat, Wish};
use crate::cluster::node::{NodeId, NodeState};
use crate::cluster::session::{Allocation, Exit};

const NODES: &str = "w[1-2]= res=4096:8";

fn wish(priority: i32, memory: i64, count: i64) -> Wish {
    Wish { priority, id: -1, size: Size::new(memory, 1), count, ..Wish::default() }
}

fn class<T: std::fmt::Debug>(result: Result<T, Refusal>) -> String {
    Exception::from(result.unwrap_err()).simple_name().to_owned()
}

fn ids(reply: &Allocation) -> Vec<ContainerId> {
    reply.granted.iter().map(|container| container.id).collect()
}

impl Rm {
    fn registered(&mut self, unmanaged: bool, keeps_containers: bool) -> AttemptId {
        let id = self.run("alice", Submission { unmanaged, keeps_containers, ..job("default", "master=external") });
        let attempt = self.app(id).unwrap().current_attempt();
        assert_eq!(self.state(id), AppState::Accepted);
        self.register_master(attempt).unwrap();
        attempt
    }

    fn send(&mut self, id: AttemptId, beat: Heartbeat) -> Result<Allocation, Refusal> {
        let response_id = self.session(id).map_or(0, |(_, session)| session.last.id);
        self.then(|cluster| cluster.master_heartbeat(id, Heartbeat { response_id, ..beat }))
    }

    fn poll(&mut self, id: AttemptId) -> Allocation {
        self.send(id, Heartbeat::default()).unwrap()
    }

    fn obtain(&mut self, id: AttemptId, asks: Vec<Wish>) -> Allocation {
        assert!(self.send(id, Heartbeat { asks, ..Heartbeat::default() }).unwrap().granted.is_empty());
        self.poll(id)
    }
}

#[test]
fn asks_are_served_by_priority_counted_down_and_replaced() {
    let mut rm = Rm::new(NODES, "");
    let id = rm.registered(true, false);

    let reply = rm.obtain(id, vec![wish(5, 1000, 9), Wish { id: 7, ..wish(2, 1500, 2) }]);

    let granted: Vec<_> = reply.granted.iter().map(|it| (it.id.number, it.request.id, it.size().memory())).collect();
    assert_eq!(granted[..3], [(1, 7, 2048), (2, 7, 2048), (3, -1, 1024)]);
    assert_eq!((granted.len(), reply.new_nodes.len(), reply.nodes, reply.headroom.memory()), (6, 2, 2, 0));
    assert_eq!(rm.counters("root").usage("").pending.containers, 5);
    rm.send(id, Heartbeat { asks: vec![wish(5, 1000, 1)], releases: ids(&reply), ..Heartbeat::default() }).unwrap();
    let reply = rm.poll(id);
    assert_eq!((reply.granted.len(), reply.new_nodes.len(), rm.held(id.application)), (1, 0, 1));
}

#[test]
fn an_ask_for_a_full_partition_does_not_hold_back_others() {
    let mut rm = Rm::new("w= res=4096:8;g=gpu res=1024:1", "");
    let id = rm.registered(true, false);

    let reply = rm.obtain(id, vec![Wish { label: Some("gpu".into()), ..wish(1, 1024, 5) }, wish(2, 1024, 2)]);

    assert_eq!(reply.granted.iter().map(|it| &*it.node.host).collect::<Vec<_>>(), ["w", "w", "g"]);
}

#[test]
fn a_repeated_response_id_gets_the_old_reply_and_a_wrong_one_is_refused() {
    let mut rm = Rm::new(NODES, "");
    let id = rm.registered(false, false);
    let first = rm.obtain(id, vec![wish(1, 1024, 2)]);
    let mut send =
        |response_id| rm.master_heartbeat(id, Heartbeat { response_id, releases: ids(&first), ..Heartbeat::default() });

    assert_eq!(ids(&send(1).unwrap()), ids(&first));
    for wrong in [0, 3, i32::MAX, i32::MIN] {
        assert_eq!(class(send(wrong)), "InvalidApplicationMasterRequestException");
    }
    assert_eq!(rm.held(id.application), 3);
}

#[test]
fn a_bad_heartbeat_changes_nothing() {
    let mut rm = Rm::new(NODES, "");
    let id = rm.registered(false, false);
    let asking = |wish| Heartbeat { asks: vec![self::wish(0, 1024, 1), wish], ..Heartbeat::default() };
    let foreign = ContainerId { attempt: AttemptId { attempt: 2, ..id }, number: 2 };

    for (beat, expected) in [
        (asking(wish(1, 5000, 1)), "InvalidResourceRequestException"),
        (asking(wish(1, -1, 1)), "InvalidResourceRequestException"),
        (asking(wish(1, 1024, i32::MAX.into())), "InvalidResourceRequestException"),
        (asking(Wish { label: Some("none".into()), ..wish(1, 1, 1) }), "InvalidLabelResourceRequestException"),
        (Heartbeat { releases: vec![foreign], ..asking(wish(1, 1, 1)) }, "InvalidContainerReleaseException"),
        (Heartbeat { shun: vec!["*".into()], ..asking(wish(1, 1, 1)) }, "InvalidResourceBlacklistRequestException"),
    ] {
        assert_eq!(class(rm.send(id, beat)), expected);
    }
    assert_eq!((rm.poll(id).id, rm.held(id.application)), (1, 1));
}

#[test]
fn each_completion_is_reported_once_and_is_not_asked_for_again() {
    let mut rm = Rm::new("w1= res=4096:8", "");
    let id = rm.registered(true, false);
    let held = ids(&rm.obtain(id, vec![wish(1, 1024, 4)]));

    rm.preempt(held[0]).unwrap();
    rm.complete(held[1], 3).unwrap();
    let reply = rm.send(id, Heartbeat { releases: held[1..3].to_vec(), ..Heartbeat::default() }).unwrap();
    rm.set_node_state(&NodeId::new("w1", 1), NodeState::Lost);

    assert_eq!(reply.completed.iter().map(|(_, exit)| exit.status).collect::<Vec<_>>(), [-102, 3, -100]);
    assert_eq!(rm.poll(id).completed, [(held[3], Exit::LOST)]);
    assert!(rm.poll(id).completed.is_empty() && rm.app(id.application).unwrap().asks().is_empty());
}

#[test]
fn a_blacklist_binds_only_its_own_master() {
    let mut rm = Rm::new("w1= res=4096:8", "");
    let [picky, other] = [(); 2].map(|()| rm.registered(true, false));
    rm.send(picky, Heartbeat { shun: vec!["w1".into()], ..Heartbeat::default() }).unwrap();

    assert_eq!([picky, other].map(|id| rm.obtain(id, vec![wish(1, 1024, 1)]).granted.len()), [0, 1]);
    rm.send(picky, Heartbeat { pardon: vec!["w1".into()], ..Heartbeat::default() }).unwrap();
    assert_eq!(rm.poll(picky).granted.len(), 1);
}

#[test]
fn only_an_unmanaged_master_that_keeps_containers_may_register_twice() {
    let mut rm = Rm::new(NODES, "");
    for (unmanaged, keeps) in [(false, false), (false, true), (true, false)] {
        let id = rm.registered(unmanaged, keeps);
        assert_eq!(class(rm.register_master(id)), "InvalidApplicationMasterRequestException");
    }
    let id = rm.registered(true, true);
    let first = rm.obtain(id, vec![wish(1, 1024, 2)]);

    let (containers, nodes) = rm.register_master(id).unwrap();

    assert_eq!((containers.len(), nodes, rm.poll(id).id), (2, first.new_nodes, 1));
}

#[test]
fn a_next_attempt_inherits_containers_and_completions_only_if_the_job_keeps_them() {
    for (keeps, inherited) in [(true, 1), (false, 0)] {
        let mut rm = Rm::new(NODES, "");
        let first = rm.registered(false, keeps);
        let held = ids(&rm.obtain(first, vec![wish(1, 1024, 2)]));
        rm.complete(held[0], 0).unwrap();

        rm.then(|cluster| cluster.complete(ContainerId { attempt: first, number: 1 }, 1)).unwrap();

        let second = AttemptId { attempt: 2, ..first };
        assert_eq!(class(rm.send(first, Heartbeat::default())), "ApplicationAttemptNotFoundException");
        assert_eq!(rm.register_master(second).unwrap().0.len(), inherited);
        assert_eq!(rm.poll(second).completed.len(), inherited);
        assert_eq!(ids(&rm.obtain(second, vec![wish(1, 1024, 1)])), [ContainerId { attempt: second, number: 2 }]);
        rm.then(|cluster| cluster.fail(second, "alice")).unwrap();
        assert_eq!(rm.counters("root").usage("").used(), Size::ZERO);
    }
}

#[test]
fn a_restart_keeps_started_containers_forgets_asks_and_begins_an_epoch() {
    let mut rm = Rm::new(NODES, "yarn.resourcemanager.epoch=4");
    let id = rm.registered(true, true);
    let held = ids(&rm.obtain(id, vec![wish(1, 1024, 1)]));
    rm.send(id, Heartbeat { asks: vec![wish(1, 1024, 50)], ..Heartbeat::default() }).unwrap();

    rm.then(Cluster::restart);

    assert_eq!(class(rm.send(id, Heartbeat::default())), "ApplicationMasterNotRegisteredException");
    assert_eq!(class(rm.finish_master(id, FinalStatus::Succeeded, "")), "ApplicationMasterNotRegisteredException");
    assert_eq!(rm.register_master(id).unwrap().0.len(), 1);
    let new = ids(&rm.obtain(id, vec![wish(1, 1024, 1)]));
    assert_eq!([held, new].concat().iter().map(|id| id.number).collect::<Vec<_>>(), [(4 << 40) + 1, (5 << 40) + 1]);
}

#[test]
fn a_master_that_falls_silent_fails() {
    let mut rm = Rm::new(NODES, "yarn.am.liveness-monitor.expiry-interval-ms=10000");
    let id = rm.registered(true, true);
    rm.wait(9);
    rm.poll(id);
    rm.wait(9);
    assert_eq!(rm.state(id.application), AppState::Running);

    rm.wait(1);

    assert_eq!((rm.state(id.application), rm.admits_master(id)), (AppState::Failed, false));
}
