//! A route's concurrency limit, learned from its refusals.
//!
//! A refusal while `n` other requests are being served suggests a limit of `n`. The guess is tested by letting one more
//! through now and then: less often after each refusal, and quickly again once one is served.

const FIRST_PROBE_AFTER_MS: u64 = 5000;
const PROBE_AFTER_SUCCESS_MS: u64 = 500;
const LONGEST_PROBE_INTERVAL_MS: u64 = 120_000;
/// A limit that hasn't held anything back for this long is forgotten.
const FORGET_AFTER_MS: u64 = 600_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct LearnedLimit {
    limit: u64,
    raise_at: u64,
    interval_ms: u64,
    /// The limit was raised, and no refusal has come since.
    probing: bool,
}

impl LearnedLimit {
    /// The limit after a refusal. A request that was refused alone disproves any.
    pub(super) fn refused(before: Option<Self>, others: u64, now: u64) -> Option<Self> {
        let interval_ms = match before {
            Some(before) if before.probing => {
                (before.interval_ms * 2).clamp(FIRST_PROBE_AFTER_MS, LONGEST_PROBE_INTERVAL_MS)
            }
            Some(before) => before.interval_ms,
            None => FIRST_PROBE_AFTER_MS,
        };
        (others > 0).then_some(Self { limit: others, raise_at: now + interval_ms, interval_ms, probing: false })
    }

    /// Notes that `answering` requests are being served at once.
    pub(super) fn served(&mut self, answering: u64, now: u64) {
        if self.probing && answering >= self.limit {
            (self.interval_ms, self.raise_at) = (PROBE_AFTER_SUCCESS_MS, now + PROBE_AFTER_SUCCESS_MS);
        }
    }

    /// Lets a request join `in_flight` others, or says when to ask again.
    pub(super) fn admit(&mut self, in_flight: u64, now: u64) -> Result<(), u64> {
        if in_flight < self.limit {
            return Ok(());
        }
        if now < self.raise_at {
            return Err(self.raise_at);
        }
        *self = Self { limit: in_flight + 1, raise_at: now + self.interval_ms, probing: true, ..*self };
        Ok(())
    }

    pub(super) fn is_stale(&self, now: u64) -> bool {
        now > self.raise_at + FORGET_AFTER_MS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_probes_slow_down_and_served_ones_speed_up() {
        let mut limit = LearnedLimit::refused(None, 2, 0).unwrap();
        assert_eq!([limit.admit(1, 0), limit.admit(2, 4999), limit.admit(2, 5000)], [Ok(()), Err(5000), Ok(())]);
        limit = LearnedLimit::refused(Some(limit), 2, 5000).unwrap();
        assert_eq!([limit.admit(2, 5001), limit.admit(2, 15_000)], [Err(15_000), Ok(())]);
        limit.served(3, 15_100);
        assert_eq!(limit.admit(3, 15_100), Err(15_600));
        assert_eq!(LearnedLimit::refused(Some(limit), 0, 15_200), None);
    }
}
