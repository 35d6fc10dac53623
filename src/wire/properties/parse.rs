//! One configuration document, as a flat list.

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

pub enum Item {
    Property {
        name: String,
        value: String,
        is_final: bool,
        line: usize,
    },
    /// With an `<xi:fallback>`, `fallback_items` says how many of the following items stand in for a missing file.
    Include {
        href: String,
        line: usize,
        fallback_items: Option<usize>,
    },
}

/// An error is a line and what is wrong there.
pub fn parse(text: &str) -> Result<Vec<Item>, (usize, String)> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut document = Document { line: 1, ..Document::default() };
    let mut counted = 0;
    loop {
        let start = reader.buffer_position();
        let event = reader.read_event();
        let position = if event.is_ok() { start } else { reader.error_position() } as usize;
        let passed = text.as_bytes().get(counted..position).unwrap_or_default();
        document.line += memchr::memchr_iter(b'\n', passed).count();
        counted += passed.len();
        let line = document.line;
        match event.map_err(|error| (line, format!("this is not well-formed XML: {error}")))? {
            Event::Eof => return document.finish().map_err(|problem| (line, problem)),
            event => document.accept(event).map_err(|problem| (line, problem))?,
        }
    }
}

#[derive(Default)]
struct Document {
    items: Vec<Item>,
    line: usize,
    has_root: bool,
    depth: usize,
    /// The text since the last start tag.
    text: String,
    property: Draft,
    /// Where in `items` the includes are that have not ended yet.
    open_includes: Vec<usize>,
}

#[derive(Default)]
struct Draft {
    name: String,
    value: String,
    is_final: bool,
    line: usize,
}

impl Draft {
    fn set(&mut self, field: &str, text: &str) {
        match field {
            "name" => self.name = text.trim().to_owned(),
            "value" => self.value = text.to_owned(),
            "final" => self.is_final = text == "true",
            _ => {}
        }
    }
}

impl Document {
    fn accept(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Start(tag) => self.start(&tag)?,
            Event::End(tag) => self.end(tag.local_name().into_inner()),
            Event::Text(text) => self.text.push_str(&text.xml10_content()),
            Event::CData(text) => self.text.push_str(&text.xml10_content()),
            Event::GeneralRef(reference) => self.push_reference(&reference)?,
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, tag: &BytesStart) -> Result<(), String> {
        let name = tag.local_name().into_inner();
        if self.depth == 0 && self.has_root {
            return Err(format!("<{name}> comes after the end of the document"));
        }
        // Hadoop lets an included file be a bare property.
        if self.depth == 0 && !matches!(name, "configuration" | "property") {
            return Err(format!("a Hadoop configuration starts with <configuration>, not <{name}>"));
        }
        self.has_root = true;
        self.depth += 1;
        self.text.clear();
        match name {
            "property" => {
                self.property = Draft { line: self.line, ..Draft::default() };
                for field in ["name", "value", "final"] {
                    self.property.set(field, &attribute(tag, field)?.unwrap_or_default());
                }
            }
            "name" => self.property.line = self.line,
            "include" => {
                let href = attribute(tag, "href")?.ok_or("an include needs an href")?;
                self.open_includes.push(self.items.len());
                self.items.push(Item::Include { href, line: self.line, fallback_items: None });
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, name: &str) {
        self.depth = self.depth.saturating_sub(1);
        match name {
            "property" => {
                // What follows a property within another goes into this next draft.
                let next = Draft { line: self.line, ..Draft::default() };
                let Draft { name, value, is_final, line } = std::mem::replace(&mut self.property, next);
                self.items.extend((!name.is_empty()).then_some(Item::Property { name, value, is_final, line }));
            }
            "fallback" => {
                let include = self.open_includes.last().and_then(|at| self.items[*at..].split_first_mut());
                if let Some((Item::Include { fallback_items, .. }, following)) = include {
                    *fallback_items = Some(following.len());
                }
            }
            "include" => drop(self.open_includes.pop()),
            field if !self.text.is_empty() => self.property.set(field, &self.text),
            _ => {}
        }
    }

    /// An entity that a DOCTYPE defines could name any file, or grow without bound.
    fn push_reference(&mut self, reference: &BytesRef) -> Result<(), String> {
        let name: &str = reference;
        match (reference.resolve_char_ref(), resolve_xml_entity(name)) {
            (Ok(Some(character)), _) => self.text.push(character),
            (_, Some(text)) => self.text.push_str(text),
            _ => return Err(format!("&{name}; is not one of XML's own entities, and no others are expanded")),
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<Item>, String> {
        match (self.has_root, self.depth) {
            (false, _) => Err("there is no <configuration> element; this is not a Hadoop configuration".into()),
            (true, 0) => Ok(self.items),
            (true, _) => Err("the file ends before </configuration>; was it cut short?".into()),
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>, String> {
    let malformed = |error: &dyn std::fmt::Display| format!("this is not well-formed XML: {error}");
    let Some(attribute) = tag.try_get_attribute(name).map_err(|error| malformed(&error))? else { return Ok(None) };
    let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| malformed(&error))?;
    Ok(Some(value.into_owned()))
}
