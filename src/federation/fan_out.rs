//! Asks every member, and applies the one rule for those that give no answer.

use std::fmt::Display;
use std::sync::Arc;

use futures::future::join_all;
use hadoop_common::{Failure, MissingReason};
use yarn_api::error::RemoteError;

use super::{Answer, Error, RequestContext};
use crate::member::Member;
use crate::model::{Health, MemberName, Outcome};

/// What it does to an answer to leave a member out.
#[derive(Clone, Copy, Debug)]
pub enum ReadKind {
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
pub struct Outcomes<'c, T, R> {
    context: &'c RequestContext,
    each: Vec<(&'c Arc<Member>, Outcome<T, R>)>,
}

/// The answers that a merge is to use, in member order.
pub struct Answers<'c, T> {
    pub members: Vec<&'c Arc<Member>>,
    pub values: Vec<T>,
}

/// Asks all of the call's members at once. Each ends by its own deadline.
pub async fn fan_out<'c, T, R, Call: Future<Output = Outcome<T, R>>>(
    context: &'c RequestContext,
    ask: impl Fn(&'c Arc<Member>) -> Call,
) -> Outcomes<'c, T, R> {
    let outcomes = join_all(context.members().iter().map(ask)).await;
    Outcomes { context, each: context.members().iter().zip(outcomes).collect() }
}

impl<T> Answers<'_, T> {
    /// Each answer with its member's name.
    pub fn named(self) -> Vec<(MemberName, T)> {
        self.members.iter().map(|member| member.name().clone()).zip(self.values).collect()
    }

    pub fn first(mut self) -> T {
        self.values.swap_remove(0)
    }
}

impl<'c, T, R> Outcomes<'c, T, R> {
    /// Takes outcomes in any order.
    pub fn new(context: &'c RequestContext, mut each: Vec<(&'c Arc<Member>, Outcome<T, R>)>) -> Self {
        each.sort_by_key(|(asked, _)| context.members().iter().position(|member| Arc::ptr_eq(member, asked)));
        Self { context, each }
    }

    /// Parses each answer into a value that may borrow from it. A member whose answer cannot be read is missing.
    pub fn read<'t, U, E: Display>(&'t self, read: impl Fn(&'t T) -> Result<U, E>) -> Outcomes<'c, U, R>
    where
        R: Clone,
    {
        let each = self.each.iter().map(|(member, outcome)| (*member, outcome.as_ref().read(&read)));
        Outcomes { context: self.context, each: each.collect() }
    }

    pub fn and_then<U>(self, next: impl Fn(T) -> Outcome<U, R>) -> Outcomes<'c, U, R> {
        let each = self.each.into_iter().map(|(member, outcome)| (member, outcome.and_then(&next)));
        Outcomes { context: self.context, each: each.collect() }
    }

    pub fn answers(&self) -> impl Iterator<Item = &T> {
        self.each.iter().filter_map(|(_, outcome)| outcome.answer())
    }

    /// Decides whether these outcomes make an answer. If they do, at least one member has answered.
    pub fn check_missing(self, kind: ReadKind) -> Result<Answer<Answers<'c, T>>, Error<R>>
    where
        R: RemoteError,
    {
        let mut answers = Answers { members: Vec::new(), values: Vec::new() };
        let may_answer = |(_, outcome): &(_, Outcome<T, R>)| match outcome {
            Outcome::Answered(_) => true,
            Outcome::Failed(failure) => failure.reason.is_outage(),
            Outcome::NotHere(_) | Outcome::Refused(_) => false,
        };
        // A member that refuses the caller may still have the one thing that is sought.
        let skips_denied = matches!(kind, ReadKind::Total | ReadKind::Applications) && self.each.iter().any(may_answer);
        let (mut failures, mut refusal, mut not_here) = (self.context.unconfigured(), None, None);
        for (member, outcome) in self.each {
            match outcome {
                Outcome::Answered(value) => {
                    answers.members.push(member);
                    answers.values.push(value);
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
        let home = self.context.only.as_ref().map(|member| member.name().clone());
        let (outage, found) = (failures.missing.has_outage(), !answers.values.is_empty());
        let has_the_one = found && matches!(kind, ReadKind::Single);
        match refusal.filter(|_| !has_the_one).or(not_here.filter(|_| !found && !outage)) {
            Some(value) => Err(Error::Refused(Answer { value, home, missing: failures.missing })),
            None if failures.missing.any(MissingReason::GatewayMemory) && !has_the_one => {
                failures.name_slowest(self.context.members());
                Err(failures.into_error())
            }
            None if !found || (outage && !kind.may_be_partial(self.context)) => Err(failures.into_error()),
            None => {
                // One thing that was found is whole, whoever else was silent.
                for (name, reason) in failures.missing.iter().filter(|_| !matches!(kind, ReadKind::Single)) {
                    self.context.all.states.get(name).inspect(|state| state.member.meter().leave_out(*reason));
                }
                Ok(Answer { value: answers, home, missing: failures.missing })
            }
        }
    }
}

impl ReadKind {
    fn may_be_partial(self, context: &RequestContext) -> bool {
        let reads = &context.config().reads;
        match self {
            Self::Total => context.accepts_partial.unwrap_or(reads.partial_totals),
            Self::Applications => context.accepts_partial.unwrap_or(reads.partial_applications),
            Self::Single => true,
            Self::NotFound => false,
        }
    }

    /// An RM answers an unknown id with an empty list, which is as much a "not found" as any.
    pub fn of_reservations(one_is_sought: bool, any_is_found: bool) -> Self {
        match (one_is_sought, any_is_found) {
            (false, _) => Self::Total,
            (true, true) => Self::Single,
            (true, false) => Self::NotFound,
        }
    }
}
