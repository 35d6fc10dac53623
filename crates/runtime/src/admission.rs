//! Who gets how much of what all clients share: connections, calls and memory. `docs/limits.md` has the figures.

mod connections;
mod impatient;
pub mod memory;
mod quota;

pub use connections::{Activity, BACKLOG, Port, Working, bind};
pub use impatient::Impatient;
pub use quota::{Lane, Lease, Quota};
