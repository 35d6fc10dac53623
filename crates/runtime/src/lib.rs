//! What all servers and clients in the process share: connections, memory and threads. It knows no protocol.

pub mod admission;
mod file;
pub mod net;
pub mod overload;
pub mod proxy_protocol;
pub mod work;

pub use file::read_file;
