//! Whether a member has an application or reservation. Only a clear "no" counts as one.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hadoop_common::{Caller, Failure, MissingReason};
use http::StatusCode;
use yarn_api::rest::{Reply, Request, Shape};
use yarn_api::{ApplicationId, ReservationId};

use super::answer::Failures;
use super::{Error, Scope};
use crate::member::Member;
use crate::merge::join::Role;
use crate::model::Outcome;
use crate::store::Key;

impl Scope<'_> {
    /// Asks every member, even if the call names one. A member that gives no answer may be the home.
    pub(super) async fn find_home<R>(
        &self,
        caller: &Caller,
        key: Key,
        queue: &str,
    ) -> Result<Option<&Arc<Member>>, Error<R>> {
        let mut asking = FuturesUnordered::new();
        for member in &self.member_set.members {
            asking.push(async move { (member, self.holds(member, caller, key, queue).await) });
        }
        let mut failures = Failures::default();
        while let Some((member, holds)) = asking.next().await {
            match holds {
                Ok(true) => return Ok(Some(member)),
                Ok(false) => {}
                // The operator has answered for it, unless the id is the member's own.
                Err(failure) if failure.reason == MissingReason::Disabled && !member.may_hold(key.timestamp()) => {}
                Err(failure) => failures.add(member.name(), &failure),
            }
        }
        if failures.missing.is_empty() { self.check_removed(key).map(|()| None) } else { Err(failures.into_error()) }
    }

    /// An RM finds a reservation only by its `queue`, and shows it only to a `caller` who may see it.
    pub(super) async fn holds(
        &self,
        member: &Arc<Member>,
        caller: &Caller,
        key: Key,
        queue: &str,
    ) -> Result<bool, Failure> {
        let outcome = match key {
            Key::Application(id) => self.role_on(member, id).await.map(|role| role != Role::UnmanagedPart),
            Key::Reservation(id) => self.lists_reservation(member, caller, id, queue).await,
        };
        match outcome {
            Outcome::Answered(holds) => Ok(holds),
            Outcome::NotHere(_) => Ok(false),
            Outcome::Refused(reply) => {
                Err(Failure::unsent(MissingReason::Error, format_args!("it answered {}", reply.status)))
            }
            Outcome::Failed(failure) => Err(failure),
        }
    }

    /// An RM tells anyone whether it has an application, so the gateway asks as itself.
    pub(super) async fn role_on(&self, member: &Member, id: ApplicationId) -> Outcome<Role, Reply> {
        let request = Request::api(&member.own_caller(), &["apps", &id.to_string()]).serving_write();
        self.fetch_report(member, &request).await.map(|found| found.role)
    }

    async fn lists_reservation(
        &self,
        member: &Arc<Member>,
        caller: &Caller,
        id: ReservationId,
        queue: &str,
    ) -> Outcome<bool, Reply> {
        let mut request = Request::api(caller, &["reservation", "list"]).serving_write();
        request.query.set("queue", &self.queue_name_on(member, queue).await);
        request.query.set("reservation-id", &id.to_string());
        // It has no such plan, or no reservations at all, or none that this caller could have booked.
        let lacks = |refusal: &Reply| refusal.status == StatusCode::BAD_REQUEST;
        member
            .read(&request, self.arrived)
            .await
            .not_here_if(lacks)
            .read(|document| Shape::RESERVATIONS.open(&document).map(|list| list.list("reservations").next().is_some()))
    }
}
