//! How held jobs left the line.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};

use super::Fixed;

#[derive(Clone, Copy)]
pub enum HoldEnd {
    Released,
    Killed,
    Failed,
}

const OUTCOMES: [&str; 3] = ["released", "killed", "failed"];

static LEFT: LazyLock<Family<Fixed<1>, Counter>> = LazyLock::new(Family::default);
static WAITS: LazyLock<Histogram> =
    LazyLock::new(|| Histogram::new([0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0]));

pub fn unheld(outcome: HoldEnd) {
    LEFT.get_or_create(&[("outcome", OUTCOMES[outcome as usize])]).inc();
}

pub fn released(waited: Duration) {
    unheld(HoldEnd::Released);
    WAITS.observe(waited.as_secs_f64());
}

pub(super) fn register(registry: &mut Registry) {
    OUTCOMES.into_iter().for_each(|outcome| drop(LEFT.get_or_create(&[("outcome", outcome)])));
    registry.register("heddle_held_jobs_left", "Held jobs that have left the line", LEFT.clone());
    registry.register_with_unit(
        "heddle_hold_duration",
        "How long released jobs were held",
        Unit::Seconds,
        WAITS.clone(),
    );
}
