//! What is done about a failed call.
//!
//! The course is chosen as soon as the call ends, so that no other conversation slips through to a failing route. For a
//! step it is carried out when dsh asks, since another plugin may get there first.

use super::admission::{Call, Stage};
use super::attempts::unrepeated;
use super::fallback::{LONG_WAIT_MS, benches_route, may_leave_for};
use super::outage::{Due, Outage, Watch, concerns_route};
use super::slots::LearnedLimit;
use super::{Engine, Id, Now, Recovery};
use crate::cause::{Cause, Retry};
use crate::codes;
use crate::config::policy::{Growth, Mode, Plan};
use crate::config::settings::Route;
use crate::decide::{Delay, Situation, Stop, decide};
use crate::diagnose::{Diagnosis, compaction_request_failed};
use crate::evidence::{Evidence, Failure};
use crate::record::{Attempt, Purpose};
use crate::text;
use crate::text::Text;

/// A call that has just failed.
pub(super) struct Failed<'a> {
    pub(super) call: &'a Call,
    pub(super) evidence: &'a Evidence,
    pub(super) diagnosis: &'a Diagnosis,
    /// As dsh reported it.
    pub(super) reported: &'a Failure,
    /// Corrected and redacted.
    pub(super) shown: Failure,
    pub(super) never_answered: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Course {
    Stop(Stop),
    Retry(Delay),
    Move(Route, Delay),
}

/// A course that is chosen and not yet carried out.
#[derive(Debug)]
pub(super) struct Pending {
    pub(super) attempt: Attempt,
    pub(super) target: Route,
    pub(super) failure: Failure,
    pub(super) course: Course,
    /// It was offered to dsh's compaction, and its block is printed.
    offered: bool,
}

impl Engine {
    /// Chooses a course, and gives the wait if it is for us rather than dsh to repeat the call.
    pub(super) fn handle_failure(&mut self, failed: &Failed<'_>, mut attempt: Attempt, now: Now) -> Option<Id> {
        let call = failed.call;
        let Some(course) = self.choose_course(failed, now.tick_ms) else {
            self.report(attempt, Some(unrepeated(call.purpose)));
            return None;
        };
        let session = self.sessions.get_mut(&call.session)?;
        let is_final =
            matches!(course, Course::Stop(_)) || !self.settings.recover || codes::dsh_can_shrink(&failed.shown.code);
        if let Some(compaction) =
            session.compaction.as_mut().filter(|_| call.purpose == Purpose::Compaction && is_final)
        {
            compaction.explained = true;
            attempt.verdict = attempt.verdict.map(compaction_request_failed);
            self.report(attempt, Some(unrepeated(call.purpose)));
            return None;
        }
        let pending =
            Pending { attempt, target: call.target.clone(), failure: failed.shown.clone(), course, offered: false };
        if call.purpose == Purpose::Compaction {
            return self.carry_out(pending, now);
        }
        session.turn.last_failure = Some((call.target.clone(), failed.diagnosis.verdict.cause));
        session.pending = Some(pending);
        None
    }

    /// `None` for a call that nobody repeats.
    fn choose_course(&mut self, failed: &Failed<'_>, now: u64) -> Option<Course> {
        let Failed { call, diagnosis, .. } = failed;
        let (target, cause, plan) = (&call.target, diagnosis.verdict.cause, self.plan(&call.target));
        let is_crowded = self.learn_limit(failed, now);
        let episode = self.sessions.get_mut(&call.session)?.episode(call.purpose)?;
        let is_outage = concerns_route(cause)
            && diagnosis.verdict.retry != Retry::No
            && (!is_crowded || diagnosis.verdict.wait_ms.is_some());
        let is_news = |outage: &Outage| matches!(call.stage, Stage::Sent { order, .. } if order > outage.learned_after);
        let known = self.outages.get(target).map_or(1, |outage| outage.failures.saturating_add(is_news(outage).into()));
        let watch = failed.evidence.wire.as_ref().and_then(|wire| Watch::for_failure(cause, wire));
        let situation = Situation {
            settings: &self.settings,
            plan: &plan,
            diagnosis,
            codes: codes::matchable(&failed.reported.code, &diagnosis.verdict),
            retries: episode.retries_on(target, &plan.policy),
            route_failures: if is_outage { known } else { 0 },
            failing_for_ms: now - *episode.first_failure_at.get_or_insert(now),
            output_began: failed.evidence.first_content_ms.is_some(),
            never_answered: failed.never_answered,
            watchable: watch.is_some(),
            random: self.rng.f64(),
        };
        let decision = decide(&situation);
        let on_route_ms = now - *episode.failing_since.entry(target.clone()).or_insert(now);
        if !self.settings.recover || codes::dsh_can_shrink(&failed.shown.code) {
            return Some(decision.map_or_else(Course::Stop, Course::Retry));
        }
        let is_long = |delay: Delay| {
            delay.soon_ms > LONG_WAIT_MS || on_route_ms >= LONG_WAIT_MS || self.bench.contains_key(target)
        };
        let wants_out = situation.futility().is_some() || decision.map_or(true, is_long);
        let left_ms = match plan.policy.mode {
            Mode::Normal => self.settings.max_wait_ms.checked_sub(situation.failing_for_ms),
            Mode::Always => Some(u64::MAX),
        };
        let again = decision.ok().filter(|_| situation.futility().is_none() || plan.policy.mode == Mode::Always);
        if let Some(course) =
            left_ms.filter(|_| wants_out).and_then(|left_ms| self.fall_back(failed, again, left_ms, now))
        {
            return Some(course);
        }
        if let (Ok(delay), true) = (decision, is_outage) {
            self.learn_outage(failed, &plan, delay, known, watch, now);
        }
        Some(decision.map_or_else(Course::Stop, Course::Retry))
    }

