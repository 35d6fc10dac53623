use NodeState::{Decommissioned, Decommissioning, Lost, Rebooted, Running, Shutdown, Unhealthy};
use yarn_api::AttemptId;

use super::*;
use crate::cluster::VERSION;
use crate::cluster::app::AppState;
use crate::cluster::submit::Submission;
use crate::cluster::tests::{Rm, START, blueprint, job};

const A: (&str, i64) = ("host1", 5120);
const B: (&str, i64) = ("host2", 10240);
const L: (&str, i64) = ("localhost", 1024);

fn id(host: &str) -> NodeId {
    NodeId::new(host, 1234)
}

fn offer((host, memory): (&str, i64)) -> Registration {
    Registration {
        id: id(host),
        peer: None,
        http_port: 2,
        size: Size::new(memory, 1),
        version: Some(VERSION.into()),
        status: Status::default(),
        applications: Vec::new(),
        completed: Vec::new(),
    }
}

fn lists(include: &str, exclude: &str) -> HostLists {
    HostLists { include: HostLists::parse(include), exclude: HostLists::parse(exclude) }
}

fn shutdown<T>(message: &str) -> Result<T, Order> {
    Err(Order::Shutdown(message.into()))
}

impl Rm {
    fn with_lists(include: &str, exclude: &str, settings: &str) -> Self {
        let mut blueprint = blueprint("", settings);
        blueprint.hosts = lists(include, exclude);
        Self::from(blueprint)
    }

    fn offer(&mut self, registration: Registration) -> Result<i64, Order> {
        self.then(|cluster| cluster.register(registration))
    }

    fn beat_as(&mut self, host: &str, response_id: i32, unhealthy: bool) -> Result<HeartbeatResponse, Order> {
        let status = Status { health: Health { unhealthy, ..Health::default() }, ..Status::default() };
        self.then(|cluster| cluster.heartbeat(Heartbeat { id: id(host), peer: None, response_id, status }))
    }

    fn report(&mut self, (host, _): (&str, i64), unhealthy: bool) -> Result<HeartbeatResponse, Order> {
        let last = self.nodes.get(&id(host)).map_or(0, |node| node.response_id);
        self.beat_as(host, last, unhealthy)
    }

    fn heartbeat(&mut self, node: (&str, i64)) -> Result<HeartbeatResponse, Order> {
        self.report(node, false)
    }

    fn is_shut_down(&mut self, node: (&str, i64)) -> bool {
        matches!(self.heartbeat(node), Err(Order::Shutdown(_)))
    }

    fn up(mut self, nodes: &[(&str, i64)]) -> Self {
        for node in nodes {
            self.offer(offer(*node)).unwrap();
            self.heartbeat(*node).unwrap();
        }
        self
    }

    fn refresh(&mut self, include: &str, exclude: &str, how: Refresh) {
        self.then(|cluster| cluster.refresh_nodes(lists(include, exclude), how));
    }

    fn state_of(&self, (host, _): (&str, i64)) -> NodeState {
        self.nodes.get(&id(host)).unwrap().state
    }

    fn available_mb(&self) -> i64 {
        self.limits(self.queues.get("root").unwrap(), "").available().memory()
    }
}

#[test]
fn answers_carry_the_configured_interval() {
    let mut rm = Rm::new("", "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=4000").up(&[A, B]);

    assert_eq!([A, B].map(|node| rm.heartbeat(node).unwrap().interval_ms), [4000, 4000]);
}

#[test]
fn a_node_dropped_from_the_include_list_is_decommissioned() {
    let mut rm = Rm::with_lists("localhost host1 host2", "", "").up(&[A, B, L]);

    rm.refresh("host1 127.0.0.1", "", Refresh::Immediate);

    assert_eq!(rm.nodes.count(Decommissioned), 1);
    assert!(rm.heartbeat(A).is_ok() && rm.heartbeat(L).is_ok());
    assert_eq!(rm.heartbeat(B), shutdown("Disallowed NodeManager nodeId: host2:1234 hostname: host2"));
    assert_eq!((rm.nodes.count(Decommissioned), rm.nodes.count(Shutdown)), (1, 0));
}

