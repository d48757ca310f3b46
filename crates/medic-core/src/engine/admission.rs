//! The gate in front of every call. It holds a call before any of dsh's timers has started.

use std::collections::HashMap;

use super::episode::{Chain, Episode};
use super::sessions::Compaction;
use super::{Effect, Engine, Id, Now, Request, RetryMark};
use crate::config::host::NODE_TIMER_MS;
use crate::config::policy::Mode;
use crate::config::settings::Route;
use crate::decide::Stop;
use crate::evidence::Failure;
use crate::record::Purpose;
use crate::text;
use crate::why::short_id;

#[derive(Debug)]
pub(super) enum Stage {
    Held(Hold),
    Sent {
        /// Its number among all admissions.
        order: u64,
        answering: bool,
    },
}

#[derive(Debug, Default)]
pub(super) struct Hold {
    since: u64,
    /// When an outage first held it, which starts `maxWaitMs` for a step that hasn't failed itself.
    blocked_since: Option<u64>,
    /// The countdown that dsh is showing for it, and that countdown's end.
    countdown: Option<(RetryMark, u64)>,
}

#[derive(Debug)]
pub(super) struct Call {
    pub(super) session: String,
    pub(super) purpose: Purpose,
    /// What was asked for.
    pub(super) chosen: Route,
    /// Where it goes.
    pub(super) target: Route,
    /// It passes the gate and takes no slot.
    pub(super) exempt: bool,
    pub(super) stage: Stage,
}

impl Call {
    pub(super) fn takes_slot_of(&self, provider: &str) -> bool {
        matches!(self.stage, Stage::Sent { .. }) && !self.exempt && self.target.provider == provider
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self.stage, Stage::Held(_))
    }
}

enum Gate {
    Open,
    /// Until this time, or until a call ends.
    Shut(Option<u64>),
}

impl Engine {
    /// Registers a call. It may be sent once [`Engine::poll`] admits it, which on a healthy route is at once.
    pub fn begin(&mut self, request: Request, now: Now) -> Id {
        let Request { target, session, purpose, nested } = request;
        let session = session.unwrap_or_default();
        let purpose = match (purpose.as_deref(), self.sessions.get_mut(&session)) {
            _ if nested => Purpose::Other,
            (None, Some(known)) if known.expects_call => {
                known.expects_call = false;
                known.open(&target.provider);
                Purpose::Step
            }
            (Some("compaction"), _) => {
                let fresh = Compaction { episode: Episode::new(self.rng.u64(..)), ..Compaction::default() };
                self.sessions.entry(session.clone()).or_default().compaction.get_or_insert(fresh);
                Purpose::Compaction
            }
            (Some("session-title"), _) => Purpose::Title,
            _ => Purpose::Other,
        };
        let id = self.new_id();
        let stage = Stage::Held(Hold { since: now.tick_ms, ..Hold::default() });
        self.calls.insert(id, Call { session, purpose, chosen: target.clone(), target, exempt: nested, stage });
        id
    }

    /// Goes through the held calls in order of arrival, and says when one of them may next move.
    pub(super) fn admit_calls(&mut self, now: Now) -> Option<u64> {
        let mut in_flight: HashMap<String, u64> = HashMap::new();
        for call in self.calls.values().filter(|call| call.takes_slot_of(&call.target.provider)) {
            *in_flight.entry(call.target.provider.clone()).or_default() += 1;
        }
        let held: Vec<_> = self.calls.iter().filter(|(_, call)| call.is_held()).map(|(id, _)| *id).collect();
        let mut next = Vec::new();
        for id in held {
            let Some(mut call) = self.calls.remove(&id) else { continue };
            call.target = self.route_for(&call, now.tick_ms);
            let in_flight = in_flight.entry(call.target.provider.clone()).or_default();
            let deadline = self.deadline_of(&call);
            match self.gate(&call, *in_flight, now.tick_ms) {
                Gate::Open => {
                    *in_flight += u64::from(!call.exempt);
                    self.admit(id, &mut call, now.tick_ms);
                }
                Gate::Shut(_) if deadline.is_some_and(|deadline| deadline <= now.tick_ms) => {
                    self.refuse(id, &call, now.epoch_ms);
                    continue;
                }
                Gate::Shut(until) => {
                    self.show_hold(&mut call, now.tick_ms);
                    next.extend(until.into_iter().chain(self.deadline_of(&call)));
                }
            }
            self.calls.insert(id, call);
        }
        next.into_iter().min()
    }