    /// Says whether the failure looks like one request too many.
    fn learn_limit(&mut self, failed: &Failed<'_>, now: u64) -> bool {
        let (diagnosis, provider) = (failed.diagnosis, &failed.call.target.provider);
        let is_refusal = matches!(diagnosis.verdict.cause, Cause::RateLimit | Cause::Overloaded)
            && failed.evidence.first_content_ms.is_none();
        if !is_refusal || diagnosis.window_ms.is_some() {
            return false;
        }
        let others = self.calls.values().filter(|call| call.takes_slot_of(provider)).count() as u64;
        let limit = LearnedLimit::refused(self.limits.remove(provider), others, now);
        self.limits.extend(limit.map(|limit| (provider.clone(), limit)));
        limit.is_some()
    }

    fn learn_outage(
        &mut self,
        failed: &Failed<'_>,
        plan: &Plan,
        delay: Delay,
        failures: u32,
        watch: Option<Watch>,
        now: u64,
    ) {
        // One request that keeps failing where others pass must not hold them back for all of its own long delay.
        let quiet_ms = if failed.diagnosis.counts_refusals { delay.soon_ms } else { delay.stated_ms };
        let soon_ms = delay.soon_ms.min(plan.policy.delay_ms(failures, plan.growth(), 1.0)).max(quiet_ms);
        let late_ms = if watch.is_some() { delay.late_ms } else { soon_ms };
        let before = self.outages.remove(&failed.call.target);
        let stated_ms = delay.stated_ms.max(before.as_ref().map_or(0, |outage| outage.due.stated.saturating_sub(now)));
        let outage = Outage {
            cause: failed.diagnosis.verdict.cause,
            failure: failed.shown.clone(),
            failures,
            learned_after: self.admissions,
            due: Due::after(now, Delay { stated_ms, soon_ms: soon_ms.max(stated_ms), late_ms: late_ms.max(stated_ms) }),
            watch,
            scout: before.and_then(|outage| outage.scout),
        };
        self.outages.insert(failed.call.target.clone(), outage);
    }

    /// Moves the turn to another route, if one is ready before this one could be tried `again`.
    fn fall_back(&mut self, failed: &Failed<'_>, again: Option<Delay>, left_ms: u64, now: u64) -> Option<Course> {
        let (call, verdict) = (failed.call, &failed.diagnosis.verdict);
        let listed = self.settings.fallback_for(&call.chosen.provider);
        if listed.is_empty() || call.exempt || !may_leave_for(verdict) {
            return None;
        }
        let itinerary = self.sessions.get_mut(&call.session)?.turn.itineraries.entry(call.chosen.clone()).or_default();
        let others = std::iter::once(&call.chosen).chain(listed).filter(|route| **route != call.target);
        let (next, ready_at) = itinerary.soonest(others, &self.bench, now)?;
        let wait_ms = ready_at - now;
        if wait_ms > left_ms || again.is_some_and(|delay| delay.soon_ms <= wait_ms) {
            return None;
        }
        itinerary.leave(&call.target, again.map(|delay| now + delay.soon_ms));
        itinerary.detour = (*next != call.chosen).then(|| next.clone());
        if benches_route(verdict.cause) {
            self.bench.insert(call.target.clone(), now.saturating_add(verdict.wait_ms.unwrap_or(0)));
        }
        Some(Course::Move(next.clone(), Delay { stated_ms: wait_ms, soon_ms: wait_ms, late_ms: wait_ms }))
    }

