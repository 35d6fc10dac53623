//! What surrounds every HTTP request: its id, and the template under which it is counted.

use std::net::SocketAddr;

use http::{HeaderName, Request, Response};
use yarn_api::rest::API;

use crate::telemetry::{HttpExchange, RequestId, RouteTemplate};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const UNKNOWN: &str = "other";

macro_rules! below_api {
    ($($route:literal)*) => { &[$(($route.as_bytes(), concat!("/ws/v1/cluster/", $route))),*] };
}

/// The first that fits counts. Polls come early, and a literal before a variable in its place.
const API_ROUTES: &[(&[u8], &str)] = below_api![
    "apps/new-application" "apps/{id}" "apps/{id}/state" "apps" "metrics" "info" "scheduler" "nodes"
    "apps/{id}/queue" "apps/{id}/priority" "apps/{id}/timeout" "apps/{id}/timeouts" "apps/{id}/timeouts/{type}"
    "apps/{id}/appattempts" "apps/{id}/appattempts/{attempt}" "apps/{id}/appattempts/{attempt}/containers"
    "apps/{id}/appattempts/{attempt}/containers/{container}" "containers/{id}/signal/{command}"
    "appstatistics" "userinfo" "queues/{queue}/access"
    "nodes/{id}" "nodes/{id}/get-labels" "nodes/{id}/replace-labels" "nodes/{id}/resource"
    "get-node-labels" "get-rm-node-labels" "get-node-to-labels" "label-mappings"
    "add-node-labels" "remove-node-labels" "replace-node-to-labels"
    "reservation/list" "reservation/new-reservation" "reservation/submit" "reservation/update" "reservation/delete"
    "scheduler-overview" "scheduler/activities" "scheduler/bulk-activities" "scheduler/app-activities/{id}"
    "scheduler/logs" "scheduler-conf" "scheduler-conf/version" "scheduler-conf/format" "scheduler-conf/validate"
    "delegation-token" "delegation-token/expiration"
];

/// Runs `handle`, which may name a better template in its response's extensions.
pub fn respond<In, Out, E, Handling: Future<Output = Result<Response<Out>, E>>>(
    request: Request<In>,
    peer: SocketAddr,
    handle: impl FnOnce(Request<In>) -> Handling,
) -> impl Future<Output = Result<Response<Out>, E>> {
    let id = RequestId::of_header(request.headers().get(REQUEST_ID));
    let header = id.to_header();
    id.scope(async move {
        let path = request.uri().path();
        let mut exchange = HttpExchange::begin(request.method(), template(path), path, peer);
        let mut response = handle(request).await?;
        exchange.status = response.status().as_u16();
        if let Some(RouteTemplate(route)) = response.extensions().get() {
            exchange.route = route;
        }
        if let Some(header) = header {
            response.headers_mut().insert(REQUEST_ID, header);
        }
        Ok(response)
    })
}

/// A call to one named member counts under the route that it has for all.
fn template(path: &str) -> &'static str {
    let below_member = path.strip_prefix("/clusters/").and_then(|rest| Some(&rest[rest.find('/')?..]));
    let path = below_member.unwrap_or(path);
    let Some(route) = path.strip_prefix(API) else {
        return match path.split('/').nth(1) {
            Some("proxy") => "/proxy/*",
            Some("cluster" | "") => "/cluster/*",
            Some("isActive") => "/isActive",
            _ => UNKNOWN,
        };
    };
    match route.trim_matches('/').as_bytes() {
        [] => API,
        route => API_ROUTES.iter().find(|(known, _)| fits(known, route)).map_or(UNKNOWN, |(_, template)| template),
    }
}

fn fits(template: &[u8], route: &[u8]) -> bool {
    let is_slash = |byte: &u8| *byte == b'/';
    let mut given = route.split(is_slash);
    template.first() == route.first()
        && template.split(is_slash).all(|wanted| given.next().is_some_and(|it| it == wanted || wanted[0] == b'{'))
        && given.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_template_hides_another() {
        for (_, known) in API_ROUTES {
            assert_eq!(template(&known.replace(['{', '}'], "")), *known);
        }
    }

    #[test]
    fn nothing_of_a_path_gets_into_its_template() {
        let cases = [
            ("/clusters/east/ws/v1/cluster/apps/application_1_0001/", "/ws/v1/cluster/apps/{id}"),
            ("/ws/v1/cluster/", API),
            ("/ws/v1/cluster/apps/application_1_0001/bob", UNKNOWN),
            ("/proxy/application_1_0001/jobs", "/proxy/*"),
            ("/cluster/app/application_1_0001", "/cluster/*"),
            ("/clusters/", UNKNOWN),
            ("*", UNKNOWN),
        ];

        assert_eq!(cases.map(|(path, _)| (path, template(path))), cases);
    }
}