#[test]
fn a_switch_counts_such_a_node_as_shut_down() {
    let mut rm = Rm::new("", "heddle.sim.unlisted-nodes-shut-down=true").up(&[A, B, L]);

    rm.refresh("host1", "localhost", Refresh::Immediate);

    assert_eq!([A, B, L].map(|node| rm.state_of(node)), [Running, Shutdown, Decommissioned]);
}

#[test]
fn excluded_nodes_are_decommissioned_and_may_come_back() {
    let mut rm = Rm::new("", "").up(&[A, B]);
    rm.offer(offer(L)).unwrap();

    rm.refresh("", "host2 127.0.0.1", Refresh::Immediate);
    assert_eq!(rm.nodes.count(Decommissioned), 2);
    assert!(rm.heartbeat(A).is_ok() && rm.is_shut_down(B) && rm.is_shut_down(L));

    rm.refresh("", "", Refresh::Immediate);
    assert_eq!(rm.up(&[L]).nodes.count(Decommissioned), 1);
}

#[test]
fn a_list_that_is_set_later_takes_effect() {
    for (include, exclude) in [("host1", ""), ("", "host2")] {
        let mut rm = Rm::new("", "").up(&[A, B]);

        rm.refresh(include, exclude, Refresh::Immediate);

        assert!(rm.heartbeat(A).is_ok() && rm.is_shut_down(B));
        assert_eq!(rm.nodes.count(Decommissioned), 1);
    }
}

#[test]
fn an_included_node_registers_and_learns_the_start_time() {
    assert_eq!(Rm::with_lists("host2", "", "").offer(offer(("host2", 1024))), Ok(START));
    assert_eq!(Rm::new("", "").offer(offer(A)), Ok(START));
}

#[test]
fn a_node_below_the_minimum_version_is_turned_away() {
    let mut rm = Rm::with_lists("host2", "", "yarn.resourcemanager.nodemanager.minimum.version=EqualToRM");
    let mut as_version = |version: &str| rm.offer(Registration { version: Some(version.into()), ..offer(B) });

    let message = "Disallowed NodeManager Version 1.9.9, is less than the minimum version 3.4.2 sending SHUTDOWN signal \
                   to NodeManager.";
    assert_eq!(as_version("1.9.9"), shutdown(message));
    assert_eq!(["3.4.2-SNAPSHOT", "3.4.2.0", "3.10"].map(|version| as_version(version).is_ok()), [false, true, true]);
}

#[test]
fn a_node_that_is_not_included_is_turned_away_and_leaves_nothing() {
    let mut rm = Rm::with_lists("host1", "", "");

    let answer = rm.offer(Registration { size: Size::ZERO, version: None, ..offer(B) });

    assert_eq!(answer, shutdown("Disallowed NodeManager from  host2, Sending SHUTDOWN signal to the NodeManager."));
    assert_eq!(rm.nodes.iter().len(), 0);
}

#[test]
fn a_node_needs_the_minimum_of_both_memory_and_cores() {
    let mut rm = Rm::new("", "yarn.scheduler.minimum-allocation-mb=2048; yarn.scheduler.minimum-allocation-vcores=4");

    let answers = [(1024, 1), (2048, 1), (1024, 4), (2048, 4)]
        .map(|(memory, cores)| rm.offer(Registration { size: Size::new(memory, cores), version: None, ..offer(A) }));

    let start =
        "NodeManager from  host1 doesn't satisfy minimum allocations, Sending SHUTDOWN signal to the NodeManager.";
    assert!(answers[..3].iter().all(|answer| matches!(answer, Err(Order::Shutdown(why)) if why.starts_with(start))));
    assert_eq!(answers[3], Ok(START));
}

#[test]
fn a_wrong_response_id_reboots_the_node() {
    for wrong in [-100, -1, 1] {
        let mut rm = Rm::new("", "").up(&[A]);
        rm.offer(offer(("host2", 2048))).unwrap();

        let message = format!("Too far behind rm response id:0 nm response id:{wrong}");
        assert_eq!(rm.beat_as("host2", wrong, false), Err(Order::Resync(message)));
        assert_eq!((rm.nodes.count(Rebooted), rm.nodes.count(Running)), (1, 1));
        assert_eq!(rm.heartbeat(B), Err(Order::Resync("Node not found resyncing host2:1234".into())));
    }
}

