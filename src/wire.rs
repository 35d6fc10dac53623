//! YARN's formats, read and written without loss. Nothing here knows of sockets.

pub mod properties;
pub mod text;
