//! An RM's XML. It is derived from JSON, because the RM's own breaks on a control character in a job's name.

mod read;
mod write;

pub use read::{has_type, to_json};
pub use write::{DECLARATION, escape, from_json};

#[cfg(test)]
mod tests;
