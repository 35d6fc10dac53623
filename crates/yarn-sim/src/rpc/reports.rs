//! Reports of applications, attempts and containers.

use yarn_api::AttemptId;
use yarn_api::proto::yarn::app_filter::Scope;
use yarn_api::proto::yarn::app_report::Timeout;
use yarn_api::proto::yarn::app_report::timeout::Expiry;
use yarn_api::proto::yarn::attempt_report::State;
use yarn_api::proto::{self, encode, list, yarn};
use yarn_api::queue::partition_name;

use super::nodes::node_id;
use super::{Call, Outcome, resource};
use crate::cluster::access::AppRight;
use crate::cluster::app::{AppState, Attempt, AttemptState, Container};
use crate::cluster::reports::Filter;
use crate::cluster::{App, Cluster, Named, Size};

const UNAVAILABLE: &str = "N/A";
const LIFETIME: i32 = 1;
const LOG_AGGREGATION_DISABLED: i32 = 1;

/// On the wire the states count from 1.
fn number(state: AppState) -> i32 {
    state as i32 + 1
}

pub fn one(cluster: &Cluster, call: &Call) -> Outcome {
    Ok(proto::one(&report(cluster, call, cluster.app(call.item::<yarn::AppId>()?.into())?)))
}

pub fn all(cluster: &Cluster, call: &Call) -> Outcome {
    let asked: yarn::AppFilter = call.read()?;
    let range = |from: Option<i64>, until: Option<i64>| Some(from.unwrap_or(0)..=until.unwrap_or(i64::MAX));
    let (scope, limit) = (asked.scope(), asked.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(0)));
    let filter = Filter {
        states: AppState::ALL.iter().copied().filter(|state| asked.states.contains(&number(*state))).collect(),
        started: range(asked.started_from, asked.started_until),
        finished: range(asked.finished_from, asked.finished_until),
        users: asked.users,
        queues: asked.queues,
        kinds: asked.kinds,
        tags: asked.tags,
        name: asked.name,
    };
    let in_scope = |app: &&App| match scope {
        Scope::All => true,
        Scope::Viewable => cluster.has_app_right(call.user(), AppRight::View, app),
        Scope::Own => *app.user == *call.user(),
    };
    Ok(list(cluster.select(&filter).filter(in_scope).take(limit).map(|app| report(cluster, call, app))))
}

/// A stranger gets `N/A` and -1 for all but the plainest facts.
pub fn report(cluster: &Cluster, call: &Call, app: &App) -> yarn::AppReport {
    let visible = cluster.has_app_right(call.user(), AppRight::View, app);
    let shown = |text: Option<String>| Some(text.filter(|_| visible).unwrap_or_else(|| UNAVAILABLE.to_owned()));
    let master = app.attempts.last().and_then(|attempt| attempt.master.as_ref());
    let (time, seconds_left) = app.timeout(cluster.now);
    let expiry = Expiry { kind: LIFETIME, time: Some(time), seconds_left: Some(seconds_left) };
    yarn::AppReport {
        id: Some(app.id.into()),
        user: Some(app.user.to_string()),
        queue: Some(app.queue.to_string()),
        name: Some(app.name.clone()),
        host: shown(master.map(|master| master.node.host.to_string())),
        rpc_port: Some(-1),
        state: Some(number(app.state)),
        tracking_url: shown(Some(app.tracking_url(&call.web))),
        diagnostics: shown(Some(cluster.diagnostics(app).into_owned())),
        started: Some(app.started),
        finished: Some(app.finished),
        final_status: Some(app.final_status as i32),
        usage: Some(encode(&usage(cluster, app, visible))),
        original_tracking_url: shown(None),
        attempt: Some(
            if visible { app.current_attempt() } else { AttemptId { application: app.id, attempt: -1 } }.into(),
        ),
        progress: Some(if visible { app.progress(cluster.now) } else { 0.0 }),
        kind: Some(app.kind.clone()),
        tags: app.tags.clone(),
        log_aggregation: visible.then_some(LOG_AGGREGATION_DISABLED),
        unmanaged: Some(app.is_unmanaged()),
        priority: Some(yarn::Priority { value: app.priority }),
        label: Some(app.label.as_deref().map_or("<Not set>", partition_name).to_owned()),
        master_label: app.master.as_ref().map(|master| partition_name(&master.partition).to_owned()),
        timeouts: vec![Timeout { kind: LIFETIME, expiry }],
        launched: Some(app.launched),
    }
}

