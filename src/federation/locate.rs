//! Finds an application's home: from memory, by the id's timestamp as a hint, and then by asking every member.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, timeout_at};

use super::answer::from_member;
use super::fan_out::Kind;
use super::{Answer, Error, Refusal, Scope};
use crate::member::Member;
use crate::merge::join::{self, Role};
use crate::model::{Absence, ApplicationId, Failure, Intent, MemberName, Outcome};

/// How long the likely home is asked alone, and how long an unmanaged part waits for a managed one to turn up.
const HEAD_START: Duration = Duration::from_millis(250);
const HOMES_REMEMBERED: u64 = 100_000;

pub(super) struct Homes(moka::sync::Cache<ApplicationId, MemberName>);

impl Default for Homes {
    fn default() -> Self {
        Self(moka::sync::Cache::new(HOMES_REMEMBERED))
    }
}

/// What a member has under an id.
pub(super) struct Sighting<T> {
    pub role: Role,
    pub report: T,
}

/// A home, with its report if it had to be asked for one.
pub(super) type Located<'s, T> = (&'s Arc<Member>, Option<T>);

impl Scope<'_> {
    /// `look` asks one member for the application's report, and gives `NotHere` for its "not found".
    pub(super) async fn locate<'s, T, R: Refusal, Look: Future<Output = Outcome<Sighting<T>, R>>>(
        &'s self,
        id: ApplicationId,
        look: impl Fn(&'s Arc<Member>) -> Look,
    ) -> Result<Located<'s, T>, Error<R>> {
        if let Some(home) = self.named.as_ref().or_else(|| self.known_home(id)) {
            return Ok((home, None));
        }
        let (home, report) = self.search(id, look).await?;
        self.federation.homes.0.insert(id, home.name().clone());
        Ok((home, Some(report)))
    }

    /// Turns what the home said of an application into the answer. Its "not found" is believed here, and only here.
    pub(super) async fn hear_home<T, R>(
        &self,
        id: ApplicationId,
        home: &Member,
        outcome: Outcome<T, R>,
    ) -> Result<Answer<T>, Error<R>> {
        if matches!(outcome, Outcome::NotHere(_)) && self.named.is_none() {
            // An id that its home has forgotten may be used again, anywhere.
            self.federation.homes.0.invalidate(&id);
        }
        from_member(home.name(), outcome)
    }

    /// Runs a merge of application lists, and once more if the known homes settle something that it had to guess.
    pub(super) async fn join_applications<Out, At>(
        &self,
        members: &[&Arc<Member>],
        merge: impl Fn(&join::Rules) -> (Out, join::Join<At>),
    ) -> Out {
        // One member alone shows all that it has.
        let partial_reports = self.named.is_some() || self.roster.config.merge.partial_reports;
        let mut rules = join::Rules { partial_reports, ..join::Rules::default() };
        let (merged, join::Join { doubtful, doubled, .. }) = merge(&rules);
        if let Some(id) = doubled.first() {
            tracing::warn!(%id, count = doubled.len(), "applications run on two clusters at once; each is listed once");
        }
        for id in doubtful {
            let home = self.known_home(id).and_then(|home| members.iter().position(|member| Arc::ptr_eq(member, home)));
            rules.homes.extend(home.map(|home| (id, home)));
        }
        if rules.homes.is_empty() { merged } else { merge(&rules).0 }
    }

    fn known_home(&self, id: ApplicationId) -> Option<&Arc<Member>> {
        self.member(self.federation.homes.0.get(&id)?.as_str())
    }

    /// Ends as soon as the application is seen, so that a frozen member delays only what it may hold itself.
    async fn search<'s, T, R: Refusal, Look: Future<Output = Outcome<Sighting<T>, R>>>(
        &'s self,
        id: ApplicationId,
        look: impl Fn(&'s Arc<Member>) -> Look,
    ) -> Result<(&'s Arc<Member>, T), Error<R>> {
        let ask = |member| {
            let sighting = look(member);
            async move { (member, sighting.await) }
        };
        let (likely, mut others): (Vec<_>, Vec<_>) =
            self.members().iter().partition(|member| member.has_issued(id.timestamp));
        let disabled = likely.iter().copied().find(|member| member.intent() == Intent::Disabled);
        let mut asking: FuturesUnordered<_> = likely.into_iter().map(&ask).collect();
        let mut patience = Some(Instant::now() + HEAD_START);
        let (mut misses, mut unmanaged) = (Vec::new(), None);
        loop {
            let next = match patience {
                Some(until) => timeout_at(until, asking.next()).await.unwrap_or_default(),
                None => asking.next().await,
            };
            match next {
                Some((member, Outcome::Answered(Sighting { role, report }))) => match role {
                    Role::Managed => return Ok((member, report)),
                    Role::Unmanaged => {
                        unmanaged.get_or_insert((member, report));
                        patience = Some(Instant::now() + HEAD_START);
                    }
                    Role::Satellite => misses.push((member, Outcome::NotHere(R::application_not_found(id)))),
                },
                Some((member, miss)) => misses.push((member, miss.map(drop))),
                None if !others.is_empty() => {
                    asking.extend(others.drain(..).map(&ask));
                    patience = unmanaged.is_some().then(|| Instant::now() + HEAD_START);
                }
                None if unmanaged.is_none() && !asking.is_empty() => patience = None,
                None => break,
            }
        }
        if let Some(found) = unmanaged {
            return Ok(found);
        }
        let verdict = match disabled {
            Some(member) => {
                from_member(member.name(), Failure::unsent(Absence::Disabled, "an operator disabled it").into())
            }
            None => self.outcomes(misses).settle(Kind::Single).map(|answer| answer.map(drop)),
        };
        Err(verdict.err().unwrap_or_else(|| Error::refused(R::application_not_found(id))))
    }
}
