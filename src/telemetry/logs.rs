//! The log, on standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::fmt;
use std::io::{IsTerminal, stderr};
use std::panic::PanicHookInfo;
use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use super::output::STDERR;
use super::{RequestId, process};

/// The target of the access log's lines.
pub(super) const ACCESS: &str = "access";

static PANICS: LazyLock<Counter> = LazyLock::new(Counter::default);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    /// One object on each line
    Json,
}

/// Adds the request's id to each line of `Lines`.
struct Tagged<Lines>(Lines, LogFormat);

/// `level` holds unless `HEDDLE_LOG` has a filter. The access log does not depend on either.
pub fn start_logging(level: &str, format: LogFormat, access_log: bool) {
    LazyLock::force(&process::STARTED);
    let given = std::env::var("HEDDLE_LOG").ok().filter(|given| !given.is_empty() && EnvFilter::try_new(given).is_ok());
    let access = if access_log { "info" } else { "off" };
    let filter = EnvFilter::new(format!("{},{ACCESS}={access}", given.as_deref().unwrap_or(level)));
    let coloured = format == LogFormat::Text && stderr().is_terminal();
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(coloured).with_writer(STDERR.clone());
    let lines = tracing_subscriber::fmt::format().with_target(false).with_ansi(coloured);
    match format {
        LogFormat::Text => log.event_format(Tagged(lines, format)).init(),
        LogFormat::Json => {
            log.fmt_fields(JsonFields::new()).event_format(Tagged(lines.json().flatten_event(true), format)).init();
        }
    }
    std::panic::set_hook(Box::new(log_panic));
}

/// The default hook writes to standard error itself, and would wait for a stalled reader.
fn log_panic(panic: &PanicHookInfo) {
    PANICS.inc();
    let backtrace = Some(Backtrace::capture()).filter(|it| it.status() == BacktraceStatus::Captured);
    tracing::error!(backtrace = backtrace.map(tracing::field::display), "{panic}");
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("heddle_panics", "Panics, each of which is a bug in Heddle", PANICS.clone());
}

pub(super) fn logs_access() -> bool {
    tracing::enabled!(target: ACCESS, Level::INFO)
}

impl<S, Fields, Lines> FormatEvent<S, Fields> for Tagged<Lines>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    Fields: for<'a> FormatFields<'a> + 'static,
    Lines: FormatEvent<S, Fields>,
{
    fn format_event(&self, context: &FmtContext<S, Fields>, mut out: Writer, event: &Event) -> fmt::Result {
        let Some(id) = RequestId::current() else { return self.0.format_event(context, out, event) };
        let mut line = String::new();
        self.0.format_event(context, Writer::new(&mut line), event)?;
        match self.1 {
            // A message may quote a client, whose line breaks must not forge a line.
            LogFormat::Text => writeln!(out, "{} request_id={id}", line.trim_end().replace(['\n', '\r'], " ")),
            LogFormat::Json => {
                writeln!(out, r#"{},"request_id":"{id}"}}"#, line.strip_suffix("}\n").ok_or(fmt::Error)?)
            }
        }
    }
}
