use bytes::Bytes;
use heddle_runtime::work;
use yarn_api::rest::{Reply, Shape, Unreadable};

/// How one route differs between versions of Hadoop.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub shape: Shape,
    /// Older releases lack it. Vendors add routes under old version numbers, so every member is asked.
    pub optional: bool,
    /// Hadoop 3.5 fails to write a few documents as JSON.
    pub broken_json: bool,
}

impl Endpoint {
    pub const fn of(shape: Shape) -> Self {
        Self { shape, optional: false, broken_json: false }
    }

    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub const fn with_broken_json(self) -> Self {
        Self { broken_json: true, ..self }
    }

    /// A member's document in Hadoop 3.4's dialect. Most need no change, and pass as they came.
    pub fn translate(self, document: &Bytes) -> Result<Reply, Unreadable> {
        let content = work::over_bytes(document.len(), || self.shape.open(document))?;
        let unchanged = matches!(self.shape, Shape::Wrapped(_)) && !content.is_empty();
        Ok(if unchanged { Reply::ok(document.clone()) } else { self.shape.close(content) })
    }
}
