//! The answer to a scrape: every instrument, and whatever is read at that moment.

use std::fmt;

use prometheus_client::collector::Collector;
pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::{logs, members, output, placements, pool, process, relay, requests, spans, store};

const INSTRUMENTS: &[fn(&mut Registry)] = &[
    requests::register,
    relay::register,
    spans::register,
    members::register,
    heddle_runtime::overload::register,
    placements::register,
    pool::register,
    store::register,
    output::register,
    logs::register,
];

/// Takes values that no instrument holds. They go straight into the text.
pub struct GaugeWriter<'a>(DescriptorEncoder<'a>);

/// One series: its labels and its value.
type Series<'a, const N: usize> = ([(&'a str, &'a str); N], f64);

struct Readings<Write>(Write);

/// In Prometheus's text format. It reads files of `/proc`, so it may block.
pub fn exposition(
    readings: impl Fn(&mut GaugeWriter) -> fmt::Result + Send + Sync + 'static,
) -> Result<String, fmt::Error> {
    let (mut registry, mut text) = (Registry::default(), String::new());
    INSTRUMENTS.iter().for_each(|register| register(&mut registry));
    registry.register_collector(Box::new(Readings(process::write)));
    registry.register_collector(Box::new(Readings(readings)));
    prometheus_text::encode(&mut text, &registry)?;
    Ok(text)
}

impl GaugeWriter<'_> {
    pub fn gauge<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        all: impl IntoIterator<Item = Series<'a, N>>,
    ) -> fmt::Result {
        let mut metric = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        all.into_iter().try_for_each(|(labels, value)| metric.encode_family(&labels)?.encode_gauge(&value))
    }

    /// `name` lacks the `_total`.
    pub fn counter<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        all: impl IntoIterator<Item = Series<'a, N>>,
    ) -> fmt::Result {
        let mut metric = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        all.into_iter().try_for_each(|(labels, value)| {
            metric.encode_family(&labels)?.encode_counter::<NoLabelSet, _, f64>(&value, None)
        })
    }
}

impl<Write: Fn(&mut GaugeWriter) -> fmt::Result + Send + Sync + 'static> Collector for Readings<Write> {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        self.0(&mut GaugeWriter(encoder))
    }
}

impl<Write> fmt::Debug for Readings<Write> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Readings")
    }
}
