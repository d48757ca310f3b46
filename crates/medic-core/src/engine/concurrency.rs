//! A route's concurrency limit, learned from its refusals.
//!
//! A real limit refuses a request only when the route is as busy as it has ever been. Random refusals also come when it
//! isn't, and one of those is enough to drop the guess.

/// This many refusals in a row that fit a limit make it worth queueing for.
const REFUSALS_TO_LEARN: u32 = 3;
/// Now and then one request too many is let through, in case the limit has gone.
const FIRST_TRIAL_AFTER_MS: u64 = 5000;
const LONGEST_TRIAL_INTERVAL_MS: u64 = 120_000;
/// Other programs may share the limit, so what the route served longer ago than this says little.
const REMEMBER_SERVED_MS: u64 = 30_000;
const REMEMBER_LIMIT_MS: u64 = 600_000;

#[derive(Debug, Default)]
pub(super) struct Concurrency {
    /// The most requests that were served at once lately, and when.
    most_served: (u64, u64),
    guess: Option<Guess>,
}

#[derive(Debug)]
struct Guess {
    limit: u64,
    refusals: u32,
    next_trial_at: u64,
    trial_interval_ms: u64,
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
        self.guess.take_if(|guess| count > guess.limit);
    }

    /// Notes a refusal. `others_now` requests are still in flight, and at most `most_others` were at once beside it.
    pub(super) fn refused(&mut self, others_now: u64, most_others: u64, now: u64) {
        let lowest_limit = self.most_served(now).max(1);
        if most_others < lowest_limit {
            self.guess = None;
            return;
        }
        let first = Guess { limit: u64::MAX, refusals: 0, next_trial_at: 0, trial_interval_ms: FIRST_TRIAL_AFTER_MS };
        let guess = self.guess.get_or_insert(first);
        guess.limit = guess.limit.min(others_now).max(lowest_limit);
        guess.refusals = guess.refusals.saturating_add(1);
        guess.next_trial_at = now + guess.trial_interval_ms;
    }

    /// Lets a request join `in_flight` others, or says when to ask again.
    pub(super) fn admit(&mut self, in_flight: u64, now: u64) -> Result<(), u64> {
        self.guess.take_if(|guess| now > guess.next_trial_at + REMEMBER_LIMIT_MS);
        let Some(guess) = &mut self.guess else { return Ok(()) };
        if guess.refusals < REFUSALS_TO_LEARN || in_flight < guess.limit {
            return Ok(());
        }
        if now < guess.next_trial_at {
            return Err(guess.next_trial_at);
        }
        guess.next_trial_at = now + guess.trial_interval_ms;
        guess.trial_interval_ms = (guess.trial_interval_ms * 2).min(LONGEST_TRIAL_INTERVAL_MS);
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
