//! A call's `CallerContext`, which an RM puts in its audit log. As in Hadoop, it belongs to the task that serves the
//! call, and goes along with each call that this task makes.

use crate::messages::RpcCallerContextProto;

tokio::task_local! {
    static CURRENT: Option<RpcCallerContextProto>;
}

pub fn scope<Work: Future>(context: Option<RpcCallerContextProto>, work: Work) -> impl Future<Output = Work::Output> {
    CURRENT.scope(context, work)
}

pub fn current() -> Option<RpcCallerContextProto> {
    CURRENT.try_with(Clone::clone).ok().flatten()
}
