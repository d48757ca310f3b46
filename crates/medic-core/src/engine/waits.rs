//! The waits before retries, and the events that end them early or late. Times are `Time::elapsed_ms`.

use std::collections::BTreeMap;

use super::protocol::{Id, RetryMark, WaitView};
use crate::cause::Cause;
use crate::config::settings::Route;
use crate::decide::{Delay, DelayReason, NextRoute};
use crate::record::Place;

/// A request that waits to be repeated.
#[derive(Debug)]
pub(super) struct Wait {
    pub(super) session: String,
    pub(super) conversation: String,
    /// Where the request goes next.
    pub(super) route: Route,
    pub(super) cause: Cause,
    pub(super) since: u64,
    /// The countdown that dsh shows for it.
    pub(super) countdown: Option<RetryMark>,
    /// We ended it early, because the route seemed to be back.
    pub(super) was_shortened: bool,
    /// The fallback that takes over if the route goes on failing, with the time counted from `since`.
    pub(super) planned_fallback: Option<NextRoute>,
    pub(super) is_unattended: bool,
    delay: Delay,
    usual_at: u64,
    latest_at: u64,
}

impl Wait {
    pub(super) fn new(place: &Place, route: Route, cause: Cause, delay: Delay, now: u64) -> Self {
        Self {
            session: place.session.clone(),
            conversation: place.conversation.clone(),
            route,
            cause,
            since: now,
            countdown: None,
            was_shortened: false,
            planned_fallback: None,
            is_unattended: false,
            delay,
            usual_at: now + delay.usual_ms,
            latest_at: now + delay.latest_ms,
        }
    }

    /// Whether the session is waiting for it, directly or through one of its subagents.
    pub(super) fn blocks(&self, session: &str) -> bool {
        self.session == session || self.conversation == session
    }

    fn due_at(&self, is_seen_down: bool) -> u64 {
        if is_seen_down { self.latest_at } else { self.usual_at }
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

    /// The session's own wait, or else the first of its subagents'.
    pub(super) fn view(&self, session: &str, is_seen_down: impl Fn(&Route) -> bool, now: u64) -> Option<WaitView> {
        let wait =
            self.by_id.values().filter(|wait| wait.blocks(session)).min_by_key(|wait| wait.session != session)?;
        let from_now = |next: &NextRoute| NextRoute {
            route: next.route.clone(),
            ready_in_ms: (wait.since + next.ready_in_ms).saturating_sub(now),
        };
        Some(WaitView {
            cause: Some(wait.cause),
            route: wait.route.clone(),
            left_ms: Some(wait.due_at(is_seen_down(&wait.route)).saturating_sub(now)),
            planned_fallback: wait.planned_fallback.as_ref().map(from_now),
            is_unattended: wait.is_unattended,
            session: wait.session.clone(),
            ..WaitView::default()
        })
    }

    pub(super) fn has_any_on(&self, route: &Route) -> bool {
        self.by_id.values().any(|wait| wait.route == *route)
    }

    fn on<'a>(&'a mut self, route: &'a Route) -> impl Iterator<Item = &'a mut Wait> {
        self.by_id.values_mut().filter(|wait| wait.route == *route)
    }

    /// The route has served a call that was sent at `sent_at`. Requests that failed before then may retry now.
    pub(super) fn note_success(&mut self, route: &Route, sent_at: u64) {
        for wait in self.on(route).filter(|wait| wait.delay.ends_on_success && wait.since <= sent_at) {
            wait.end_after_stated_wait();
        }
    }

    /// The route has just refused a request. Other requests that wait for the same reason start their delay again.
    pub(super) fn note_refusal(&mut self, route: &Route, cause: Cause, now: u64) {
        for wait in self.on(route).filter(|wait| wait.delay.reason == DelayReason::SharedRoute && wait.cause == cause) {
            wait.usual_at = (now + wait.delay.usual_ms).min(wait.latest_at);
        }
    }

    /// A check has seen the server come back.
    pub(super) fn note_server_is_back(&mut self, route: &Route) {
        self.on(route).filter(|wait| wait.delay.ends_when_server_is_back).for_each(Wait::end_after_stated_wait);
    }

    /// Ends the waits that `matches` accepts, even those that the provider asked for.
    pub(super) fn end_now(&mut self, matches: impl Fn(&Wait) -> bool) {
        self.by_id.values_mut().filter(|wait| matches(wait)).for_each(|wait| wait.end_at(0));
    }

    /// Removes the waits that are over, and says when the next will be.
    pub(super) fn take_due(
        &mut self,
        is_seen_down: impl Fn(&Route) -> bool,
        now: u64,
    ) -> (Vec<(Id, Wait)>, Option<u64>) {
        let due_at = |wait: &Wait| wait.due_at(is_seen_down(&wait.route));
        let due_ids: Vec<Id> = self.by_id.iter().filter(|(_, wait)| due_at(wait) <= now).map(|(id, _)| *id).collect();
        let due = due_ids.iter().filter_map(|id| self.by_id.remove_entry(id)).collect();
        (due, self.by_id.values().map(due_at).min())
    }
}
