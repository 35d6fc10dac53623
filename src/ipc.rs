//! Hadoop RPC: its framing, a client and a server. Nothing here knows YARN's methods.

mod client;
mod frame;
mod handshake;
mod intercept;
mod pool;
mod refusal;
mod server;
#[cfg(test)]
mod tests;

pub use intercept::Intercepted;
pub use pool::{Pool, PoolLimits};
pub use refusal::{Fatal, Refusal};
pub use server::{Call, Server, ServerLimits, Service, accept_all, serve};