    /// The turn's fallback route if it is on one, or if the chosen route has said that it is closed for long.
    fn route_for(&mut self, call: &Call, now: u64) -> Route {
        let session = self.sessions.get_mut(&call.session).filter(|_| self.settings.recover && !call.exempt);
        let Some(itineraries) = session.map(|session| &mut session.turn.itineraries) else {
            return call.chosen.clone();
        };
        if let Some(itinerary) = itineraries.get(&call.chosen) {
            return itinerary.detour.clone().unwrap_or_else(|| call.chosen.clone());
        }
        if call.purpose != Purpose::Step || self.bench.get(&call.chosen).is_none_or(|until| *until <= now) {
            return call.chosen.clone();
        }
        let itinerary = itineraries.entry(call.chosen.clone()).or_default();
        let routes = std::iter::once(&call.chosen).chain(self.settings.fallback_for(&call.chosen.provider));
        let target = itinerary.soonest(routes, &self.bench, now).map_or(&call.chosen, |(route, _)| route).clone();
        if target != call.chosen {
            itinerary.detour = Some(target.clone());
            let (session, chosen) = (short_id(&call.session), &call.chosen);
            self.say(&text!(
                "{session} falls back to {target} for this turn: {chosen} asked for a wait that isn't over",
                "{session} 本轮改用备用路由 {target}：{chosen} 要求的等待尚未结束"
            ));
        }
        target
    }

    fn gate(&mut self, call: &Call, in_flight: u64, now: u64) -> Gate {
        if !self.settings.recover || call.exempt {
            return Gate::Open;
        }
        if let Some(opens_at) =
            self.outages.get(&call.target).map(super::outage::Outage::opens_at).filter(|at| *at > now)
        {
            return Gate::Shut(Some(opens_at));
        }
        let provider = &call.target.provider;
        if self.settings.provider(provider).and_then(|it| it.max_concurrent).is_some_and(|most| in_flight >= most) {
            return Gate::Shut(None);
        }
        match self.limits.get_mut(provider).map(|limit| limit.admit(in_flight, now)) {
            Some(Err(at)) => Gate::Shut(Some(at)),
            _ => Gate::Open,
        }
    }

    /// When a held step runs out of `maxWaitMs`. One that only queues for a slot, having never failed, doesn't.
    fn deadline_of(&self, call: &Call) -> Option<u64> {
        let Stage::Held(hold) = &call.stage else { return None };
        let session = self.sessions.get(&call.session).filter(|_| call.purpose == Purpose::Step)?;
        let since =
            session.step.first_failure_at.or(hold.blocked_since.filter(|_| self.outages.contains_key(&call.target)))?;
        (self.plan(&call.target).policy.mode == Mode::Normal).then(|| since + self.settings.max_wait_ms)
    }

    fn admit(&mut self, id: Id, call: &mut Call, now: u64) {
        self.admissions += 1;
        let before = std::mem::replace(&mut call.stage, Stage::Sent { order: self.admissions, answering: false });
        if let Stage::Held(hold) = before {
            self.end_wait(&call.session, hold.countdown.map(|(mark, _)| mark), now - hold.since);
        }
        if let Some(outage) = self.outages.get_mut(&call.target).filter(|_| !call.exempt) {
            outage.scout = Some((id, now));
        }
        let timers = self.host.timers(&call.target.provider, &self.settings);
        self.effects.push(Effect::Admit {
            id,
            detour: (call.target != call.chosen).then(|| call.target.clone()),
            node_timeout_ms: (timers.node_pinned || timers.node_ms != NODE_TIMER_MS).then_some(timers.node_ms),
            may_cut: self.settings.recover,
        });
    }

    fn refuse(&mut self, id: Id, call: &Call, at_ms: u64) {
        let line = Stop::OutOfTime.wording(at_ms);
        let outage = self.outages.get(&call.target);
        let queued = || Failure { message: line.en.clone(), code: "TIMEOUT".into(), ..Failure::default() };
        self.effects.push(Effect::Refuse { id, failure: outage.map_or_else(queued, |outage| outage.failure.clone()) });
        if let Some(turn) = self.sessions.get_mut(&call.session).map(|session| &mut session.turn) {
            turn.explained = true;
            turn.last_failure = outage.map(|outage| (call.target.clone(), outage.cause)).or(turn.last_failure.take());
        }
        let (session, target) = (short_id(&call.session), &call.target);
        self.say(&text!(
            "{session} waited for {target} in vain; {line}",
            "{session} 未能等到 {target}；{line}",
            line = line
        ));
    }

    /// Shows a step's wait behind an outage in dsh's countdown, anew each time the wait is put off.
    fn show_hold(&mut self, call: &mut Call, now: u64) {
        let policy = self.plan(&call.target).policy;
        let (Stage::Held(hold), Some(outage)) = (&mut call.stage, self.outages.get(&call.target)) else { return };
        hold.blocked_since.get_or_insert(now);
        let until = outage.due.late;
        let Some(session) = self.sessions.get_mut(&call.session).filter(|_| call.purpose == Purpose::Step) else {
            return;
        };
        if until <= now || hold.countdown.as_ref().is_some_and(|(_, shown_until)| *shown_until >= until) {
            return;
        }
        let event =
            session.step.extend(Chain::Hold, &policy, session.open_step.as_ref(), until - now, outage.failure.clone());
        let Some(data) = event else { return };
        let ended = hold.countdown.replace((data.mark.clone(), until));
        self.end_wait(&call.session, ended.map(|(mark, _)| mark), 0);
        self.effects.push(Effect::Countdown { session: call.session.clone(), data });
    }
}
