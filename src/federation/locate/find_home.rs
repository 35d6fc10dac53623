//! Whether a member has an application or reservation. Only a clear "no" counts as one.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hadoop_common::{Caller, Failure, MissingReason};
use yarn_api::Role;

use super::Locator;
use crate::federation::{Error, RequestContext};
use crate::member::Member;
use crate::model::Outcome;
use crate::store::Key;

impl Locator {
    /// Asks every member, even if the call names one. A member that gives no answer may be the home.
    pub(in crate::federation) async fn find_home<'c, R>(
        &self,
        context: &'c RequestContext,
        key: Key,
        queue: &str,
    ) -> Result<Option<&'c Arc<Member>>, Error<R>> {
        let mut asking = FuturesUnordered::new();
        for member in &context.all.members {
            asking.push(async move { (member, holds(context, member, context.caller(), key, queue).await) });
        }
        let mut failures = context.unconfigured();
        while let Some((member, holds)) = asking.next().await {
            match holds {
                Ok(true) => return Ok(Some(member)),
                Ok(false) => {}
                // A disabled member is taken to lack the id, unless the id may be one of its own.
                Err(failure) if failure.reason == MissingReason::Disabled && !member.may_hold(key.timestamp()) => {}
                Err(failure) if failure.reason == MissingReason::NotYetUp => {}
                Err(failure) => failures.add(member.name(), &failure),
            }
        }
        if failures.missing.is_empty() {
            self.check_removed(context, key).map(|()| None)
        } else {
            Err(failures.into_error())
        }
    }
}

/// `caller` and `queue` matter only for a reservation.
pub async fn holds(
    context: &RequestContext,
    member: &Member,
    caller: &Caller,
    key: Key,
    queue: &str,
) -> Result<bool, Failure> {
    let outcome = match key {
        Key::Application(id) => {
            member.look_up(id, context.arrived).await.map(|app| app.facts.role() != Role::UnmanagedPart)
        }
        Key::Reservation(id) => {
            member.has_reservation(caller, id, &context.queue_name_on(member, queue).await, context.arrived).await
        }
    };
    match outcome {
        Outcome::Answered(holds) => Ok(holds),
        Outcome::NotHere(_) => Ok(false),
        Outcome::Refused(refusal) => {
            Err(Failure::unsent(MissingReason::Error, format_args!("it answered {}", refusal.status)))
        }
        Outcome::Failed(failure) => Err(failure),
    }
}
