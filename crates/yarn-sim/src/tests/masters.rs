//! The simulated master against the scheduler's port.

use super::*;
use crate::cluster::submit::Submission;
use crate::cluster::tests::job;
use crate::faults::Calls;

const NODES: Option<&str> = Some("w[1-2]= res=2048:4");

impl Sim {
    fn external(&self, unmanaged: bool) -> Launch {
        let submission = Submission { unmanaged, ..job("default", "master=external") };
        self.shared.change(|cluster| cluster.submit(JOB, "alice", submission)).unwrap();
        self.launch(JOB).unwrap()
    }

    fn master(&self, launch: Launch, count: usize) -> Master {
        let tasks = Tasks { count, heartbeat: Duration::from_millis(1), ..Tasks::default() };
        Master::new(launch, vec![self.addresses().scheduler.to_string()], tasks)
    }

    async fn token_for(&self, user: &str) -> Option<Bytes> {
        let id = one(&yarn::ApplicationIdProto::from(JOB));
        let reply = self.call_as(Caller::named(user), Method::GetApplicationReport, id).await.unwrap().unwrap();
        decode::<yarn::ApplicationReportTokens>(&item(&reply).unwrap().unwrap()).unwrap().am_rm_token
    }
}

#[tokio::test]
async fn a_job_with_more_tasks_than_room_succeeds_at_each_protection() {
    for level in ["authentication", "integrity", "privacy"] {
        let settings = vec![("hadoop.rpc.protection".to_owned(), level.to_owned())];
        let sim = Sim::start(Spec { nodes: NODES.map(str::to_owned), settings, ..Spec::default() }).await.unwrap();
        let mut master = sim.master(sim.external(false), 10);
        master.tasks.time = Duration::ZERO;

        master.run().await.unwrap();

        assert_eq!(master.done, 10);
        assert_eq!(sim.report().await.unwrap().final_application_status(), yarn::FinalStatus::Succeeded);
    }
}

#[tokio::test]
async fn a_master_outlasts_a_dead_address_lost_replies_a_restart_and_a_lost_container() {
    let (sim, dead) = (start(NODES).await, start(None).await);
    dead.fail(Kind::Refuse).await;
    let addresses = [&dead, &sim].map(|it| it.addresses().scheduler.to_string());
    let mut master = Master::new(sim.external(false), addresses.into(), Tasks { count: 5, ..Tasks::default() });
    master.register().await.unwrap();
    master.beat().await.unwrap();

    let lose = Fault { fault: Kind::LoseReply, calls: Calls::Masters, count: Some(2), ..Fault::default() };
    sim.shared.set_fault(lose).await.unwrap();
    master.beat().await.unwrap();
    assert_eq!((master.running.len(), sim.shared.faults.status().hits), (3, 2));
    sim.shared.restart().await.unwrap();
    let lost = *master.running.keys().next().unwrap();
    sim.shared.change(|cluster| cluster.preempt(lost)).unwrap();
    master.beat_until(|master| master.given.len() == 4).await.unwrap();

    assert_eq!((master.done, master.completed[&lost]), (0, -102));
    master.tasks.time = Duration::ZERO;
    master.beat_until(|master| master.done == 5).await.unwrap();
    master.finish().await.unwrap();
}

#[tokio::test]
async fn an_unmanaged_masters_token_is_shown_to_its_owner_until_it_registers() {
    let sim = start(NODES).await;
    let launch = sim.external(true);

    let shown: yarn::TokenProto = decode(&sim.token_for("alice").await.unwrap()).unwrap();
    assert_eq!((&shown.identifier, &shown.password), (&launch.identifier, &launch.password));
    assert_eq!(sim.token_for("bob").await, None);
    assert_eq!(sim.master(launch, 0).register().await.unwrap().queue(), "root.default");
    assert_eq!(sim.token_for("alice").await, None);
}

#[tokio::test]
async fn a_token_is_good_only_at_its_cluster_with_its_password_and_while_its_attempt_lives() {
    let (sim, other) = (start(NODES).await, start(NODES).await);
    let (launch, foreign) = (sim.external(true), other.external(true));
    let refusal = async |launch| match sim.master(launch, 0).register().await {
        Err(MasterError::Refused(exception)) => exception.class,
        other => panic!("{other:?}"),
    };

    assert_eq!(refusal(Launch { password: foreign.password.clone(), ..launch.clone() }).await, Exception::SASL);
    assert_eq!(refusal(foreign).await, Exception::INVALID_TOKEN);
    sim.shared.change(|cluster| cluster.kill(JOB, "alice", None, "")).unwrap();
    assert_eq!(refusal(launch).await, Exception::INVALID_TOKEN);
}

#[tokio::test]
async fn a_master_fails_on_a_container_with_a_number_that_it_knows() {
    let sim = start(NODES).await;
    let own = Some("container_7_0001_02_000001".to_owned());

    let outcome = sim.master(Launch { container: own, ..sim.external(true) }, 1).run().await;

    assert!(matches!(outcome, Err(MasterError::Duplicate(_))), "{outcome:?}");
}
