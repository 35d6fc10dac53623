//! Repeats a submit whose answer was lost, always at the same member.

use std::time::Duration;

use hadoop_common::{Delivery, Failure, MissingReason};
use tokio::time::{Instant, sleep};
use yarn_api::error::{RemoteError, Wording};

use crate::model::Outcome;

/// A submit that may have arrived is repeated after these pauses, while its deadline lasts. Then the client must repeat.
const PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(500)];

/// Sends until there is an answer. The failure is `Unsent` only if the first and only try was, and `NotHere` means
/// that the member refused the caller before it looked at that try.
pub async fn retry_at_home<T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
    deadline: Instant,
    send: impl Fn() -> Call,
) -> Outcome<T, R> {
    let (mut pauses, mut first_failure) = (PAUSES.into_iter(), None);
    loop {
        let failure = match send().await {
            Outcome::Failed(failure) => failure,
            Outcome::Refused(refusal) if refusal.says(Wording::DuplicateSubmit) => {
                Failure::maybe_sent(MissingReason::Busy, "another submit of this id reached it at the same moment")
            }
            Outcome::Refused(refusal) if refusal.denies_caller() && first_failure.is_none() => {
                return Outcome::NotHere(refusal);
            }
            answer => return answer,
        };
        let failure = first_failure.take().unwrap_or(failure);
        match (failure.delivery, pauses.next().filter(|pause| Instant::now() + *pause < deadline)) {
            (Delivery::MaybeSent, Some(pause)) => sleep(pause).await,
            _ => return failure.into(),
        }
        first_failure = Some(failure);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use hadoop_common::Exception;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_submit_that_may_have_arrived_never_counts_as_unsent_again() {
        let outcome = |name| match name {
            "accepted" => Outcome::Answered(()),
            "denied" => Outcome::Refused(Exception::new(Exception::ACCESS_DENIED, "")),
            "lost" => Failure::maybe_sent(MissingReason::Timeout, "lost").into(),
            _ => Failure::unsent(MissingReason::Unreachable, "unsent").into(),
        };
        for (tries, expected) in [
            (&["unsent"][..], "unsent"),
            (&["denied"], "may go elsewhere"),
            (&["lost", "accepted"], "accepted"),
            (&["lost", "denied"], "refused"),
            (&["lost", "unsent", "unsent"], "lost"),
        ] {
            let left = RefCell::new(tries.iter());
            let send = || std::future::ready(outcome(*left.borrow_mut().next().unwrap()));

            let result = match retry_at_home(Instant::now() + Duration::from_secs(10), send).await {
                Outcome::Answered(()) => "accepted".to_owned(),
                Outcome::NotHere(_) => "may go elsewhere".to_owned(),
                Outcome::Refused(_) => "refused".to_owned(),
                Outcome::Failed(failure) => failure.detail,
            };

            assert_eq!((&*result, left.borrow().len()), (expected, 0), "{tries:?}");
        }
    }
}