    /// Answers dsh's question what to do about a step's failure.
    pub fn recover(&mut self, session_id: &str, provider: &str, failure: Failure, now: Now) -> Recovery {
        let Some(session) = self.sessions.get_mut(session_id) else { return Recovery::Abstain };
        if session.pending.is_none() {
            if session.turn.explained {
                return Recovery::Decline;
            }
            session.open(provider);
            self.finish_unseen(session_id, failure, now);
        }
        let Some(session) = self.sessions.get_mut(session_id) else { return Recovery::Abstain };
        let Some(mut pending) = session.pending.take() else { return Recovery::Abstain };
        session.turn.explained = true;
        if !self.settings.recover {
            self.report(
                pending.attempt,
                Some(text!("dsh's own policy decides (recover is false)", "由 dsh 自身的策略决定（recover 为 false）")),
            );
            return Recovery::Abstain;
        }
        if codes::dsh_can_shrink(&pending.failure.code) && !pending.offered {
            let attempt = pending.attempt.clone();
            pending.offered = true;
            session.pending = Some(pending);
            self.report(
                attempt,
                Some(text!("dsh compacts the request if it can, and tries again", "dsh 会尽量压缩请求，然后重试")),
            );
            return Recovery::Offer;
        }
        self.carry_out(pending, now).map_or(Recovery::Decline, |wait| Recovery::Retry { wait })
    }

    /// Reports a failure that dsh never asked us about, because an earlier listener answered or the turn was cancelled.
    pub(super) fn report_unasked(&mut self, session_id: &str, is_retried: bool) {
        let Some(session) = self.sessions.get_mut(session_id) else { return };
        let Some(pending) = session.pending.take().filter(|pending| !pending.offered) else { return };
        session.turn.explained = true;
        // Whoever retries has already waited in their own way, so only a stated wait still holds.
        if let Some(outage) = self.outages.get_mut(&pending.target).filter(|_| is_retried) {
            outage.due.hasten();
        }
        let next = if is_retried {
            text!("another plugin retries it", "由其他插件重试")
        } else {
            text!("stop: the turn has ended", "停止：本轮已结束")
        };
        self.report(pending.attempt, Some(next));
    }

    fn carry_out(&mut self, pending: Pending, now: Now) -> Option<Id> {
        let plan = self.plan(&pending.target);
        let (wait, next) = match &pending.course {
            Course::Stop(stop) => (None, stop.wording(now.epoch_ms)),
            Course::Retry(delay) => {
                let (wait, number) = self.sleep(&pending, &plan, *delay, now.tick_ms)?;
                (Some(wait), retry_wording(number, &plan, *delay))
            }
            Course::Move(to, delay) => {
                let when = Text::duration(delay.soon_ms);
                let next = text!(
                    "fall back to {to} for the rest of this turn, in {when}",
                    "{when}后改用备用路由 {to} 完成本轮",
                    when = when
                );
                (Some(self.sleep(&pending, &plan, *delay, now.tick_ms)?.0), next)
            }
        };
        if !pending.offered {
            self.report(pending.attempt, Some(next));
        }
        wait
    }
}

/// Only our own backoff is cut short by another conversation's success; the user's keeps its schedule.
pub(super) fn may_be_hastened(cause: Cause, plan: &Plan) -> bool {
    concerns_route(cause) && plan.growth() == Growth::Gentle
}

fn retry_wording(number: u32, plan: &Plan, delay: Delay) -> Text {
    let most = plan.policy.max_retries;
    let retry = match plan.policy.mode {
        Mode::Normal => text!("retry {number} of {most}", "第 {number} 次重试（共 {most} 次）"),
        Mode::Always => text!("retry {number}", "第 {number} 次重试"),
    };
    let time = Text::duration(delay.late_ms);
    if delay.late_ms > delay.soon_ms {
        text!(
            "{retry} as soon as the server is back, in {time} at the latest",
            "服务器恢复后立即进行{retry}，最迟 {time}后",
            retry = retry,
            time = time
        )
    } else if delay.stated_ms == delay.soon_ms {
        text!(
            "{retry} in {time}, as the provider asked",
            "按提供方的要求，{time}后进行{retry}",
            retry = retry,
            time = time
        )
    } else {
        text!("{retry} in {time}", "{time}后进行{retry}", retry = retry, time = time)
    }
}
