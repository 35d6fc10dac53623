//! A call's `CallerContext`, which an RM puts in its audit log. As in Hadoop, it belongs to the task that serves the
//! call, and goes along with each call that this task makes.

use crate::messages::CallerContext;

tokio::task_local! {
    static CURRENT: Option<CallerContext>;
}

pub fn scope<Work: Future>(context: Option<CallerContext>, work: Work) -> impl Future<Output = Work::Output> {
    CURRENT.scope(context, work)
}

pub fn current() -> Option<CallerContext> {
    CURRENT.try_with(Clone::clone).ok().flatten()
}
