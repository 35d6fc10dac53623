//! The HTTP server: reads a request, finds who calls and which route, and lets the faults have their say.

mod api;
mod identity;
mod jmx;
mod pages;
mod request;
mod settings;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use http::header::{CONTENT_TYPE, LOCATION, REFRESH};
use http::{HeaderName, HeaderValue, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use yarn_api::rest::Reply;
use yarn_api::xml::escape;

pub use self::request::Request;
use super::faults::{InjectedFailure, Kind};
use super::port::ConnectionHandler;
use super::{Shared, control};

/// How long a connection may wait for the head of its next request.
const IDLE: Duration = Duration::from_secs(60);

pub type Response = http::Response<Body>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listener {
    Public,
    /// Serves `/sim/…` and all the rest, and no fault touches it.
    Control,
}

pub(super) fn connection_handler(shared: &Arc<Shared>, listener: Listener) -> ConnectionHandler {
    let shared = shared.clone();
    Arc::new(move |stream, _| {
        let shared = shared.clone();
        let service = hyper::service::service_fn(move |request| serve(shared.clone(), listener, request));
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE);
        builder.serve_connection(TokioIo::new(stream), service).map(drop).boxed()
    })
}

/// An error closes the connection without a reply.
async fn serve(shared: Arc<Shared>, listener: Listener, request: http::Request<Incoming>) -> io::Result<Response> {
    let request = match Request::read(request).await {
        Ok(request) => request,
        Err(refusal) => return Ok(refusal),
    };
    if listener == Listener::Control {
        return Ok(match request.path().as_slice() {
            ["sim", rest @ ..] => control::answer(&shared, &request, rest).await,
            _ => answer(&shared, &request, false),
        });
    }
    let (effect, format, server) = (api::effect(&request), request.format(), shared.clone());
    let call = move || answer(&server, &request, server.faults.status().current.fault == Kind::Standby);
    match shared.faults.run(effect, call).await {
        Ok(response) => Ok(response),
        Err(InjectedFailure::HangUp) => Err(io::ErrorKind::ConnectionAborted.into()),
        Err(InjectedFailure::ServerError) => {
            Ok(Reply::error(StatusCode::INTERNAL_SERVER_ERROR, &InjectedFailure::exception())
                .into_response(format)
                .map(Body::new))
        }
    }
}

fn answer(shared: &Arc<Shared>, request: &Request, standby: bool) -> Response {
    let (caller, cookie) = identity::identify(request, shared.clock.now());
    let allowed = shared.cluster().check_proxy(&caller);
    let mut response = match (allowed, request.path().as_slice()) {
        (Err(refusal), _) => request.reply(Reply::error(StatusCode::FORBIDDEN, &refusal.into())),
        (_, ["jmx"]) => jmx::answer(&shared.cluster(), request, standby),
        (_, ["conf"]) => settings::answer(&shared.cluster(), request),
        (_, ["isActive"]) if standby => text(StatusCode::METHOD_NOT_ALLOWED, "I am not Active!"),
        (_, ["isActive"]) => text(StatusCode::OK, "I am Active!"),
        _ if standby && request.uri.path() != "/ws/v1/cluster/info" => redirect_to_active(shared, request),
        (_, ["ws", "v1", "cluster", route @ ..]) => api::answer(shared, request, route, caller.user(), standby),
        (_, path) => pages::answer(&shared.cluster(), request, path, caller.user()),
    };
    response.headers_mut().extend(cookie.map(|cookie| (http::header::SET_COOKIE, cookie)));
    response
}

fn redirect_to_active(shared: &Shared, request: &Request) -> Response {
    let target = request.uri.path_and_query().map_or("/", |target| target.as_str());
    let (header, value, message) = match shared.faults.status().current.active {
        Some(active) => {
            let message = format!("This is standby RM. The redirect url is: {}\n", escape(target));
            (LOCATION, format!("{}{target}", active.trim_end_matches('/')), message)
        }
        None => {
            let message = "Can not find any active RM. Will retry in next 4 seconds.\n";
            (REFRESH, format!("4;url=http://{}{target}", shared.web), message.to_owned())
        }
    };
    with_header(text(StatusCode::TEMPORARY_REDIRECT, message), header, &value)
}

pub fn respond(status: StatusCode, content_type: &str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    with_header(response, CONTENT_TYPE, content_type)
}

pub fn text(status: StatusCode, body: impl Into<Body>) -> Response {
    respond(status, "text/plain;charset=utf-8", body)
}

fn with_header(mut response: Response, name: HeaderName, value: &str) -> Response {
    response.headers_mut().extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
    response
}
