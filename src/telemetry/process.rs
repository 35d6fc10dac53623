//! The process, under the names that every Prometheus library uses. Without `/proc`, some are left out.

use std::sync::LazyLock;
use std::time::SystemTime;
use std::{fmt, fs};

use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage};
use nix::sys::time::TimeValLike;

use super::GaugeWriter;

/// The start of the log sets it.
pub(super) static STARTED: LazyLock<f64> =
    LazyLock::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());

pub(super) fn write(writer: &mut GaugeWriter) -> fmt::Result {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let number = |key: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(key))?;
        value.split_whitespace().next()?.parse::<f64>().ok()
    };
    let open = fs::read_dir("/proc/self/fd").ok().map(|entries| entries.count() as f64);
    let allowed = getrlimit(Resource::RLIMIT_NOFILE).ok().map(|(soft, _)| soft as f64);
    let gauges = [
        ("process_resident_memory_bytes", "Resident memory.", number("VmRSS:").map(|kib| kib * 1024.0)),
        ("process_threads", "Threads.", number("Threads:")),
        ("process_open_fds", "Open file descriptors.", open),
        ("process_max_fds", "The limit on open file descriptors.", allowed),
        ("process_start_time_seconds", "When the process started, in seconds since 1970.", Some(*STARTED)),
    ];
    for (name, help, value) in gauges {
        writer.gauge(name, help, value.map(|value| ([], value)))?;
    }
    let busy = getrusage(UsageWho::RUSAGE_SELF).ok().map(|usage| usage.user_time() + usage.system_time());
    let busy = busy.map(|time| ([], time.num_microseconds() as f64 / 1e6));
    writer.counter("process_cpu_seconds", "CPU time, in user and system mode.", busy)?;
    writer.gauge("heddle_build_info", "The release, as a label.", [([("version", env!("CARGO_PKG_VERSION"))], 1.0)])
}
