//! Milliseconds since 1970, in the forms that an RM writes and reads.

use jiff::Timestamp;

fn format(millis: i64, pattern: &str) -> String {
    Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX).strftime(pattern).to_string()
}

pub fn iso(millis: i64) -> String {
    format(millis, "%Y-%m-%dT%H:%M:%S%.3f+0000")
}

/// The form that opens a diagnostic.
pub fn diagnostic_time(millis: i64) -> String {
    format(millis, "%a %b %d %H:%M:%S +0000 %Y")
}

pub fn parse(text: &str) -> Option<i64> {
    Timestamp::strptime("%Y-%m-%dT%H:%M:%S.%f%z", text).ok().map(Timestamp::as_millisecond)
}
