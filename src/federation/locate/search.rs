//! Asks the members for an application: first those whose RMs issued its id, and then the others.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hadoop_common::Failure;
use tokio::time::{Instant, timeout_at};
use yarn_api::error::RemoteError;
use yarn_api::{App, ApplicationId, Record, Role};

use super::Located;
use crate::federation::{Error, Outcomes, ReadKind, RequestContext, from_member};
use crate::member::Member;
use crate::model::{Intent, Outcome};

/// How long the likely home is asked alone, and how long an unmanaged part waits for a managed one to turn up.
const HEDGE_DELAY: Duration = Duration::from_millis(250);

/// Ends as soon as the application is seen, so that a frozen member delays only what it may hold itself.
pub async fn search<'c, R: RemoteError, Fetch: Future<Output = Outcome<Record<App>, R>>>(
    context: &'c RequestContext,
    id: ApplicationId,
    fetch: impl Fn(&'c Arc<Member>) -> Fetch,
) -> Result<Located<'c>, Error<R>> {
    let ask = |member| {
        let found = fetch(member);
        async move { (member, found.await) }
    };
    let (likely, mut others): (Vec<_>, Vec<_>) =
        context.members().iter().partition(|member| member.may_hold(id.timestamp));
    let disabled = likely.iter().copied().find(|member| member.intent() == Intent::Disabled);
    let mut asking: FuturesUnordered<_> = likely.into_iter().map(&ask).collect();
    let mut max_wait = Some(Instant::now() + HEDGE_DELAY);
    let (mut misses, mut unmanaged) = (Vec::new(), None);
    loop {
        let next = match max_wait {
            Some(until) => timeout_at(until, asking.next()).await.unwrap_or_default(),
            None => asking.next().await,
        };
        match next {
            Some((member, Outcome::Answered(report))) => match report.facts.role() {
                Role::Managed => return Ok((member, Some(report))),
                Role::Unmanaged => {
                    unmanaged.get_or_insert((member, Some(report)));
                    max_wait = Some(Instant::now() + HEDGE_DELAY);
                }
                Role::UnmanagedPart => misses.push((member, Outcome::NotHere(R::application_not_found(id)))),
            },
            Some((member, miss)) => misses.push((member, miss.map(drop))),
            None if !others.is_empty() => {
                asking.extend(others.drain(..).map(&ask));
                max_wait = unmanaged.is_some().then(|| Instant::now() + HEDGE_DELAY);
            }
            None if unmanaged.is_none() && !asking.is_empty() => max_wait = None,
            None => break,
        }
    }
    if let Some(found) = unmanaged {
        return Ok(found);
    }
    let verdict = match disabled {
        Some(member) => from_member(member.name(), Failure::disabled().into()),
        None => Outcomes::new(context, misses).check_missing(ReadKind::Single).map(|answer| answer.map(drop)),
    };
    Err(verdict.err().unwrap_or_else(|| Error::refused(R::application_not_found(id))))
}
