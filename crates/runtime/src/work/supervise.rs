//! What follows the panic of a long-lived task. Each runs under one of these, so that none dies unnoticed.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::SetOnce;

const RESTART_DELAY: Duration = Duration::from_secs(1);

/// The name of the first essential task that panicked.
static DEAD: SetOnce<&'static str> = SetOnce::const_new();

/// Runs a task that keeps nothing of value between its rounds, and starts it again after a panic.
pub async fn restarting<Task: Future<Output = ()>>(name: &'static str, start: impl Fn() -> Task) {
    while AssertUnwindSafe(start()).catch_unwind().await.is_err() {
        tracing::error!("{name} panicked, and starts again");
        tokio::time::sleep(RESTART_DELAY).await;
    }
}

/// Runs a task that cannot be started again. Its panic ends the process, through [`essential_task_died`].
pub async fn essential(name: &'static str, task: impl Future<Output = ()>) {
    if AssertUnwindSafe(task).catch_unwind().await.is_err() {
        _ = DEAD.set(name);
    }
}

/// Waits until an essential task has panicked, and gives its name.
pub async fn essential_task_died() -> &'static str {
    DEAD.wait().await
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_starts_again_after_each_panic_but_not_after_its_end() {
        let starts = Cell::new(0);

        restarting("it", || async { assert!(starts.replace(starts.get() + 1) >= 2) }).await;

        assert_eq!(starts.get(), 3);
    }

    #[tokio::test]
    async fn only_the_panic_of_an_essential_task_is_reported() {
        essential("one that ends", async {}).await;
        essential("one that panics", async { panic!("on purpose") }).await;

        assert_eq!(essential_task_died().await, "one that panics");
    }
}
