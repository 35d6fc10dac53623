//! Routes and headers that more than one layer must know.

use http::HeaderName;

pub const LISTENERS_ROUTE: &str = "/heddle/v1/listeners";
pub const METRICS_ROUTE: &str = "/metrics";
pub const HOME_HEADER: HeaderName = HeaderName::from_static("heddle-cluster");
pub const MISSING_HEADER: HeaderName = HeaderName::from_static("heddle-missing");
pub const STALE_HEADER: HeaderName = HeaderName::from_static("heddle-stale");

/// What an RM's filter against cross-site requests wants, unless it names another header.
pub const CSRF_HEADER: HeaderName = HeaderName::from_static("x-xsrf-header");
