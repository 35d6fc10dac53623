//! The RPC front ends, over real connections.

mod masters;

use bytes::Bytes;
use hadoop_common::{Caller, Delivery, Exception, Failure};
use hadoop_rpc::Pool;
use yarn_api::proto::tracker::{
    Action, NodeHeartbeatRequestProto, NodeHeartbeatResponseProto, NodeStatusProto, RegisterNodeManagerRequestProto,
    RegisterNodeManagerResponseProto,
};
use yarn_api::proto::{CLIENT_PROTOCOL, Message, Method, TRACKER_PROTOCOL, decode, encode, item, items, one, yarn};
use yarn_api::{ApplicationId, Resource};

use super::*;

const JOB: ApplicationId = ApplicationId { timestamp: 7, sequence: 1 };

type Called = Result<Result<Bytes, Exception>, Failure>;

async fn start(nodes: Option<&str>) -> Sim {
    Sim::start(Spec { nodes: nodes.map(str::to_owned), ..Spec::default() }).await.unwrap()
}

impl Sim {
    async fn call_as(&self, caller: Caller, method: Method, request: Bytes) -> Called {
        Pool::default().call(&self.addresses().rpc.to_string(), &caller, CLIENT_PROTOCOL, method.name(), request).await
    }

    async fn call(&self, method: Method, request: Bytes) -> Called {
        self.call_as(Caller::named("alice"), method, request).await
    }

    async fn track<M: Message + Default>(&self, method: &str, request: &impl Message) -> M {
        let (address, caller, pool) = (self.addresses().tracker.to_string(), Caller::named("yarn"), Pool::default());
        decode(&pool.call(&address, &caller, TRACKER_PROTOCOL, method, encode(request)).await.unwrap().unwrap())
            .unwrap()
    }

    async fn submit(&self) -> Called {
        let (application_id, resource) = (Some(JOB.into()), Some((&Resource::new(1024, 1)).into()));
        let context = yarn::ApplicationSubmissionContextProto { application_id, resource, ..Default::default() };
        self.call(Method::SubmitApplication, one(&context)).await
    }

    async fn report(&self) -> Result<yarn::ApplicationReportProto, Exception> {
        let reply =
            self.call(Method::GetApplicationReport, one(&yarn::ApplicationIdProto::from(JOB))).await.unwrap()?;
        Ok(decode(&item(&reply).unwrap().unwrap()).unwrap())
    }

    async fn fail(&self, fault: Kind) {
        self.shared.set_fault(Fault { fault, ..Fault::default() }).await.unwrap();
    }
}

#[tokio::test]
async fn a_job_waits_until_a_node_registers_and_a_kill_completes_when_repeated() {
    let sim = start(None).await;
    assert_eq!(sim.report().await.unwrap_err().class, Exception::APPLICATION_NOT_FOUND);
    sim.submit().await.unwrap().unwrap();
    assert_eq!(sim.report().await.unwrap().yarn_application_state(), yarn::AppState::Accepted);

    let node = Some(yarn::NodeIdProto { host: "w1".into(), port: 45454 });
    let offer = RegisterNodeManagerRequestProto {
        node_id: node.clone(),
        resource: Some((&Resource::new(4096, 4)).into()),
        ..Default::default()
    };
    let registered: RegisterNodeManagerResponseProto = sim.track("registerNodeManager", &offer).await;
    let heartbeat = NodeHeartbeatRequestProto {
        node_status: Some(NodeStatusProto { node_id: node, ..Default::default() }),
        ..Default::default()
    };
    let orders: NodeHeartbeatResponseProto = sim.track("nodeHeartbeat", &heartbeat).await;

    assert_eq!((registered.node_action(), registered.rm_identifier()), (Action::Normal, sim.shared.cluster().started));
    assert_eq!(
        (orders.node_action(), orders.response_id(), orders.next_heart_beat_interval()),
        (Action::Normal, 1, 1000)
    );
    assert_eq!(sim.report().await.unwrap().host(), "w1");
    for complete in [false, true] {
        let reply =
            sim.call(Method::ForceKillApplication, one(&yarn::ApplicationIdProto::from(JOB))).await.unwrap().unwrap();
        assert_eq!(decode::<yarn::KillApplicationResponseProto>(&reply).unwrap().is_kill_completed, complete);
    }
    assert!(sim.report().await.unwrap().diagnostics().ends_with("killed by user alice at 127.0.0.1"));
}

#[tokio::test]
async fn faults_act_on_rpc_too() {
    let sim = start(Some("w= res=4096:4")).await;

    for fault in [Kind::Refuse, Kind::Standby] {
        sim.fail(fault).await;
        assert_eq!(sim.submit().await.unwrap_err().delivery, Delivery::Unsent);
    }
    sim.fail(Kind::Error).await;
    assert_eq!(sim.submit().await.unwrap().unwrap_err().class, "java.io.IOException");
    assert_eq!(sim.shared.cluster().apps().count(), 0);
    sim.fail(Kind::LoseReply).await;
    assert_eq!(sim.submit().await.unwrap_err().delivery, Delivery::MaybeSent);

    sim.fail(Kind::Hang).await;
    let (report, ()) = tokio::join!(sim.report(), async {
        while sim.shared.faults.status().hits == 0 {
            tokio::task::yield_now().await;
        }
        sim.fail(Kind::None).await;
    });
    assert_eq!(report.unwrap().yarn_application_state(), yarn::AppState::Running);
}

#[tokio::test]
async fn a_proxy_needs_permission_and_an_empty_request_is_an_error() {
    let sim = start(Some("w= res=4096:4")).await;

    let proxied =
        sim.call_as(Caller::named("bob").acting_for("alice"), Method::GetClusterNodes, Bytes::new()).await.unwrap();

    assert_eq!(proxied.unwrap_err().message, "User: bob is not allowed to impersonate alice");
    assert_eq!(items(&sim.call(Method::GetClusterNodes, Bytes::new()).await.unwrap().unwrap()).unwrap().len(), 1);
    for method in [
        Method::SubmitApplication,
        Method::GetApplicationReport,
        Method::ForceKillApplication,
        Method::UpdateApplicationTimeouts,
        Method::SubmitReservation,
        Method::GetResourceProfile,
    ] {
        assert!(sim.call(method, Bytes::new()).await.unwrap().is_err(), "{method:?}");
    }
}
