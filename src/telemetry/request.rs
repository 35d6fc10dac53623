//! The id of a request, which its span adds to every line that is logged for it.

use std::fmt;

use http::HeaderValue;
use tracing::Span;

/// The target of requests' spans.
pub(super) const REQUEST: &str = "request";
const LONGEST_ID: usize = 64;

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
        Self(Source::Own(rand::random()))
    }

    pub fn to_header(&self) -> Option<HeaderValue> {
        match &self.0 {
            Source::Own(_) => self.to_string().try_into().ok(),
            Source::Header(id) => Some(id.clone()),
            Source::Call { .. } => None,
        }
    }

    pub fn span(&self) -> Span {
        tracing::error_span!(target: REQUEST, "request", request_id = %self)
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
}
