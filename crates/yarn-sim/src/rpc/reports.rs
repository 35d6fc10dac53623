//! Reports of applications, attempts and containers.

use bytes::Bytes;
use yarn_api::AttemptId;
use yarn_api::proto::yarn::application_report_proto::AppTimeoutsMapProto;
use yarn_api::proto::yarn::application_report_proto::app_timeouts_map_proto::ApplicationTimeoutProto;
use yarn_api::proto::yarn::get_applications_request_proto::Scope;
use yarn_api::proto::{self, encode, list, yarn};
use yarn_api::queue::partition_name;

use super::nodes::node_id;
use super::{Call, Outcome, resource};
use crate::cluster::access::AppRight;
use crate::cluster::app::{AppState, Attempt, Container};
use crate::cluster::reports::Filter;
use crate::cluster::{App, Cluster, Size};

const UNAVAILABLE: &str = "N/A";
const LIFETIME: i32 = 1;
const LOG_AGGREGATION_DISABLED: i32 = 1;

pub fn one(cluster: &Cluster, call: &Call) -> Outcome {
    let app = cluster.app(call.item::<yarn::ApplicationIdProto>()?.into())?;
    Ok(encode(&yarn::One { item: Some(report_with_token(cluster, call, app)) }))
}

pub fn all(cluster: &Cluster, call: &Call) -> Outcome {
    let asked: yarn::GetApplicationsRequestProto = call.read()?;
    let range = |from: Option<i64>, until: Option<i64>| Some(from.unwrap_or(0)..=until.unwrap_or(i64::MAX));
    let (scope, limit) = (asked.scope(), asked.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(0)));
    let filter = Filter {
        states: asked.application_states.iter().filter_map(|number| AppState::try_from(*number).ok()).collect(),
        started: range(asked.start_begin, asked.start_end),
        finished: range(asked.finish_begin, asked.finish_end),
        users: asked.users,
        queues: asked.queues,
        kinds: asked.application_types,
        tags: asked.application_tags,
        name: asked.name,
    };
    let in_scope = |app: &&App| match scope {
        Scope::All => cluster.lists_for(call.user(), app),
        Scope::Viewable => cluster.has_app_right(call.user(), AppRight::View, app),
        Scope::Own => *app.user == *call.user(),
    };
    let apps = cluster.select(&filter).filter(in_scope).take(limit);
    Ok(encode(&yarn::List { items: apps.map(|app| report_with_token(cluster, call, app)).collect() }))
}

/// The owner of an unmanaged application gets its master's token, until that has registered.
fn report_with_token(cluster: &Cluster, call: &Call, app: &App) -> Bytes {
    let report = encode(&report(cluster, call, app));
    if !app.is_unmanaged() || app.state != AppState::Accepted || *app.user != *call.user() {
        return report;
    }
    let am_rm_token = Some(encode(&call.tokens.issue(app.current_attempt())));
    [report, encode(&yarn::ApplicationReportTokens { am_rm_token, ..Default::default() })].concat().into()
}

/// A stranger gets `N/A` and -1 for all but the plainest facts.
pub fn report(cluster: &Cluster, call: &Call, app: &App) -> yarn::ApplicationReportProto {
    let visible = cluster.has_app_right(call.user(), AppRight::View, app);
    let shown = |text: Option<String>| Some(text.filter(|_| visible).unwrap_or_else(|| UNAVAILABLE.to_owned()));
    let master = app.attempts.last().and_then(|attempt| attempt.master.as_ref());
    let (time, seconds_left) = app.timeout(cluster.now);
    let expiry = ApplicationTimeoutProto {
        application_timeout_type: LIFETIME,
        expire_time: Some(time),
        remaining_time: Some(seconds_left),
    };
    yarn::ApplicationReportProto {
        application_id: Some(app.id.into()),
        user: Some(app.user.to_string()),
        queue: Some(app.queue.to_string()),
        name: Some(app.name.clone()),
        host: shown(master.map(|master| master.node.host.to_string())),
        rpc_port: Some(-1),
        yarn_application_state: Some(app.state.into()),
        tracking_url: shown(Some(app.tracking_url(&call.web))),
        diagnostics: shown(Some(cluster.diagnostics(app).into_owned())),
        start_time: Some(app.started),
        finish_time: Some(app.finished),
        final_application_status: Some(app.final_status as i32),
        app_resource_usage: Some(encode(&usage(cluster, app, visible))),
        original_tracking_url: shown(None),
        current_application_attempt_id: Some(
            if visible { app.current_attempt() } else { AttemptId { application: app.id, attempt: -1 } }.into(),
        ),
        progress: Some(if visible { app.progress(cluster.now) } else { 0.0 }),
        application_type: Some(app.kind.clone()),
        application_tags: app.tags.clone(),
        log_aggregation_status: visible.then_some(LOG_AGGREGATION_DISABLED),
        unmanaged_application: Some(app.is_unmanaged()),
        priority: Some(yarn::PriorityProto { priority: app.priority }),
        app_node_label_expression: Some(app.label.as_deref().map_or("<Not set>", partition_name).to_owned()),
        am_node_label_expression: app.master.as_ref().map(|master| partition_name(&master.partition).to_owned()),
        app_timeouts: vec![AppTimeoutsMapProto { application_timeout_type: LIFETIME, application_timeout: expiry }],
        launch_time: Some(app.launched),
    }
}