#[test]
fn the_previous_id_repeats_the_previous_answer_and_ids_wrap() {
    let stray = ApplicationId { timestamp: 1, sequence: 1 };
    let mut rm = Rm::new("", "");
    rm.offer(Registration { applications: vec![stray], ..offer(A) }).unwrap();

    let first = rm.heartbeat(A).unwrap();
    assert_eq!((first.response_id, &first.clean_up[..]), (1, &[stray][..]));
    assert_eq!(rm.beat_as("host1", 0, true), Ok(first));
    assert_eq!((rm.state_of(A), rm.heartbeat(A).unwrap().clean_up.len()), (Running, 0));

    rm.nodes.update(&id("host1"), |node| node.response_id = i32::MAX);
    assert_eq!([(); 2].map(|()| rm.beat_as("host1", i32::MAX, false).unwrap().response_id), [0, 0]);
}

#[test]
fn health_follows_the_heartbeats() {
    let mut rm = Rm::new("", "yarn.resourcemanager.nodes.exclude-path=/no/such/file");
    rm.offer(offer(A)).unwrap();
    assert_eq!(rm.nodes.count(Unhealthy), 0);

    for (unhealthy, state, count) in [(false, Running, 0), (true, Unhealthy, 1), (false, Running, 0)] {
        rm.report(A, unhealthy).unwrap();
        assert_eq!((rm.state_of(A), rm.nodes.count(Unhealthy)), (state, count));
    }
}

fn report_completed(rm: &mut Rm, application: ApplicationId, attempt: i32) {
    let completed = vec![ContainerId { attempt: AttemptId { application, attempt }, number: 1 }];
    rm.offer(Registration { completed, size: Size::new(1024, 1), ..offer(L) }).unwrap();
}

const NO_RECOVERY: &str = "yarn.resourcemanager.work-preserving-recovery.enabled=false";

#[test]
fn a_completed_container_that_is_no_master_ends_nothing() {
    let mut rm = Rm::new("", NO_RECOVERY);
    let unmanaged = rm.run("alice", Submission { unmanaged: true, ..job("default", "") });
    let managed = rm.run("alice", Submission { master: Some(Size::new(2048, 1)), ..job("default", "") });

    for (app, attempt) in [(unmanaged, 2), (unmanaged, 1), (managed, 2), (managed, 1)] {
        report_completed(&mut rm, app, attempt);

        let app = rm.app(app).unwrap();
        assert_eq!((app.state, app.attempts.len(), app.attempts[0].finished), (AppState::Accepted, 1, 0));
    }
}

#[test]
fn a_completed_master_ends_its_attempt_only_without_recovery() {
    for (settings, attempts) in [(NO_RECOVERY, 2), ("", 1)] {
        let mut rm = Rm::new("", settings).up(&[A]);
        let app = rm.run("alice", job("default", ""));

        report_completed(&mut rm, app, 1);

        assert_eq!(rm.app(app).unwrap().attempts.len(), attempts);
    }
}

