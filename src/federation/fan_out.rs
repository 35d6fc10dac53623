//! Asks every member, and applies the one rule for those that give no answer.

use std::fmt::Display;
use std::sync::Arc;

use futures::future::join_all;
use hadoop_common::{Failure, MissingReason};

use super::answer::Failures;
use super::{Answer, Error, RemoteError, Scope};
use crate::member::Member;
use crate::model::{Health, Missing, Outcome};

/// What it does to an answer to leave a member out.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    /// A total or an inventory gets smaller, and is still of use.
    Total,
    /// A list of applications says that live jobs do not exist.
    Applications,
    /// One thing, which any member that has it can show. Only "not found" needs them all.
    Single,
    /// That something does not exist, which only all members together can say.
    NotFound,
}

/// One outcome for each member that was asked, in member order.
pub(super) struct Outcomes<'s, T, R> {
    scope: &'s Scope<'s>,
    each: Vec<(&'s Arc<Member>, Outcome<T, R>)>,
}

/// The answers that a merge is to use, in member order.
pub(super) struct Parts<'s, T> {
    pub members: Vec<&'s Arc<Member>>,
    pub values: Vec<T>,
}

impl Scope<'_> {
    /// Asks all members at once. Each call ends by its member's own deadline.
    pub(super) async fn fan_out<'s, T, R, Call: Future<Output = Outcome<T, R>>>(
        &'s self,
        ask: impl Fn(&'s Arc<Member>) -> Call,
    ) -> Outcomes<'s, T, R> {
        let outcomes = join_all(self.members().iter().map(ask)).await;
        self.outcomes(self.members().iter().zip(outcomes).collect())
    }

    /// Takes outcomes in any order.
    pub(super) fn outcomes<'s, T, R>(&'s self, mut each: Vec<(&'s Arc<Member>, Outcome<T, R>)>) -> Outcomes<'s, T, R> {
        each.sort_by_key(|(asked, _)| self.members().iter().position(|member| Arc::ptr_eq(member, asked)));
        Outcomes { scope: self, each }
    }

    fn count_partial(&self, kind: Kind, missing: &Missing) {
        // One thing that was found is whole, whoever else was silent.
        for (name, reason) in missing.iter().filter(|_| !matches!(kind, Kind::Single)) {
            self.member(name.as_str()).inspect(|member| member.meter().leave_out(*reason));
        }
    }

    fn accepts_partial(&self, kind: Kind) -> bool {
        let reads = &self.member_set.config.reads;
        match kind {
            Kind::Total => self.partial.unwrap_or(reads.partial_totals),
            Kind::Applications => self.partial.unwrap_or(reads.partial_applications),
            Kind::Single => true,
            Kind::NotFound => false,
        }
    }
}

impl<'s, T, R> Outcomes<'s, T, R> {
    /// Parses each answer into a value that may borrow from it. A member whose answer cannot be read is missing.
    pub fn read<'t, U, E: Display>(&'t self, read: impl Fn(&'t T) -> Result<U, E>) -> Outcomes<'s, U, R>
    where
        R: Clone,
    {
        let each = self.each.iter().map(|(member, outcome)| (*member, outcome.as_ref().read(&read)));
        Outcomes { scope: self.scope, each: each.collect() }
    }

    pub fn and_then<U>(self, next: impl Fn(T) -> Outcome<U, R>) -> Outcomes<'s, U, R> {
        let each = self.each.into_iter().map(|(member, outcome)| (member, outcome.and_then(&next)));
        Outcomes { scope: self.scope, each: each.collect() }
    }

    pub fn answers(&self) -> impl Iterator<Item = &T> {
        self.each.iter().filter_map(|(_, outcome)| match outcome {
            Outcome::Answered(answer) => Some(answer),
            _ => None,
        })
    }

    /// Decides whether these outcomes make an answer. If they do, it has at least one part.
    pub fn check_missing(self, kind: Kind) -> Result<Answer<Parts<'s, T>>, Error<R>>
    where
        R: RemoteError,
    {
        let mut parts = Parts { members: Vec::new(), values: Vec::new() };
        let may_answer = |(_, outcome): &(_, Outcome<T, R>)| match outcome {
            Outcome::Answered(_) => true,
            Outcome::Failed(failure) => failure.reason.is_outage(),
            Outcome::NotHere(_) | Outcome::Refused(_) => false,
        };
        // A member that refuses the caller may still have the one thing that is sought.
        let skips_denied = matches!(kind, Kind::Total | Kind::Applications) && self.each.iter().any(may_answer);
        let (mut failures, mut refusal, mut not_here) = (Failures::default(), None, None);
        for (member, outcome) in self.each {
            match outcome {
                Outcome::Answered(value) => {
                    parts.members.push(member);
                    parts.values.push(value);
                }
                Outcome::NotHere(reply) => _ = not_here.get_or_insert(reply),
                Outcome::Refused(reply) if skips_denied && reply.denies_caller() => {
                    // One that refuses its health checks too has jobs of this caller that a list would leave out.
                    let failure = match member.status().health {
                        Health::Up => Failure::denied(),
                        _ => Failure::unsent(MissingReason::Error, "it refuses this caller, and its health checks"),
                    };
                    failures.add(member.name(), &failure);
                }
                Outcome::Refused(reply) => _ = refusal.get_or_insert(reply),
                Outcome::Failed(failure) => failures.add(member.name(), &failure),
            }
        }
        let home = self.scope.named.as_ref().map(|member| member.name().clone());
        let (outage, found) = (failures.missing.has_outage(), !parts.values.is_empty());
        let refusal = refusal.filter(|_| !(found && matches!(kind, Kind::Single)));
        match refusal.or(not_here.filter(|_| !found && !outage)) {
            Some(value) => Err(Error::Refused(Answer { value, home, missing: failures.missing })),
            None if failures.missing.any(MissingReason::GatewayMemory) && !(found && matches!(kind, Kind::Single)) => {
                failures.name_slowest(self.scope.members());
                Err(failures.into_error())
            }
            None if !found || (outage && !self.scope.accepts_partial(kind)) => Err(failures.into_error()),
            None => {
                self.scope.count_partial(kind, &failures.missing);
                Ok(Answer { value: parts, home, missing: failures.missing })
            }
        }
    }
}

impl Kind {
    /// An RM answers an unknown id with an empty list, which is as much a "not found" as any.
    pub fn of_reservations(one_is_sought: bool, any_is_found: bool) -> Self {
        match (one_is_sought, any_is_found) {
            (false, _) => Self::Total,
            (true, true) => Self::Single,
            (true, false) => Self::NotFound,
        }
    }
}
