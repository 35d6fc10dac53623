//! The routes of an RM's REST API. Each is served for all members, and below `/clusters/NAME` for one.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, get, post, put};
use http::{Method, StatusCode};
use tower::ServiceBuilder;
use yarn_api::rest::Shape::{Bare, LatelyWrapped, Untyped, Wrapped};
use yarn_api::rest::{API, Reply};

use super::cache::{self, Cache};
use super::call::{Api, WithDocument};
use super::documents::{self, MergedRoute};
use super::render::{self, Renderer};
use super::{
    applications, cluster, conf, containers, info, jmx, labels, limits, nodes, reservations, scheduler, tokens,
};
use crate::federation::{Action, Answer, Federation};
use crate::protocol::rest::Endpoint;
use crate::security::own_login;

/// What comes before the path of a call to one member.
pub const ONE_CLUSTER: &str = "/clusters/{cluster}";

const STATE: Endpoint = Endpoint::of(Bare("appstate"));
const QUEUE: Endpoint = Endpoint::of(Bare("appqueue"));
const PRIORITY: Endpoint = Endpoint::of(Bare("applicationpriority"));
const TIMEOUT: Endpoint = Endpoint::of(Wrapped("timeout"));
const CONFIGURATION: Endpoint = Endpoint::of(Bare("configuration"));
/// For the routes that answer with nothing, or with plain text.
const PLAIN: Endpoint = Endpoint::of(Bare("response"));

