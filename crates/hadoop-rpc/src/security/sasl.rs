//! The two SASL mechanisms of Hadoop RPC, without their transport: GSSAPI for tickets, and DIGEST-MD5 for tokens.

pub mod digest;
pub mod gssapi;

use super::kerberos;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kerberos(#[from] kerberos::Error),
    #[error("{0}")]
    Violation(String),
}

impl Error {
    fn violation(what: impl Into<String>) -> Self {
        Self::Violation(what.into())
    }
}

/// Protects the messages of a connection. Each must be unwrapped once, in the order of wrapping.
pub trait Layer: Send {
    fn wrap(&mut self, message: &[u8]) -> Result<Vec<u8>, Error>;
    fn unwrap(&mut self, token: &[u8]) -> Result<Vec<u8>, Error>;
}

/// What a login agreed on. `Protection::Authentication` has no layer.
pub type OptionalLayer = Option<Box<dyn Layer>>;
