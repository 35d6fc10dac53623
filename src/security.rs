//! How a name is proven, and what it maps to.

pub mod kerberos;
mod names;
mod operator_key;
mod protection;
mod proxy_users;
pub mod sasl;
pub mod tls;
pub mod token;

pub use names::NameRules;
pub use operator_key::OperatorKey;
pub use protection::Protection;
pub use proxy_users::{ProxyUsers, network};

/// The user who runs this process. The answer may have to come from a directory server.
pub fn own_login() -> Option<String> {
    Some(nix::unistd::User::from_uid(nix::unistd::getuid()).ok()??.name)
}
