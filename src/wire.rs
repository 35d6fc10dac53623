//! YARN's formats, read and written without loss. Nothing here knows of sockets.

pub mod properties;
pub mod proto;
#[cfg(test)]
pub mod recorded;
pub mod text;
