//! Calls that came over RPC, which go to the members over RPC too.

mod applications;
mod queues;
mod tokens;
mod writes;

use bytes::Bytes;
use hadoop_common::{Caller, Exception};
use heddle_runtime::work;
pub use writes::{RpcChange, required};
use yarn_api::proto::{self, Fields, Malformed, Method, yarn};

use super::fan_out::{Kind, Outcomes};
use super::queue_names::ask_by_any_name;
use super::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::rpc as merge;
use crate::model::Outcome;

pub type RpcResult = Result<Answer<Bytes>, Error<Exception>>;

type Merged = Result<Bytes, Malformed>;

impl From<Malformed> for Error<Exception> {
    fn from(request: Malformed) -> Self {
        Self::refused(request.into())
    }
}

impl Scope<'_> {
    /// Puts the same request to every member, and merges the replies.
    pub async fn ask_all(
        &self,
        caller: &Caller,
        method: Method,
        request: &Bytes,
        merge: impl Fn(&[Bytes]) -> Merged,
    ) -> RpcResult {
        let lacks = |exception: &Exception| {
            exception.class == Exception::FEATURE_OFF
                || (method == Method::GetResourceProfile && exception.class == Exception::YARN)
        };
        let outcomes =
            self.fan_out(|member| async move { self.ask(member, caller, method, request).await.not_here_if(lacks) });
        merged(outcomes.await, Kind::Total, merge)
    }

    /// A member's report may be outdated by another's that is in some other state, so the filter is applied here.
    pub async fn nodes(&self, caller: &Caller, request: &Bytes) -> RpcResult {
        let filter: yarn::GetClusterNodesRequestProto = proto::decode(request)?;
        let unfiltered = Fields::read(request)?.without(&filter)?.into_bytes();
        let request = if self.members().len() == 1 { request } else { &unfiltered };
        self.ask_all(caller, Method::GetClusterNodes, request, |parts| merge::nodes(parts, &filter)).await
    }

    pub async fn resource_types(&self, caller: &Caller) -> RpcResult {
        self.ask_all(caller, Method::GetResourceTypeInfo, &Bytes::new(), merge::resource_types).await
    }

    pub async fn resource_profiles(&self, caller: &Caller) -> RpcResult {
        self.ask_all(caller, Method::GetResourceProfiles, &Bytes::new(), |parts| {
            merge::profiles(parts, self.member_set.config.merge.profiles)
        })
        .await
    }

    pub async fn resource_profile(&self, caller: &Caller, name: &str) -> RpcResult {
        let request = proto::encode(&yarn::One { item: Some(Bytes::copy_from_slice(name.as_bytes())) });
        self.ask_all(caller, Method::GetResourceProfile, &request, |parts| {
            merge::profile(parts, self.member_set.config.merge.profiles)
        })
        .await
    }

    pub async fn reservations(&self, caller: &Caller, request: &Bytes) -> RpcResult {
        let query: yarn::ReservationListRequestProto = proto::decode(request)?;
        // Only its words tell this from a refusal.
        let lacks_plan = |exception: &Exception| {
            ["is not managed by reservation system", "Reservation is not enabled"]
                .iter()
                .any(|words| exception.message.contains(words))
        };
        let list = |member, queue: String| async move {
            let named = yarn::ReservationListRequestProto { queue: Some(queue), ..Default::default() };
            self.ask(member, caller, Method::ListReservations, &rewritten(request, &named))
                .await
                .not_here_if(lacks_plan)
        };
        let outcomes = self.fan_out(|member| {
            ask_by_any_name(query.queue(), self.queue_paths(member, caller), move |queue| list(member, queue))
        });
        let outcomes = outcomes.await;
        let found = outcomes.answers().any(|reply| proto::items(reply).is_ok_and(|listed| !listed.is_empty()));
        merged(outcomes, Kind::of_reservations(!query.reservation_id().is_empty(), found), merge::reservations)
    }

    async fn ask(
        &self,
        member: &Member,
        caller: &Caller,
        method: Method,
        request: &Bytes,
    ) -> Outcome<Bytes, Exception> {
        member.rpc_read(caller, method, request.clone(), self.arrived).await
    }
}

fn merged(outcomes: Outcomes<Bytes, Exception>, kind: Kind, merge: impl Fn(&[Bytes]) -> Merged) -> RpcResult {
    let parts: Vec<_> = outcomes.answers().cloned().collect();
    match work::over_bytes(parts.iter().map(Bytes::len).sum(), || merge(&parts)) {
        Ok(merged) => Ok(outcomes.check_missing(kind)?.map(|_| merged)),
        // Merging each part alone shows which member's cannot be read.
        Err(_) => {
            let readable = outcomes.read(|part| merge(std::slice::from_ref(part)).map(|_| part.clone()));
            finish(readable.check_missing(kind)?.map(|parts| merge(&parts.values)))
        }
    }
}

/// A reply that cannot be merged is a member's fault, so the client may try again.
fn finish(Answer { value, home, missing }: Answer<Merged>) -> RpcResult {
    match value {
        Ok(value) => Ok(Answer { value, home, missing }),
        Err(error) => Err(Error::Unavailable(Answer {
            value: format!("a cluster's reply cannot be read: {error}"),
            home,
            missing,
        })),
    }
}

/// A request that has been decoded once, with some fields replaced.
fn rewritten(request: &Bytes, changes: &impl proto::Message) -> Bytes {
    Fields::read(request).and_then(|fields| fields.with(changes)).map_or_else(|_| request.clone(), Fields::into_bytes)
}