#[test]
fn a_node_that_reconnects_keeps_its_state_and_takes_its_new_size() {
    const B: (&str, i64) = ("host2", 5120);
    let mut rm = Rm::new("", "").up(&[A, B]);
    let gauges = |rm: &Rm| (rm.nodes.count(Running), rm.nodes.count(Unhealthy), rm.available_mb());
    rm.report(B, true).unwrap();
    assert_eq!(gauges(&rm), (1, 1, 5120));

    let mut rm = rm.up(&[A]);
    assert_eq!((gauges(&rm), rm.state_of(B)), ((1, 1, 5120), Unhealthy));

    rm.offer(offer(B)).unwrap();
    assert_eq!(rm.report(B, true).unwrap().response_id, 1);
    assert_eq!((gauges(&rm), rm.state_of(B)), ((1, 1, 5120), Unhealthy));

    let mut rm = rm.up(&[B]);
    rm.heartbeat(B).unwrap();
    assert_eq!(gauges(&rm), (2, 0, 10240));

    let mut rm = rm.up(&[("host2", 10240)]);
    assert_eq!(gauges(&rm), (2, 0, 15360));

    let applications = vec![ApplicationId { timestamp: 1, sequence: 0 }];
    rm.offer(Registration { size: Size::new(15360, 2), applications, ..offer(B) }).unwrap();
    rm.heartbeat(B).unwrap();
    assert_eq!(gauges(&rm), (2, 0, 20480));

    rm.offer(Registration { http_port: 3, ..offer(A) }).unwrap();
    assert!(rm.heartbeat(A).is_ok() && rm.heartbeat(A).is_ok());
    let node = rm.nodes.get(&id("host1")).unwrap();
    assert_eq!((node.http_port, node.size.memory(), gauges(&rm)), (3, 5120, (2, 0, 20480)));
}

#[test]
fn a_silent_node_is_lost_and_one_that_unregisters_is_shut_down() {
    let mut rm = Rm::new("described= res=1024", "").up(&[A, B, L]);
    rm.wait(599);
    rm.heartbeat(A).unwrap();
    rm.then(|cluster| cluster.unregister(&id("localhost")));

    rm.wait(1);

    assert_eq!([A, B, L].map(|node| rm.state_of(node)), [Running, Lost, Shutdown]);
    assert_eq!(rm.available_mb(), 5120 + 1024);
    let rm = rm.up(&[B]);
    assert_eq!((rm.nodes.count(Lost), rm.nodes.count(Running)), (0, 3));
}

#[test]
fn a_node_may_register_as_unhealthy() {
    let mut rm = Rm::new("", "");
    let status = Status { health: Health { unhealthy: true, ..Health::default() }, ..Status::default() };

    rm.offer(Registration { status, ..offer(A) }).unwrap();

    assert_eq!((rm.state_of(A), rm.available_mb()), (Unhealthy, 0));
}

fn draining(seconds: Option<i32>) -> (Rm, ApplicationId) {
    let mut rm = Rm::new("", "yarn.nm.liveness-monitor.expiry-interval-ms=86400000").up(&[A]);
    let app = rm.run("alice", job("default", ""));
    rm.refresh("", "host1", Refresh::Graceful(seconds));
    assert!(rm.heartbeat(A).is_ok() && rm.state_of(A) == Decommissioning);
    (rm, app)
}

#[test]
fn a_draining_node_leaves_when_its_applications_have() {
    let (mut rm, app) = draining(None);
    let late = rm.run("alice", job("default", ""));

    rm.stop(app);

    assert_eq!(rm.heartbeat(A), shutdown("DECOMMISSIONING host1:1234 is ready to be decommissioned"));
    assert_eq!((rm.state_of(A), rm.state(late)), (Decommissioned, AppState::Accepted));
}

#[test]
fn a_draining_node_leaves_when_its_time_is_up() {
    let (mut rm, app) = draining(None);

    rm.wait(3599);
    assert_eq!(rm.state_of(A), Decommissioning);
    rm.wait(1);

    assert_eq!((rm.state_of(A), rm.state(app)), (Decommissioned, AppState::Accepted));
}

#[test]
fn a_draining_node_that_is_allowed_again_runs_on() {
    let (mut rm, app) = draining(Some(10));

    rm.refresh("", "", Refresh::Immediate);
    rm.wait(20);

    assert_eq!((rm.state_of(A), rm.state(app)), (Running, AppState::Running));
}

#[test]
fn a_host_excluded_at_the_start_shows_without_a_port_until_it_registers() {
    let mut rm = Rm::with_lists("", "host1", "");
    let shown = |rm: &Rm| rm.nodes.iter().map(|node| (node.id.port, node.state)).collect::<Vec<_>>();
    assert_eq!(shown(&rm), [(-1, Decommissioned)]);

    rm.refresh("", "", Refresh::Immediate);

    assert_eq!(shown(&rm.up(&[A])), [(1234, Running)]);
}
