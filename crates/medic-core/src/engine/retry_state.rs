//! What we have tried for one request of a step or a compaction. Times are [`Time::awake_ms`].

use std::collections::HashMap;

use super::clock::Time;
use super::countdown::Countdowns;
use crate::cause::Cause;
use crate::config::policy::Policy;
use crate::config::settings::Route;
use crate::decide::{FailedAttempt, Refusals, StepFacts, Unfinished, makes_dsh_compact};
use crate::record::Attempt;
use crate::repair::{Edit, Search};

const SLEEP_THAT_DROPS_NETWORK_MS: u64 = 10_000;

/// The attempts on one route.
#[derive(Debug, Default)]
pub(super) struct RouteAttempts {
    pub(super) search: Search,
    /// The repairs that the attempt under way is sent without, as a test.
    pub(super) left_out: Option<Vec<Edit>>,
    pub(super) repair_tests: u32,
    /// The time to allow for the first output, or 0 for the usual time.
    pub(super) longer_timer_ms: u64,
    /// The last failure's cause, and whether output had begun.
    last_failure: Option<(Cause, bool)>,
    repeats: u32,
    policy: Option<Policy>,
    first_failure_at: u64,
    retries: u32,
    paid_retries: u32,
    dsh_overflows: u32,
    refusals: Refusals,
    /// When the first of the `refusals` came, with its cause and status.
    first_refusal: Option<(Time, Cause, Option<u16>)>,
}

impl RouteAttempts {
    pub(super) fn is_repeating(&self) -> bool {
        self.repeats > 1
    }

    fn forget_refusals(&mut self) {
        (self.refusals, self.first_refusal) = (Refusals::default(), None);
    }
}

/// What the next attempt does with the unfinished reply.
#[derive(Debug, Clone, Copy)]
pub(super) enum Continuing {
    Asking(Unfinished),
    Ended { is_complete: bool },
}

#[derive(Debug, Default)]
pub(super) struct RetryState {
    pub(super) continuing: Option<Continuing>,
    pub(super) continuations: u32,
    /// We have asked dsh to compact, because it left the reply almost no room.
    pub(super) has_compacted_for_reply: bool,
    /// We have ended one stalled reply early, and won't do that again.
    pub(super) has_stalled: bool,
    /// The record of the attempt after which we changed the request. We keep it until we know whether that worked.
    pub(super) record_awaiting_change: Option<Attempt>,
    /// The record of the attempt after which we fell back. We keep it until we know whether the fallback answered.
    pub(super) record_awaiting_fallback: Option<Attempt>,
    /// The latest failure, if the attempt before it failed in the same way.
    pub(super) repeated_failure: Option<Attempt>,
    pub(super) has_raised_alert: bool,
    pub(super) countdowns: Countdowns,
    attempts: u32,
    first_failure_at: Option<u64>,
    routes: HashMap<Route, RouteAttempts>,
}

impl RetryState {
    pub(super) fn new(nonce: u64) -> Self {
        Self { countdowns: Countdowns::new(nonce), ..Self::default() }
    }

    pub(super) fn on(&mut self, route: &Route) -> &mut RouteAttempts {
        self.routes.entry(route.clone()).or_default()
    }

    /// Counts an attempt, failed or not, and gives its number.
    pub(super) fn count_attempt(&mut self) -> u32 {
        self.attempts = self.attempts.saturating_add(1);
        self.attempts
    }

    /// `was_trial` is true for an attempt that was changed to find or test a repair.
    pub(super) fn note_failure(
        &mut self,
        route: &Route,
        policy: &Policy,
        attempt: &FailedAttempt,
        was_trial: bool,
        time: Time,
    ) {
        let (now, cause) = (time.awake_ms, attempt.diagnosed.verdict.cause);
        // An unfinished reply is still progress, so we restart the time limit and the route's counts.
        if cause.is_unfinished_reply() {
            self.first_failure_at = None;
            self.routes.remove(route);
            return;
        }
        self.first_failure_at.get_or_insert(now);
        let on_route = self.on(route);
        // As in dsh, a change of policy restarts the count.
        if on_route.policy.as_ref() != Some(policy) {
            (on_route.policy, on_route.first_failure_at) = (Some(policy.clone()), now);
            (on_route.retries, on_route.paid_retries) = (0, 0);
        }
        let is_repeat = on_route.last_failure.replace((cause, attempt.had_output)) == Some((cause, attempt.had_output));
        on_route.repeats = if is_repeat { on_route.repeats.saturating_add(1) } else { 1 };
        if was_trial {
            return;
        }
        on_route.dsh_overflows += u32::from(makes_dsh_compact(&attempt.reported.code));
        // After a sleep the network may need time to come up, so the refusals from before it don't count.
        if let Some((first, ..)) = on_route.first_refusal
            && time.slept_ms() - first.slept_ms() >= SLEEP_THAT_DROPS_NETWORK_MS
        {
            on_route.forget_refusals();
        }
        if !attempt.is_refusal() {
            return on_route.forget_refusals();
        }
        let (first, first_cause, first_status) = *on_route.first_refusal.get_or_insert((time, cause, attempt.status));
        let before = on_route.refusals;
        on_route.refusals = Refusals {
            count: before.count.saturating_add(1),
            span_ms: now - first.awake_ms,
            are_alike: (before.count == 0 || before.are_alike)
                && (first_cause, first_status) == (cause, attempt.status),
        };
    }

    /// Counts a retry. A fallback counts too, so that a step can't switch between routes without end.
    pub(super) fn note_retry(&mut self, route: &Route, is_paid: bool) {
        let on_route = self.on(route);
        on_route.retries = on_route.retries.saturating_add(1);
        on_route.paid_retries = on_route.paid_retries.saturating_add(is_paid.into());
    }

    /// Earlier refusals say nothing once the provider's settings or key have changed.
    pub(super) fn forget_refusals(&mut self, provider: &str) {
        for (_, on_route) in self.routes.iter_mut().filter(|(route, _)| route.provider == provider) {
            on_route.forget_refusals();
            (on_route.search, on_route.longer_timer_ms) = (Search::default(), 0);
        }
    }

    /// What a decision needs. The caller fills in the facts that are left at their defaults.
    pub(super) fn step_facts(&mut self, route: &Route, now: u64) -> StepFacts {
        let on_route = &*self.routes.entry(route.clone()).or_default();
        let failing_for_ms = now - self.first_failure_at.unwrap_or(now);
        StepFacts {
            retries: on_route.retries,
            paid_retries: on_route.paid_retries,
            failing_for_ms,
            failing_on_route_ms: (now - on_route.first_failure_at).min(failing_for_ms),
            refusals: on_route.refusals,
            repeats: on_route.repeats,
            continuations: self.continuations,
            continuing: match self.continuing {
                Some(Continuing::Asking(unfinished)) => Some(unfinished),
                _ => None,
            },
            has_compacted_for_reply: self.has_compacted_for_reply,
            dsh_overflows: on_route.dsh_overflows,
            ..StepFacts::default()
        }
    }
}
