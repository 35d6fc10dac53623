//! Points a report's tracking URL at another server that has the same pages as its RM.

use memchr::memmem::Finder;

use crate::json::{Json, Reader};

const KEY: &str = "\"trackingUrl\"";
/// A job's own page, and the RM's page for a job that has none.
const PAGES: [&str; 2] = ["/proxy/application_", "/cluster/app/application_"];

/// `None` for a URL that is not the RM's, as an unmanaged master's is.
pub fn at(server: &str, url: &str) -> Option<String> {
    let start = PAGES.iter().find_map(|page| url.find(page))?;
    Some([server, &url[start..]].concat())
}

/// The same for each report in a JSON document, without reading the rest of it. Within a string, every quote has a
/// backslash before it, so no text of a job's can pass for the key.
pub fn in_json(server: &str, document: &[u8]) -> Option<Vec<u8>> {
    let (mut changed, mut copied) = (Vec::new(), 0);
    for key in Finder::new(KEY).find_iter(document) {
        let Some(value) = document[key + KEY.len()..].trim_ascii_start().strip_prefix(b":") else { continue };
        let value = value.trim_ascii_start();
        let start = document.len() - value.len();
        let Some(length) = memchr::memchr_iter(b'"', value).nth(1).filter(|_| value.starts_with(b"\"")) else {
            continue;
        };
        let url = str::from_utf8(&value[..=length]).ok().and_then(|text| Reader::document(text, Reader::string).ok());
        let Some(url) = url.and_then(|url| at(server, &url)).filter(|_| start >= copied) else { continue };
        if copied == 0 {
            changed.reserve(document.len() + document.len() / 16);
        }
        changed.extend_from_slice(&document[copied..start]);
        changed.extend_from_slice(Json::from(url).to_string().as_bytes());
        copied = start + length + 1;
    }
    (copied > 0).then(|| {
        changed.extend_from_slice(&document[copied..]);
        changed
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_rms_own_pages_move() {
        for (before, after) in [
            (
                r#""trackingUrl":"http://rm:1/proxy/application_1_1/""#,
                Some(r#""trackingUrl":"//gw/proxy/application_1_1/""#),
            ),
            (
                r#""trackingUrl" : "http:\/\/rm\/cluster\/app\/application_1_1""#,
                Some(r#""trackingUrl" : "//gw/cluster/app/application_1_1""#),
            ),
            (r#""trackingUrl":"http://driver:4040""#, None),
            (r#""trackingUrl":null,"name":"/proxy/application_1_1""#, None),
            (r#""name":"\"trackingUrl\":\"http://rm/proxy/application_1_1\"""#, None),
            (r#""name":"trackingUrl","user":"/proxy/application_1_1""#, None),
            (r#""trackingUrl":"/proxy/application_1_1\"""#, None),
        ] {
            let twice = |fields: &str| format!("[{{{fields}}},{{{fields}}}]").into_bytes();
            assert_eq!(in_json("//gw", &twice(before)), after.map(twice), "{before}");
        }
    }
}
