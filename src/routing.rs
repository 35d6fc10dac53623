//! Which member gets a job. Pure: the members' load and the roll of the dice are arguments.
//!
//! [`place`] finds the job's [`Route`], ranks its members by how surely they would take the job, and lets the route's
//! [`Policy`] pick among the best. The [`Decision`] says what became of each member, so explaining is placing without
//! sending.

mod candidate;
mod decision;
mod description;
mod eligibility;
mod hold;
mod job;
mod pattern;
mod place;
mod policy;
mod replay;
mod room;
mod route;
mod span;
#[cfg(test)]
mod tests;
mod units;
mod why;

pub use candidate::{Candidate, Inventory, Queue, QueueKind, Queues, Rights, Scheduler};
pub use decision::{Certainty, Decision, Placement, Verdict};
pub use description::RouteDescription;
pub use hold::{Hold, KeptRoom};
pub use job::{Job, Purpose};
pub use pattern::Pattern;
pub use place::place;
pub use policy::{HashKey, Policy};
pub use replay::{Change, replay};
pub use room::{Amounts, FreeNodes, NodeGroup, Picks, Room, Usage, UserUsage, WaitReason, minus};
pub use route::{Conditions, Route, Routes};
pub use span::SpanSettings;
pub use why::{Cause, Obstacle, needs};
