//! Which member gets a job. Pure: the members' load and the roll of the dice are arguments.
//!
//! [`place`] finds the job's [`Route`], drops the members that cannot run the job, and lets the route's [`Policy`]
//! pick among the rest. The [`Decision`] says what became of each member, so explaining is placing without sending.

mod decision;
mod description;
mod eligibility;
mod job;
mod pattern;
mod place;
mod policy;
mod replay;
mod route;
mod survey;
#[cfg(test)]
mod tests;

pub use decision::{Decision, Placement, Verdict};
pub use description::RouteDescription;
pub use job::{Job, Purpose};
pub use pattern::Pattern;
pub use place::place;
pub use policy::{HashKey, Policy};
pub use replay::{Change, replay};
pub use route::{Conditions, Route, Routes};
pub use survey::{Candidate, Equipment, Queue, QueueKind, Queues, Rights, Room, Scheduler};
