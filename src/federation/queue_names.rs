//! An RM knows a queue by only some of its names, and which depends on its version and on the call.

use hadoop_common::Exception;
use yarn_api::queue::{AmbiguousQueue, QueueTree};

use super::RemoteError;
use crate::model::Outcome;

pub(super) fn ambiguous<R: RemoteError>(error: AmbiguousQueue) -> R {
    R::from_exception(Exception::new(Exception::YARN, error.to_string()))
}

/// Asks for a queue by `name`. Only if the member does not know that is its `tree` read, for the queue's other names.
pub(super) async fn ask_by_any_name<T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
    name: &str,
    tree: impl Future<Output = QueueTree>,
    ask: impl Fn(String) -> Call,
) -> Outcome<T, R> {
    let unknown = match ask(name.to_owned()).await {
        Outcome::NotHere(unknown) => unknown,
        outcome => return outcome,
    };
    let others = match tree.await.other_names(name) {
        Ok(others) => others,
        Err(error) => return Outcome::Refused(ambiguous(error)),
    };
    for other in others {
        match ask(other).await {
            Outcome::NotHere(_) => {}
            outcome => return outcome,
        }
    }
    Outcome::NotHere(unknown)
}