type Route = (&'static str, MethodRouter<Arc<Api>>);

pub fn api(federation: Arc<Federation>) -> Router {
    let mut router = Router::new();
    for (path, methods) in [of_applications(), of_totals(), of_nodes(), of_one_cluster()].concat() {
        for (before, after) in [("", ""), ("", "/"), (ONE_CLUSTER, ""), (ONE_CLUSTER, "/")] {
            router = router.route(&format!("{before}{API}{path}{after}"), methods.clone());
        }
    }
    router = router
        .route("/jmx", get(jmx::merged))
        .route("/conf", get(conf::for_clients))
        .route(&format!("{ONE_CLUSTER}/jmx"), get(jmx::of_member))
        .route(&format!("{ONE_CLUSTER}/conf"), get(conf::of_member));
    let layers = ServiceBuilder::new()
        .layer(render::compression())
        .layer(from_fn_with_state(federation.clone(), limits::admit))
        .layer(from_fn_with_state(Renderer::new(federation.clone()), render::render))
        .layer(from_fn_with_state(Cache::new(federation.clone()), cache::serve))
        // `admit` has read the body, within limits of its own.
        .layer(DefaultBodyLimit::disable());
    let login = own_login().unwrap_or_else(|| "heddle".into());
    let api = Api { federation, scheduler: scheduler::SchedulerReader::default(), login };
    router.method_not_allowed_fallback(other_method).layer(layers).with_state(Arc::new(api))
}

fn of_applications() -> Vec<Route> {
    let read = |endpoint| get(move |call, id| applications::read_below(call, id, endpoint));
    let change = |action, endpoint| move |id, call| applications::change(id, call, action, endpoint);
    vec![
        ("/apps", get(applications::list).post(applications::submit)),
        ("/apps/new-application", post(applications::new_id)),
        ("/apps/{id}", get(applications::read)),
        (
            "/apps/{id}/state",
            get(|call, id| applications::read_state(call, id, STATE))
                .put(|id, call| applications::set_state(id, call, STATE)),
        ),
        ("/apps/{id}/queue", read(QUEUE).put(|id, call| applications::move_to_queue(id, call, QUEUE))),
        ("/apps/{id}/priority", read(PRIORITY).put(change(Action::Priority, PRIORITY))),
        ("/apps/{id}/timeout", put(change(Action::Timeout, TIMEOUT))),
        ("/apps/{id}/timeouts", read(Endpoint::of(Wrapped("timeouts")))),
        ("/apps/{id}/timeouts/{type}", read(TIMEOUT)),
        ("/apps/{id}/appattempts", read(Endpoint::of(Wrapped("appAttempts")))),
        ("/apps/{id}/appattempts/{attempt}", read(Endpoint::of(Untyped("appAttempt")).with_broken_json())),
        ("/apps/{id}/appattempts/{attempt}/containers", get(containers::list)),
        ("/apps/{id}/appattempts/{attempt}/containers/{container}", get(containers::read)),
        ("/containers/{id}/signal/{command}", post(|id, call| applications::signal(id, call, PLAIN.optional()))),
        ("/scheduler/app-activities/{id}", get(applications::activities)),
        ("/reservation/list", get(reservations::list)),
        ("/reservation/new-reservation", post(reservations::new_id)),
        ("/reservation/submit", post(reservations::submit)),
        ("/reservation/update", post(reservations::update)),
        ("/reservation/delete", post(reservations::delete)),
        ("/delegation-token", post(tokens::issue).delete(tokens::cancel)),
        ("/delegation-token/expiration", post(tokens::renew)),
    ]
}

fn of_totals() -> Vec<Route> {
    let merged = |merged| get(move |call| documents::read(call, merged));
    vec![
        ("", get(info::cluster)),
        ("/info", get(info::cluster)),
        ("/userinfo", get(info::user)),
        ("/metrics", get(documents::metrics)),
        ("/scheduler", get(scheduler::read)),
        ("/appstatistics", get(documents::statistics)),
        ("/scheduler-overview", merged(MergedRoute::SCHEDULER_OVERVIEW)),
        ("/queues/{queue}/access", merged(MergedRoute::QUEUE_ACCESS)),
        ("/get-node-labels", merged(MergedRoute::LABELS)),
        ("/get-rm-node-labels", merged(MergedRoute::PARTITIONS)),
        ("/get-node-to-labels", merged(MergedRoute::NODE_TO_LABELS)),
        ("/label-mappings", merged(MergedRoute::LABEL_MAPPINGS)),
    ]
}

fn of_nodes() -> Vec<Route> {
    const RESOURCE: Endpoint = Endpoint::of(Wrapped("resourceInfo")).optional();
    vec![
        ("/nodes", get(nodes::list)),
        ("/nodes/{id}", get(nodes::read)),
        ("/nodes/{id}/get-labels", get(nodes::labels)),
        ("/nodes/{id}/replace-labels", post(|id, call| nodes::change(id, call, PLAIN))),
        ("/nodes/{id}/resource", post(|id, WithDocument(call)| nodes::change(id, call, RESOURCE))),
        ("/replace-node-to-labels", post(labels::replace)),
        ("/scheduler/activities", get(|call| nodes::activities(call, Endpoint::of(LatelyWrapped("activities"))))),
    ]
}

/// These make sense only for one cluster.
fn of_one_cluster() -> Vec<Route> {
    let read = |endpoint| get(move |call| cluster::read(call, endpoint));
    let change = |endpoint| move |call| cluster::change(call, endpoint);
    let change_by_document = |endpoint| move |WithDocument(call)| cluster::change(call, endpoint);
    const BULK_ACTIVITIES: Endpoint = Endpoint::of(Wrapped("bulkActivities")).optional();
    vec![
        ("/add-node-labels", post(change_by_document(PLAIN))),
        ("/remove-node-labels", post(change(PLAIN))),
        ("/scheduler/logs", post(change(PLAIN))),
        ("/scheduler/bulk-activities", get(|call| cluster::send_get(call, BULK_ACTIVITIES))),
        ("/scheduler-conf", read(CONFIGURATION).put(change_by_document(PLAIN))),
        ("/scheduler-conf/validate", post(change_by_document(CONFIGURATION.optional()))),
        ("/scheduler-conf/version", read(Endpoint::of(Untyped("configversion")).optional())),
        ("/scheduler-conf/format", get(cluster::format_scheduler_conf)),
    ]
}

/// Hadoop's Java client logs in with `OPTIONS`.
async fn other_method(method: Method) -> Answer<Reply> {
    Answer::local(match method {
        Method::OPTIONS => Reply::ok(""),
        _ => {
            Reply::declined(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {:.20}", method.as_str()))
        }
    })
}
