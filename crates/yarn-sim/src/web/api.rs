//! Carries a request to its REST route, and the answer back in the client's format.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use http::StatusCode;
use http::header::{ALLOW, CONTENT_TYPE, HOST, LOCATION};
use yarn_api::json::Json;
use yarn_api::rest::{API, Format, Reply};
use yarn_api::xml::{self, DECLARATION};

use super::{Request, Response, pages, respond, with_header};
use crate::Shared;
use crate::document::object;
use crate::faults::Effect;
use crate::rest::call::{Answer, Call, Pages, unreadable};
use crate::rest::{Handler, ROUTES, matching};

pub fn effect(request: &Request) -> Effect {
    let path = request.path();
    let mut routes = matching(ROUTES, path.strip_prefix(&["ws", "v1", "cluster"]).unwrap_or_default());
    let writes = routes.any(|(method, handler, _)| method == request.method() && matches!(handler, Handler::Change(_)));
    if writes { Effect::Write } else { Effect::Read }
}

pub fn answer(shared: &Arc<Shared>, request: &Request, path: &[&str], user: &str, standby: bool) -> Response {
    let Some((_, handler, arguments)) = matching(ROUTES, path).find(|(method, ..)| *method == request.method()) else {
        let methods: Vec<_> = matching(ROUTES, path).map(|(method, ..)| method).collect();
        return match request.method() {
            _ if methods.is_empty() => pages::not_found(request.uri.path()),
            "OPTIONS" => with_header(request.reply(Reply::ok("")), ALLOW, &format!("OPTIONS,{}", methods.join(","))),
            _ => request.reply(unsupported()),
        };
    };
    let outcome = body(request).and_then(|body| {
        let call = Call { user, arguments, query: &request.query, body, web: &shared.web, standby };
        match handler {
            Handler::Read(read) => read(&shared.cluster(), &call),
            Handler::Change(change) | Handler::Issue(change) => shared.change(|cluster| change(cluster, &call)),
        }
    });
    match outcome {
        Ok(Answer::Whole(reply)) | Err(reply) => request.reply(reply),
        Ok(Answer::Accepted(reply, route)) => {
            let host = Some(request.header(HOST)).filter(|host| !host.is_empty()).unwrap_or(&shared.web);
            let response = request.reply(Reply { status: StatusCode::ACCEPTED, ..reply });
            with_header(response, LOCATION, &format!("http://{host}{API}/{route}"))
        }
        Ok(Answer::List(names, pages)) => stream(shared.clone(), names, pages, request.format()),
    }
}

/// Hadoop 3.4 answers a wrong method or content type with 503.
fn unsupported() -> Reply {
    let exception =
        object! { "exception": "WebApplicationException", "javaClassName": "javax.ws.rs.WebApplicationException" };
    Reply::new(StatusCode::SERVICE_UNAVAILABLE, object! { "RemoteException": exception }.to_string())
}

fn body(request: &Request) -> Result<Json<'_>, Reply> {
    let kind = request.header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    match kind.as_str() {
        _ if request.body.trim().is_empty() => Ok(Json::Null),
        "application/json" => Json::parse(&request.body).map_err(unreadable),
        "application/xml" | "text/xml" => {
            let document = xml::to_json(&request.body).map_err(unreadable)?;
            Ok(document.fields().first().map(|(_, content)| content.clone()).unwrap_or_default())
        }
        "application/x-www-form-urlencoded" if request.uri.path().ends_with("/logs") => {
            let fields = form_urlencoded::parse(request.body.as_bytes());
            Ok(Json::Object(fields.map(|(key, value)| (key, Json::String(value))).collect()))
        }
        _ => Err(unsupported()),
    }
}

/// Renders a page at a time, as the client takes them.
fn stream(shared: Arc<Shared>, [list, item]: [&'static str; 2], mut pages: Pages, format: Format) -> Response {
    let [empty, open, separator, close] = match format {
        Format::Json => {
            [format!(r#"{{"{list}":{{}}}}"#), format!(r#"{{"{list}":{{"{item}":["#), ",".into(), "]}}".into()]
        }
        Format::Xml => {
            [format!("{DECLARATION}<{list}/>"), format!("{DECLARATION}<{list}>"), String::new(), format!("</{list}>")]
        }
    };
    let (mut begun, mut ends) = (false, Some((empty, close)));
    let chunks = std::iter::from_fn(move || {
        let Some(page) = pages(&shared.cluster()) else {
            return ends.take().map(|(empty, close)| if begun { close } else { empty });
        };
        let mut chunk = String::new();
        for element in page {
            chunk.push_str(if std::mem::replace(&mut begun, true) { &separator } else { &open });
            match format {
                Format::Json => element.write(&mut chunk),
                Format::Xml => {
                    let document = xml::from_json(&element.to_string(), Some(item)).unwrap_or_default();
                    chunk.push_str(document.strip_prefix(DECLARATION).unwrap_or(&document));
                }
            }
        }
        Some(chunk)
    });
    let body = Body::from_stream(futures::stream::iter(chunks.map(Ok::<_, Infallible>)));
    respond(StatusCode::OK, format.content_type(), body)
}
