//! What has been tried for one request: a step's, or a compaction's. Times are on the waking clock.

use std::collections::HashMap;

use super::clock::Time;
use super::countdown::Countdowns;
use crate::cause::Cause;
use crate::config::policy::Policy;
use crate::config::settings::Route;
use crate::decide::{FailedAttempt, Refusals, StepRecord, makes_dsh_compact};

const NETWORK_DROPS_ASLEEP_MS: u64 = 10_000;

/// The attempts on one route.
#[derive(Debug, Default)]
struct OnRoute {
    policy: Option<Policy>,
    first_failure_at: u64,
    retries: u32,
    paid_retries: u32,
    dsh_overflows: u32,
    refusals: Refusals,
    /// When the first of those came, with its cause and status.
    first_refusal: Option<(Time, Cause, Option<u16>)>,
}

impl OnRoute {
    fn forget_refusals(&mut self) {
        (self.refusals, self.first_refusal) = (Refusals::default(), None);
    }
}

#[derive(Debug, Default)]
pub(super) struct AttemptLog {
    pub(super) countdowns: Countdowns,
    attempts: u32,
    first_failure_at: Option<u64>,
    routes: HashMap<Route, OnRoute>,
}

impl AttemptLog {
    pub(super) fn new(nonce: u64) -> Self {
        Self { countdowns: Countdowns::new(nonce), ..Self::default() }
    }

    /// Counts an attempt, failed or not, and gives its number.
    pub(super) fn count_attempt(&mut self) -> u32 {
        self.attempts = self.attempts.saturating_add(1);
        self.attempts
    }

    pub(super) fn note_failure(&mut self, route: &Route, policy: &Policy, attempt: &FailedAttempt, time: Time) {
        let now = time.awake_ms;
        self.first_failure_at.get_or_insert(now);
        let on_route = self.routes.entry(route.clone()).or_default();
        // As in dsh, a change of policy restarts the count.
        if on_route.policy.as_ref() != Some(policy) {
            *on_route = OnRoute { policy: Some(policy.clone()), first_failure_at: now, ..OnRoute::default() };
        }
        on_route.dsh_overflows += u32::from(makes_dsh_compact(&attempt.reported.code));
        // After a sleep the network may need time to come up, so the refusals from before it don't count.
        if on_route
            .first_refusal
            .is_some_and(|(first, ..)| time.slept_ms() - first.slept_ms() >= NETWORK_DROPS_ASLEEP_MS)
        {
            on_route.forget_refusals();
        }
        if !attempt.is_refusal() {
            return on_route.forget_refusals();
        }
        let cause = attempt.diagnosis.verdict.cause;
        let (first, first_cause, first_status) = *on_route.first_refusal.get_or_insert((time, cause, attempt.status));
        let before = on_route.refusals;
        on_route.refusals = Refusals {
            count: before.count.saturating_add(1),
            over_ms: now - first.awake_ms,
            are_alike: (before.count == 0 || before.are_alike)
                && (first_cause, first_status) == (cause, attempt.status),
        };
    }

    /// Counts a retry. A move to another route counts too, so that coming back is never free.
    pub(super) fn note_retry(&mut self, route: &Route, is_paid: bool) {
        let on_route = self.routes.entry(route.clone()).or_default();
        on_route.retries = on_route.retries.saturating_add(1);
        on_route.paid_retries = on_route.paid_retries.saturating_add(is_paid.into());
    }

    /// Earlier refusals say nothing once the provider's settings or key have changed.
    pub(super) fn forget_refusals(&mut self, provider: &str) {
        for (_, on_route) in self.routes.iter_mut().filter(|(route, _)| route.provider == provider) {
            on_route.forget_refusals();
        }
    }

    /// What a decision needs. The caller knows the facts that are left at their defaults.
    pub(super) fn record(&self, route: &Route, now: u64) -> StepRecord {
        let Some(on_route) = self.routes.get(route) else { return StepRecord::default() };
        StepRecord {
            retries: on_route.retries,
            paid_retries: on_route.paid_retries,
            failing_for_ms: now - self.first_failure_at.unwrap_or(now),
            failing_on_route_ms: now - on_route.first_failure_at,
            refusals: on_route.refusals,
            dsh_overflows: on_route.dsh_overflows,
            ..StepRecord::default()
        }
    }
}
