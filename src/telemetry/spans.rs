//! The jobs that span members.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::relay::Open;

pub static SPANS: LazyLock<Spans> = LazyLock::new(Spans::default);

#[derive(Default)]
pub struct Spans {
    jobs: Gauge,
    parts: Gauge,
    lost_parts: Counter,
}

impl Spans {
    pub fn carry(&'static self) -> Open {
        Open::new(&self.jobs)
    }

    pub fn part(&'static self) -> Open {
        Open::new(&self.parts)
    }

    pub fn lose_part(&self) {
        self.lost_parts.inc();
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("heddle_span_jobs", "Jobs that may span, and that this replica carries", SPANS.jobs.clone());
    registry.register("heddle_span_parts", "Their parts on other members than their homes", SPANS.parts.clone());
    registry.register(
        "heddle_span_lost_parts",
        "Parts that ended, or were refused, while their jobs ran",
        SPANS.lost_parts.clone(),
    );
}
