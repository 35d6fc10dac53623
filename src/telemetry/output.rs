//! Standard output and error, each written by a thread of its own. A full disk or a stalled reader then costs lines,
//! and holds up nothing else.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;

/// About 25,000 lines of the access log.
const QUEUE_BYTES: usize = 4 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

static DROPPED: LazyLock<Counter> = LazyLock::new(Counter::default);
static STDOUT: LazyLock<Arc<Output>> = LazyLock::new(|| Output::start(io::stdout(), Counter::default()));
pub(super) static STDERR: LazyLock<Arc<Output>> = LazyLock::new(|| Output::start(io::stderr(), DROPPED.clone()));

/// `println!` that neither blocks nor panics.
pub fn print_line(line: impl Display) {
    STDOUT.push(format!("{line}\n").as_bytes());
}

/// The same for `eprintln!`.
pub fn eprint_line(line: impl Display) {
    STDERR.push(format!("{line}\n").as_bytes());
}

/// Gives the lines that are queued a moment to be written, before the process ends.
pub fn flush_output() {
    let deadline = Instant::now() + FLUSH_TIMEOUT;
    STDERR.wait_until_written(deadline);
    STDOUT.wait_until_written(deadline);
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("heddle_log_dropped_lines", "Lines of the log that could not be written", DROPPED.clone());
}

pub(super) struct Output {
    queue: Mutex<Queue>,
    changed: Condvar,
    dropped: Counter,
}

#[derive(Default)]
struct Queue {
    lines: Vec<Vec<u8>>,
    /// Of `lines`, and of those that the thread has taken and is writing.
    bytes: usize,
}

impl Output {
    fn start(stream: impl Write + Send + 'static, dropped: Counter) -> Arc<Self> {
        let output = Arc::new(Self { queue: Mutex::default(), changed: Condvar::new(), dropped });
        let writer = output.clone();
        // Without the thread, the queue fills and further lines count as dropped.
        _ = std::thread::Builder::new().name("output".into()).spawn(move || writer.write_to(stream));
        output
    }

    fn push(&self, line: &[u8]) {
        let mut queue = self.queue.lock();
        if queue.bytes + line.len() > QUEUE_BYTES {
            self.dropped.inc();
            return;
        }
        queue.bytes += line.len();
        queue.lines.push(line.to_vec());
        self.changed.notify_all();
    }

    fn write_to(&self, mut stream: impl Write) {
        let (mut reported, mut has_failed) = (0, false);
        loop {
            let mut queue = self.queue.lock();
            self.changed.wait_while(&mut queue, |queue| queue.lines.is_empty());
            let lines = std::mem::take(&mut queue.lines);
            drop(queue);
            for line in lines {
                // A disk that filled up may have taken the first half of a line.
                let separator: &[u8] = if has_failed { b"\n" } else { b"" };
                has_failed = stream.write_all(separator).and_then(|()| stream.write_all(&line)).is_err();
                self.dropped.inc_by(has_failed.into());
                self.queue.lock().bytes -= line.len();
            }
            let dropped = self.dropped.get();
            if !has_failed && dropped > reported {
                tracing::warn!(lines = dropped - reported, "the log has a gap, as it could not be written");
                reported = dropped;
            }
            self.changed.notify_all();
        }
    }

    fn wait_until_written(&self, deadline: Instant) {
        self.changed.wait_while_until(&mut self.queue.lock(), |queue| queue.bytes > 0, deadline);
    }
}

/// Each write is one whole line.
impl Write for &Output {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What it holds, and how many more bytes it takes.
    #[derive(Clone, Default)]
    struct Disk(Arc<Mutex<(Vec<u8>, usize)>>);

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let (content, free) = &mut *self.0.lock();
            let taken = bytes.len().min(*free);
            content.extend(&bytes[..taken]);
            *free -= taken;
            Ok(taken)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_line_that_a_full_disk_cut_short_does_not_run_into_the_next() {
        let disk = Disk::default();
        let output = Output::start(disk.clone(), Counter::default());

        for (line, free) in [("first\n", 3), ("second\n", 0), ("third\n", 100)] {
            disk.0.lock().1 = free;
            output.push(line.as_bytes());
            output.wait_until_written(Instant::now() + Duration::from_secs(60));
        }

        assert_eq!((disk.0.lock().0.as_slice(), output.dropped.get()), (&b"fir\nthird\n"[..], 2));
    }
}
