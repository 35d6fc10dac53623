//! The layers that put an answer in its client's format and encoding, and count what that adds to the gateway's memory.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures::TryStreamExt;
use hadoop_common::Caller;
use heddle_runtime::admission::memory::SHORT;
use heddle_runtime::admission::{CallKind, Quota};
use heddle_runtime::overload::Limit;
use heddle_runtime::work;
use http::header::{ACCEPT, ACCEPT_ENCODING};
use http::{Extensions, HeaderMap};
use http_body_util::BodyExt;
use tokio::time::Instant;
use tower_http::CompressionLevel;
use tower_http::compression::{CompressionLayer, Predicate};
use yarn_api::rest::{self, Format, Reply};

use super::identity::caller;
use super::response::XmlRoot;
use super::{Problem, header_text};
use crate::federation::Federation;

/// Writing XML costs about this many times as much as scanning JSON.
const XML_COST: usize = 16;
const ENCODER_BYTES: usize = 400 << 10;

pub struct Renderer {
    federation: Arc<Federation>,
    /// More at once would be no faster, and each takes several times its answer's memory.
    conversions: Quota,
}

/// Among a response's extensions, it says that compressing is worth it, and that there is memory for that.
#[derive(Clone)]
struct Compressible;

pub fn compression() -> CompressionLayer<impl Predicate> {
    let is_marked = |_, _, _: &HeaderMap, extensions: &Extensions| extensions.get::<Compressible>().is_some();
    CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(is_marked)
}

pub fn format(headers: &HeaderMap) -> Format {
    Format::negotiate(header_text(headers, ACCEPT))
}

pub async fn render(State(renderer): State<Arc<Renderer>>, request: Request, next: Next) -> Response {
    // Only the REST API has two formats to choose from by the same rule. An RM's other pages have their own.
    let format = if request.uri().path().contains(rest::API) { format(request.headers()) } else { Format::Json };
    let caller = caller(request.extensions());
    let may_compress = request.headers().contains_key(ACCEPT_ENCODING);
    let response = next.run(request).await;
    if format == Format::Json && response.body().size_hint().lower() <= SHORT as u64 {
        return response;
    }
    let rendered = Box::pin(renderer.render(response, format, may_compress, &caller)).await;
    rendered.unwrap_or_else(|problem| problem.into_answer().respond(format))
}

impl Renderer {
    pub fn new(federation: Arc<Federation>) -> Arc<Self> {
        let conversions = Quota::new(Limit::XmlConversions, 2 * available_parallelism().map_or(1, NonZero::get));
        Arc::new(Self { federation, conversions })
    }

    async fn render(
        &self,
        response: Response,
        format: Format,
        may_compress: bool,
        caller: &Caller,
    ) -> Result<Response, Problem> {
        let (mut head, body) = response.into_parts();
        let mut body = pieces(body).await;
        if format == Format::Xml {
            let reply = Reply { status: head.status, body, xml_root: head.extensions.get().map(|XmlRoot(root)| *root) };
            let (converted, xml) = self.convert(reply, caller).await?.into_parts();
            head.headers.extend(converted.headers);
            body = xml;
        }
        // Slices of a member's answer are counted already, however many clients share them.
        for piece in body.pieces_mut().filter(|piece| piece.len() > SHORT && piece.is_unique()) {
            *piece = self.federation.memory.for_answer(caller).of(piece.len())?.attach(std::mem::take(piece));
        }
        // A short answer leaves in one burst of packets either way.
        let encoder = (body.size() > SHORT && self.federation.config().http.gzip)
            .then(|| self.federation.memory.for_answer(caller).of(if may_compress { ENCODER_BYTES } else { 0 }).ok());
        let Some(encoder) = encoder.flatten() else { return Ok(Response::from_parts(head, Body::new(body))) };
        head.extensions.insert(Compressible);
        Ok(Response::from_parts(head, Body::new(body.inspect_frame(move |_| _ = &encoder))))
    }

    async fn convert(&self, reply: Reply, caller: &Caller) -> Result<http::Response<rest::Body>, Problem> {
        let size = reply.body.size();
        if size <= SHORT {
            return Ok(reply.into_response(Format::Xml));
        }
        let deadline = Instant::now() + self.federation.config().limits.answer_timeout;
        let turn = self.conversions.take_by(deadline, caller, CallKind::Read).await;
        let turn =
            turn.ok_or_else(|| Problem::unavailable("too many answers are being turned into XML; JSON costs less"))?;
        // The turn lasts as long as the work, which goes on if the client leaves.
        Ok(work::offload_if_large(XML_COST * size, move || (reply.into_response(Format::Xml), turn).0).await)
    }
}

/// A handler's body is in memory, so this neither waits nor copies.
pub async fn pieces(body: Body) -> rest::Body {
    body.into_data_stream().try_collect::<Vec<_>>().await.unwrap_or_default().into_iter().collect()
}
