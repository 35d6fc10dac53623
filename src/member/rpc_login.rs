//! What an RPC login shows of a secured member: its principal, and the protection that it demands.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::{Exception, Failure, MissingReason};
use hadoop_rpc::security::Protection;
use tokio::time::{Instant, sleep};
use yarn_api::proto::Method;

use super::Member;
use super::transport::{Purpose, Transport};
use crate::model::Outcome;

const RETRY: Duration = Duration::from_secs(5);
/// An RM may have started again with other settings.
const REFRESH: Duration = Duration::from_mins(1);

/// Logs in without waiting for a caller, whose job must not be the first to find out.
pub async fn watch(transport: Arc<Transport>) {
    while transport.config.kerberos.is_some() {
        _ = log_in(&transport, Instant::now()).await;
        _ = transport.login_tried.set(());
        sleep(if transport.rpc_server().is_some() { REFRESH } else { RETRY }).await;
    }
}

/// Any call does it, even one that is refused.
async fn log_in(transport: &Transport, arrived: Instant) -> Outcome<Bytes, Exception> {
    let (caller, deadline) = (transport.config.probe.caller(), transport.deadline(arrived));
    transport.rpc(Purpose::Read, deadline, &caller, Method::GetClusterMetrics.into(), &Bytes::new()).await
}

impl Member {
    /// Waits until the first login has worked or failed.
    pub async fn login_tried(&self) {
        if self.config().kerberos.is_some() {
            self.transport.login_tried.wait().await;
        }
    }

    /// The weakest protection that both its RMs and its config allow. None for a plain member.
    pub fn weakest_protection(&self) -> Option<Protection> {
        let allowed = self.config().kerberos.as_ref()?.rpc_protection.iter().copied();
        self.transport.rpc_server().map(|server| server.weakest).or(allowed.min())
    }

    /// The principal that an RM of it last proved to have.
    pub async fn rm_principal(&self, arrived: Instant) -> Result<String, Failure> {
        if self.transport.rpc_server().is_none()
            && let Outcome::Failed(failure) = log_in(&self.transport, arrived).await
        {
            return Err(failure);
        }
        let no_login = || Failure::unsent(MissingReason::Error, "no Kerberos login worked");
        Ok(self.transport.rpc_server().ok_or_else(no_login)?.principal)
    }

    /// The RPC address of each RM by its own config, which NAT or a second network makes another than the gateway's.
    pub fn own_rpc_addresses(&self) -> Vec<String> {
        self.transport.probe_state.borrow().rms.iter().filter_map(|rm| rm.own_rpc.clone()).collect()
    }
}
