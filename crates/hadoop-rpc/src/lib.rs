//! Hadoop RPC: its framing, its logins, a client and a server. Nothing here knows YARN's methods.

mod caller_context;
mod channel;
mod client;
mod frame;
mod gate;
mod handshake;
mod intercept;
mod login;
mod pool;
mod refusal;
pub mod security;
mod server;
#[cfg(test)]
mod tests;

pub use gate::Gate;
pub use intercept::Intercepted;
pub use login::{Login, ProvenServer};
pub use pool::{Pool, PoolLimits};
pub use refusal::{Fatal, Refusal};
pub use server::{Call, Server, ServerLimits, Service, serve};

/// Generated from `ipc.proto`.
pub mod messages {
    include!(concat!(env!("OUT_DIR"), "/ipc.rs"));
}

/// What reads a peer's bytes, for the fuzz targets.
#[doc(hidden)]
pub mod readers {
    pub use super::frame::{Frame, Messages};
    pub use super::handshake::{believe, read_context, waive_login};
}
