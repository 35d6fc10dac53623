//! A member's answer, through the JSON reader, the list scanner and the derivation of XML.

use std::borrow::Cow;
use std::fmt::Debug;

use bytes::Bytes;
use quick_xml::events::Event;
use serde::de::IgnoredAny;
use serde_json::Value;
use yarn_api::json::{Json, Reader};
use yarn_api::rest::{Element, list};
use yarn_api::{App, Node, Record, xml};

use super::is_too_deep;

pub fn check(input: &[u8]) {
    let text = str::from_utf8(input).ok();
    let tree = text.and_then(agrees_with_serde);
    scans_what_the_tree_holds::<App>(input, tree.as_ref());
    scans_what_the_tree_holds::<Node>(input, tree.as_ref());
    let Some(text) = text else { return };
    assert_eq!(Reader::document(text, Reader::skip).is_ok(), tree.is_some(), "skipping and reading disagree");
    match xml::from_json(text, Some("root")) {
        Ok(derived) => is_well_formed(&derived),
        Err(error) => assert!(tree.is_none(), "no XML can be derived: {error}"),
    }
}

fn agrees_with_serde(text: &str) -> Option<Json<'_>> {
    let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
    let tree = match Json::parse(text) {
        Ok(tree) => tree,
        Err(error) => {
            assert!(!is_json(text) || is_too_deep(&error), "valid JSON is refused: {error}");
            return None;
        }
    };
    // The one leniency: a string may hold a control character unescaped.
    assert!(is_json(&text.replace(|letter| letter < ' ', " ")), "what is no JSON is accepted");

    let written = tree.to_string();
    assert_eq!(Json::parse(&written).as_ref(), Ok(&tree), "writing changes the tree");
    if let Ok(theirs) = serde_json::from_str::<Value>(text) {
        assert_eq!(serde_json::from_str::<Value>(&written).ok(), Some(theirs));
    }
    Some(tree)
}

fn scans_what_the_tree_holds<E: Element + Debug>(input: &[u8], tree: Option<&Json>) {
    let records = match list::scan::<E>(Bytes::copy_from_slice(input)) {
        Ok(records) => records,
        Err(error) => return assert!(tree.is_none() || error.to_string().contains("not the expected"), "{error}"),
    };
    let expected = elements(tree.expect("the scanner accepts what the reader refuses"), &E::KEYS);
    let scanned: Vec<_> = records.iter().map(Record::json).collect();
    assert_eq!(Vec::from_iter(&scanned), expected);
    for (Record { facts, .. }, element) in records.iter().zip(&scanned) {
        let (text, mut plainly) = (element.to_string(), E::default());
        let field =
            |reader: &mut Reader, key: Cow<str>| if plainly.read_field(&key, reader)? { Ok(()) } else { reader.skip() };
        let read = Reader::document(&text, |reader| reader.object(field));
        assert_eq!((format!("{facts:?}"), Ok(())), (format!("{plainly:?}"), read));
    }

    // Without every third element, some neighbours are written as one slice and some apart.
    let kept = (0..scanned.len()).filter(|index| index % 3 != 2);
    let written = list::write(kept.clone().map(|index| &records[index])).to_bytes();
    match Json::parse(&String::from_utf8_lossy(&written)) {
        Ok(again) => assert_eq!(elements(&again, &E::KEYS), Vec::from_iter(kept.map(|index| &scanned[index]))),
        Err(error) => assert!(is_too_deep(&error), "the written list is broken: {error}"),
    }
}

/// The objects under `keys`, found in the plainest way.
fn elements<'t, 'a>(tree: &'t Json<'a>, keys: &[&str]) -> Vec<&'t Json<'a>> {
    match (tree, keys) {
        (Json::Array(items), _) => items.iter().flat_map(|item| elements(item, keys)).collect(),
        (_, [key, rest @ ..]) => tree.list(key).flat_map(|value| elements(value, rest)).collect(),
        (_, []) if tree.fields().is_empty() => Vec::new(),
        (_, []) => vec![tree],
    }
}

fn is_well_formed(document: &str) {
    assert!(document.chars().all(|letter| letter >= ' ' || "\t\n".contains(letter)), "XML has no such character");
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(document), 0);
    loop {
        match reader.read_event().expect("the derived XML is ill-formed") {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Eof => return assert_eq!(depth, 0),
            Event::Decl(_) | Event::Empty(_) | Event::Text(_) | Event::GeneralRef(_) => {}
            markup => panic!("text became {markup:?}"),
        }
    }
}
