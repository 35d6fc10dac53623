//! The gateway's own TLS, and how a command on its host proves that it runs there.

mod operator_key;
pub mod tls;

pub use operator_key::OperatorKey;

/// The user who runs this process. The answer may have to come from a directory server.
pub fn own_login() -> Option<String> {
    Some(nix::unistd::User::from_uid(nix::unistd::getuid()).ok()??.name)
}
