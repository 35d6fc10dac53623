//! The dashboard's files, which are part of the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use http::{HeaderMap, StatusCode};
use sha2::{Digest, Sha256};

use super::HEADERS;

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../dashboard/", $name)))),*] };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = embed![
    "icon.svg", "styles/base.css", "styles/frame.css", "styles/parts.css", "styles/tables.css", "styles/pages.css",
    "main.js", "routes.js", "address.js", "api.js", "store.js", "dom.js", "format.js", "frame.js", "keys.js",
    "dialogs.js", "session.js", "parts.js", "table.js", "listing.js", "chart.js", "decision.js",
    "pages/overview.js", "pages/member.js", "pages/applications.js", "pages/application.js", "pages/attempts.js",
    "pages/queues.js", "pages/queue.js", "pages/nodes.js", "pages/labels.js", "pages/reservations.js",
    "pages/profiles.js", "pages/routing.js", "pages/setup.js", "pages/audit.js", "pages/history.js",
    "pages/explain.js", "pages/orders.js", "pages/partitions.js", "pages/shares.js", "pages/pool.js",
    "pages/spanning.js",
];

/// It names every module, so that a browser asks for all at once, and not import by import.
pub static INDEX: LazyLock<String> = LazyLock::new(|| {
    let modules = FILES.iter().filter(|(name, _)| name.ends_with(".js"));
    let links: String =
        modules.flat_map(|(name, _)| [r#"<link rel="modulepreload" href="/cluster/assets/"#, name, r#"">"#]).collect();
    include_str!("../../dashboard/index.html").replacen("<!-- modules -->", &links, 1)
});

/// One for all files, since they change together.
static TAG: LazyLock<String> = LazyLock::new(|| {
    let digest = FILES.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text)).finalize();
    format!("W/\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(&digest[..12]))
});

pub async fn serve(Path(file): Path<String>, request: HeaderMap) -> Response {
    let Some((name, text)) = FILES.iter().find(|(name, _)| *name == file) else {
        return (StatusCode::NOT_FOUND, "the dashboard has no such file\n").into_response();
    };
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    let headers = [(CONTENT_TYPE, media_type), (ETAG, TAG.as_str())];
    if request.get(IF_NONE_MATCH).and_then(|known| known.to_str().ok()).is_some_and(|known| known.contains(&*TAG)) {
        return (StatusCode::NOT_MODIFIED, HEADERS, headers).into_response();
    }
    (HEADERS, headers, *text).into_response()
}
