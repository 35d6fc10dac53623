//! The table of routes. Adding one both serves it and describes it, so the OpenAPI document cannot lack any.

use std::future::ready;
use std::sync::Arc;

use axum::handler::Handler;
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Json, Router};
use serde_json::Value;

use super::openapi::{Document, Signature};
use crate::federation::Federation;
use crate::telemetry::RouteTemplate;

type Shared = Arc<Federation>;

#[derive(Default)]
pub struct Api {
    router: Router<Shared>,
    document: Document,
}

impl Api {
    pub fn get<H, T: 'static, Arguments>(mut self, path: &'static str, summary: &str, handler: H) -> Self
    where
        H: Handler<T, Shared> + Signature<Arguments>,
    {
        self.document.add("get", path, summary, H::describe);
        self.serve(path, get(handler))
    }

    pub fn post<H, T: 'static, Arguments>(mut self, path: &'static str, summary: &str, handler: H) -> Self
    where
        H: Handler<T, Shared> + Signature<Arguments>,
    {
        self.document.add("post", path, summary, H::describe);
        self.serve(path, post(handler))
    }

    /// Adds the route of the document itself.
    pub fn into_router(self, federation: Shared) -> Router {
        let show = async |Extension(document): Extension<Arc<Value>>| Json(document);
        let Self { router, document } = self.get("/heddle/v1/openapi.json", "This document", show);
        router.layer(Extension(Arc::new(document.finish()))).with_state(federation)
    }

    fn serve(self, path: &'static str, methods: MethodRouter<Shared>) -> Self {
        let name = move |response: Response| ready((Extension(RouteTemplate(path)), response));
        Self { router: self.router.route(path, methods.layer(map_response(name))), ..self }
    }
}
