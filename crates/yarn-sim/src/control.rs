//! The routes under `/sim`: what a test or a person does to the cluster from outside.

use std::sync::Arc;

use http::StatusCode;
use yarn_api::json::Json;
use yarn_api::rest::Format;

use super::cluster::all_states;
use super::cluster::node::{NodeId, NodeState};
use super::cluster::tracker::Refresh;
use super::faults::Fault;
use super::web::{Request, Response, respond, text};
use super::{Shared, spec};
use crate::document::{each, object};

const ROUTES: &str = "The routes are: GET, PUT and DELETE /sim/fault; GET /sim/apps; GET /sim/apps/ID/token; POST \
                      /sim/nodes; PUT /sim/nodes/ID/state; POST /sim/containers/ID/preempt; POST \
                      /sim/containers/ID/complete; POST /sim/refresh-nodes; POST /sim/refresh-queues; POST \
                      /sim/restart\n";

type Problem = Box<dyn std::error::Error + Send + Sync>;

pub async fn answer(shared: &Arc<Shared>, request: &Request, path: &[&str]) -> Response {
    let done = |result: Result<(), Problem>| result.map(|()| "{}".to_owned());
    let result = match (request.method(), path) {
        ("GET", ["fault"]) => fault(shared),
        ("PUT", ["fault"]) => set_fault(shared, &request.body).await,
        ("DELETE", ["fault"]) => set_fault(shared, r#"{"fault":"none"}"#).await,
        ("GET", ["apps"]) => Ok(apps(shared)),
        ("GET", ["apps", id, "token"]) => token(shared, id),
        ("POST", ["nodes"]) => done(add_nodes(shared, request.body.trim())),
        ("PUT", ["nodes", id, "state"]) => done(set_node_state(shared, id, request.body.trim())),
        ("POST", ["containers", id, "preempt"]) => done(preempt(shared, id)),
        ("POST", ["containers", id, "complete"]) => done(complete(shared, id, request.body.trim())),
        ("POST", ["restart"]) => done(restart(shared.clone()).await),
        ("POST", ["refresh-nodes"]) => done(refresh_nodes(shared, request)),
        ("POST", ["refresh-queues"]) => done(shared.refresh_queues().map_err(Problem::from)),
        _ => return text(StatusCode::NOT_FOUND, ROUTES),
    };
    match result {
        Ok(json) => respond(StatusCode::OK, Format::Json.content_type(), json),
        Err(problem) => text(StatusCode::BAD_REQUEST, format!("{problem}\n")),
    }
}

fn fault(shared: &Shared) -> Result<String, Problem> {
    Ok(serde_json::to_string(&shared.faults.status())?)
}

async fn set_fault(shared: &Arc<Shared>, body: &str) -> Result<String, Problem> {
    let new: Fault = serde_json::from_str(body)?;
    new.check()?;
    // A client that hangs up must not leave the ports half switched.
    let switching = shared.clone();
    tokio::spawn(async move { switching.set_fault(new).await }).await??;
    fault(shared)
}

async fn restart(shared: Arc<Shared>) -> Result<(), Problem> {
    Ok(tokio::spawn(async move { shared.restart().await }).await??)
}

fn token(shared: &Shared, id: &str) -> Result<String, Problem> {
    Ok(serde_json::to_string(&shared.launch(id.parse()?)?)?)
}

/// Every application, in far fewer bytes than the REST list takes.
fn apps(shared: &Shared) -> String {
    let cluster = shared.cluster();
    let apps = each(cluster.apps(), |app| {
        let (id, state) = (app.id.to_string(), app.state.name());
        object! { "id": id, "state": state, "user": &app.user, "queue": &app.queue, "name": &app.name }
    });
    Json::object([("apps", Json::Array(apps))]).to_string()
}

fn add_nodes(shared: &Shared, line: &str) -> Result<(), Problem> {
    let types = shared.cluster().queues.tree().resource_types.clone();
    let nodes = spec::nodes(line, &types)?;
    Ok(shared.change(|cluster| cluster.add_nodes(&nodes))?)
}

fn set_node_state(shared: &Shared, id: &str, state: &str) -> Result<(), Problem> {
    let states = &all_states::<NodeState>()[1..];
    let state = states.iter().find(|known| known.name().eq_ignore_ascii_case(state));
    let state = *state.ok_or_else(|| format!("the body must be one of {}", each(states, |s| s.name()).join(", ")))?;
    shared.change(|cluster| {
        let known = NodeId::parse(id).filter(|id| cluster.nodes.get(id).is_some());
        cluster.set_node_state(&known.ok_or_else(|| format!("there is no node {id:?}"))?, state);
        Ok(())
    })
}

fn preempt(shared: &Shared, id: &str) -> Result<(), Problem> {
    let id = id.parse()?;
    Ok(shared.change(|cluster| cluster.preempt(id))?)
}

fn complete(shared: &Shared, id: &str, status: &str) -> Result<(), Problem> {
    let (id, status) = (id.parse()?, status.parse().map_err(|_| "the body must be an exit status, such as 0")?);
    Ok(shared.change(|cluster| cluster.complete(id, status))?)
}

fn refresh_nodes(shared: &Shared, request: &Request) -> Result<(), Problem> {
    let refresh = match request.query.all("graceful").next() {
        None => Refresh::Immediate,
        Some("") => Refresh::Graceful(None),
        Some(seconds) => Refresh::Graceful(Some(seconds.parse().map_err(|_| "graceful takes a number of seconds")?)),
    };
    Ok(shared.refresh_nodes(refresh)?)
}
