//! Calls to a member's JobHistory server. It is another process than the RM, and may be up while that is down.

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Caller, Delivery, Exception, Failure};
use hadoop_rpc::Pool;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use yarn_api::proto::{HISTORY_PROTOCOL, HistoryMethod};

use super::Member;
use super::transport::Purpose;
use crate::model::Outcome;

/// The connections, and the server's principal that they were opened for.
#[derive(Default)]
pub struct HistoryPool(Mutex<Option<(Option<String>, Arc<Pool>)>>);

impl Member {
    /// `None` if the member has no such server.
    pub async fn ask_history_server(
        &self,
        caller: &Caller,
        method: HistoryMethod,
        request: &Bytes,
        arrived: Instant,
    ) -> Option<Outcome<Bytes, Exception>> {
        let site = match self.settled_site().await {
            Ok(site) => site,
            Err(failure) if self.site().history_server().is_none() || !failure.reason.is_outage() => {
                return Some(failure.into());
            }
            Err(_) => self.site(),
        };
        let (address, deadline) = (site.history_server()?, self.transport.deadline(arrived));
        let pool = self.history_pool(site.conf.get("mapreduce.jobhistory.principal"));
        let call = async {
            let _slot = self.transport.admit(caller, Purpose::Read, deadline).await?;
            let reply =
                timeout_at(deadline, pool.call(address, caller, HISTORY_PROTOCOL, method.name(), request.clone()));
            reply.await.unwrap_or_else(|_| Err(self.transport.late(Delivery::MaybeSent)))
        };
        Some(match call.await {
            Ok(reply) => reply.map_or_else(Outcome::Refused, Outcome::Answered),
            Err(failure) => Failure { detail: format!("its JobHistory server: {}", failure.detail), ..failure }.into(),
        })
    }

    fn history_pool(&self, principal: Option<&str>) -> Arc<Pool> {
        let (mut kept, principal) = (self.history.0.lock(), principal.map(str::to_owned));
        kept.take_if(|(opened_for, _)| *opened_for != principal);
        let open = || {
            (
                principal.clone(),
                Arc::new(super::transport::pool(self.config(), &self.transport.memory, principal.clone())),
            )
        };
        kept.get_or_insert_with(open).1.clone()
    }
}
