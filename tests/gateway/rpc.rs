//! The RPC port, the scheduler relay and application pages.

mod merging;
mod pages;
pub mod relay;
mod scripted;
mod simulated;

use crate::support::fields::application_report::{USER, YARN_APPLICATION_STATE};
use crate::support::rpc::{Proto, Reply, Rpc};
use crate::support::rpc_stub::RpcStub;
use crate::support::{Gateway, Stub, cluster};

pub const APP: &str = "application_2000_0001";

/// A member whose every answer a test scripts.
pub struct Scripted {
    pub web: Stub,
    pub rpc: RpcStub,
}

impl Scripted {
    pub async fn start(timestamp: i64) -> Self {
        Self { web: Stub::start(timestamp), rpc: RpcStub::start().await }
    }

    pub fn config(&self, name: &str) -> String {
        format!("{}rpc = [{:?}]\n", cluster(name, &[self.web.url()]), self.rpc.address)
    }
}

/// A gateway over `east` and `west`. Keys at the start of `config` are `west`'s.
pub async fn scripted(config: &str) -> (Gateway, Scripted, Scripted) {
    let (east, west) = (Scripted::start(1000).await, Scripted::start(2000).await);
    let gateway = Gateway::start(&format!("{}{}{config}", east.config("east"), west.config("west"))).await;
    (gateway, east, west)
}

pub async fn connect(gateway: &Gateway, user: &str) -> Rpc {
    Rpc::connect(gateway.process.address("rpc"), user).await.unwrap()
}

/// The report of one of alice's applications.
pub fn report(id: &str, state: i64) -> Proto {
    Proto::about(id).put(USER, "alice").int(YARN_APPLICATION_STATE, state)
}

#[track_caller]
pub fn class(reply: Reply) -> String {
    reply.unwrap_err().class
}
