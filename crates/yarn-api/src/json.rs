//! JSON as RMs write it. Repeated keys, key order and the text of numbers all carry meaning, so all are kept.

mod object_scanner;
mod reader;
mod tree;

pub use object_scanner::ObjectScanner;
pub use reader::{Kind, Reader};
pub use tree::{Json, Object};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed JSON at byte {offset}: {problem}")]
pub struct Error {
    offset: usize,
    problem: &'static str,
}

#[cfg(test)]
mod tests;
