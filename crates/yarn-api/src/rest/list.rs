//! The long lists, of applications and of nodes. One pass finds each element's bounds and the few fields that a merge
//! needs; the element itself goes on as the bytes that came.

use std::ops::Range;

use bytes::Bytes;

use super::{Body, Unreadable};
use crate::Record;
use crate::json::{self, Json, Kind, ObjectScanner, Reader};

/// Past so many elements, they must have [`LEAST_BYTES`] on average, or their facts would dwarf the document.
const MANY: usize = 100_000;
/// A real one has over a thousand.
const LEAST_BYTES: usize = 32;

/// The facts of one element.
pub trait Element: Default {
    /// The keys of the list and of its items, as in `{"apps":{"app":[…]}}`.
    const KEYS: [&'static str; 2];

    /// Reads the value of one field. If the key is of no interest, it says so and leaves the value unread.
    fn read_field(&mut self, key: &str, value: &mut Reader) -> Result<bool, json::Error>;
}

/// Scans a list, `{"apps":{"app":…}}`.
pub fn scan<E: Element>(document: Bytes) -> Result<Vec<Record<E>>, Unreadable> {
    scan_under(&document, &E::KEYS)
}

/// Scans the answer for a single element, `{"app":…}`.
pub fn scan_one<E: Element>(document: Bytes) -> Result<Record<E>, Unreadable> {
    let [only] = scan_under(&document, &E::KEYS[1..])?.try_into().map_err(|_| Unreadable::Shape(E::KEYS[1]))?;
    Ok(only)
}

fn scan_under<E: Element>(document: &Bytes, keys: &[&str]) -> Result<Vec<Record<E>>, Unreadable> {
    let mut records = Vec::new();
    let text = simdutf8::basic::from_utf8(document).map_err(|_| Unreadable::Shape("UTF-8"))?;
    Reader::document(text, |reader| collect(document, reader, keys, &mut None, &mut records))?;
    Ok(records)
}

/// Reads further fields of each of a run of records.
pub fn field_reader<'r, T, E: Element>() -> impl FnMut(&'r Record<T>) -> E {
    let mut scanner = ObjectScanner::new(E::read_field);
    move |record| Reader::document(record.text(), |reader| scanner.read(reader)).unwrap_or_default()
}

impl<T> Record<T> {
    /// The tree of a record that came as JSON.
    pub fn json(&self) -> Json<'_> {
        Json::parse(self.text()).unwrap_or_default()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.document[self.span.clone()]).unwrap_or_default()
    }
}

/// Descends through `keys`, then reads each element, whether they are an array, a lone object or repeated keys.
fn collect<'a, E: Element>(
    document: &Bytes,
    reader: &mut Reader<'a>,
    keys: &[&str],
    neighbours: &mut Option<ObjectScanner<'a, E>>,
    elements: &mut Vec<Record<E>>,
) -> Result<(), json::Error> {
    match (reader.kind()?, keys) {
        (Kind::Array, _) => {
            let mut items = Some(ObjectScanner::new(E::read_field));
            reader.array(|reader| collect(document, reader, keys, &mut items, elements))
        }
        (Kind::Object, [wanted, rest @ ..]) => {
            let (mut found, mut others) = (false, false);
            reader.object(|reader, key| {
                found |= key == *wanted;
                others |= key != *wanted;
                if key == *wanted { collect(document, reader, rest, &mut None, elements) } else { reader.skip() }
            })?;
            // Read as empty, another document would make live jobs look dead.
            if others && !found { Err(reader.error("it is not the expected list")) } else { Ok(()) }
        }
        (Kind::Object, []) if elements.len() > MANY + reader.offset() / LEAST_BYTES => {
            Err(reader.error("its elements are too many and too short"))
        }
        (Kind::Object, []) => {
            let (start, is_empty) = (reader.offset(), reader.is_at_empty_object());
            let facts = match neighbours {
                Some(neighbours) => neighbours.read(reader)?,
                None => read_alone(reader)?,
            };
            let span = start..reader.offset();
            elements.extend((!is_empty).then(|| Record { facts, document: document.clone(), span }));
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
    reader.object(|reader, key| if element.read_field(&key, reader)? { Ok(()) } else { reader.skip() })?;
    Ok(element)
}

/// Neighbours stay one slice of their member's buffer.
pub fn write<'r, E: Element + 'r>(records: impl IntoIterator<Item = &'r Record<E>>) -> Body {
    let mut runs = Vec::<(&Bytes, Range<usize>)>::new();
    for Record { document, span, .. } in records {
        match runs.last_mut() {
            Some((last, run)) if last.as_ptr() == document.as_ptr() && run.end + 1 == span.start => run.end = span.end,
            _ => runs.push((document, span.clone())),
        }
    }
    let [list, item] = E::KEYS;
    if runs.is_empty() {
        return format!(r#"{{"{list}":{{}}}}"#).into();
    }
    let (mut body, count) = (Body::from(format!(r#"{{"{list}":{{"{item}":["#)), runs.len());
    for (index, (document, run)) in runs.into_iter().enumerate() {
        body.push(document.slice(run));
        body.push(if index + 1 < count { "," } else { "]}}" });
    }
    body
}

pub fn write_one<E: Element>(record: &Record<E>) -> Body {
    [format!(r#"{{"{}":"#, E::KEYS[1]).into(), record.raw(), "}".into()].into_iter().collect()
}
