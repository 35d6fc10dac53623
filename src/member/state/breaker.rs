//! Keeps new jobs away from a member that answers its health checks, but fails or stalls submits.

use std::time::Duration;

use hadoop_common::{Delivery, MissingReason};
use tokio::time::Instant;
use yarn_api::error::RemoteError;

use crate::model::Outcome;

/// An RM answers some of a client's mistakes with a server error, so one proves nothing.
const SERVER_ERRORS_IN_A_ROW: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// What a submit showed of its member.
pub enum SubmitEnd {
    /// It was accepted, or refused for a fault of its own.
    Answered,
    ServerError(String),
    NoAnswer(String),
    /// The member never saw it.
    Unsent,
}

impl SubmitEnd {
    pub fn of<T, R: RemoteError>(outcome: &Outcome<T, R>) -> Self {
        match outcome {
            Outcome::Refused(refusal) if refusal.is_server_error() => {
                Self::ServerError(format!("{:.300}", refusal.message()))
            }
            Outcome::Answered(_) | Outcome::Refused(_) => Self::Answered,
            Outcome::NotHere(_) => Self::Unsent,
            Outcome::Failed(failure) if failure.delivery == Delivery::Unsent => Self::Unsent,
            Outcome::Failed(failure) if failure.reason == MissingReason::Timeout => Self::NoAnswer(failure.to_string()),
            Outcome::Failed(failure) => Self::ServerError(failure.to_string()),
        }
    }
}

#[derive(Default)]
pub struct Breaker {
    state: State,
    in_flight: u32,
    /// Since when submits have been in flight, with none answered.
    waiting_since: Option<Instant>,
}

enum State {
    Closed {
        server_errors: u32,
    },
    Open {
        until: Instant,
        pause: Duration,
        cause: String,
    },
    /// The member gets one job at a time, until one is answered.
    HalfOpen {
        pause: Duration,
    },
}

impl Default for State {
    fn default() -> Self {
        Self::Closed { server_errors: 0 }
    }
}

impl Breaker {
    pub fn begin(&mut self, now: Instant) {
        self.in_flight += 1;
        self.waiting_since.get_or_insert(now);
    }

    pub fn end(&mut self, end: SubmitEnd, now: Instant) {
        self.in_flight = self.in_flight.saturating_sub(1);
        let since = if matches!(end, SubmitEnd::Answered) { Some(now) } else { self.waiting_since };
        self.waiting_since = since.filter(|_| self.in_flight > 0);
        let open = |pause, cause| State::Open { until: now + pause, pause, cause };
        self.state = match (end, &self.state) {
            (SubmitEnd::Answered, _) => State::default(),
            (SubmitEnd::Unsent, _) | (_, State::Open { .. }) => return,
            (SubmitEnd::ServerError(_), State::Closed { server_errors })
                if server_errors + 1 < SERVER_ERRORS_IN_A_ROW =>
            {
                State::Closed { server_errors: server_errors + 1 }
            }
            (SubmitEnd::ServerError(cause) | SubmitEnd::NoAnswer(cause), State::Closed { .. }) => {
                open(FIRST_PAUSE, cause)
            }
            (SubmitEnd::ServerError(cause) | SubmitEnd::NoAnswer(cause), State::HalfOpen { pause }) => {
                open(LONGEST_PAUSE.min(*pause * 2), cause)
            }
        };
    }

    /// Why it is open.
    pub fn cause(&self) -> Option<&str> {
        if let State::Open { cause, .. } = &self.state { Some(cause) } else { None }
    }

    /// The end of the pause, if it is open and that has passed.
    pub fn paused_until(&self, now: Instant) -> Option<Instant> {
        if let State::Open { until, .. } = self.state { Some(until).filter(|until| *until <= now) } else { None }
    }

    pub fn half_open(&mut self) {
        if let State::Open { pause, .. } = self.state {
            self.state = State::HalfOpen { pause };
        }
    }

    /// Whether a new job should go elsewhere. A submit counts as stalled after `stall`, long before it fails.
    pub fn avoids(&self, now: Instant, stall: Duration) -> bool {
        match self.state {
            State::Open { .. } => true,
            State::HalfOpen { .. } => self.in_flight > 0,
            State::Closed { .. } => self.waiting_since.is_some_and(|since| now >= since + stall),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STALL: Duration = Duration::from_secs(2);

    fn submit(breaker: &mut Breaker, end: SubmitEnd, now: Instant) -> bool {
        breaker.begin(now);
        breaker.end(end, now);
        breaker.avoids(now, STALL)
    }

    #[test]
    fn only_server_errors_in_a_row_open_it() {
        let (mut breaker, now) = (Breaker::default(), Instant::now());
        let error = || SubmitEnd::ServerError("500".into());

        let ends = [error(), error(), SubmitEnd::Answered, error(), SubmitEnd::Unsent, error(), error()];

        assert_eq!(ends.map(|end| submit(&mut breaker, end, now)), [false, false, false, false, false, false, true]);
    }

    #[test]
    fn a_stalled_submit_keeps_others_away_until_any_is_answered() {
        let (mut breaker, start) = (Breaker::default(), Instant::now());
        breaker.begin(start);

        assert!(!breaker.avoids(start + STALL / 2, STALL));
        assert!(breaker.avoids(start + STALL, STALL));
        assert!(!submit(&mut breaker, SubmitEnd::Answered, start + STALL));
    }

    #[test]
    fn a_member_is_tried_with_one_job_at_a_time_and_ever_less_often() {
        let (mut breaker, mut now) = (Breaker::default(), Instant::now());
        for seconds in [5, 10, 20, 40, 80, 120, 120] {
            assert!(submit(&mut breaker, SubmitEnd::NoAnswer("timeout".into()), now));
            assert_eq!(breaker.paused_until(now + Duration::from_secs(seconds - 1)), None);
            now += Duration::from_secs(seconds);
            assert_eq!(breaker.paused_until(now), Some(now));
            breaker.half_open();
            assert!(!breaker.avoids(now, STALL));
        }

        breaker.begin(now);
        assert!(breaker.avoids(now, STALL));
        breaker.end(SubmitEnd::Answered, now);
        breaker.begin(now);
        assert!(!breaker.avoids(now, STALL));
    }
}
