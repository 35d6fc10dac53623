use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

/// The facts that rules read, beside the RM's own JSON or protobuf. An untouched record is sent on as those bytes.
#[derive(Clone, Debug)]
pub struct Record<T> {
    pub facts: T,
    /// The whole list that it came in, so that neighbours can be sent on as one slice.
    pub(crate) document: Bytes,
    pub(crate) span: Range<usize>,
}

/// One RM's list. Readers that shared its fetch share this too.
pub type Records<T> = Arc<Vec<Record<T>>>;

impl<T> Record<T> {
    pub fn new(facts: T, raw: Bytes) -> Self {
        Self { facts, span: 0..raw.len(), document: raw }
    }

    pub fn raw(&self) -> Bytes {
        self.document.slice(self.span.clone())
    }
}
