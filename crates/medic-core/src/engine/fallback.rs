//! Which route a session's calls go to, when the user has named others to fall back to.
//!
//! A fallback happens beneath dsh: the session's chosen model never changes, so there is nothing to restore.

use std::collections::HashMap;

use crate::config::settings::Route;
use crate::decide::{FailedAttempt, NextRoute};

/// A turn tries the user's own route again after this long, and then half as often each time.
const FIRST_RETURN_MS: u64 = 60_000;
const LATEST_RETURN_MS: u64 = 1_800_000;
/// A route that is slow to fail is tried more rarely, so that trying takes about a tenth of the time at most.
const RETURN_AFTER_ATTEMPT_LENGTHS: u64 = 10;

/// The state of the calls that ask for one route, during one turn.
#[derive(Debug, Default)]
pub(super) struct FallbackState {
    /// Absent while they go to the route that the user chose.
    current: Option<Route>,
    /// When each route that was left may be tried again; not in this step, if `None`.
    ready_at: HashMap<Route, Option<u64>>,
    /// The first step from this time on tries the chosen route.
    return_at: u64,
    /// Such tries since the chosen route last served a step.
    returns: u32,
}

impl FallbackState {
    pub(super) fn current(&self) -> Option<&Route> {
        self.current.as_ref()
    }

    /// Whether the step is only trying whether the chosen route is back.
    pub(super) fn is_retesting_chosen_route(&self) -> bool {
        self.current.is_none() && self.returns > 0
    }

    /// The route that is ready soonest, the earliest listed among equals.
    pub(super) fn soonest<'a>(&self, routes: impl Iterator<Item = &'a Route>, now: u64) -> Option<NextRoute> {
        let when_ready = |route: &Route| {
            let ready_at = self.ready_at.get(route).copied().unwrap_or(Some(now))?;
            Some(NextRoute { route: route.clone(), ready_in_ms: ready_at.saturating_sub(now) })
        };
        routes.filter_map(when_ready).min_by_key(|next| next.ready_in_ms)
    }

    /// `to` is absent for a move back to the chosen route.
    pub(super) fn switch(&mut self, from: &Route, ready_at: Option<u64>, to: Option<Route>) {
        self.ready_at.insert(from.clone(), ready_at);
        self.current = to;
    }

    /// Plans the next try of the chosen route, which has just failed.
    pub(super) fn plan_return(&mut self, attempt: &FailedAttempt, now: u64) {
        let usual_ms = FIRST_RETURN_MS.saturating_mul(2u64.saturating_pow(self.returns));
        let slow_ms = attempt.total_ms.saturating_mul(RETURN_AFTER_ATTEMPT_LENGTHS);
        let stated_ms = attempt.diagnosed.verdict.wait_ms.unwrap_or(0);
        self.return_at = now + usual_ms.max(slow_ms).max(stated_ms).min(LATEST_RETURN_MS);
    }

    /// Gives every route a new chance, and goes back to the chosen one if that is due.
    pub(super) fn start_step(&mut self, now: u64) {
        self.ready_at.retain(|_, at| at.is_some());
        if self.current.is_none() {
            self.returns = 0;
        } else if now >= self.return_at {
            (self.current, self.returns) = (None, self.returns.saturating_add(1));
        }
    }

    /// Makes the next call try the chosen route.
    pub(super) fn go_back(&mut self) {
        self.current = None;
    }

    /// Gives a provider's routes a new chance, after a change to its settings or key.
    pub(super) fn forget(&mut self, provider: &str) {
        self.ready_at.retain(|route, _| route.provider != provider);
    }
}
