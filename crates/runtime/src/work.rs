//! Keeps long computations off the threads that serve other calls, and background tasks alive.

mod supervise;

pub use supervise::{essential, essential_task_died, restarting};
use tokio::task::JoinError;

/// Work on this many bytes repays a change of thread: scanning takes a tenth of a millisecond, and parsing several.
pub const LONG: usize = 512 << 10;
/// Merging this many applications or nodes takes about a millisecond.
const MANY: usize = 10_000;

/// Runs `work`, whose cost goes with `bytes`: at once if it is short, and else on a thread of its own.
pub async fn offload_if_large<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if bytes < LONG { work() } else { joined(tokio::task::spawn_blocking(work)).await }
}

/// The same for work that borrows. So it stays on this thread, whose other tasks move away.
pub fn over_bytes<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes < LONG { work() } else { tokio::task::block_in_place(work) }
}

/// The same for a merge of lists that are scanned already.
pub fn over_items<T>(count: usize, work: impl FnOnce() -> T) -> T {
    if count < MANY { work() } else { tokio::task::block_in_place(work) }
}

/// A task's result. Its panic goes on in the caller.
pub async fn joined<T>(task: impl Future<Output = Result<T, JoinError>>) -> T {
    match task.await.map_err(JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Only the end of the process cancels it.
        Err(Err(_)) => std::future::pending().await,
    }
}
