//! The OpenAPI document. `aide` derives each route's part from its handler's arguments and result.

use std::sync::Arc;

use aide::axum::routing::get_with;
use aide::generate::{GenContext, in_context};
use aide::openapi::{OpenApi, Operation, ReferenceOr, Response, StatusCode};
use aide::operation::{OperationOutput, ParamLocation, add_parameters, parameters_from_schema};
use aide::transform::TransformOperation;
use axum::response::IntoResponse;
use axum::{Extension, Json, Router};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Routes;
use crate::config::drop_nulls;
use crate::federation::{Answer, Federation};
use crate::rest::Problem;

type Responses = Vec<(Option<StatusCode>, Response)>;

/// An answer in plain text.
pub struct Text<T>(pub T);

/// Serves the routes, and the document that describes them.
pub fn with_document(routes: impl FnOnce() -> Routes) -> Router<Arc<Federation>> {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    in_context(|context| context.schema = settings.for_serialize().into_generator());
    let mut document: OpenApi = literal(json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Heddle",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "The gateway's own routes. Those under /ws/v1/cluster are a YARN ResourceManager's.",
            "license": { "name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE") },
        },
        "security": [{}, { "name": [] }, { "kerberos": [] }, { "cookie": [] }],
        "components": {
            "securitySchemes": {
                "name": { "type": "apiKey", "in": "query", "name": "user.name" },
                "kerberos": { "type": "http", "scheme": "negotiate" },
                "cookie": { "type": "apiKey", "in": "cookie", "name": "hadoop.auth" },
            },
        },
    }));
    let show = async |Extension(document): Extension<Arc<Value>>| Json(document);
    let router = routes()
        .api_route("/heddle/v1/openapi.json", get_with(show, summary("This document")))
        .finish_api(&mut document);
    for (path, item) in document.paths.iter_mut().flat_map(|paths| &mut paths.paths) {
        let ReferenceOr::Item(item) = item else { continue };
        let words = path.trim_start_matches("/heddle/v1").split(|c: char| !c.is_ascii_alphanumeric());
        let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
        for (method, operation) in [("get", &mut item.get), ("post", &mut item.post)] {
            operation.iter_mut().for_each(|operation| operation.operation_id = Some(format!("{method}_{name}")));
        }
    }
    router.layer(Extension(Arc::new(json!(document))))
}

pub fn summary(text: &'static str) -> impl FnOnce(TransformOperation) -> TransformOperation {
    move |operation| operation.summary(text)
}

/// Each field of `Query` is a parameter.
pub fn add_query<Query: JsonSchema>(context: &mut GenContext, operation: &mut Operation) {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).with_transform(drop_nulls);
    let schema = settings.into_generator().into_root_schema_for::<Query>();
    let parameters = parameters_from_schema(context, schema, ParamLocation::Query);
    add_parameters(context, operation, parameters);
}

/// A part of the document that is shorter as JSON.
fn literal<T: DeserializeOwned + Default>(value: Value) -> T {
    serde_json::from_value(value).unwrap_or_default()
}

impl<T: IntoResponse> IntoResponse for Text<T> {
    fn into_response(self) -> axum::response::Response {
        self.0.into_response()
    }
}

impl<T> OperationOutput for Text<T> {
    type Inner = String;

    fn inferred_responses(_: &mut GenContext, _: &mut Operation) -> Responses {
        let text = |meaning| {
            literal(json!({ "description": meaning, "content": { "text/plain": { "schema": { "type": "string" } } } }))
        };
        vec![(Some(StatusCode::Code(200)), text("The answer")), (None, text("The gateway is stopping"))]
    }
}

impl<T: JsonSchema> OperationOutput for Answer<Json<T>> {
    type Inner = T;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Responses {
        let mut response = Json::<T>::operation_response(context, operation).unwrap_or_default();
        response.headers = literal(json!({ "Heddle-Missing": {
            "description": "The members that the answer leaves out, and why: west=timeout, north=standby",
            "schema": { "type": "string" },
        } }));
        vec![(Some(StatusCode::Code(200)), response)]
    }
}

impl OperationOutput for Problem {
    type Inner = ();

    fn inferred_responses(_: &mut GenContext, _: &mut Operation) -> Responses {
        let (text, fields) = (json!({ "type": "string" }), ["exception", "message", "javaClassName"]);
        let exception = json!({ "type": "object", "required": fields, "properties": Value::from_iter(fields.map(|name| (name, text.clone()))) });
        let schema = json!({ "type": "object", "required": ["RemoteException"], "properties": { "RemoteException": exception } });
        let error = |meaning| {
            literal(json!({ "description": meaning, "content": { "application/json": { "schema": schema } } }))
        };
        vec![
            (Some(StatusCode::Range(4)), error("A refusal. Asking again will not help")),
            (Some(StatusCode::Range(5)), error("A failure. After 503, ask again")),
        ]
    }
}
