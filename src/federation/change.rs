//! Changes to what already has a home.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::Caller;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use yarn_api::rest::{Format, Request};
use yarn_api::{ApplicationId, ReservationId};

use super::answer::from_member;
use super::audit::{Action, Origin};
use super::fan_out::Kind;
use super::{Answer, Error, Federation, RemoteError, Scope};
use crate::member::{Member, Write};
use crate::merge::join::Role;
use crate::model::{MemberName, Outcome};
use crate::store::PlacementState;
use crate::telemetry::in_request;

/// How long a kill's answer waits for the unmanaged parts. They are still ended after that, behind the client's back.
const PARTS: Duration = Duration::from_millis(250);
/// An RM's wordings for a reservation that it does not have.
const NO_RESERVATION: [&str; 3] = ["is unknown", "does not exist in the plan", "Reservation is not enabled"];

impl Scope<'_> {
    /// Sends a change to an application's home, once. `send` gives `NotHere` for the home's "not found".
    pub async fn change<'s, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &'s self,
        origin: &Origin,
        action: Action,
        id: ApplicationId,
        send: impl FnOnce(&'s Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        let sending = self.send_home(&origin.caller, id, send);
        let result = self.federation.auditing(origin.begin(action, id), sending).await;
        if let (Action::Kill, None, Ok(Answer { home: Some(home), .. })) = (action, &self.named, &result) {
            let (federation, caller, home) = (self.federation.clone(), origin.caller.clone(), home.clone());
            let ending = in_request(async move { federation.end_parts(&caller, id, &home).await });
            _ = tokio::time::timeout(PARTS, self.federation.tasks.spawn(ending)).await;
        }
        result
    }

    /// The same without a record, and with no effect elsewhere.
    pub(super) async fn send_home<'s, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &'s self,
        caller: &Caller,
        id: ApplicationId,
        send: impl FnOnce(&'s Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        let lookup = Request::api(caller, &["apps", &id.to_string()]).serving_write();
        match self.locate(id, |member| self.fetch_report(member, &lookup)).await {
            Ok((home, _)) => self.answer_from_home(id, home, send(home).await),
            Err(error) => Err(error.map_refusal(|reply| R::from_reply(reply, id))),
        }
    }

    /// Sends a change to a reservation's home. One that was booked straight on a member has no record, and no RM can be
    /// asked for it without its queue. So then the change itself goes from member to member until one knows the id.
    pub async fn change_reservation<'s, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &'s self,
        origin: &Origin,
        action: Action,
        id: ReservationId,
        send: impl Fn(&'s Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        let result = async {
            if self.named.is_none()
                && let Some(PlacementState::Bound(cluster, _)) = self.placement_state(id.into()).await
            {
                let home = self.configured(id.into(), &cluster)?;
                return from_member(home.name(), send(home).await);
            }
            let mut members: Vec<_> = self.members().iter().collect();
            members.sort_by_key(|member| !member.has_issued(id.timestamp));
            let mut misses = Vec::new();
            for member in members {
                let lacks = |refusal: &R| NO_RESERVATION.iter().any(|wording| refusal.message().contains(wording));
                match send(member).await.not_here_if(lacks) {
                    miss @ (Outcome::NotHere(_) | Outcome::Failed(_)) => misses.push((member, miss)),
                    answer => return from_member(member.name(), answer),
                }
            }
            Ok(self.outcomes(misses).check_missing(Kind::Single)?.map(|mut parts| parts.values.swap_remove(0)))
        };
        self.federation.auditing(origin.begin(action, id), result).await
    }
}

impl Federation {
    /// Kills the unmanaged parts that an application has beside its home. One that is missed expires by itself, as
    /// nothing sends its heartbeats any more.
    async fn end_parts(self: &Arc<Self>, caller: &Caller, id: ApplicationId, home: &MemberName) {
        let scope = &self.scope();
        let request = &Request::api(caller, &["apps", &id.to_string(), "state"]);
        let kill = &Write {
            method: Method::PUT,
            headers: HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(Format::Json.media_type()))]),
            body: r#"{"state":"KILLED"}"#.into(),
        };
        let mut ending = Vec::new();
        for member in scope.members().iter().filter(|member| member.name() != home) {
            ending.push(async move {
                if let Outcome::Answered(Role::Unmanaged | Role::UnmanagedPart) = scope.role_on(member, id).await {
                    let status = member.write(request, kill, scope.arrived).await.map(|written| written.status);
                    if !status.as_ref().is_ok_and(|status| status.is_success()) {
                        tracing::warn!(%id, cluster = %member.name(), ?status, "cannot kill an unmanaged part");
                    }
                }
            });
        }
        join_all(ending).await;
    }
}