fn usage(cluster: &Cluster, app: &App, visible: bool) -> yarn::Usage {
    let live = visible && !app.has_ended();
    let sized = |size| Some(encode(&resource(cluster, if live { size } else { Size::new(-1, -1) })));
    let count = |count: usize| Some(if live { count as i32 } else { -1 });
    let counts =
        |size| cluster.settings.types.amounts(size).map(|(kind, value)| yarn::Count { key: kind.name.clone(), value });
    let reserved = app.reserved().map(|(_, size)| size);
    let (seconds, preempted, percentages) = match visible {
        true => {
            let preempted = app.preemptions.as_ref().map_or(Size::ZERO, |preemptions| preemptions.seconds);
            (app.resource_seconds(cluster.now), preempted, cluster.percentages(app))
        }
        false => Default::default(),
    };
    yarn::Usage {
        used_containers: count(app.containers().len()),
        reserved_containers: count(reserved.iter().count()),
        used: sized(app.used()),
        reserved: sized(reserved.unwrap_or_default()),
        needed: sized(app.used() + reserved.unwrap_or_default()),
        memory_seconds: Some(seconds.memory()),
        vcore_seconds: Some(seconds.cores()),
        queue_percent: Some(percentages.of_queue),
        cluster_percent: Some(percentages.of_cluster),
        preempted_memory_seconds: Some(preempted.memory()),
        preempted_vcore_seconds: Some(preempted.cores()),
        seconds: counts(seconds).collect(),
        preempted_seconds: counts(preempted).collect(),
    }
}

pub fn attempts(cluster: &Cluster, call: &Call) -> Outcome {
    let app = cluster.viewable(call.item::<yarn::AppId>()?.into(), call.user())?;
    Ok(list(app.attempts.iter().map(|attempt| attempt_report(call, app, attempt))))
}

pub fn attempt(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, attempt) = cluster.attempt(call.item::<yarn::AttemptId>()?.into(), call.user())?;
    Ok(proto::one(&attempt_report(call, app, attempt)))
}

fn attempt_report(call: &Call, app: &App, attempt: &Attempt) -> yarn::AttemptReport {
    let state = match attempt.state {
        AttemptState::Scheduled => State::Scheduled,
        AttemptState::Launched => State::Launched,
        AttemptState::Running => State::Running,
        AttemptState::Finished => State::Finished,
        AttemptState::Failed => State::Failed,
        AttemptState::Killed => State::Killed,
    };
    yarn::AttemptReport {
        id: Some(attempt.id.into()),
        host: Some(attempt.master.as_ref().map_or(UNAVAILABLE, |master| &master.node.host).to_owned()),
        rpc_port: Some(-1),
        tracking_url: Some(app.tracking_url(&call.web)),
        diagnostics: Some(attempt.diagnostics.clone()),
        state: Some(state.into()),
        master: attempt.master.as_ref().map(|master| master.container.into()),
        original_tracking_url: Some(UNAVAILABLE.to_owned()),
        started: Some(attempt.started),
        finished: Some(attempt.finished),
    }
}

pub fn containers(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, containers) = cluster.containers(call.item::<yarn::AttemptId>()?.into(), call.user())?;
    Ok(list(containers.iter().map(|container| container_report(cluster, app, container))))
}

pub fn container(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, container) = cluster.container(call.item::<yarn::ContainerId>()?.into(), call.user())?;
    Ok(proto::one(&container_report(cluster, app, container)))
}

fn container_report(cluster: &Cluster, app: &App, container: &Container) -> yarn::ContainerReport {
    let (id, address) = (app.container_id(container), cluster.http_address(container));
    yarn::ContainerReport {
        id: Some(id.into()),
        resource: Some(resource(cluster, app.size_of(container))),
        node: Some(node_id(&container.node)),
        priority: Some(yarn::Priority { value: container.priority() }),
        created: Some(container.started),
        finished: Some(0),
        diagnostics: None,
        log_url: Some(app.log_url(&address, id)),
        exit_status: Some(0),
        state: Some(yarn::ContainerState::Running.into()),
        node_http_address: Some(format!("http://{address}")),
    }
}
