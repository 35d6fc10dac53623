//! How a caller proves its name, and what that name maps to.

pub mod kerberos;
mod names;
mod protection;
mod proxy_users;
pub mod sasl;

pub use names::NameRules;
pub use protection::Protection;
pub use proxy_users::{ProxyUsers, network};
