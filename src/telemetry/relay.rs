//! The connections of application masters.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::Fixed;

pub static RELAY: LazyLock<Relay> = LazyLock::new(Relay::default);

#[derive(Default)]
pub struct Relay {
    handshakes: Family<Fixed<1>, Counter>,
    bytes: Family<Fixed<1>, Counter>,
    open: Gauge,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Home,
    Master,
}

/// Counts as one in a gauge until it is dropped.
pub struct Open(&'static Gauge);

const RELAYED: Fixed<1> = [("outcome", "relayed")];
const FAILED: Fixed<1> = [("outcome", "failed")];

impl Relay {
    /// A master has reached its home.
    pub fn open(&'static self) -> Open {
        self.handshakes.get_or_create(&RELAYED).inc();
        Open::new(&self.open)
    }

    pub fn fail(&self) {
        self.handshakes.get_or_create(&FAILED).inc();
    }

    pub fn copy(&self, bytes: usize, direction: Direction) {
        let to = if matches!(direction, Direction::Home) { "home" } else { "master" };
        self.bytes.get_or_create(&[("to", to)]).inc_by(bytes as u64);
    }
}

impl Open {
    pub(super) fn new(gauge: &'static Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.0.dec();
    }
}

pub(super) fn register(registry: &mut Registry) {
    for (outcome, direction) in [(RELAYED, Direction::Home), (FAILED, Direction::Master)] {
        drop(RELAY.handshakes.get_or_create(&outcome));
        RELAY.copy(0, direction);
    }
    registry.register("heddle_relay_handshakes", "Connections to the scheduler port", RELAY.handshakes.clone());
    registry.register("heddle_relay_connections", "Masters' connections that are being relayed", RELAY.open.clone());
    registry.register("heddle_relay_bytes", "Bytes relayed between masters and their homes", RELAY.bytes.clone());
}
