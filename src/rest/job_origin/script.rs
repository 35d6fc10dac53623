//! The script that a sandboxed page starts with. There, `localStorage` and `document.cookie` throw, which stops the
//! scripts that draw Spark's graphs, so it gets substitutes. And its fetches from the gateway get the page's key.

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::StatusCode;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, UPGRADE_INSECURE_REQUESTS};

use crate::rest::header_text;

/// It is short, since a browser looks for a page's `<meta charset>` only in the first kilobyte.
const SCRIPT: &str = "<script>{\
    for(const name of['localStorage','sessionStorage']){\
        const items=new Map;\
        Object.defineProperty(window,name,{value:{\
            getItem:key=>items.get(key)??null,\
            setItem(key,value){items.set(key,`${value}`)},\
            removeItem(key){items.delete(key)},\
            clear(){items.clear()}\
        }})\
    }\
    Object.defineProperty(document,'cookie',{get:()=>'',set(){}});\
    const key=['Heddle-Page-Key','KEY'],own=url=>new URL(url,location).host==location.host,\
        xhr=XMLHttpRequest.prototype,{open}=xhr,get=fetch;\
    xhr.open=function(...a){open.apply(this,a);own(a[1])&&this.setRequestHeader(...key)};\
    fetch=async(...a)=>{const r=new Request(...a);own(r.url)&&r.headers.set(...key);return get(r)}\
    }</script>";
/// How far into a page its doctype is looked for.
const START: usize = 1024;

/// Whether a browser opens the page itself. Then the master is asked not to compress it.
pub fn prepare(request: &mut Request) -> bool {
    // Unlike `Sec-Fetch-Dest`, browsers send this over plain HTTP too.
    let is_navigation = request.headers().contains_key(UPGRADE_INSECURE_REQUESTS);
    if is_navigation {
        request.headers_mut().remove(ACCEPT_ENCODING);
    }
    is_navigation
}

pub async fn add_to(response: Response, key: &str) -> Response {
    let is_html = header_text(response.headers(), CONTENT_TYPE).starts_with("text/html");
    if !is_html || response.status() != StatusCode::OK || response.headers().contains_key(CONTENT_ENCODING) {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let (mut rest, mut start, mut error) = (body.into_data_stream().fuse(), Vec::new(), None);
    while start.len() < START
        && error.is_none()
        && let Some(chunk) = rest.next().await
    {
        error = chunk.map(|chunk| start.extend_from_slice(&chunk)).err();
    }
    let place = place_in(&start);
    start.splice(place..place, SCRIPT.replace("KEY", key).into_bytes());
    head.headers.remove(CONTENT_LENGTH);
    let start = stream::iter([Ok(Bytes::from(start))].into_iter().chain(error.map(Err)));
    Response::from_parts(head, Body::from_stream(start.chain(rest)))
}

/// Before the page's own scripts, but after its byte order mark and doctype, which count only at the start.
fn place_in(page: &[u8]) -> usize {
    const DOCTYPE: &[u8] = b"<!doctype";
    const BOM: &[u8] = "\u{feff}".as_bytes();
    let doctype = page.windows(DOCTYPE.len()).take(START).position(|text| text.eq_ignore_ascii_case(DOCTYPE));
    let after_doctype = doctype.and_then(|start| Some(start + memchr::memchr(b'>', &page[start..])? + 1));
    after_doctype.unwrap_or(if page.starts_with(BOM) { BOM.len() } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_script_comes_after_the_doctype_and_only_in_html() {
        let long = "x".repeat(2 * START);
        for (media_type, before, after) in [
            ("text/html;charset=utf-8", "\n<!DOCTYPE html>", Some(long.as_str())),
            ("text/html", "\u{feff}", Some("<p>")),
            ("text/html", "", Some("<!doctype")),
            ("text/plain", "<!doctype html>", None),
        ] {
            let bytes = [before, after.unwrap_or_default()].concat().into_bytes();
            let body = Body::from_stream(stream::iter(bytes).map(|byte| Ok::<_, std::io::Error>(vec![byte])));
            let response = Response::builder().header(CONTENT_TYPE, media_type).body(body).unwrap();

            let page = axum::body::to_bytes(add_to(response, "KEY").await.into_body(), usize::MAX).await.unwrap();

            assert_eq!(page, after.map_or(before.to_owned(), |after| [before, SCRIPT, after].concat()));
        }
    }
}
