//! What every request passes before its route, in order. These are plain calls: a stack of layers would be cloned and
//! boxed for each request.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use http::header::ACCESS_CONTROL_ALLOW_ORIGIN;
use http::{HeaderMap, Method};
use tower::{Layer, ServiceExt, service_fn};
use tower_http::cors::CorsLayer;

use super::{HttpAuthenticator, cross_site, in_json, job_origin, proxy};
use crate::config::Config;
use crate::federation::Federation;

pub struct Middleware {
    federation: Arc<Federation>,
    cors: CorsLayer,
    page_cors: CorsLayer,
    authenticator: HttpAuthenticator,
    routes: Router,
}

impl Middleware {
    pub(super) fn new(federation: Arc<Federation>, authenticator: HttpAuthenticator, routes: Router) -> Self {
        Self {
            cors: cross_site::cors(federation.clone()),
            page_cors: job_origin::cors(),
            federation,
            authenticator,
            routes,
        }
    }

    pub(super) async fn respond(self: Arc<Self>, request: Request, peer: IpAddr) -> Result<Response, Infallible> {
        if let Some(refusal) = proxy::refuse_own_fetch(request.headers()) {
            return Ok(refusal);
        }
        let config = self.federation.config();
        let is_fetch_by_page = job_origin::is_fetch_by_page(&request, &config);
        let lacks_key = is_fetch_by_page
            && request.method() != Method::OPTIONS
            && !job_origin::has_page_key(&request, &self.federation);
        let cors = if is_fetch_by_page {
            &self.page_cors
        } else if cross_site::needs_cors(&request, &config.http) {
            &self.cors
        } else {
            return Ok(self.admit(request, peer, &config).await);
        };
        let admit = service_fn(|request| self.admit(request, peer, &config).map(Ok).boxed());
        let Ok(mut response): Result<_, Infallible> = cors.layer(admit).oneshot(request).boxed().await;
        if lacks_key && !job_origin::needs_no_key(&response) {
            response.headers_mut().remove(ACCESS_CONTROL_ALLOW_ORIGIN);
        }
        Ok(response)
    }

    async fn admit(&self, mut request: Request, peer: IpAddr, config: &Config) -> Response {
        if let Some(refusal) = cross_site::refuse_write(&request, &config.http) {
            return in_json(refusal);
        }
        let mut owed = HeaderMap::new();
        let refusal = self.authenticator.identify(&mut request, peer, &mut owed).await;
        let mut response = match refusal.or_else(|| job_origin::keep_apart(&request, config)) {
            Some(refusal) => refusal,
            None if job_origin::needs_sandbox(&request, config) => {
                job_origin::serve_sandboxed(self.routes.clone(), request, &self.federation).boxed().await
            }
            None => self.routes.clone().oneshot(request).await.into_response(),
        };
        for (name, value) in &owed {
            response.headers_mut().append(name, value.clone());
        }
        response
    }
}
