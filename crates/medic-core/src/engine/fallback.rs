//! Which route a session's calls go to, when the user has named others to fall back to.
//!
//! dsh doesn't see a fallback. The session's chosen model never changes, so we have nothing to restore afterwards.

use std::collections::HashMap;

use crate::config::settings::Route;
use crate::decide::{FailedAttempt, NextRoute};

/// A turn tests the chosen route again after this long. The time doubles after each failed test.
const FIRST_RETEST_MS: u64 = 60_000;
const LATEST_RETEST_MS: u64 = 1_800_000;
/// We test a route that is slow to fail less often, so that the tests take at most about a tenth of the time.
const RETEST_AFTER_ATTEMPT_LENGTHS: u64 = 10;

/// The state of the calls that ask for one route, during one turn.
#[derive(Debug, Default)]
pub(super) struct FallbackState {
    /// Absent while they go to the route that the user chose.
    current: Option<Route>,
    /// When we may try each route again that we fell back from. `None` means not in this step.
    ready_at: HashMap<Route, Option<u64>>,
    /// The first step from this time on tries the chosen route.
    retest_at: u64,
    /// How often we have tested the chosen route since it last served a step.
    retests: u32,
}

impl FallbackState {
    pub(super) fn current(&self) -> Option<&Route> {
        self.current.as_ref()
    }

    /// Whether this step tests whether the chosen route is back.
    pub(super) fn is_retesting_chosen_route(&self) -> bool {
        self.current.is_none() && self.retests > 0
    }

    /// The route that is ready soonest, the earliest listed among equals.
    pub(super) fn soonest<'a>(&self, routes: impl Iterator<Item = &'a Route>, now: u64) -> Option<NextRoute> {
        let when_ready = |route: &Route| {
            let ready_at = self.ready_at.get(route).copied().unwrap_or(Some(now))?;
            Some(NextRoute { route: route.clone(), ready_in_ms: ready_at.saturating_sub(now) })
        };
        routes.filter_map(when_ready).min_by_key(|next| next.ready_in_ms)
    }

    /// Sends later calls to the fallback `to`, or to the chosen route if `to` is absent.
    pub(super) fn switch(&mut self, from: &Route, ready_at: Option<u64>, to: Option<Route>) {
        self.ready_at.insert(from.clone(), ready_at);
        self.current = to;
    }

    /// Plans the next test of the chosen route, which has just failed.
    pub(super) fn plan_retest(&mut self, attempt: &FailedAttempt, now: u64) {
        let usual_ms = FIRST_RETEST_MS.saturating_mul(2u64.saturating_pow(self.retests));
        let slow_ms = attempt.total_ms.saturating_mul(RETEST_AFTER_ATTEMPT_LENGTHS);
        let stated_ms = attempt.diagnosed.verdict.wait_ms.unwrap_or(0);
        self.retest_at = now + usual_ms.max(slow_ms).max(stated_ms).min(LATEST_RETEST_MS);
    }

    /// Allows every route again, and goes back to the chosen route if its test is due.
    pub(super) fn start_step(&mut self, now: u64) {
        self.ready_at.retain(|_, at| at.is_some());
        if self.current.is_none() {
            self.retests = 0;
        } else if now >= self.retest_at {
            (self.current, self.retests) = (None, self.retests.saturating_add(1));
        }
    }

    /// Makes the next call try the chosen route.
    pub(super) fn go_back(&mut self) {
        self.current = None;
    }

    /// Allows a provider's routes again, after a change to its settings or key.
    pub(super) fn forget(&mut self, provider: &str) {
        self.ready_at.retain(|route, _| route.provider != provider);
    }
}
