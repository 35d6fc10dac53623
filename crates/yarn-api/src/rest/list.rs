//! The long lists, of applications and of nodes. One pass finds each element's bounds and the few fields that a merge
//! needs; the element itself goes on as the bytes that came.

use std::ops::Range;

use bytes::Bytes;

use super::{Body, Unreadable};
use crate::ApplicationId;
use crate::json::{self, Json, Kind, ObjectScanner, Reader};

/// Past so many elements, they must have [`LEAST_BYTES`] on average, or their notes would dwarf the document.
const MANY: usize = 100_000;
/// A real one has over a thousand.
const LEAST_BYTES: usize = 32;

/// What is noted of one element.
pub trait Element: Default {
    /// The keys of the list and of its items, as in `{"apps":{"app":[…]}}`.
    const KEYS: [&'static str; 2];

    /// Reads the value of one field. If the key is of no interest, it says so and leaves the value unread.
    fn note(&mut self, key: &str, value: &mut Reader) -> Result<bool, json::Error>;
}

#[derive(Clone, Debug, Default)]
pub struct Application {
    pub id: Option<ApplicationId>,
    pub name: String,
    pub queue: String,
    /// In milliseconds since the epoch.
    pub started: i64,
    pub ended: bool,
    pub unmanaged: bool,
}

impl Element for Application {
    const KEYS: [&'static str; 2] = ["apps", "app"];

    fn note(&mut self, key: &str, value: &mut Reader) -> Result<bool, json::Error> {
        match key {
            "id" => self.id = value.scalar()?.parse().ok(),
            "name" => self.name = value.scalar()?.into_owned(),
            "queue" => self.queue = value.scalar()?.into_owned(),
            "startedTime" => self.started = value.scalar()?.parse().unwrap_or_default(),
            "state" => self.ended = matches!(&*value.scalar()?, "FINISHED" | "FAILED" | "KILLED"),
            "unmanagedApplication" => self.unmanaged = value.scalar()? == "true",
            _ => return Ok(false),
        }
        Ok(true)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: String,
    pub rack: String,
    /// Empty if it is unknown to Heddle.
    pub state: &'static str,
    /// Whether the RM no longer expects heartbeats from it.
    pub gone: bool,
    pub last_health_update: i64,
}

impl Node {
    /// A state as an RM spells it. A filter may name it in any case.
    pub fn state_named(name: &str) -> Option<&'static str> {
        ["RUNNING", "NEW", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN"]
            .into_iter()
            .find(|state| state.eq_ignore_ascii_case(name))
    }

    pub fn is_gone(state: &str) -> bool {
        matches!(state, "LOST" | "SHUTDOWN" | "REBOOTED" | "DECOMMISSIONED")
    }
}

impl Element for Node {
    const KEYS: [&'static str; 2] = ["nodes", "node"];

    fn note(&mut self, key: &str, value: &mut Reader) -> Result<bool, json::Error> {
        match key {
            "id" => self.id = value.scalar()?.into_owned(),
            "rack" => self.rack = value.scalar()?.into_owned(),
            "state" => {
                self.state = Self::state_named(&value.scalar()?).unwrap_or_default();
                self.gone = Self::is_gone(self.state);
            }
            "lastHealthUpdate" => self.last_health_update = value.scalar()?.parse().unwrap_or_default(),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// One member's answer, with the place of each element in it.
#[derive(Debug)]
pub struct List<E> {
    document: Bytes,
    elements: Vec<(E, Range<usize>)>,
}

impl<E: Element> List<E> {
    /// Scans a list, `{"apps":{"app":…}}`.
    pub fn scan(document: Bytes) -> Result<Self, Unreadable> {
        Self::scan_under(document, &E::KEYS)
    }

    /// Scans the answer for a single element, `{"app":…}`, as a list of one.
    pub fn scan_one(document: Bytes) -> Result<Self, Unreadable> {
        let list = Self::scan_under(document, &E::KEYS[1..])?;
        if list.elements.len() == 1 { Ok(list) } else { Err(Unreadable::Shape(E::KEYS[1])) }
    }

    fn scan_under(document: Bytes, keys: &[&'static str]) -> Result<Self, Unreadable> {
        let text = str::from_utf8(&document)?;
        let mut elements = Vec::new();
        Reader::document(text, |reader| collect(reader, keys, &mut None, &mut elements))?;
        Ok(Self { document, elements })
    }

    pub fn document(&self) -> &Bytes {
        &self.document
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &E> {
        self.elements.iter().map(|(element, _)| element)
    }

    /// One element as a tree, for the rare one that must change.
    pub fn tree(&self, index: usize) -> Json<'_> {
        let text = str::from_utf8(&self.document[self.elements[index].1.clone()]);
        text.ok().and_then(|text| Json::parse(text).ok()).unwrap_or_default()
    }
}

/// Descends through `keys`, then notes each element, whether they are an array, a lone object or repeated keys.
fn collect<'a, E: Element>(
    reader: &mut Reader<'a>,
    keys: &[&str],
    neighbours: &mut Option<ObjectScanner<'a, E>>,
    elements: &mut Vec<(E, Range<usize>)>,
) -> Result<(), json::Error> {
    match (reader.kind()?, keys) {
        (Kind::Array, _) => {
            let mut items = Some(ObjectScanner::new(E::note));
            reader.array(|reader| collect(reader, keys, &mut items, elements))
        }
        (Kind::Object, [wanted, rest @ ..]) => {
            let (mut found, mut others) = (false, false);
            reader.object(|reader, key| {
                found |= key == *wanted;
                others |= key != *wanted;
                if key == *wanted { collect(reader, rest, &mut None, elements) } else { reader.skip() }
            })?;
            // Read as empty, another document would make live jobs look dead.
            if others && !found { Err(reader.error("it is not the expected list")) } else { Ok(()) }
        }
        (Kind::Object, []) if elements.len() > MANY + reader.offset() / LEAST_BYTES => {
            Err(reader.error("its elements are too many and too short"))
        }
        (Kind::Object, []) => {
            let (start, is_empty) = (reader.offset(), reader.is_at_empty_object());
            let element = match neighbours {
                Some(neighbours) => neighbours.read(reader)?,
                None => read_alone(reader)?,
            };
            elements.extend((!is_empty).then_some((element, start..reader.offset())));
            Ok(())
        }
        (Kind::String | Kind::Literal, _) => match &*reader.scalar()? {
            "" | "null" => Ok(()),
            _ => Err(reader.error("it is not the expected list")),
        },
    }
}

fn read_alone<E: Element>(reader: &mut Reader) -> Result<E, json::Error> {
    let mut element = E::default();
    reader.object(|reader, key| if element.note(&key, reader)? { Ok(()) } else { reader.skip() })?;
    Ok(element)
}

/// Writes a list from elements of others. Neighbours stay one slice of their member's buffer.
pub struct ListWriter<'a, E> {
    body: Body,
    count: usize,
    run: Option<(&'a List<E>, Range<usize>)>,
}

impl<E> Default for ListWriter<'_, E> {
    fn default() -> Self {
        Self { body: Body::default(), count: 0, run: None }
    }
}

impl<'a, E: Element> ListWriter<'a, E> {
    pub fn push(&mut self, list: &'a List<E>, index: usize) {
        let range = list.elements[index].1.clone();
        match &mut self.run {
            Some((last, run)) if std::ptr::eq(*last, list) && run.end + 1 == range.start => run.end = range.end,
            _ => {
                self.separate();
                self.run = Some((list, range));
            }
        }
    }

    pub fn push_tree(&mut self, element: &Json) {
        self.separate();
        self.body.push(element.to_string());
    }

    pub fn finish(mut self) -> Body {
        self.end_run();
        self.body.push(if self.count == 0 { format!(r#"{{"{}":{{}}}}"#, E::KEYS[0]) } else { "]}}".to_owned() });
        self.body
    }

    fn separate(&mut self) {
        self.end_run();
        if self.count == 0 {
            self.body.push(format!(r#"{{"{}":{{"{}":["#, E::KEYS[0], E::KEYS[1]));
        } else {
            self.body.push(",");
        }
        self.count += 1;
    }

    fn end_run(&mut self) {
        if let Some((list, run)) = self.run.take() {
            self.body.push(list.document.slice(run));
        }
    }
}
