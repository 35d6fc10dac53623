//! The log, on standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::fmt;
use std::panic::PanicHookInfo;
use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::{DefaultFields, JsonFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields, format};
use tracing_subscriber::registry::LookupSpan;

use super::output::STDERR;
use super::process;
use super::request::REQUEST;

/// The target of the access log's lines.
pub(super) const ACCESS: &str = "access";

static PANICS: LazyLock<Counter> = LazyLock::new(Counter::default);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    /// One object on each line
    Json,
}

// In both formats, the request's id is one more field at the end of the line.
struct TextLines;
struct JsonLines;

/// `level` holds unless `HEDDLE_LOG` has a filter. The access log does not depend on either.
pub fn start_logging(level: &str, format: LogFormat, access_log: bool) {
    LazyLock::force(&process::STARTED);
    let given = std::env::var("HEDDLE_LOG").ok().filter(|given| !given.is_empty() && EnvFilter::try_new(given).is_ok());
    let access = if access_log { "info" } else { "off" };
    let filter = EnvFilter::new(format!("{},{ACCESS}={access},{REQUEST}=error", given.as_deref().unwrap_or(level)));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(STDERR.clone());
    match format {
        LogFormat::Text => log.event_format(TextLines).init(),
        LogFormat::Json => log.fmt_fields(JsonFields::new()).event_format(JsonLines).init(),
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

/// The fields of the request's span, as the log's format has written them.
fn request_fields<S, N>(context: &FmtContext<S, N>) -> Option<String>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    let span = context.event_scope()?.find(|span| span.metadata().target() == REQUEST)?;
    span.extensions().get::<FormattedFields<N>>().map(|fields| fields.fields.clone())
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, DefaultFields> for TextLines {
    fn format_event(&self, context: &FmtContext<S, DefaultFields>, mut out: Writer, event: &Event) -> fmt::Result {
        let mut fields = String::new();
        context.format_fields(Writer::new(&mut fields), event)?;
        if let Some(request) = request_fields(context) {
            // A message may quote a client, whose line breaks must not forge a line.
            fields = format!("{} {request}", fields.replace(['\n', '\r'], " "));
        }
        SystemTime.format_time(&mut out)?;
        writeln!(out, " {:>5} {fields}", event.metadata().level())
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for JsonLines {
    fn format_event(&self, context: &FmtContext<S, JsonFields>, mut out: Writer, event: &Event) -> fmt::Result {
        let format =
            format().with_target(false).json().flatten_event(true).with_current_span(false).with_span_list(false);
        let Some(request) = request_fields(context) else { return format.format_event(context, out, event) };
        let mut line = String::new();
        format.format_event(context, Writer::new(&mut line), event)?;
        writeln!(out, "{},{}", line.strip_suffix("}\n").ok_or(fmt::Error)?, request.trim_start_matches('{'))
    }
}
