//! Reads of applications, their attempts and their containers.

use std::ops::RangeInclusive;
use std::str::FromStr;

use hadoop_common::Exception;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::{Untyped, Wrapped};

use super::app_info::{DESELECTABLE, View};
use super::call::{Call, Outcome, bad_request, forbidden, list, no_constant, ok};
use crate::cluster::app::{AppState, Container, FinalStatus};
use crate::cluster::reports::Filter;
use crate::cluster::{App, Cluster, Refusal, all_states};
use crate::document::{Value, each, in_map_order, object};

fn states(call: &Call, parameter: &str) -> Result<Vec<AppState>, Reply> {
    let state = |name: &str| {
        AppState::from_name(&name.to_uppercase()).ok_or_else(|| {
            let all = each(all_states(), AppState::name).join(", ");
            bad_request(format!("Invalid application-state {name} specified. It should be one of [{all}]"))
        })
    };
    call.values(parameter).map(state).collect()
}

fn number(call: &Call, name: &str) -> Result<Option<i64>, Reply> {
    let parse = |text: &str| text.parse().map_err(|_| bad_request(format!("{name} value must be a number!")));
    call.query.get(name).map(parse).transpose()
}

/// `stem` is `started` or `finished`, and `called` is how an RM's message names it.
fn times(call: &Call, stem: &str, called: [&str; 2]) -> Result<Option<RangeInclusive<i64>>, Reply> {
    let [begin, end] = ["Begin", "End"].map(|side| match number(call, &format!("{stem}Time{side}"))? {
        Some(..0) => Err(bad_request(format!("{}Time{side} must be greater than 0", called[0]))),
        time => Ok(time),
    });
    let range = begin?.unwrap_or(0)..=end?.unwrap_or(i64::MAX);
    if range.is_empty() {
        return Err(bad_request(format!("{}TimeEnd must be greater than {}TimeBegin", called[0], called[1])));
    }
    Ok(Some(range))
}

fn view(call: &Call) -> Result<View, Reply> {
    let known = |name: &str| {
        DESELECTABLE.into_iter().find(|known| *known == name).ok_or_else(|| {
            let all = DESELECTABLE.join(", ");
            bad_request(format!("Invalid deSelects string {name} specified. It should be one of [{all}]"))
        })
    };
    let without = call.values("deSelects").map(known).collect::<Result<_, _>>()?;
    Ok(View { user: call.user.to_owned(), web: call.web.to_owned(), without })
}

pub fn all(cluster: &Cluster, call: &Call) -> Outcome {
    let parameter = |name| call.query.get(name).map(str::to_owned);
    if let Some(queue) = parameter("queue").filter(|queue| cluster.queues.find(queue).is_none()) {
        return Err(bad_request(format!("Unknown queue: {queue}")));
    }
    let limit = match number(call, "limit")? {
        Some(..=0) => return Err(bad_request("limit value must be greater then 0")),
        limit => limit.map_or(usize::MAX, |limit| limit as usize),
    };
    let filter = Filter {
        states: [states(call, "states")?, states(call, "state")?].concat(),
        users: parameter("user").into_iter().collect(),
        queues: parameter("queue").into_iter().collect(),
        kinds: each(call.values("applicationTypes"), str::to_owned),
        tags: each(call.values("applicationTags"), str::to_lowercase),
        name: parameter("name"),
        started: times(call, "started", ["started", "start"])?,
        finished: times(call, "finished", ["finish", "finish"])?,
    };
    // An RM applies the limit first, and reads the final status only if something is left.
    let mut apps: Vec<&App> =
        cluster.select(&filter).take(limit).filter(|app| cluster.lists_for(call.user, app)).collect();
    if let Some(name) = call.query.get("finalStatus").filter(|_| !apps.is_empty()) {
        let status = FinalStatus::from_str_name(&format!("FINAL_STATUS_{name}"));
        let status = status.ok_or_else(|| no_constant("FinalApplicationStatus", name))?;
        apps.retain(|app| app.final_status == status);
    }
    let view = view(call)?;
    list(["apps", "app"], each(apps, |app| app.id), move |cluster, id| {
        Some(view.render(cluster, cluster.app(id).ok()?))
    })
}

pub fn one(cluster: &Cluster, call: &Call) -> Outcome {
    ok(Wrapped("app"), view(call)?.render(cluster, call.app(cluster)?))
}

