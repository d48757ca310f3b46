//! The waits before retries, and all that ends one early.

use super::episode::Chain;
use super::outage::{Due, Outage};
use super::recovery::{Course, Pending, may_be_hastened};
use super::{Effect, Engine, Id, Now, RetryMark, WaitView};
use crate::cause::Cause;
use crate::config::policy::Plan;
use crate::config::settings::Route;
use crate::decide::Delay;
use crate::evidence::Failure;
use crate::record::Purpose;
use crate::text;

/// A request that waits to be repeated.
#[derive(Debug)]
pub(super) struct Sleeper {
    session: String,
    purpose: Purpose,
    target: Route,
    cause: Cause,
    since: u64,
    due: Due,
    may_be_hastened: bool,
    countdown: Option<RetryMark>,
}

impl Engine {
    /// Starts a wait with its countdown, and gives it and the retry's number.
    pub(super) fn sleep(&mut self, pending: &Pending, plan: &Plan, delay: Delay, now: u64) -> Option<(Id, u32)> {
        let Pending { attempt, target, failure, course, .. } = pending;
        let (session_id, cause) = (&attempt.place.session, attempt.verdict.as_ref()?.cause);
        let (chain, bound_for, failure) = match course {
            Course::Move(to, _) => {
                let message = text!("Falling back to {to}: {why}", "改用备用路由 {to}：{why}", why = cause.meaning());
                (Chain::Fallback, to, Failure { message: message.get(self.lang()).into(), ..failure.clone() })
            }
            _ => (Chain::Retry(target), target, failure.clone()),
        };
        let session = self.sessions.get_mut(session_id)?;
        let step = session.open_step.clone();
        let episode = session.episode(attempt.purpose)?;
        let event = episode.extend(chain, &plan.policy, step.as_ref(), delay.late_ms, failure);
        episode.left.extend((bound_for != target).then(|| target.clone()));
        let number = episode.retries_on(target, &plan.policy);
        let sleeper = Sleeper {
            session: session_id.clone(),
            purpose: attempt.purpose,
            target: bound_for.clone(),
            cause,
            since: now,
            due: Due::after(now, delay),
            may_be_hastened: may_be_hastened(cause, plan) && !std::mem::take(&mut episode.was_hastened),
            countdown: event.as_ref().map(|event| event.mark.clone()),
        };
        self.effects.extend(event.map(|data| Effect::Countdown { session: session_id.clone(), data }));
        let id = self.new_id();
        self.sleepers.insert(id, sleeper);
        Some((id, number))
    }

    /// Closes a countdown, and adds to the time that the turn has waited.
    pub(super) fn end_wait(&mut self, session: &str, countdown: Option<RetryMark>, waited_ms: u64) {
        self.effects.extend(countdown.map(|data| Effect::CountdownEnded { session: session.into(), data }));
        if let Some(session) = self.sessions.get_mut(session) {
            session.turn.waited_ms += waited_ms;
        }
    }

    /// Wakes those that are due, and says when the next is.
    pub(super) fn wake_sleepers(&mut self, now: u64) -> Option<u64> {
        let outages = &self.outages;
        let due_at = |sleeper: &Sleeper| sleeper.due.at(outages.get(&sleeper.target).is_some_and(Outage::seen_down));
        let (due, asleep) =
            std::mem::take(&mut self.sleepers).into_iter().partition(|(_, sleeper)| due_at(sleeper) <= now);
        self.sleepers = asleep;
        let next = self.sleepers.values().map(due_at).min();
        for (id, sleeper) in due {
            self.end_wait(&sleeper.session, sleeper.countdown, now - sleeper.since);
            self.effects.push(Effect::Wake { id });
        }
        next
    }

    /// The route works for someone, so those who wait for it need not.
    pub(super) fn hasten_sleepers(&mut self, target: &Route) {
        for sleeper in self.sleepers.values_mut().filter(|sleeper| sleeper.target == *target && sleeper.may_be_hastened)
        {
            sleeper.due.hasten();
            if let Some(episode) =
                self.sessions.get_mut(&sleeper.session).and_then(|session| session.episode(sleeper.purpose))
            {
                episode.was_hastened = true;
            }
        }
    }

