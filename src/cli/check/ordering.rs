//! Finds the FIFO queues in which jobs with the RM's own ids meet jobs with a gateway's.
//!
//! Such a queue orders by id, and an id compares by its timestamp first. So one kind always comes before the other. The
//! gateway cannot prevent that, since it must issue an id before it knows the job's member.

use std::collections::BTreeMap;

use tokio::time::Instant;
use yarn_api::json::Json;
use yarn_api::rest::{Request, Shape};
use yarn_api::{App, Record};

use super::{Finding, Level, read};
use crate::member::Member;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;
const QUEUES_NAMED: usize = 5;

/// `own` is the timestamp of the RM's ids, which is when it became active.
pub async fn finding(member: &Member, own: i64) -> Option<Finding> {
    // An older job may have an id of an earlier RM, which cannot be told from a gateway's.
    let since = own.max(jiff::Timestamp::now().as_millisecond() - DAY_MS);
    let caller = &member.own_caller();
    let recent = Request::api(caller, &["apps"])
        .with_parameter("startedTimeBegin", &since.to_string())
        .with_parameter("deSelects", "resourceRequests");
    let mut shared = shared_queues(member.applications(&recent, Instant::now()).await.answer()?, own);
    if !shared.is_empty() {
        let keep_fifo = |scheduler: &Json| shared.retain(|queue, _| is_fifo(scheduler.get("schedulerInfo"), queue));
        read(member, &Request::api(caller, &["scheduler"]), Shape::SCHEDULER, keep_fifo).await?;
    }
    let favoured = if *shared.values().next()? < own { "a gateway" } else { "the ResourceManager itself" };
    let mut queues = shared.keys().take(QUEUES_NAMED).cloned().collect::<Vec<_>>().join(", ");
    if shared.len() > QUEUES_NAMED {
        queues += &format!(" and {} more", shared.len() - QUEUES_NAMED);
    }
    let text = format!(
        "jobs come both directly and through a gateway to FIFO queues ({queues}), where those with an id from \
         {favoured} always go first: send all of a queue's jobs the same way, or set its ordering-policy to fair"
    );
    Some((Level::Warning, text))
}

/// The queues with both kinds of job, each with the timestamp of the last id that is not the RM's.
fn shared_queues(apps: &[Record<App>], own: i64) -> BTreeMap<String, i64> {
    let mut queues = BTreeMap::<_, (bool, Option<i64>)>::new();
    for app in apps.iter().map(|record| &record.facts) {
        let Some(id) = app.id else { continue };
        let (has_own, other) = queues.entry(app.queue.as_str()).or_default();
        if id.timestamp == own {
            *has_own = true;
        } else {
            *other = (*other).max(Some(id.timestamp));
        }
    }
    let shared = queues.into_iter().filter(|(_, (has_own, _))| *has_own);
    shared.filter_map(|(queue, (_, other))| Some((queue.to_owned(), other?))).collect()
}

/// The Fair Scheduler goes by start time, even in its FIFO queues. Hadoop 2 does not tell a leaf's policy.
fn is_fifo(scheduler: &Json, queue: &str) -> bool {
    match scheduler.get("type").text() {
        "fifoScheduler" => true,
        "capacityScheduler" => leaf(scheduler, queue)
            .is_some_and(|leaf| !leaf.get("orderingPolicyInfo").text().to_ascii_lowercase().contains("fair")),
        _ => false,
    }
}

fn leaf<'s, 'a>(parent: &'s Json<'a>, name: &str) -> Option<&'s Json<'a>> {
    parent.get("queues").list("queue").find_map(|queue| {
        let is_named = ["queuePath", "queueName"].iter().any(|key| queue.get(key).text() == name);
        if is_named && queue.get("queues").is_empty() { Some(queue) } else { leaf(queue, name) }
    })
}