fn usage(cluster: &Cluster, app: &App, visible: bool) -> yarn::ApplicationResourceUsageReportProto {
    let live = visible && !app.has_ended();
    let sized = |size| Some(encode(&resource(cluster, if live { size } else { Size::new(-1, -1) })));
    let count = |count: usize| Some(if live { count as i32 } else { -1 });
    let types = &cluster.settings.types;
    let counts =
        |size| types.amounts(size).map(|(kind, value)| yarn::StringLongMapProto { key: kind.name.clone(), value });
    let reserved = app.reserved().map(|(_, size)| size);
    let (seconds, preempted, percentages) = match visible {
        true => {
            let preempted = app.preemptions.as_ref().map_or(Size::ZERO, |preemptions| preemptions.seconds);
            (app.resource_seconds(cluster.now), preempted, cluster.percentages(app))
        }
        false => Default::default(),
    };
    yarn::ApplicationResourceUsageReportProto {
        num_used_containers: count(app.containers().len()),
        num_reserved_containers: count(reserved.iter().count()),
        used_resources: sized(app.used()),
        reserved_resources: sized(reserved.unwrap_or_default()),
        needed_resources: sized(app.used() + reserved.unwrap_or_default()),
        memory_seconds: Some(seconds.memory()),
        vcore_seconds: Some(seconds.cores()),
        queue_usage_percentage: Some(percentages.of_queue),
        cluster_usage_percentage: Some(percentages.of_cluster),
        preempted_memory_seconds: Some(preempted.memory()),
        preempted_vcore_seconds: Some(preempted.cores()),
        application_resource_usage_map: counts(seconds).collect(),
        application_preempted_resource_usage_map: counts(preempted).collect(),
    }
}

pub fn attempts(cluster: &Cluster, call: &Call) -> Outcome {
    let app = cluster.viewable(call.item::<yarn::ApplicationIdProto>()?.into(), call.user())?;
    Ok(list(app.attempts.iter().map(|attempt| attempt_report(call, app, attempt))))
}

pub fn attempt(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, attempt) = cluster.attempt(call.item::<yarn::ApplicationAttemptIdProto>()?.into(), call.user())?;
    Ok(proto::one(&attempt_report(call, app, attempt)))
}

fn attempt_report(call: &Call, app: &App, attempt: &Attempt) -> yarn::ApplicationAttemptReportProto {
    yarn::ApplicationAttemptReportProto {
        application_attempt_id: Some(attempt.id.into()),
        host: Some(attempt.master.as_ref().map_or(UNAVAILABLE, |master| &master.node.host).to_owned()),
        rpc_port: Some(-1),
        tracking_url: Some(app.tracking_url(&call.web)),
        diagnostics: Some(attempt.diagnostics.clone()),
        yarn_application_attempt_state: Some(attempt.state.into()),
        am_container_id: attempt.master.as_ref().map(|master| master.container.into()),
        original_tracking_url: Some(UNAVAILABLE.to_owned()),
        start_time: Some(attempt.started),
        finish_time: Some(attempt.finished),
    }
}

pub fn containers(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, containers) = cluster.containers(call.item::<yarn::ApplicationAttemptIdProto>()?.into(), call.user())?;
    Ok(list(containers.iter().map(|container| container_report(cluster, app, container))))
}

pub fn container(cluster: &Cluster, call: &Call) -> Outcome {
    let (app, container) = cluster.container(call.item::<yarn::ContainerIdProto>()?.into(), call.user())?;
    Ok(proto::one(&container_report(cluster, app, container)))
}

fn container_report(cluster: &Cluster, app: &App, container: &Container) -> yarn::ContainerReportProto {
    let (id, address) = (container.id, cluster.http_address(container));
    yarn::ContainerReportProto {
        container_id: Some(id.into()),
        resource: Some(resource(cluster, container.size())),
        node_id: Some(node_id(&container.node)),
        priority: Some(yarn::PriorityProto { priority: container.request.priority }),
        creation_time: Some(container.started),
        finish_time: Some(0),
        diagnostics_info: None,
        log_url: Some(app.log_url(&address, id)),
        container_exit_status: Some(0),
        container_state: Some(yarn::ContainerState::Running.into()),
        node_http_address: Some(format!("http://{address}")),
    }
}
