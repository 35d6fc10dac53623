//! Jobs that wait at the gateway: who leaves the line next, and what quotas admit. Pure: the time is an argument.
//!
//! `routing` says whether a member has room for a job. This module says which job is asked about first.

mod job;
mod line;
mod order;
mod quota;
#[cfg(test)]
pub mod tests;

pub use job::{Change, HeldJob, HeldState, JobSettings, Owner};
pub use line::{Line, Totals};
pub use order::{Head, Order, Shares};
pub use quota::{Admitted, Budget, Charge, JOBS, Quota, QuotaCheck, QuotaState, QuotaUse};

/// Milliseconds since 1970.
pub type Millis = i64;
