//! The calls that have begun and not ended. Under a concurrency limit a call is queued, before dsh's timers start.

use std::collections::BTreeMap;

use super::protocol::Id;
use crate::config::settings::Route;
use crate::record::Purpose;

/// Two calls surely overlapped on the server if one ended at least this long after the other was sent.
const SURE_OVERLAP_MS: u64 = 100;

#[derive(Debug)]
pub(super) struct Call {
    pub(super) session: String,
    pub(super) purpose: Purpose,
    /// The caller gave dsh a `purpose`, as it does for a summary or a title.
    pub(super) names_its_purpose: bool,
    /// The route that the caller asked for.
    pub(super) chosen: Route,
    /// The route that we send it to, which may be a fallback.
    pub(super) route: Route,
    /// It is made from inside another call, so it doesn't count toward a concurrency limit.
    pub(super) is_nested: bool,
}

/// How a call overlapped with other calls on its route.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Overlap {
    /// When it was sent.
    pub(super) sent_at: u64,
    /// The most other calls that were in flight beside it.
    pub(super) most_others: u64,
    has_output: bool,
    /// Calls that were in flight when it was sent, and have since ended well.
    served_beside: u64,
}

#[derive(Debug, Default)]
pub(super) struct Calls {
    /// In order of arrival, each with its time of arrival.
    queued: BTreeMap<Id, (Call, u64)>,
    sent: BTreeMap<Id, (Call, Overlap)>,
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.sent.is_empty()
    }

    pub(super) fn enqueue(&mut self, id: Id, call: Call, now: u64) {
        self.queued.insert(id, (call, now));
    }

    pub(super) fn queued_ids(&self) -> Vec<Id> {
        self.queued.keys().copied().collect()
    }

    /// A queued call, and when it arrived.
    pub(super) fn queued(&self, id: Id) -> Option<(&Call, u64)> {
        self.queued.get(&id).map(|(call, since)| (call, *since))
    }

    /// A call that is queued or sent.
    pub(super) fn get(&self, id: Id) -> Option<&Call> {
        self.sent.get(&id).map(|(call, _)| call).or_else(|| Some(self.queued(id)?.0))
    }

    /// The route that a session's step or compaction queues for.
    pub(super) fn queue_of(&self, session: &str) -> Option<&Route> {
        let mut calls = self.queued.values().map(|(call, _)| call);
        calls.find(|call| call.session == session && call.purpose != Purpose::Title).map(|call| &call.route)
    }

    /// How many calls are in flight on the routes that `counts` accepts. Nested calls are left out.
    pub(super) fn in_flight(&self, counts: impl Fn(&Route) -> bool) -> u64 {
        self.sent.values().filter(|(call, _)| !call.is_nested && counts(&call.route)).count() as u64
    }

    fn overlaps_on<'a>(&'a mut self, route: &'a Route) -> impl Iterator<Item = &'a mut Overlap> {
        self.sent.values_mut().filter(|(call, _)| !call.is_nested && call.route == *route).map(|(_, overlap)| overlap)
    }

    pub(super) fn send(&mut self, id: Id, now: u64) {
        let Some((call, _)) = self.queued.remove(&id) else { return };
        let route = call.route.clone();
        self.sent.insert(id, (call, Overlap { sent_at: now, ..Overlap::default() }));
        let others = self.in_flight(|other| *other == route).saturating_sub(1);
        for overlap in self.overlaps_on(&route) {
            overlap.most_others = overlap.most_others.max(others);
        }
    }

    /// Notes a call's first output. Gives its route, when it was sent, and how many calls now have output there.
    pub(super) fn note_output(&mut self, id: Id) -> Option<(Route, u64, u64)> {
        let (call, overlap) = self.sent.get_mut(&id)?;
        overlap.has_output = true;
        let (route, sent_at) = (call.route.clone(), overlap.sent_at);
        let count = self.overlaps_on(&route).filter(|overlap| overlap.has_output).count() as u64;
        Some((route, sent_at, count))
    }

    /// Notes that a call which was just removed ended well, and says how many were served at once with it.
    ///
    /// `note_output` is not enough: some servers send a reply in one piece, so two calls never have output together.
    pub(super) fn note_served(&mut self, route: &Route, served: Overlap, now: u64) -> u64 {
        for other in self.overlaps_on(route) {
            if other.sent_at >= served.sent_at && now - other.sent_at >= SURE_OVERLAP_MS {
                other.served_beside += 1;
            }
        }
        served.served_beside + 1
    }

    pub(super) fn remove(&mut self, id: Id) -> Option<(Call, Overlap)> {
        self.sent.remove(&id).or_else(|| self.queued.remove(&id).map(|(call, _)| (call, Overlap::default())))
    }
}
