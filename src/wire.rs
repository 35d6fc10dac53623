//! YARN's formats, read and written without loss. Nothing here knows of sockets.

pub mod gzip;
pub mod http;
pub mod json;
pub mod properties;
pub mod proto;

pub mod rest;
pub mod text;
pub mod xml;
