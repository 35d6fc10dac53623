//! The conventions of an RM's REST API: formats, queries, document shapes, long lists and errors.

mod body;
mod document;
mod format;
pub mod list;
mod query;
mod reply;
mod request;
pub mod resource;
mod shape;

pub use body::Body;
pub use document::{BadDocument, Document, Fields};
pub use format::Format;
pub use list::Element;
pub use query::Query;
pub use reply::Reply;
pub use request::{API, Request, application_id};
pub use shape::Shape;

use super::json;

/// An answer that is not the document that was asked for.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Json(#[from] json::Error),
    #[error(transparent)]
    Encoding(#[from] std::str::Utf8Error),
    #[error("the answer is not a \"{0}\" document")]
    Shape(&'static str),
}
