//! The GET routes of the REST API.

use yarn_api::ApplicationId;
use yarn_api::rest::Shape::{Bare, LatelyWrapped, Loose, Wrapped};
use yarn_api::rest::{Request, application_id};

use crate::federation::{Endpoint, Merged, Origin, RestResult, Scope};

pub const APP_STATE: Endpoint = Endpoint::of(Bare("appstate"));
pub const APP_QUEUE: Endpoint = Endpoint::of(Bare("appqueue"));
pub const APP_PRIORITY: Endpoint = Endpoint::of(Bare("applicationpriority"));
pub const APP_TIMEOUT: Endpoint = Endpoint::of(Wrapped("timeout"));
const ACTIVITIES: Endpoint = Endpoint::of(LatelyWrapped("activities"));

/// `None` if there is no such route. The largest reads are boxed, so that a poll need not move their state about.
pub async fn read(scope: &Scope<'_>, origin: &Origin, request: &Request, path: &[&str]) -> Option<RestResult> {
    if let Some(merged) = merged(path) {
        return Some(scope.read_merged(request, merged).await);
    }
    Some(match *path {
        [] | ["info"] => scope.read_info(request).await,
        ["userinfo"] => scope.read_user_info(request).await,
        ["metrics"] => Box::pin(scope.read_metrics(request)).await,
        ["scheduler"] => Box::pin(scope.read_scheduler(request)).await,
        ["reservation", "list"] => scope.read_reservations(request).await,
        ["nodes"] => scope.read_nodes(request).await,
        ["nodes", id] => scope.read_node(request, id).await,
        ["nodes", id, "get-labels"] => Box::pin(scope.read_node_labels(request, id)).await,
        ["apps"] => Box::pin(scope.read_applications(request)).await,
        ["apps", id] => with_id(id, |id| scope.read_application(request, id)).await,
        ["apps", id, ref below @ ..] => {
            let route = below_application(below)?;
            with_id(id, |id| scope.read_below_application(request, id, route)).await
        }
        ["scheduler-conf"] => scope.read_cluster(request, Endpoint::of(Bare("configuration"))).await,
        ["scheduler-conf", "version"] => {
            scope.read_cluster(request, Endpoint::of(Loose("configversion")).optional()).await
        }
        _ => return Box::pin(trigger(scope, origin, request, path)).await,
    })
}

fn merged(path: &[&str]) -> Option<Merged> {
    Some(match path {
        ["appstatistics"] => Merged::STATISTICS,
        ["scheduler-overview"] => Merged::SCHEDULER_OVERVIEW,
        ["queues", _, "access"] => Merged::QUEUE_ACCESS,
        ["get-node-labels"] => Merged::LABELS,
        ["get-rm-node-labels"] => Merged::PARTITIONS,
        ["get-node-to-labels"] => Merged::NODE_TO_LABELS,
        ["label-mappings"] => Merged::LABEL_MAPPINGS,
        _ => return None,
    })
}

fn below_application(path: &[&str]) -> Option<Endpoint> {
    Some(match path {
        ["state"] => APP_STATE,
        ["queue"] => APP_QUEUE,
        ["priority"] => APP_PRIORITY,
        ["timeouts"] => Endpoint::of(Wrapped("timeouts")),
        ["timeouts", _] => APP_TIMEOUT,
        ["appattempts"] => Endpoint::of(Wrapped("appAttempts")),
        ["appattempts", _] => Endpoint::of(Loose("appAttempt")).with_broken_json(),
        ["appattempts", _, "containers"] => Endpoint::of(Loose("containers")),
        ["appattempts", _, "containers", _] => Endpoint::of(Loose("container")),
        _ => return None,
    })
}

/// The GET routes that change something. They are never shared, repeated or cached.
async fn trigger(scope: &Scope<'_>, origin: &Origin, request: &Request, path: &[&str]) -> Option<RestResult> {
    Some(match (path, request.query.get("nodeId")) {
        (["scheduler", "activities"], Some(node)) if node.contains(':') => {
            scope.trigger_node(request, node, ACTIVITIES).await
        }
        (["scheduler", "activities"], _) => scope.trigger_cluster(request, ACTIVITIES).await,
        (["scheduler", "bulk-activities"], _) => {
            scope.trigger_cluster(request, Endpoint::of(Wrapped("bulkActivities")).optional()).await
        }
        (["scheduler", "app-activities", id], _) => {
            let route = Endpoint::of(LatelyWrapped("appActivities"));
            with_id(id, |id| scope.trigger_application_activities(request, id, route)).await
        }
        (["scheduler-conf", "format"], _) => {
            scope.configure_by_get(origin, request, Endpoint::of(Bare("format")).optional()).await
        }
        _ => return None,
    })
}

/// Refuses a malformed id in an RM's words.
pub async fn with_id<Call: Future<Output = RestResult>>(
    text: &str,
    call: impl FnOnce(ApplicationId) -> Call,
) -> RestResult {
    call(application_id(text)?).await
}
