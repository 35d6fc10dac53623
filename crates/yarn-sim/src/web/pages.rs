//! The few pages that links in REST answers lead to.

use http::StatusCode;
use http::header::LOCATION;
use yarn_api::xml::escape;

use super::{Request, Response, respond, text, with_header};
use crate::cluster::node::NodeState;
use crate::cluster::queue::ROOT;
use crate::cluster::{App, Cluster};

/// How many applications the front page lists.
const MAX_ROWS: usize = 100;

pub fn answer(cluster: &Cluster, request: &Request, path: &[&str], user: &str) -> Response {
    match path {
        [] => with_header(text(StatusCode::FOUND, ""), LOCATION, "/cluster"),
        ["cluster"] | ["cluster", "apps", ..] => front(cluster),
        ["cluster", "app", id] | ["proxy", "redirect", id, ..] | ["proxy", id, ..] => {
            match id.parse().ok().and_then(|id| cluster.app(id).ok()) {
                Some(app) if cluster.viewable(app.id, user).is_ok() => application(cluster, app),
                Some(_) => page(StatusCode::FORBIDDEN, &format!("{user} may not view {id}"), ""),
                None => not_found(&format!("Application {id}")),
            }
        }
        _ => not_found(request.uri.path()),
    }
}

pub fn not_found(what: &str) -> Response {
    page(StatusCode::NOT_FOUND, &format!("{what} not found"), "")
}

/// `content` is HTML, and `title` is text.
fn page(status: StatusCode, title: &str, content: &str) -> Response {
    let title = escape(title);
    let html = format!("<!DOCTYPE html>\n<meta charset=\"utf-8\"><title>{title}</title><h1>{title}</h1>\n{content}");
    respond(status, "text/html;charset=utf-8", html)
}

fn cells(texts: &[&str]) -> String {
    texts.iter().map(|text| format!("<td>{}</td>", escape(text))).collect()
}

fn front(cluster: &Cluster) -> Response {
    let (apps, nodes) = (cluster.metrics.of(ROOT).own.apps, cluster.nodes.count(NodeState::Running));
    let row = |app: &App| {
        let facts = cells(&[&app.user, &app.name, &app.queue, app.state.name(), app.final_status_name()]);
        format!("<tr><td><a href=\"/cluster/app/{0}\">{0}</a></td>{facts}</tr>\n", app.id)
    };
    let rows: String = cluster.apps().rev().take(MAX_ROWS).map(row).collect();
    let content = format!(
        "<p>{nodes} active nodes; {} applications run and {} wait. No process is \
         launched.</p>\n<table>\n{rows}</table>\n",
        apps.running, apps.pending
    );
    let title = format!("Simulated cluster {}", cluster.settings.cluster_id.as_deref().unwrap_or(""));
    page(StatusCode::OK, &title, &content)
}

fn application(cluster: &Cluster, app: &App) -> Response {
    let facts = [
        ["User", &app.user],
        ["Name", &app.name],
        ["Type", &app.kind],
        ["Queue", &app.queue],
        ["State", app.state.name()],
        ["Final status", app.final_status_name()],
        ["Progress", &format!("{:.0}%", app.progress(cluster.now) * 100.0)],
        ["Containers", &app.containers().len().to_string()],
        ["Diagnostics", &cluster.diagnostics(app)],
    ]
    .map(|fact| format!("<tr>{}</tr>\n", cells(&fact)));
    page(StatusCode::OK, &app.id.to_string(), &format!("<table>\n{}</table>\n", facts.concat()))
}
