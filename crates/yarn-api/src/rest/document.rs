//! The body of a write. It travels in the format that it came in, since an RM reads its own JSON and XML best.

use bytes::Bytes;

use super::{Format, Reply};
use crate::json::Json;
use crate::{text, xml};

#[derive(Clone, Debug)]
pub struct Document {
    pub format: Format,
    pub bytes: Bytes,
}

#[derive(Debug, thiserror::Error)]
#[error("Cannot read the request's body: {0}")]
pub struct BadDocument(String);

impl From<BadDocument> for Reply {
    fn from(error: BadDocument) -> Self {
        Self::bad_request(error.to_string())
    }
}

/// A document's fields, without its root.
#[derive(Debug)]
pub struct Fields<'a> {
    format: Format,
    root: String,
    had_root: bool,
    pub content: Json<'a>,
}

impl Document {
    /// Tells XML from JSON by the first character. JSON becomes UTF-8 with no byte order mark; XML names its own encoding.
    pub fn new(bytes: Bytes) -> Result<Self, BadDocument> {
        match text::decode(&bytes) {
            Ok(text) if !text.trim_start().starts_with('<') => {
                let bytes = if text.as_bytes() == bytes { bytes.clone() } else { text.into_owned().into() };
                Ok(Self { format: Format::Json, bytes })
            }
            Err(error) if !bytes.starts_with(b"<") => Err(bad(error)),
            // Some bodies pass through unparsed, and an RM must not be left to expand their entities either.
            _ if xml::has_type(&text::decode_xml(&bytes).map_err(bad)?) => Err(bad("a document type is not allowed")),
            _ => Ok(Self { format: Format::Xml, bytes }),
        }
    }

    /// `root` is the root element, which JSON may have as its only key or leave out.
    pub fn fields(&self, root: &str) -> Result<Fields<'_>, BadDocument> {
        let document = match self.format {
            Format::Json => Json::parse(str::from_utf8(&self.bytes).map_err(bad)?).map_err(bad)?,
            Format::Xml => xml::to_json(&text::decode_xml(&self.bytes).map_err(bad)?).map_err(bad)?,
        };
        let Json::Object(mut fields) = document else { return Err(bad("it is no JSON object")) };
        let (root, had_root, content) = match fields.as_mut_slice() {
            [(name, content)] if self.format == Format::Xml || name == root => {
                (name.to_string(), true, std::mem::take(content))
            }
            _ => (root.to_owned(), false, Json::Object(fields)),
        };
        Ok(Fields { format: self.format, root, had_root, content })
    }
}

impl<'a> Fields<'a> {
    /// The one value of `key`. Were there two, Heddle might act on the first and an RM on the last.
    pub fn one(&self, key: &str) -> Result<&str, BadDocument> {
        match self.once(key)? {
            Json::Array(_) | Json::Object(_) => Err(not_single(key)),
            value => Ok(value.text()),
        }
    }

    /// The id of an application or a reservation, which is its `kind`.
    pub fn id<Id: std::str::FromStr>(&self, kind: &str) -> Result<Id, Reply> {
        let text = self.one(&format!("{kind}-id"))?;
        text.parse()
            .map_err(|_| Reply::bad_request(format!("java.lang.Exception: Could not parse {kind} id {text:.256}")))
    }

    /// The one value of `key`, of any kind.
    pub fn once(&self, key: &str) -> Result<&Json<'_>, BadDocument> {
        let mut values = self.content.fields().iter().filter(|(name, _)| name == key).map(|(_, value)| value);
        match (values.next(), values.next()) {
            (value, None) => Ok(value.unwrap_or(&Json::Null)),
            _ => Err(not_single(key)),
        }
    }

    pub fn is_wrapped_json(&self) -> bool {
        self.had_root && self.format == Format::Json
    }

    /// The document as JSON with no root key, or as XML.
    pub fn bare(&self) -> Result<Document, BadDocument> {
        let json = self.content.to_string();
        let text = match self.format {
            Format::Json => json,
            Format::Xml => xml::from_json(&json, Some(&self.root)).map_err(bad)?,
        };
        Ok(Document { format: self.format, bytes: text.into() })
    }

    /// The document as XML, whatever it came as.
    pub fn as_xml(&self) -> Result<Document, BadDocument> {
        let mut content = self.content.clone();
        if self.format == Format::Json {
            drop_nulls(&mut content);
        }
        Fields { format: Format::Xml, root: self.root.clone(), had_root: true, content }.bare()
    }

    pub fn with(&self, key: &'a str, value: Json<'a>) -> Self {
        let mut content = self.content.clone();
        content.set(key, value);
        Self { root: self.root.clone(), content, ..*self }
    }
}

/// In JSON a null leaves a field at its default. As an empty element it would not.
fn drop_nulls(value: &mut Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        Json::Object(fields) => {
            fields.retain(|(_, value)| *value != Json::Null);
            fields.iter_mut().for_each(|(_, value)| drop_nulls(value));
        }
        _ => {}
    }
}

fn bad(cause: impl ToString) -> BadDocument {
    BadDocument(cause.to_string())
}

fn not_single(key: &str) -> BadDocument {
    bad(format!("{key} must be a single value"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(body: &[u8]) -> Result<String, BadDocument> {
        let document = Document::new(Bytes::copy_from_slice(body))?;
        let fields = document.fields("job")?;
        let queue = format!("<{}>", fields.one("queue")?);
        let text = String::from_utf8(fields.with("queue", queue.into()).bare()?.bytes.to_vec()).unwrap();
        Ok(text.rsplit("?>").next().unwrap().to_owned())
    }

    #[test]
    fn a_field_is_replaced_and_all_else_kept() {
        let cases: [(&[u8], &str); 5] = [
            (br#"{"e":1.50,"e":"2","queue":"a"}"#, r#"{"e":1.50,"e":"2","queue":"<a>"}"#),
            (br#"{"job":{"queue":"a"}}"#, r#"{"queue":"<a>"}"#),
            (b"\xEF\xBB\xBF{}", r#"{"queue":"<>"}"#),
            (
                b" <job><c>x &amp;&amp; y</c><queue>a</queue></job>",
                "<job><c>x &amp;&amp; y</c><queue>&lt;a&gt;</queue></job>",
            ),
            (
                b"<?xml version='1.0' encoding='ISO-8859-1'?><job><queue>\xE9</queue></job>",
                "<job><queue>&lt;\u{E9}&gt;</queue></job>",
            ),
        ];
        for (body, expected) in cases {
            assert_eq!(renamed(body).unwrap(), expected);
        }
    }

    #[test]
    fn json_becomes_the_same_xml_with_or_without_its_root_key() {
        for body in [r#"{"a":[1,{"b":null,"c":"<"}],"d":null}"#, r#"{"job":{"a":[1,{"c":"<"}]}}"#] {
            let xml = Document::new(body.into()).unwrap().fields("job").unwrap().as_xml().unwrap();
            assert!(xml.bytes.ends_with(b"?><job><a>1</a><a><c>&lt;</c></a></job>"), "{xml:?}");
        }
    }

    #[test]
    fn a_body_that_an_rm_might_read_otherwise_is_refused() {
        let bodies = [
            r#"{"queue":"a","queue":"b"}"#,
            r#"{"queue":["a","b"]}"#,
            "<job><queue>a</queue><x/><queue>b</queue></job>",
            "[]",
            "",
            "{",
        ];
        for body in bodies {
            assert!(renamed(body.as_bytes()).is_err(), "{body}");
        }
    }
}
