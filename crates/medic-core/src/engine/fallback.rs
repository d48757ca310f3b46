//! Which route a session's calls go to, when the user has named others to fall back to.
//!
//! A fallback happens beneath dsh: the session's chosen model never changes, so there is nothing to restore.

use std::collections::HashMap;

use crate::config::settings::Route;
use crate::decide::NextRoute;

/// A route that the turn has left.
#[derive(Debug, Clone, Copy)]
pub(super) struct Left {
    /// When it may be tried again; never, if `None`.
    pub(super) ready_at: Option<u64>,
    /// That time is the end of a wait that the provider stated.
    pub(super) is_stated: bool,
}

/// The state of the calls that ask for one route.
#[derive(Debug, Default)]
pub(super) struct FallbackState {
    /// Absent while they go to the route that the user chose.
    current: Option<Route>,
    left: HashMap<Route, Left>,
}

impl FallbackState {
    pub(super) fn current(&self) -> Option<&Route> {
        self.current.as_ref()
    }

    /// The route that is ready soonest, the earliest listed among equals.
    pub(super) fn soonest<'a>(&self, routes: impl Iterator<Item = &'a Route>, now: u64) -> Option<NextRoute> {
        let when_ready = |route: &Route| {
            let ready_at = self.left.get(route).map_or(Some(now), |left| left.ready_at)?;
            Some(NextRoute { route: route.clone(), ready_in_ms: ready_at.saturating_sub(now) })
        };
        routes.filter_map(when_ready).min_by_key(|next| next.ready_in_ms)
    }

    /// `to` is absent for a move back to the chosen route.
    pub(super) fn switch(&mut self, from: &Route, left: Left, to: Option<Route>) {
        self.left.insert(from.clone(), left);
        self.current = to;
    }

    /// Makes the next call try the chosen route.
    pub(super) fn go_back(&mut self) {
        self.current = None;
    }

    /// Whether the route has told this session to wait, and that wait isn't over.
    pub(super) fn is_told_to_wait(&self, route: &Route, now: u64) -> bool {
        self.left.get(route).is_some_and(|left| left.is_stated && left.ready_at > Some(now))
    }

    /// Gives a provider's routes a new chance, after a change to its settings or key.
    pub(super) fn forget(&mut self, provider: &str) {
        self.left.retain(|route, _| route.provider != provider);
    }
}
