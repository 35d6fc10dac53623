//! A cap on a process's memory. An allocator reserves far more address space than it uses, so no `ulimit` can set one.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Process;

/// Kills the process as soon as it is over the cap, and fails the test when dropped if it ever was.
#[must_use]
pub struct Cap<'p> {
    _process: &'p Process,
    megabytes: u64,
    watchdog: Option<(mpsc::Sender<()>, JoinHandle<u64>)>,
}

impl Process {
    /// Lets its resident memory grow by so much from now on.
    pub fn cap_growth(&self, megabytes: u64) -> Cap<'_> {
        let (pid, (stop, stopped)) = (self.child.id().unwrap(), mpsc::channel());
        let start = peak_megabytes(pid);
        let watch = move || {
            loop {
                let ended = stopped.recv_timeout(Duration::from_millis(10)) != Err(RecvTimeoutError::Timeout);
                let growth = peak_megabytes(pid).saturating_sub(start);
                if growth > megabytes {
                    kill(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL).unwrap();
                }
                if ended || growth > megabytes {
                    return growth;
                }
            }
        };
        Cap { _process: self, megabytes, watchdog: Some((stop, std::thread::spawn(watch))) }
    }

    pub fn descriptors(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.child.id().unwrap())).unwrap().count()
    }
}

impl Drop for Cap<'_> {
    fn drop(&mut self) {
        let (stop, watchdog) = self.watchdog.take().unwrap();
        drop(stop);
        let growth = watchdog.join().unwrap_or(u64::MAX);
        println!("heddle grew by {growth} MB, under a cap of {} MB", self.megabytes);
        assert!(growth <= self.megabytes || std::thread::panicking(), "it was killed for its memory");
    }
}

fn peak_megabytes(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("heddle has died");
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}
