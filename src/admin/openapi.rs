//! The OpenAPI document. A handler's arguments give its parameters, and its result gives its answers.

use axum::body::Bytes;
use axum::extract::{ConnectInfo, Path, State};
use axum::{Extension, Json};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::config::drop_nulls;
use crate::federation::Answer;

pub struct Document {
    paths: Map<String, Value>,
    replies: SchemaGenerator,
}

/// One method of one route.
pub struct Operation<'a> {
    fields: Value,
    parameters: Vec<Value>,
    replies: &'a mut SchemaGenerator,
}

/// An argument or the result of a handler.
pub trait Described {
    fn describe(_: &mut Operation) {}
}

/// A handler whose arguments and result are all described.
pub trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

impl Default for Document {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        Self { paths: Map::new(), replies: settings.for_serialize().into_generator() }
    }
}

impl Document {
    pub fn add(&mut self, method: &str, path: &str, summary: &str, describe: fn(&mut Operation)) {
        let words = path.trim_start_matches("/heddle/v1").split(|c: char| !c.is_ascii_alphanumeric());
        let id = [method].into_iter().chain(words.filter(|word| !word.is_empty())).collect::<Vec<_>>().join("_");
        let variables = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let variable = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        let mut operation = Operation {
            fields: json!({ "operationId": id, "summary": summary }),
            parameters: variables.map(variable).collect(),
            replies: &mut self.replies,
        };
        describe(&mut operation);
        operation.fields["parameters"] = operation.parameters.into();
        self.paths.entry(path).or_insert(Value::Null)[method] = operation.fields;
    }

    pub fn finish(mut self) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Heddle",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "The gateway's own routes. Those under /ws/v1/cluster are a YARN ResourceManager's.",
                "license": { "name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE") },
            },
            "security": [{}, { "name": [] }, { "kerberos": [] }, { "cookie": [] }],
            "paths": self.paths,
            "components": {
                "securitySchemes": {
                    "name": { "type": "apiKey", "in": "query", "name": "user.name" },
                    "kerberos": { "type": "http", "scheme": "negotiate" },
                    "cookie": { "type": "apiKey", "in": "cookie", "name": "hadoop.auth" },
                },
                "schemas": self.replies.take_definitions(true),
            },
        })
    }
}

impl Operation<'_> {
    /// Each field of `Query` is a parameter.
    pub fn query<Query: JsonSchema>(&mut self) {
        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
        let query = settings.with_transform(drop_nulls).into_generator().into_root_schema_for::<Query>().to_value();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let required = query["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
            let mut parameter = json!({ "name": name, "in": "query", "required": required, "schema": schema });
            if let Some(text) = parameter["schema"].as_object_mut().and_then(|it| it.shift_remove("description")) {
                parameter["description"] = text;
            }
            self.parameters.push(parameter);
        }
    }

    pub fn note(&mut self, text: &str) {
        self.fields["description"] = text.into();
    }

    pub fn json<Body: JsonSchema>(&mut self, status: &str, meaning: &str) {
        let schema = self.replies.subschema_for::<Body>();
        self.respond(status, meaning, json!({ "application/json": { "schema": schema } }));
    }

    pub fn text(&mut self, status: &str, meaning: &str) {
        self.respond(status, meaning, plain_text());
    }

    fn respond(&mut self, status: &str, meaning: &str, content: Value) {
        self.fields["responses"][status] = json!({ "description": meaning, "content": content });
    }
}

fn plain_text() -> Value {
    json!({ "text/plain": { "schema": { "type": "string" } } })
}

impl<T> Described for State<T> {}
impl<T> Described for Extension<T> {}
impl<T> Described for ConnectInfo<T> {}
/// The route's own text names these.
impl<T> Described for Path<T> {}

impl<T: Described> Described for Option<T> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl Described for Bytes {
    fn describe(operation: &mut Operation) {
        operation.fields["requestBody"] = json!({ "required": true, "content": plain_text() });
    }
}

impl<T: JsonSchema> Described for Json<T> {
    fn describe(operation: &mut Operation) {
        operation.json::<T>("200", "The answer");
    }
}

impl<T: JsonSchema> Described for Answer<T> {
    fn describe(operation: &mut Operation) {
        Json::<T>::describe(operation);
        operation.fields["responses"]["200"]["headers"]["Heddle-Missing"] = json!({
            "description": "The members that the answer leaves out, and why: west=timeout, north=standby",
            "schema": { "type": "string" },
        });
    }
}

impl<T: Described, E: Described> Described for Result<T, E> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
        E::describe(operation);
    }
}

macro_rules! signatures {
    ($(($($argument:ident),*))*) => {$(
        impl<Handle, Handling, $($argument: Described),*> Signature<($($argument,)*)> for Handle
        where
            Handle: FnOnce($($argument),*) -> Handling,
            Handling: Future<Output: Described>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                <Handling::Output>::describe(operation);
            }
        }
    )*};
}

signatures! { () (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) }
