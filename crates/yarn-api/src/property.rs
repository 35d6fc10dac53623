use std::sync::Arc;

/// One setting of a Hadoop configuration, and where it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    pub name: String,
    /// As written: Hadoop trims names, but leaves a value to whoever reads it.
    pub value: String,
    pub file: Arc<str>,
    /// 0 if it comes from no file.
    pub line: usize,
}

impl Property {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into(), file: "".into(), line: 0 }
    }
}