pub fn statistics(cluster: &Cluster, call: &Call) -> Outcome {
    let (asked, mut kinds) = (states(call, "states")?, each(call.values("applicationTypes"), str::to_lowercase));
    kinds.dedup();
    let kind = match kinds.as_slice() {
        [] => "*",
        [kind] => kind,
        _ => {
            let count = kinds.len();
            return Err(bad_request(format!(
                "# of applicationTypes = {count}, we temporarily support at most one applicationType"
            )));
        }
    };
    let of_kind = |app: &&App| kind == "*" || app.kind.trim().eq_ignore_ascii_case(kind);
    let count = |state| cluster.apps().filter(|app| app.state == state).filter(of_kind).count();
    let states = all_states::<AppState>().into_iter().filter(|state| asked.is_empty() || asked.contains(state));
    let items = each(states, |state| object! { "state": state.name(), "type": kind, "count": count(state) });
    ok(Wrapped("appStatInfo"), object! { "statItem": items })
}

pub fn attempts(cluster: &Cluster, call: &Call) -> Outcome {
    let app = call.app(cluster)?;
    let visible = cluster.viewable(app.id, call.user).is_ok();
    let attempts = each(&app.attempts, |attempt| {
        let master = attempt.master.as_ref().filter(|_| visible);
        let of_master = |text: &dyn Fn(_) -> String| master.map(text).unwrap_or_default();
        object! {
            "id": attempt.id.attempt,
            "startTime": attempt.started,
            "finishedTime": attempt.finished,
            "containerId": of_master(&|master| master.container.to_string()),
            "nodeHttpAddress": of_master(&|master| master.http_address.clone()),
            "nodeId": of_master(&|master| master.node.to_string()),
            "logsLink": of_master(&|master| app.log_url(&master.http_address, master.container)),
            "blacklistedNodes": "",
            "nodesBlacklistedBySystem": master.map(|_| ""),
            "appAttemptId": attempt.id.to_string(),
            "exportPorts": if master.is_some() { "null" } else { "" },
            "appAttemptState": attempt.state.as_str_name(),
        }
    });
    ok(Wrapped("appAttempts"), object! { "appAttempt": attempts })
}

/// The id in the argument at `index`, after checking the application's own.
fn id<T: FromStr<Err: std::fmt::Display>>(call: &Call, index: usize) -> Result<T, Reply> {
    call.app_id()?;
    call.argument(index)
        .parse()
        .map_err(|error| Reply::bad_request(format!("{}: {error}", Exception::ILLEGAL_ARGUMENT)))
}

fn refused(refusal: Refusal) -> Reply {
    match refusal {
        Refusal::Invalid(message) => forbidden(message),
        missing => Reply::not_found(Exception::from(missing).to_string()),
    }
}

pub fn attempt(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, attempt) = cluster.attempt(id(call, 1)?, call.user).map_err(refused)?;
    let master = attempt.master.as_ref();
    let attempt = object! {
        "appAttemptId": attempt.id.to_string(),
        "host": master.map_or("N/A", |master| &master.node.host),
        "rpcPort": -1,
        "trackingUrl": app.tracking_url(call.web),
        "originalTrackingUrl": "N/A",
        "diagnosticsInfo": &attempt.diagnostics,
        "appAttemptState": attempt.state.as_str_name(),
        "amContainerId": master.map(|master| master.container.to_string()),
        "startedTime": attempt.started,
        "finishedTime": attempt.finished,
    };
    ok(Untyped("appAttempt"), attempt)
}

pub fn containers(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, containers) = cluster.containers(id(call, 1)?, call.user).map_err(refused)?;
    let containers = each(containers, |container| container_info(cluster, app, container));
    ok(Untyped("containers"), object! { "container": containers })
}

pub fn container(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, container) = cluster.container(id(call, 2)?, call.user).map_err(refused)?;
    ok(Untyped("container"), container_info(cluster, app, container))
}

fn container_info(cluster: &Cluster, app: &App, container: &Container) -> Value {
    let (id, size, address) = (container.id, container.size(), cluster.http_address(container));
    let amounts = each(in_map_order(cluster, size), |(kind, amount)| object! { "key": &kind.name, "value": amount });
    object! {
        "containerId": id.to_string(),
        "allocatedMB": size.memory(),
        "allocatedVCores": size.cores(),
        "assignedNodeId": container.node.to_string(),
        "priority": container.request.priority,
        "startedTime": container.started,
        "finishedTime": 0,
        "elapsedTime": cluster.now - container.started,
        "logUrl": app.log_url(&address, id),
        "containerExitStatus": 0,
        "containerState": "RUNNING",
        "nodeHttpAddress": format!("http://{address}"),
        "nodeId": container.node.to_string(),
        "allocatedResources": object! { "entry": amounts },
        "exposedPorts": "",
    }
}
