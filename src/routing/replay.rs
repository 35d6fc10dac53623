//! What other rules would have made of a recorded placement.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::queue::is_short_for;

use super::decision::Status;
use super::policy::{self, Contender};
use super::{Decision, Placement, Policy, Routes, Verdict};
use crate::model::MemberName;

/// Where the job was, and what it would get instead.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub was: String,
    pub would: String,
    /// The new rule that matches, if one does.
    pub route: Option<String>,
}

/// `None` if `routes` could have placed the job just as it was.
///
/// The load of the day is not replayed: a policy that goes by load or chance counts as agreeing with any member that it
/// may pick. A member that could not run the job then is taken to be unable still.
pub fn replay(routes: &Routes, Placement { job, decision }: &Placement) -> Option<Change> {
    let Verdict::Placed { cluster: home, queue } = &decision.outcome else { return None };
    let route = routes.matching(job);
    let change = |would| Some(Change { was: format!("{home}, queue {queue:?}"), would, route: route.name.clone() });
    let tiers = match routes.tiers(route, job) {
        Ok(_) if job.reservation.is_some() => [vec![home], Vec::new()],
        Ok(_) if decision.pinned && routes.permit(job, home) => [vec![home], Vec::new()],
        Ok(_) if decision.pinned => return change(format!("be refused: {}", Decision::barred_from(home))),
        Ok(tiers) => tiers,
        Err(message) => return change(format!("be refused: {message}")),
    };
    let able =
        |name: &&MemberName| decision.findings.iter().all(|it| it.name != **name || it.status != Status::Dropped);
    let contender =
        |name| Contender { name, weight: routes.weight(route, name), room: None, recent_picks: 0, nearness: None };
    let mut able_tiers = tiers.into_iter().map(|tier| tier.into_iter().filter(able).map(contender).collect::<Vec<_>>());
    let Some(contenders) = able_tiers.find(|tier| !tier.is_empty()) else {
        return change("find no cluster that could run it".to_owned());
    };
    let weightless = contenders.iter().all(|it| it.weight == 0.0);
    let possible: Vec<_> = match route.policy {
        Policy::Priority | Policy::Hash => policy::pick(route, job, &contenders, 0.0).into_iter().collect(),
        // Nearness goes before weight.
        Policy::Locality if !job.near.is_empty() => contenders.iter().map(|it| it.name).collect(),
        _ => contenders.iter().filter(|it| weightless || it.weight > 0.0).map(|it| it.name).collect(),
    };
    if !possible.contains(&home) {
        let names: Vec<_> = possible.iter().map(|name| name.as_str()).collect();
        return change(format!("go to {}", names.join(" or ")));
    }
    let new_queue = route.queue_on(home, job);
    if same_queue(new_queue, queue) { None } else { change(format!("go to {home}, queue {new_queue:?}")) }
}

/// The recorded name is in the member's own spelling, which may be longer or shorter.
fn same_queue(one: &str, other: &str) -> bool {
    one == other || is_short_for(one, other) || is_short_for(other, one)
}
