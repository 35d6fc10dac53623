//! The nouns that every layer shares. No I/O and no wire formats.

mod caller;
mod cluster;
mod exception;
mod id;
mod listeners;
mod member;
mod outcome;
mod property;
pub mod queue;
mod resource;
mod version;

pub use caller::{Caller, Proof};
pub use cluster::{Cluster, ClusterId, Clusters, Intents, Observed, Registration, Timestamps};
pub use exception::Exception;
pub use id::{ApplicationId, AttemptId, ContainerId, ReservationId};
pub use listeners::{Listeners, Replica};
pub use member::{Health, Intent, MemberName};
pub use outcome::{Absence, Delivery, Failure, Missing, Outcome};
pub use property::Property;
pub use queue::{AmbiguousQueue, QueueFilter, QueueTree, UnknownOrAmbiguous};
pub use resource::{Combine, Resource};
pub use version::Version;
