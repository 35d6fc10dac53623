//! Hadoop RPC: its framing, its logins, a client and a server. Nothing here knows YARN's methods.

mod authenticator;
mod caller_context;
mod channel;
mod client;
mod error;
mod frame;
mod handshake;
mod intercept;
mod login;
mod pool;
mod relayed;
pub mod security;
mod server;
#[cfg(test)]
mod tests;
mod token_client;

pub use authenticator::Authenticator;
pub use error::{CallError, FatalError};
pub use intercept::{Intercepted, RelayedLogin};
pub use login::{Login, ProvenServer};
pub use pool::{Pool, PoolLimits};
pub use relayed::{RelayedCall, RelayedFrame, RelayedReply};
pub use server::{Call, Server, ServerLimits, Service, serve};
pub use token_client::TokenClient;

/// Generated from `ipc.proto`.
pub mod messages {
    include!(concat!(env!("OUT_DIR"), "/ipc.rs"));
}

/// What reads a peer's bytes, for the fuzz targets.
#[doc(hidden)]
pub mod readers {
    pub use super::frame::{Frame, Messages};
    pub use super::handshake::{read_context, skip_login, trust_claimed_user};
}
