//! Which route a turn is on, when the user has named others to fall back to.
//!
//! A fallback happens beneath dsh: the session's chosen model never changes, so there is nothing to restore.

use std::collections::HashMap;

use crate::cause::{Cause, Layer};
use crate::config::settings::Route;
use crate::verdict::Verdict;

/// A route is left once it has failed for this long, or asks for a longer wait.
pub(super) const LONG_WAIT_MS: u64 = 60_000;

/// Sending refused content to another provider would be a way around its moderation.
pub(super) fn may_leave_for(verdict: &Verdict) -> bool {
    ![Some(verdict.cause), verdict.also].contains(&Some(Cause::ContentFilter))
}

/// Whether other turns should avoid the route too.
pub(super) fn benches_route(cause: Cause) -> bool {
    cause.layer() != Layer::Request || matches!(cause, Cause::ModelNotFound | Cause::WrongEndpoint)
}

/// Routes that a turn has left and that haven't answered since, with the end of the wait that each stated.
pub(super) type Bench = HashMap<Route, u64>;

/// One turn's way through the routes.
#[derive(Debug, Default)]
pub(super) struct Itinerary {
    /// Absent while the turn is on the route that the user chose.
    pub(super) detour: Option<Route>,
    /// When each route that was left may be tried again; never, if `None`.
    left: HashMap<Route, Option<u64>>,
}

impl Itinerary {
    /// The route that is ready soonest and when, the earliest listed among equals.
    pub(super) fn soonest<'a>(
        &self,
        routes: impl Iterator<Item = &'a Route>,
        bench: &Bench,
        now: u64,
    ) -> Option<(&'a Route, u64)> {
        let ready_at = |route: &'a Route| {
            let own = self.left.get(route).copied().unwrap_or(Some(now))?;
            Some((route, own.max(now).max(bench.get(route).copied().unwrap_or(0))))
        };
        routes.filter_map(ready_at).min_by_key(|(_, at)| *at)
    }

    pub(super) fn leave(&mut self, from: &Route, ready_again_at: Option<u64>) {
        self.left.insert(from.clone(), ready_again_at);
    }
}
