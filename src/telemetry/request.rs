//! The request that a task is serving. It is a task's local value, since a span would format its fields for every
//! request, whether or not anything is logged.

use std::cell::OnceCell;
use std::fmt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures::future::Either;
use http::HeaderValue;

use super::logs::logs_access;

const LONGEST_ID: usize = 64;

tokio::task_local! {
    static CURRENT: Request;
}

struct Request {
    id: RequestId,
    /// Only for the access log.
    user: OnceCell<String>,
}

/// It prints without quotes, spaces or control characters.
#[derive(Clone, Debug)]
pub struct RequestId(Source);

#[derive(Clone, Debug)]
enum Source {
    Own(u64),
    Header(HeaderValue),
    Call { client: [u8; 16], number: i32 },
}

impl RequestId {
    /// The client's own id if it is sane, and otherwise a new one.
    pub fn of_header(given: Option<&HeaderValue>) -> Self {
        let is_sane = |id: &&HeaderValue| {
            (1..=LONGEST_ID).contains(&id.len())
                && id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/+=".contains(byte))
        };
        given.filter(is_sane).map_or_else(Self::new, |id| Self(Source::Header(id.clone())))
    }

    /// Hadoop's client names itself and numbers its calls, and each reply repeats both.
    pub fn of_call(client: &[u8], number: i32) -> Self {
        client.try_into().map_or_else(|_| Self::new(), |client| Self(Source::Call { client, number }))
    }

    fn new() -> Self {
        // Its random start keeps replicas and restarts apart.
        static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(rand::random()));
        Self(Source::Own(NEXT.fetch_add(1, Relaxed)))
    }

    pub fn to_header(&self) -> Option<HeaderValue> {
        match &self.0 {
            Source::Own(number) => {
                let digit = |place: usize| b"0123456789abcdef"[(number >> (60 - 4 * place)) as usize % 16];
                HeaderValue::from_bytes(&std::array::from_fn::<_, 16, _>(digit)).ok()
            }
            Source::Header(id) => Some(id.clone()),
            Source::Call { .. } => None,
        }
    }

    /// Every line that `work` logs names this request.
    pub fn scope<Work: Future>(self, work: Work) -> impl Future<Output = Work::Output> {
        CURRENT.scope(Request { id: self, user: OnceCell::new() }, work)
    }

    pub(super) fn current() -> Option<Self> {
        CURRENT.try_with(|request| request.id.clone()).ok()
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Source::Own(number) => write!(f, "{number:016x}"),
            Source::Header(id) => f.write_str(id.to_str().unwrap_or_default()),
            Source::Call { client, number } => write!(f, "{:032x}:{number}", u128::from_be_bytes(*client)),
        }
    }
}

/// Carries the present request, if there is one, into work that another task will do.
pub fn in_request<Work: Future>(work: Work) -> impl Future<Output = Work::Output> {
    match RequestId::current() {
        Some(id) => Either::Left(id.scope(work)),
        None => Either::Right(work),
    }
}

/// Tells the access log whom the present request is from.
pub fn name_user(user: &str) {
    if logs_access() {
        _ = CURRENT.try_with(|request| request.user.set(user.to_owned()));
    }
}

pub(super) fn user() -> Option<String> {
    CURRENT.try_with(|request| request.user.get().cloned()).ok().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sane_id_is_taken_from_the_client() {
        let taken =
            |id: &str| RequestId::of_header(Some(&HeaderValue::from_bytes(id.as_bytes()).unwrap())).to_string() == id;

        assert!(["7f3c-AB_9.x", &"a".repeat(64)].into_iter().all(taken));
        assert!(!["", "two words", "a\"b", "a\\b", "a\tb", "é", &"a".repeat(65)].into_iter().any(taken));
    }

    #[test]
    fn the_header_and_the_log_spell_an_id_alike() {
        let id = RequestId(Source::Own(0x0123_4567_89ab_cdef));

        assert_eq!(id.to_header().unwrap(), "0123456789abcdef");
        assert_eq!(id.to_string(), "0123456789abcdef");
    }

    #[tokio::test]
    async fn a_request_follows_its_work_into_another_task() {
        let seen = async { RequestId::current().map(|id| id.to_string()) };

        let seen = RequestId::of_call(&[1; 16], 7).scope(async { tokio::spawn(in_request(seen)).await }).await;

        assert_eq!(seen.unwrap().unwrap(), format!("{}:7", "01".repeat(16)));
    }
}
