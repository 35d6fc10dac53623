use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::json::{Json, Object};

const MAX_DEPTH: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error("malformed XML at byte {offset}: {problem}")]
pub struct Error {
    offset: u64,
    problem: String,
}

/// Reads XML as loose JSON, `{"root": …}`: text is a string, `<a/>` is `null`, and repeated elements are an array.
/// A document type is refused, so no entity is ever expanded.
pub fn to_json(xml: &str) -> Result<Json<'static>, Error> {
    let mut reader = Reader::from_str(xml);
    read(&mut reader).map_err(|problem| Error { offset: reader.buffer_position(), problem: problem.to_string() })
}

/// Whether it has a document type, which is where entities are declared.
pub fn has_type(text: &str) -> bool {
    let mut reader = Reader::from_str(text);
    loop {
        match reader.read_event() {
            Ok(Event::DocType(_)) => return true,
            Ok(Event::Start(_) | Event::Empty(_) | Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

#[derive(Default)]
struct Element {
    name: String,
    children: Object<'static>,
    /// Still escaped.
    text: String,
}

type Problem = Box<dyn std::error::Error>;

fn read(reader: &mut Reader<&[u8]>) -> Result<Json<'static>, Problem> {
    let mut parents = Vec::new();
    let mut current = Element::default();
    loop {
        match reader.read_event()? {
            Event::Start(_) | Event::Empty(_) if parents.is_empty() && !current.children.is_empty() => {
                return Err("there is a second root element".into());
            }
            Event::Start(_) if parents.len() == MAX_DEPTH => return Err("it nests more than 64 levels deep".into()),
            Event::Start(tag) => parents.push(std::mem::replace(&mut current, Element::open(&tag)?)),
            Event::Empty(tag) => {
                let Element { name, children, .. } = Element::open(&tag)?;
                current.add(name, if children.is_empty() { Json::Null } else { Json::Object(children) });
            }
            Event::End(_) => {
                let parent = parents.pop().ok_or("an end tag has no start")?;
                let Element { name, children, text } = std::mem::replace(&mut current, parent);
                let value =
                    if children.is_empty() { unescape(&text)?.into_owned().into() } else { Json::Object(children) };
                current.add(name, value);
            }
            Event::Text(text) => current.text.push_str(&text.xml10_content()),
            Event::GeneralRef(name) => current.text.extend(["&", &name, ";"]),
            Event::CData(text) => current.text.push_str(&text.xml10_content().replace('&', "&amp;")),
            Event::DocType(_) => return Err("a document type is not allowed".into()),
            Event::Eof if parents.is_empty() && current.children.len() == 1 => {
                return Ok(Json::Object(current.children));
            }
            Event::Eof => return Err("expected one complete root element".into()),
            Event::Decl(_) | Event::PI(_) | Event::Comment(_) => {}
        }
    }
}

impl Element {
    fn open(tag: &BytesStart) -> Result<Self, Problem> {
        let mut element = Self { name: tag.local_name().as_ref().to_owned(), ..Self::default() };
        if let Some(attribute) = tag.try_get_attribute("xsi:type")? {
            element.add("type".to_owned(), unescape(&attribute.value)?.into_owned().into());
        }
        Ok(element)
    }

    fn add(&mut self, name: String, value: Json<'static>) {
        match self.children.last_mut().filter(|(last, _)| *last == name) {
            Some((_, Json::Array(items))) => items.push(value),
            Some((_, first)) => *first = Json::Array(vec![std::mem::take(first), value]),
            None => self.children.push((name.into(), value)),
        }
    }
}