    fn is_awaited(&self, target: &Route) -> bool {
        self.sleepers.values().any(|sleeper| sleeper.target == *target)
            || self.calls.values().any(|call| call.target == *target)
    }

    /// An outage holds others back only while a conversation is still working through it. After that the user is in
    /// charge again, and may well have fixed something that we can't see.
    pub(super) fn forget_unattended(&mut self, target: &Route) {
        if !self.is_awaited(target) {
            self.outages.remove(target);
        }
    }

    /// Starts the checks that are due, and says when the next is.
    pub(super) fn start_probes(&mut self, now: u64) -> Option<u64> {
        let next_check =
            |(target, outage): (&Route, &Outage)| Some((target.clone(), outage.watch.as_ref()?.next_at()?));
        let checks = self.outages.iter().filter_map(next_check).filter(|(target, _)| self.is_awaited(target));
        let (due, later): (Vec<_>, Vec<_>) = checks.partition(|(_, at)| *at <= now);
        for (target, _) in due {
            let id = self.new_id();
            let started = self.outages.get_mut(&target).and_then(|outage| Some(outage.watch.as_mut()?.start(id)));
            self.effects.extend(started.map(|(url, connect_only)| Effect::Probe { id, url, connect_only }));
        }
        later.into_iter().map(|(_, at)| at).min()
    }

    /// Takes a check's result: the HTTP status, 200 for a connection that was accepted, or `None` for no answer.
    pub fn probed(&mut self, id: Id, status: Option<u16>, now: Now) {
        for (target, outage) in &mut self.outages {
            if outage.watch.as_mut().is_some_and(|watch| watch.report(id, status, now.tick_ms)) {
                outage.due.hasten();
                self.sleepers
                    .values_mut()
                    .filter(|sleeper| sleeper.target == *target)
                    .for_each(|sleeper| sleeper.due.hasten());
            }
        }
    }

    /// Ends a wait with no retry, because the turn was cancelled or the plugin is unloading.
    pub fn cancel(&mut self, id: Id, now: Now) {
        let Some(sleeper) = self.sleepers.remove(&id) else { return };
        self.end_wait(&sleeper.session, None, now.tick_ms - sleeper.since);
        if let Some(compaction) =
            self.sessions.get_mut(&sleeper.session).and_then(|session| session.compaction.as_mut())
        {
            compaction.explained = true;
        }
        self.forget_unattended(&sleeper.target);
    }

    /// Ends a session's wait at the user's wish, stated or not. Says whether there was one.
    pub fn retry_now(&mut self, session: &str, now: Now) -> bool {
        let at_once = Due::after(now.tick_ms, Delay::default());
        let sleepers = self.sleepers.values_mut().filter(|sleeper| sleeper.session == session);
        let mut targets: Vec<_> = sleepers
            .map(|sleeper| {
                sleeper.due = at_once;
                sleeper.target.clone()
            })
            .collect();
        let held = self
            .calls
            .values()
            .filter(|call| call.session == session && call.is_held() && self.outages.contains_key(&call.target));
        targets.extend(held.map(|call| call.target.clone()));
        for (_, outage) in self.outages.iter_mut().filter(|(target, _)| targets.contains(target)) {
            (outage.due, outage.scout) = (at_once, None);
        }
        !targets.is_empty()
    }

    /// The wait that a session is in.
    pub fn wait_of(&self, session: &str) -> Option<WaitView> {
        if let Some(Sleeper { cause, target, .. }) = self.sleepers.values().find(|sleeper| sleeper.session == session) {
            return Some(WaitView {
                cause: Some(*cause),
                target: target.clone(),
                reason: cause.meaning(),
                can_retry_now: true,
            });
        }
        let target = &self
            .calls
            .values()
            .find(|call| call.session == session && call.is_held() && call.purpose != Purpose::Title)?
            .target;
        let cause = self.outages.get(target).map(|outage| outage.cause);
        let reason = match cause {
            Some(cause) => cause
                .meaning()
                .then(&text!("One conversation tries first, and the rest follow.", "先由一个对话尝试，其余随后跟上。")),
            None => text!("Queued until the route has a free slot.", "正在排队，等待路由空出并发名额。"),
        };
        Some(WaitView { cause, target: target.clone(), reason, can_retry_now: cause.is_some() })
    }
}
