//! The waits before retries, and all that moves one. Times are on the clock that counts sleep.

use std::collections::BTreeMap;

use super::protocol::{Id, RetryMark};
use crate::cause::Cause;
use crate::config::settings::Route;
use crate::decide::{Delay, Pace};

/// A request that waits to be repeated.
#[derive(Debug)]
pub(super) struct Wait {
    pub(super) session: String,
    /// Where the request goes next.
    pub(super) route: Route,
    pub(super) cause: Cause,
    pub(super) since: u64,
    /// The countdown that dsh shows for it.
    pub(super) countdown: Option<RetryMark>,
    /// A sign of recovery has shortened it.
    pub(super) was_shortened: bool,
    delay: Delay,
    usual_at: u64,
    latest_at: u64,
}

impl Wait {
    pub(super) fn new(session: String, route: Route, cause: Cause, delay: Delay, now: u64) -> Self {
        let (usual_at, latest_at) = (now + delay.usual_ms, now + delay.latest_ms);
        Self { session, route, cause, since: now, countdown: None, was_shortened: false, delay, usual_at, latest_at }
    }

    fn end_at(&mut self, at: u64) {
        (self.usual_at, self.latest_at) = (self.usual_at.min(at), self.latest_at.min(at));
    }

    fn end_after_stated_wait(&mut self) {
        self.end_at(self.since + self.delay.stated_ms);
        self.was_shortened = true;
    }
}

#[derive(Debug, Default)]
pub(super) struct Waits {
    by_id: BTreeMap<Id, Wait>,
}

impl Waits {
    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub(super) fn insert(&mut self, id: Id, wait: Wait) {
        self.by_id.insert(id, wait);
    }

    pub(super) fn remove(&mut self, id: Id) -> Option<Wait> {
        self.by_id.remove(&id)
    }

    pub(super) fn of_session(&self, session: &str) -> Option<&Wait> {
        self.by_id.values().find(|wait| wait.session == session)
    }

    pub(super) fn has_any_on(&self, route: &Route) -> bool {
        self.by_id.values().any(|wait| wait.route == *route)
    }

    fn on<'a>(&'a mut self, route: &'a Route) -> impl Iterator<Item = &'a mut Wait> {
        self.by_id.values_mut().filter(|wait| wait.route == *route)
    }

    /// The route has served a call that was sent at `sent_at`. Those who failed before that need wait no longer.
    pub(super) fn note_success(&mut self, route: &Route, sent_at: u64) {
        for wait in self.on(route).filter(|wait| wait.delay.ends_on_success && wait.since <= sent_at) {
            wait.end_after_stated_wait();
        }
    }

    /// The route has just refused someone, so those who take turns at it start their delay again.
    pub(super) fn note_refusal(&mut self, route: &Route, cause: Cause, now: u64) {
        for wait in self.on(route).filter(|wait| wait.delay.pace == Pace::TakingTurns && wait.cause == cause) {
            wait.usual_at = (now + wait.delay.usual_ms).min(wait.latest_at);
        }
    }

    /// A check has seen the server come back.
    pub(super) fn note_return(&mut self, route: &Route) {
        self.on(route).filter(|wait| wait.delay.ends_on_return).for_each(Wait::end_after_stated_wait);
    }

    /// Ends the waits that `picks` picks, stated or not.
    pub(super) fn end_now(&mut self, picks: impl Fn(&Wait) -> bool) {
        self.by_id.values_mut().filter(|wait| picks(wait)).for_each(|wait| wait.end_at(0));
    }

    /// Removes the waits that are over, and says when the next will be.
    pub(super) fn take_due(
        &mut self,
        is_seen_down: impl Fn(&Route) -> bool,
        now: u64,
    ) -> (Vec<(Id, Wait)>, Option<u64>) {
        let due_at = |wait: &Wait| if is_seen_down(&wait.route) { wait.latest_at } else { wait.usual_at };
        let due_ids: Vec<Id> = self.by_id.iter().filter(|(_, wait)| due_at(wait) <= now).map(|(id, _)| *id).collect();
        let due = due_ids.iter().filter_map(|id| self.by_id.remove_entry(id)).collect();
        (due, self.by_id.values().map(due_at).min())
    }
}
