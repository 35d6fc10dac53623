//! Hadoop RPC: its framing, a client and a server. Nothing here knows YARN's methods.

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
mod server;
#[cfg(test)]
mod tests;

pub use gate::Gate;
pub use intercept::Intercepted;
pub use login::{Login, ProvenServer};
pub use pool::{Pool, PoolLimits};
pub use refusal::{Fatal, Refusal};
pub use server::{Call, Server, ServerLimits, Service, serve};

/// What reads a peer's bytes, for the checks of `fuzzing`.
#[cfg(test)]
pub mod readers {
    pub use super::frame::{Frame, Messages};
    pub use super::handshake::{believe, read_context, waive_login};
}
