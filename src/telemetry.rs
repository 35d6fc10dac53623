//! What the gateway tells of itself: instruments for Prometheus, and a log in which each line names its request.
//!
//! Instruments belong to the process, so any layer may count. A label's value comes from the code or the config, never
//! from a client, and recording builds no text.

mod exposition;
mod logs;
mod members;
mod output;
mod placements;
mod pool;
mod process;
mod relay;
mod request;
mod requests;
mod spans;
mod store;

pub use exposition::{CONTENT_TYPE, GaugeWriter, exposition};
pub use logs::{LogFormat, start_logging};
pub use members::{CallMeter, MemberMeter};
pub use output::{eprint_line, flush_output, print_line};
pub use placements::{Placed, placed};
pub use pool::{HoldEnd, released, unheld};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
pub use relay::{Direction, RELAY};
pub use request::RequestId;
pub use requests::{HttpExchange, LoggedUser, RpcCall, RpcOutcome};
pub use spans::SPANS;
pub use store::{StoreUse, store_used};

/// In seconds: from a poll that a nearby RM answers to a member's default deadline.
const BUCKETS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

/// Labels whose values are constants of the code.
type Fixed<const N: usize> = [(&'static str, &'static str); N];
/// Labels with names from the config.
type Named<const N: usize> = [(&'static str, String); N];

fn durations<Labels: Clone + Eq + std::hash::Hash>() -> Family<Labels, Histogram> {
    Family::new_with_constructor(|| Histogram::new(BUCKETS))
}
