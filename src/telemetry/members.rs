//! The calls to members, and what came of them.

use std::sync::LazyLock;
use std::time::Duration;

use hadoop_common::MissingReason;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::{Named, durations};
use crate::model::{MemberName, Outcome};

static CALLS: LazyLock<Family<Named<3>, Counter>> = LazyLock::new(Family::default);
static SECONDS: LazyLock<Family<Named<2>, Histogram>> = LazyLock::new(durations);
static SHARED: LazyLock<Family<Named<2>, Counter>> = LazyLock::new(Family::default);
static PARTIAL: LazyLock<Family<Named<2>, Counter>> = LazyLock::new(Family::default);
static LISTS: LazyLock<Family<Named<2>, Counter>> = LazyLock::new(Family::default);
static FAILOVERS: LazyLock<Family<Named<1>, Counter>> = LazyLock::new(Family::default);

type ByReason = [Counter; MissingReason::ALL.len()];

/// One member's series, looked up once.
pub struct MemberMeter {
    pub rest: CallMeter,
    pub rpc: CallMeter,
    pub failovers: Counter,
    pub lists: ListMeter,
    left_out: ByReason,
}

/// Where the member's part of each list of applications came from.
pub struct ListMeter {
    pub view: Counter,
    pub member: Counter,
    pub last_known: Counter,
}

/// For the calls of one protocol.
pub struct CallMeter {
    /// Reads that needed no fetch of their own.
    pub shared: Counter,
    answered: Counter,
    failed: ByReason,
    seconds: Histogram,
}

impl MemberMeter {
    pub fn new(name: &MemberName) -> Self {
        let member = || ("member", name.to_string());
        let calls = |protocol: &str| {
            let protocol = || ("protocol", protocol.to_owned());
            let count = |outcome| CALLS.get_or_create_owned(&[member(), protocol(), ("outcome", outcome)]);
            CallMeter {
                shared: SHARED.get_or_create_owned(&[member(), protocol()]),
                answered: count("answered".to_owned()),
                failed: MissingReason::ALL.map(|reason| count(reason.to_string())),
                seconds: SECONDS.get_or_create_owned(&[member(), protocol()]),
            }
        };
        let lists = |source: &str| LISTS.get_or_create_owned(&[member(), ("source", source.to_owned())]);
        Self {
            lists: ListMeter { view: lists("view"), member: lists("member"), last_known: lists("last-known") },
            rest: calls("rest"),
            rpc: calls("rpc"),
            failovers: FAILOVERS.get_or_create_owned(&[member()]),
            left_out: MissingReason::ALL
                .map(|why| PARTIAL.get_or_create_owned(&[member(), ("reason", why.to_string())])),
        }
    }

    /// A client got an answer without this member's part.
    pub fn leave_out(&self, reason: MissingReason) {
        self.left_out[reason as usize].inc();
    }
}

impl CallMeter {
    /// An RM's refusal is an answer.
    pub fn record<T, R>(&self, outcome: &Outcome<T, R>, took: Duration) {
        self.record_failure(if let Outcome::Failed(failure) = outcome { Some(failure.reason) } else { None }, took);
    }

    pub fn record_failure(&self, reason: Option<MissingReason>, took: Duration) {
        reason.map_or(&self.answered, |reason| &self.failed[reason as usize]).inc();
        self.seconds.observe(took.as_secs_f64());
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("heddle_member_calls", "Calls to a member, shared or not", CALLS.clone());
    registry.register("heddle_member_call_duration_seconds", "How long callers waited for a member", SECONDS.clone());
    registry.register("heddle_member_shared_fetches", "Calls that shared another's fetch", SHARED.clone());
    registry.register("heddle_member_failovers", "Changes of a member's active ResourceManager", FAILOVERS.clone());
    registry.register("heddle_lists", "Lists of a member's applications, by where they came from", LISTS.clone());
    registry.register("heddle_partial_answers", "Answers that left the member out", PARTIAL.clone());
}
