use super::{Reply, Unreadable};
use crate::json::Json;

/// How one route's document is laid out in Hadoop 3.4's dialect. Each variant holds the name of its XML root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Typed JSON under its root key, in every version.
    Wrapped(&'static str),
    /// The same, but 2.10 leaves the root key out.
    LatelyWrapped(&'static str),
    /// Typed JSON with no root key.
    Bare(&'static str),
    /// No root key; numbers and booleans are strings, and a list of one is a lone item.
    Untyped(&'static str),
}

impl Shape {
    pub const APPLICATION: Self = Self::Wrapped("app");
    pub const INFO: Self = Self::Wrapped("clusterInfo");
    pub const LABELS: Self = Self::Untyped("nodeLabelsInfo");
    pub const METRICS: Self = Self::Wrapped("clusterMetrics");
    pub const NEW_APPLICATION: Self = Self::Bare("NewApplication");
    pub const NODES: Self = Self::Wrapped("nodes");
    pub const RESERVATIONS: Self = Self::Untyped("reservationListInfo");
    pub const SCHEDULER: Self = Self::Wrapped("scheduler");
    pub const STATISTICS: Self = Self::Wrapped("appStatInfo");

    pub fn root(self) -> &'static str {
        let (Self::Wrapped(root) | Self::LatelyWrapped(root) | Self::Bare(root) | Self::Untyped(root)) = self;
        root
    }

    /// The content of a document of any version, without its root key.
    pub fn open(self, document: &[u8]) -> Result<Json<'_>, Unreadable> {
        self.content(Json::parse(str::from_utf8(document)?)?)
    }

    /// The same for a typed document that is full of resource records. Their lists of types stay folded.
    pub fn open_folded(self, document: &[u8]) -> Result<Json<'_>, Unreadable> {
        self.content(Json::parse_folded(str::from_utf8(document)?, super::resource::TYPES)?)
    }

    fn content(self, mut document: Json<'_>) -> Result<Json<'_>, Unreadable> {
        let lone_key = document.fields().len() == 1;
        let wrapped = matches!(self, Self::Wrapped(_));
        if let Some(content) = document.get_mut(self.root()).filter(|_| wrapped || lone_key) {
            document = std::mem::take(content);
        } else if wrapped && !document.is_empty() {
            return Err(Unreadable::Shape(self.root()));
        }
        match document {
            Json::Object(_) => Ok(document),
            _ if document.is_empty() => Ok(Json::Object(Vec::new())),
            _ => Err(Unreadable::Shape(self.root())),
        }
    }

    /// Writes content as Hadoop 3.4 would.
    pub fn close(self, mut content: Json) -> Reply {
        let (document, xml_root) = match self {
            Self::Wrapped(root) | Self::LatelyWrapped(root) => (Json::object([(root, content)]), None),
            Self::Bare(root) => (content, Some(root)),
            Self::Untyped(root) => {
                if let Json::Object(fields) = &mut content {
                    loosen_fields(fields);
                }
                (content, Some(root))
            }
        };
        let mut text = String::new();
        document.write(&mut text);
        Reply { xml_root, ..Reply::ok(text) }
    }
}

fn loosen_fields(fields: &mut crate::json::Object) {
    fields.retain(|(_, value)| !matches!(value, Json::Array(items) if items.is_empty()));
    fields.iter_mut().for_each(|(_, value)| stringify_scalars(value));
}

fn stringify_scalars(value: &mut Json) {
    match value {
        Json::Null | Json::String(_) | Json::Folded(_) => {}
        Json::Bool(_) | Json::Number(_) => *value = value.text().to_owned().into(),
        Json::Array(items) => {
            items.iter_mut().for_each(stringify_scalars);
            if let [lone] = items.as_mut_slice() {
                *value = std::mem::take(lone);
            }
        }
        Json::Object(fields) => {
            loosen_fields(fields);
            if fields.is_empty() {
                *value = Json::Null;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shape::{self, Bare, LatelyWrapped, Untyped, Wrapped};

    fn translate(shape: Shape, text: &str) -> Option<String> {
        Some(String::from_utf8(shape.close(shape.open(text.as_bytes()).ok()?).body.to_bytes().to_vec()).unwrap())
    }

    #[test]
    fn every_version_comes_out_in_one_dialect() {
        for (shape, text, expected) in [
            (
                Untyped("c"),
                r#"{"c":{"n":1,"l":[{"b":true}],"m":{"entry":[]}}}"#,
                r#"{"n":"1","l":{"b":"true"},"m":null}"#,
            ),
            (Untyped("c"), "null", "{}"),
            (Bare("appstate"), r#"{"state":"NEW"}"#, r#"{"state":"NEW"}"#),
            (Wrapped("apps"), r#"{"apps":null}"#, r#"{"apps":{}}"#),
            (LatelyWrapped("activities"), r#"{"a":"1"}"#, r#"{"activities":{"a":"1"}}"#),
        ] {
            assert_eq!(translate(shape, text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn another_document_is_not_read_as_an_empty_one() {
        for text in [r#"{"error":"oops"}"#, "[1]", "42", r#"{"clusterMetrics":7}"#] {
            assert_eq!(translate(Wrapped("clusterMetrics"), text), None, "{text}");
        }
    }
}
