//! `/conf`: the settings in force. Clients find the RPC addresses here.

use http::StatusCode;
use http::header::ACCEPT;
use yarn_api::Property;
use yarn_api::rest::{Format, Shape};

use super::{Request, Response, pages, respond};
use crate::cluster::Cluster;
use crate::document::{each, object};

const SENSITIVE: [&str; 5] = ["password", "secret", "credential", "token", ".key"];

fn value(property: &Property) -> &str {
    let name = property.name.to_lowercase();
    if SENSITIVE.iter().any(|word| name.contains(word)) { "******" } else { &property.value }
}

/// Unlike the REST API, this gives XML unless JSON is asked for.
pub fn answer(cluster: &Cluster, request: &Request) -> Response {
    let name = request.query.get("name");
    let properties: Vec<_> = cluster.properties.iter().filter(|p| name.is_none_or(|name| p.name == name)).collect();
    if let Some(name) = name.filter(|_| properties.is_empty()) {
        return pages::not_found(&format!("Property {name}"));
    }
    if !request.header(ACCEPT).contains("json") {
        let listed =
            each(properties, |p| object! { "name": &p.name, "value": value(p), "final": false, "source": &p.file });
        let reply = Shape::Bare("configuration").close(object! { "property": listed });
        return reply.into_response(Format::Xml).map(axum::body::Body::new);
    }
    let mut listed =
        each(properties, |p| object! { "key": &p.name, "value": value(p), "isFinal": false, "resource": &p.file });
    let document = if name.is_some() {
        object! { "property": listed.pop() }
    } else {
        object! { "properties": listed }
    };
    respond(StatusCode::OK, Format::Json.content_type(), document.to_string())
}
