//! YARN's records and config files, read and written without loss. Nothing here knows of sockets.

pub mod gzip;
pub mod http;
mod id;
pub mod json;
pub mod properties;
mod property;
pub mod proto;
pub mod queue;
mod resource;
pub mod rest;
pub mod text;
pub mod token;
mod version;
pub mod xml;

pub use id::{ApplicationId, AttemptId, ContainerId, ReservationId};
pub use property::Property;
pub use resource::{Combine, Resource};
pub use version::Version;
