//! The body of a write, a Hadoop configuration, or a user's text inside either.

use bytes::Bytes;
use yarn_api::json::Json;
use yarn_api::properties::{Error, Properties};
use yarn_api::rest::Document;
use yarn_api::xml;

use super::is_too_deep;

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(tree) = xml::to_json(&text) {
        assert!(text_length(&tree) <= text.len(), "something was expanded");
        // The first rewriting may mend names and characters. A second has nothing left to change.
        if let Some(once) = rewritten(&tree) {
            assert_eq!(rewritten(&once), Some(once));
        }
    }
    the_chosen_queue_is_read_back(input);
    properties_have_a_place(input);
    text_stays_text(&text);
}

fn text_length(tree: &Json) -> usize {
    match tree {
        Json::Array(items) => items.iter().map(text_length).sum(),
        _ => tree.text().len() + tree.fields().iter().map(|(_, value)| text_length(value)).sum::<usize>(),
    }
}

fn rewritten(tree: &Json) -> Option<Json<'static>> {
    let again = xml::from_json(&tree.to_string(), None).map_err(|error| error.to_string());
    let again = again.and_then(|document| xml::to_json(&document).map_err(|error| error.to_string()));
    again.inspect_err(|error| assert!(is_too_deep(error), "what was written cannot be read: {error}")).ok()
}

fn the_chosen_queue_is_read_back(input: &[u8]) {
    let Ok(document) = Document::new(Bytes::copy_from_slice(input)) else { return };
    let Some(fields) = document.fields("job").ok().filter(|fields| fields.one("queue").is_ok()) else { return };
    let changed = fields.with("queue", "chosen".into()).bare();
    match changed.and_then(|changed| Ok(changed.fields("job")?.one("queue")?.to_owned())) {
        Ok(queue) => assert_eq!(queue, "chosen"),
        Err(error) => assert!(is_too_deep(&error), "{error}"),
    }
}

/// A file named `self` is the same document again, and there is no other to include.
fn load(document: &[u8]) -> Result<Properties, Error> {
    let mut properties = Properties::default();
    properties.add_file("self".as_ref(), &|path| match path.to_str() {
        Some("self") => Ok(document.to_vec()),
        _ => Err(std::io::ErrorKind::NotFound.into()),
    })?;
    Ok(properties)
}

fn properties_have_a_place(input: &[u8]) {
    let lines = 1..=input.split(|byte| *byte == b'\n').count();
    match load(input).and_then(|properties| properties.expanded(&|name| (name == "SET").then(|| "${a}".into()))) {
        Ok(properties) => assert!(properties.iter().all(|found| !found.name.is_empty() && lines.contains(&found.line))),
        Err(Error::Invalid { line, .. }) => assert!(lines.contains(&line), "there is no line {line}"),
        Err(_) => {}
    }
}

fn text_stays_text(text: &str) {
    let is_writable = |letter| matches!(letter, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
    let expected = text.replace(|letter| !is_writable(letter), "\u{fffd}");
    let document = format!("<property><name>n</name><value>{}</value></property>", xml::escape(text));

    let tree = xml::to_json(&document).expect("escaped text is ill-formed");
    assert_eq!(tree.get("property").get("value").text(), expected);
    let properties = load(document.as_bytes()).expect("escaped text is ill-formed");
    assert_eq!(properties.get("n").map_or("", |property| &property.value), expected);
}
