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

/// JSON is that of REST, and protobuf that of RPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Json,
    Protobuf,
}

/// Records that were copied side by side, with whatever must live as long as they do.
struct Packed {
    bytes: Vec<u8>,
    _kept: Option<Bytes>,
}

impl Encoding {
    pub const ALL: [Self; 2] = [Self::Json, Self::Protobuf];
}

impl AsRef<[u8]> for Packed {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl<T> Record<T> {
    /// Copies them into one buffer, as neighbours in a list. They then keep nothing alive but that and `kept`.
    pub fn pack(mut records: Vec<Self>, kept: Option<Bytes>) -> Vec<Self> {
        let mut bytes = Vec::with_capacity(records.iter().map(|record| record.size() + 1).sum());
        for record in &mut records {
            let start = bytes.len();
            bytes.extend_from_slice(&record.document[record.span.clone()]);
            record.span = start..bytes.len();
            bytes.push(b',');
        }
        let document = if kept.is_some() { Bytes::from_owner(Packed { bytes, _kept: kept }) } else { bytes.into() };
        records.iter_mut().for_each(|record| record.document = document.clone());
        records
    }

    pub fn size(&self) -> usize {
        self.span.len()
    }

    pub fn new(facts: T, raw: Bytes) -> Self {
        Self { facts, span: 0..raw.len(), document: raw }
    }

    pub fn raw(&self) -> Bytes {
        self.document.slice(self.span.clone())
    }
}
