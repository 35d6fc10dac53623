//! Points a report's tracking URL at another server that has the same pages as its RM.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::json::{Json, Reader};

const KEY: &str = "\"trackingUrl\"";
/// A job's own page, and the RM's page for a job that has none.
const PAGES: [&str; 2] = ["/proxy/application_", "/cluster/app/application_"];

/// `None` for a URL that is not the RM's, as an unmanaged master's is.
pub fn at(server: &str, url: &str) -> Option<String> {
    Some([server, &url[page_in(url.as_bytes())?..]].concat())
}

fn page_in(url: &[u8]) -> Option<usize> {
    let is_page = |start: &usize| PAGES.iter().any(|page| url[*start..].starts_with(page.as_bytes()));
    memchr::memchr_iter(b'/', url).find(is_page)
}

/// The same for each report in a JSON document, in place: a second buffer would cost more than the rest of a list's
/// merge. Spaces follow a URL that has become shorter, so that all text moves one way.
pub fn in_json(server: &str, document: &mut Vec<u8>) {
    let changes = changes(server, document);
    let mut end = document.len();
    let mut shift: usize = changes.iter().map(|(old, new)| new.len().saturating_sub(old.len())).sum();
    document.reserve_exact(shift);
    document.resize(end + shift, b' ');
    for (old, new) in changes.into_iter().rev() {
        if shift > 0 {
            document.copy_within(old.end..end, old.end + shift);
        }
        let new_end = old.end + shift;
        shift -= new.len().saturating_sub(old.len());
        let (url, rest) = document[old.start + shift..new_end].split_at_mut(new.len());
        url.copy_from_slice(new.as_bytes());
        rest.fill(b' ');
        end = old.start;
    }
}

/// Within a string, every quote has a backslash before it, so no text of a job's can pass for the key.
fn changes(server: &str, document: &[u8]) -> Vec<(Range<usize>, String)> {
    let mut last_end = 0;
    let change = |key: usize| {
        let value = document[key + KEY.len()..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
        let start =
            Some(document.len() - value.len()).filter(|start| *start >= last_end && value.starts_with(b"\""))?;
        let end = start + memchr::memchr(b'"', &value[1..])? + 2;
        let url = Reader::document(str::from_utf8(&document[start..end]).ok()?, Reader::string).ok()?;
        let mut new = String::with_capacity(server.len() + end - start);
        Json::from(at(server, &url)?).write(&mut new);
        last_end = end;
        Some((start..end, new))
    };
    Finder::new(KEY).find_iter(document).filter_map(change).collect()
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
            for server in ["//gw", "//a-gateway-with-a-longer-name"] {
                let twice = |fields: &str| format!("[{{{fields}}},{{{fields}}}]");
                let mut document = twice(before).into_bytes();

                in_json(server, &mut document);

                let expected = twice(after.unwrap_or(before)).replace("//gw", server);
                assert_eq!(String::from_utf8(document).unwrap().replace(' ', ""), expected.replace(' ', ""));
            }
        }
    }
}
