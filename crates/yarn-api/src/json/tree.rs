use std::borrow::Cow;
use std::fmt::{self, Write};

use super::{Error, Kind, Reader};

/// A value that borrows from its document. Its accessors read every way that an RM spells a thing.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Cow<'a, str>),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Object<'a>),
    /// The text of a value that [`Json::parse_folded`] left whole. The accessors do not look inside.
    Folded(Cow<'a, str>),
}

/// Fields in order. A key may repeat.
pub type Object<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        Reader::document(text, |reader| Self::read(reader, None))
    }

    /// Builds no tree for the values of `key`, where those are most of a document and mostly pass unread.
    pub fn parse_folded(text: &'a str, key: &str) -> Result<Self, Error> {
        Reader::document(text, |reader| Self::read(reader, Some(key)))
    }

    /// The tree of a folded value. Any other is itself.
    pub fn unfold(&self) -> Cow<'_, Json<'_>> {
        match self {
            Self::Folded(text) => Cow::Owned(Json::parse(text).unwrap_or_default()),
            tree => Cow::Borrowed(tree),
        }
    }

    fn read(reader: &mut Reader<'a>, folded: Option<&str>) -> Result<Self, Error> {
        Ok(match reader.kind()? {
            Kind::Object => {
                let mut fields = Vec::new();
                reader.object(|reader, key| {
                    let fold = folded == Some(&key) && reader.kind()? == Kind::Object;
                    fields.push((
                        key,
                        if fold { Self::Folded(reader.raw()?.into()) } else { Self::read(reader, folded)? },
                    ));
                    Ok(())
                })?;
                Self::Object(fields)
            }
            Kind::Array => {
                let mut items = Vec::new();
                reader.array(|reader| Self::read(reader, folded).map(|item| items.push(item)))?;
                Self::Array(items)
            }
            Kind::String => Self::String(reader.string()?),
            Kind::Literal => match reader.literal()? {
                "null" => Self::Null,
                "true" => Self::Bool(true),
                "false" => Self::Bool(false),
                number => Self::Number(number.into()),
            },
        })
    }

    pub fn object(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// A Java `float`, with its point kept so that typed clients still see a float.
    pub fn float(value: f64) -> Self {
        let value = value as f32;
        Self::Number(format!("{:?}", if value.is_finite() { value } else { 0.0 }).into())
    }

    pub fn fields(&self) -> &[(Cow<'a, str>, Self)] {
        match self {
            Self::Object(fields) => fields,
            _ => &[],
        }
    }

    /// The first value of `key`, or `Null`.
    pub fn get(&self, key: &str) -> &Self {
        self.fields().iter().find(|(name, _)| name == key).map_or(&Self::Null, |(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Replaces the first value of `key`, or appends it. Anything but an object becomes one.
    pub fn set(&mut self, key: &'a str, value: Self) {
        if let Some(old) = self.get_mut(key) {
            *old = value;
        } else if let Self::Object(fields) = self {
            fields.push((key.into(), value));
        } else {
            *self = Self::object([(key, value)]);
        }
    }

    /// Removes every value of `key`, and returns them as the items of a list.
    pub fn take_list(&mut self, key: &str) -> Vec<Self> {
        let Self::Object(fields) = self else { return Vec::new() };
        let items = fields.extract_if(.., |(name, _)| name == key).flat_map(|(_, value)| match value {
            Self::Array(items) => items,
            lone => vec![lone],
        });
        items.filter(|item| !item.is_empty()).collect()
    }

    /// The items of the list `key`, whether it came as an array, as a lone item or as a repeated key.
    pub fn list<'s>(&'s self, key: &str) -> impl Iterator<Item = &'s Self> {
        self.fields().iter().filter(move |(name, _)| name == key).flat_map(|(_, value)| value.items())
    }

    /// This value as a list: an array's items, or else itself. Empty values are left out.
    pub fn items(&self) -> impl Iterator<Item = &Self> {
        let items = match self {
            Self::Array(items) => items,
            lone => std::slice::from_ref(lone),
        };
        items.iter().filter(|item| !item.is_empty())
    }

    /// Whether this is one of the ways to write "nothing": `null`, `{}`, `[]` or `""`.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Bool(_) | Self::Number(_) | Self::Folded(_) => false,
            Self::String(text) => text.is_empty(),
            Self::Array(items) => items.is_empty(),
            Self::Object(fields) => fields.is_empty(),
        }
    }

    /// The text of a string, number or boolean. Anything else is empty.
    pub fn text(&self) -> &str {
        match self {
            Self::Number(text) | Self::String(text) => text,
            Self::Bool(true) => "true",
            Self::Bool(false) => "false",
            Self::Null | Self::Array(_) | Self::Object(_) | Self::Folded(_) => "",
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.text().parse().ok()
    }

    /// A finite number. An RM with no nodes may say `"NaN"`.
    pub fn as_f64(&self) -> Option<f64> {
        self.text().parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn is_true(&self) -> bool {
        self.text() == "true"
    }

    /// Appends the document's text.
    pub fn write(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(_) | Self::Number(_) => out.push_str(self.text()),
            Self::Folded(text) => out.push_str(text),
            Self::String(text) => write_string(text, out),
            Self::Array(items) => write_sequence(['[', ']'], items, out, Self::write),
            Self::Object(fields) => write_sequence(['{', '}'], fields, out, |(key, value), out| {
                write_string(key, out);
                out.push(':');
                value.write(out);
            }),
        }
    }
}

fn write_sequence<T>([open, close]: [char; 2], items: &[T], out: &mut String, write: impl Fn(&T, &mut String)) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(item, out);
    }
    out.push(close);
}

fn write_string(text: &str, out: &mut String) {
    out.push('"');
    let mut rest = text;
    while let Some(index) = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20)) {
        out.push_str(&rest[..index]);
        match rest.as_bytes()[index] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            control => _ = write!(out, "\\u{control:04x}"),
        }
        rest = &rest[index + 1..];
    }
    out.push_str(rest);
    out.push('"');
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.write_str(&text)
    }
}

impl From<i64> for Json<'_> {
    fn from(number: i64) -> Self {
        Self::Number(number.to_string().into())
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}
