//! When to poll next, and when to try again.

use std::time::Duration;

use crate::settings::Polling;
use crate::time::{Time, seconds};

const DEFAULT_MAX_INTERVAL: Duration = seconds(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Schedule {
    pub no_wait: u32,
    pub interval: Option<Duration>,
    pub max_interval: Duration,
}

impl Schedule {
    pub fn new(polling: &Polling, default_no_wait: u32) -> Self {
        Self {
            no_wait: polling.no_wait.unwrap_or(default_no_wait),
            interval: polling.interval,
            max_interval: polling.max_interval.unwrap_or(DEFAULT_MAX_INTERVAL),
        }
    }

    /// `polls` have been made, for work that `began` then, and the last call was at `called`.
    pub fn next_poll(&self, polls: u32, began: Time, called: Time, now: Time) -> Time {
        if polls < self.no_wait {
            return now;
        }
        if let Some(interval) = self.interval {
            return now + interval;
        }
        // Counted from the call's start, so that the end is noticed within 2% of the job however
        // long calls take; a slow handler still gets half the pause to itself.
        let pause = (called.since(began) / 50).max(seconds(1)).min(self.max_interval);
        (called + pause).max(now + pause / 2)
    }
}

/// Doubles from `first` to `longest`. `jitter`, in `[0, 1)`, takes off up to half.
pub(crate) fn backoff(failures: u32, first: Duration, longest: Duration, jitter: f64) -> Duration {
    first
        .saturating_mul(1 << failures.saturating_sub(1).min(20))
        .min(longest)
        .mul_f64(1.0 - jitter / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{hours, minutes};

    fn polls_within(polling: Polling, job: Duration) -> Vec<Duration> {
        let (schedule, began) = (Schedule::new(&polling, 5), Time::default());
        let (mut polls, mut now) = (Vec::new(), began);
        loop {
            now = schedule.next_poll(polls.len() as u32, began, now, now);
            if now > began + job {
                return polls;
            }
            polls.push(now.since(began));
        }
    }

    #[test]
    fn the_first_five_polls_meet_no_pause() {
        let polls = polls_within(Polling::default(), seconds(1));
        assert_eq!(polls, [0, 0, 0, 0, 0, 1].map(seconds));
    }

    #[test]
    fn a_pause_is_a_second_or_two_percent_and_never_over_a_minute() {
        for pair in polls_within(Polling::default(), hours(12)).windows(2) {
            assert!(pair[1] - pair[0] <= (pair[0] / 50).clamp(seconds(1), seconds(60)));
        }
        assert_eq!(polls_within(Polling::default(), minutes(55)).len(), 266);
    }

    #[test]
    fn ten_seconds_allow_ten_polls_even_with_no_free_ones() {
        let polling = Polling { no_wait: Some(0), ..Polling::default() };
        assert_eq!(polls_within(polling, seconds(10)).len(), 10);
    }
}
