//! Who gets how much of what all clients share: connections, calls and memory. `docs/limits.md` has the figures.

mod connections;
pub mod memory;
mod quota;
mod write_timeout;

pub use connections::{Activity, BACKLOG, BusyGuard, Port, bind};
pub use quota::{CallKind, Quota, QuotaPermit};
pub use write_timeout::WriteTimeout;
