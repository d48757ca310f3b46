//! A route's concurrency limit, estimated from its refusals.
//!
//! A real limit refuses a request only when the route is as busy as it has ever been. If the route refuses a request
//! when it is less busy, concurrency was not the cause, so we forget the estimate.

/// We start to queue calls after this many refusals in a row that fit a limit.
const REFUSALS_TO_LEARN: u32 = 3;
/// From time to time we send one request more than the limit, to test whether the limit still holds.
const FIRST_TEST_AFTER_MS: u64 = 5000;
const LONGEST_TEST_INTERVAL_MS: u64 = 120_000;
/// Other programs may share the limit, so we forget after this long how many requests the route served at once.
const REMEMBER_SERVED_MS: u64 = 30_000;
const REMEMBER_LIMIT_MS: u64 = 600_000;

#[derive(Debug, Default)]
pub(super) struct Concurrency {
    /// The most requests that were served at once lately, and when.
    most_served: (u64, u64),
    estimate: Option<EstimatedLimit>,
}

#[derive(Debug)]
struct EstimatedLimit {
    limit: u64,
    refusals: u32,
    next_test_at: u64,
    test_interval_ms: u64,
}

impl Concurrency {
    fn most_served(&self, now: u64) -> u64 {
        let (count, at) = self.most_served;
        if now - at <= REMEMBER_SERVED_MS { count } else { 0 }
    }

    /// Notes that `count` requests were served at once.
    pub(super) fn served(&mut self, count: u64, now: u64) {
        if count >= self.most_served(now) {
            self.most_served = (count, now);
        }
        if self.estimate.as_ref().is_some_and(|estimate| count > estimate.limit) {
            self.estimate = None;
        }
    }

    /// Notes a refusal. `others_now` other requests are in flight now, and `most_others` was the peak during this one.
    pub(super) fn refused(&mut self, others_now: u64, most_others: u64, now: u64) {
        let lowest_limit = self.most_served(now).max(1);
        if most_others < lowest_limit {
            self.estimate = None;
            return;
        }
        let first =
            EstimatedLimit { limit: u64::MAX, refusals: 0, next_test_at: 0, test_interval_ms: FIRST_TEST_AFTER_MS };
        let estimate = self.estimate.get_or_insert(first);
        estimate.limit = estimate.limit.min(others_now).max(lowest_limit);
        estimate.refusals = estimate.refusals.saturating_add(1);
        estimate.next_test_at = now + estimate.test_interval_ms;
    }

    /// Allows one more request beside the `in_flight` others, or says when to ask again.
    pub(super) fn admit(&mut self, in_flight: u64, now: u64) -> Result<(), u64> {
        if self.estimate.as_ref().is_some_and(|estimate| now > estimate.next_test_at + REMEMBER_LIMIT_MS) {
            self.estimate = None;
        }
        let Some(estimate) = &mut self.estimate else { return Ok(()) };
        if estimate.refusals < REFUSALS_TO_LEARN || in_flight < estimate.limit {
            return Ok(());
        }
        if now < estimate.next_test_at {
            return Err(estimate.next_test_at);
        }
        estimate.next_test_at = now + estimate.test_interval_ms;
        estimate.test_interval_ms = (estimate.test_interval_ms * 2).min(LONGEST_TEST_INTERVAL_MS);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learned_two() -> Concurrency {
        let mut concurrency = Concurrency::default();
        concurrency.served(2, 0);
        for others_now in [4, 3, 2] {
            assert_eq!(concurrency.admit(9, 0), Ok(()));
            concurrency.refused(others_now, 4, 0);
        }
        concurrency
    }

    #[test]
    fn a_limit_is_tried_again_less_often_after_each_refusal() {
        let mut limit = learned_two();
        assert_eq!([limit.admit(1, 0), limit.admit(2, 4999), limit.admit(2, 5000)], [Ok(()), Err(5000), Ok(())]);
        limit.refused(2, 2, 5000);
        assert_eq!([limit.admit(2, 5001), limit.admit(2, 15_000)], [Err(15_000), Ok(())]);
    }

    #[test]
    fn one_fact_that_does_not_fit_drops_the_limit() {
        let mut served_more = learned_two();
        served_more.served(3, 10);
        let mut refused_below = learned_two();
        refused_below.refused(1, 1, 10);
        assert_eq!([served_more.admit(9, 20), refused_below.admit(9, 20)], [Ok(()); 2]);
    }
}
