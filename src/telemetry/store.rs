//! The uses of the store.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::{Fixed, durations};

#[derive(Clone, Copy)]
pub enum StoreUse {
    Read,
    /// One transaction, which many writes may share.
    Write,
}

static SECONDS: LazyLock<Family<Fixed<1>, Histogram>> = LazyLock::new(durations);
static ERRORS: LazyLock<Family<Fixed<1>, Counter>> = LazyLock::new(Family::default);

pub fn store_used<T, E>(kind: StoreUse, took: Duration, result: &Result<T, E>) {
    let labels = [("operation", if matches!(kind, StoreUse::Read) { "read" } else { "write" })];
    SECONDS.get_or_create(&labels).observe(took.as_secs_f64());
    ERRORS.get_or_create(&labels).inc_by(result.is_err().into());
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("heddle_store_duration_seconds", "How long reads and write transactions took", SECONDS.clone());
    registry.register("heddle_store_errors", "Reads and write transactions that failed", ERRORS.clone());
}
