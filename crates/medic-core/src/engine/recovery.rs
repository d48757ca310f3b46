//! Gathers what a decision needs, and carries the decision out. It keeps no state of its own.

use jiff::Timestamp;

use super::attempt_log::Continuing;
use super::clock::Time;
use super::countdown::Chain;
use super::outbox::Outbox;
use super::protocol::{Alert, Effect, Id, Recovery};
use super::route_health::RouteHealth;
use super::session::{FailedCall, Session};
use super::waits::{Wait, Waits};
use crate::cause::{Cause, Layer};
use crate::config::dsh::DshSettings;
use crate::config::policy::{Mode, Policy};
use crate::config::settings::{Route, Settings};
use crate::decide::{
    Action, Decision, Delay, DelayReason, NextRoute, RequestChange, RouteFacts, Situation, StepFacts, Stop,
    UNATTENDED_MS, decide,
};
use crate::diagnose::{Context, compaction_request_failed, make_permanent, snippets_for, suggest_unattended};
use crate::record::{Attempt, Place, Purpose, unrepeated};
use crate::repair::{Edit, Search, Trial};
use crate::text;
use crate::text::Text;

/// The user can be alerted once a step has failed, or is to wait, for this long.
const LONG_WAIT_MS: u64 = 120_000;

/// The parts of the engine that one session's failure concerns.
pub(super) struct Recoverer<'a> {
    pub(super) settings: &'a Settings,
    pub(super) dsh: &'a DshSettings,
    pub(super) session: &'a mut Session,
    pub(super) health: &'a mut RouteHealth,
    pub(super) waits: &'a mut Waits,
    pub(super) outbox: &'a mut Outbox,
    /// How long a step may go on failing, if the user told this conversation to keep trying.
    pub(super) keeps_trying_ms: Option<u64>,
    pub(super) random: f64,
    pub(super) time: Time,
}

impl Recoverer<'_> {
    /// Decides on a step's or a compaction's failure. Gives the decision, and the wait if we repeat the call.
    ///
    /// A step's decision is carried out only when dsh asks, since another plugin may get there first.
    pub(super) fn take_failure(
        &mut self,
        failed: FailedCall,
        was_trial: bool,
        dsh_will_ask: bool,
    ) -> (Decision, Option<Id>) {
        let (purpose, cause) = (failed.record.purpose, failed.attempt.diagnosed.verdict.cause);
        let policy = self.policy(&failed.route);
        if let Some(log) = self.session.log(purpose) {
            log.note_failure(&failed.route, &policy, &failed.attempt, was_trial, self.time);
        }
        if purpose == Purpose::Step {
            self.session.note_failed_step(&failed.route, cause);
        }
        self.waits.note_refusal(&failed.route, cause, self.time.elapsed_ms);
        let decision = self.decide(&failed);
        let reply_stands = matches!(decision.action, Action::KeepReply { .. })
            || decision.action == Action::LeaveToDsh && !dsh_will_ask;
        if purpose == Purpose::Compaction || reply_stands {
            let wait = self.carry_out(failed, &decision);
            return (decision, wait);
        }
        self.session.pending = Some((failed, decision.clone()));
        (decision, None)
    }

    /// Answers dsh's question about the pending failure. After an offer that nobody took, dsh asks again.
    pub(super) fn answer(&mut self) -> Recovery {
        let Some((mut failed, mut decision)) = self.session.pending.take() else { return Recovery::Abstain };
        self.session.is_explained = true;
        if failed.went_to_compaction {
            decision = self.decide(&failed);
        }
        if let Some(code) = decision.offer_code.take() {
            if decision.action == Action::Compact {
                let next = self.next_line(&failed, &decision);
                self.add_refusal_count(&mut failed);
                self.outbox.report(failed.record.clone(), Some(next));
                failed.went_to_compaction = true;
                if let Some(log) = self.session.log(Purpose::Step) {
                    log.has_compacted_for_reply |= failed.attempt.diagnosed.verdict.cause == Cause::OutputCap;
                }
            }
            self.session.pending = Some((failed, decision));
            return Recovery::Offer { code };
        }
        match self.carry_out(failed, &decision) {
            Some(wait) => Recovery::Retry { wait },
            None if decision.action == Action::LeaveToDsh => Recovery::Abstain,
            None => Recovery::Stop,
        }
    }

    /// Reports a pending failure that we never got to act on, because another listener did or the turn ended.
    pub(super) fn report_pending(&mut self, next: Text) {
        let Some((failed, _)) = self.session.pending.take() else { return };
        self.session.is_explained = true;
        if !failed.went_to_compaction {
            self.outbox.report(failed.record, Some(next));
        }
    }

    fn policy(&self, route: &Route) -> Policy {
        self.dsh.plan(&route.provider, self.settings.for_route(route)).policy
    }

    /// The policy that the `next` line and dsh's countdown count by.
    fn shown_policy(&self, route: &Route, decision: &Decision) -> Policy {
        let policy = self.policy(route);
        if decision.is_unattended { Policy { mode: Mode::Always, ..policy } } else { policy }
    }

    /// The task is the user's, so it is their own route's setting that counts, also on a fallback.
    fn unattended_ms(&self, chosen: &Route) -> Option<u64> {
        let settings = self.settings.for_route(chosen);
        let least_ms = self.keeps_trying_ms.or(settings.unattended.then_some(UNATTENDED_MS))?;
        Some(least_ms.max(settings.max_wait_ms))
    }

    fn step_record(&mut self, failed: &FailedCall) -> StepFacts {
        let log = self.session.log(failed.record.purpose);
        log.map(|log| log.record(&failed.route, self.time.awake_ms)).unwrap_or_default()
    }

    fn next_route(&mut self, failed: &FailedCall) -> Option<NextRoute> {
        if self.session.is_test() {
            return None;
        }
        let listed = self.settings.fallback_for(&failed.chosen);
        let fitting = listed.iter().filter(|route| self.health.has_room_for(route, failed.attempt.request_tokens));
        let others = std::iter::once(&failed.chosen).chain(fitting).filter(|route| **route != failed.route);
        self.session.fallback(&failed.chosen).soonest(others, self.time.elapsed_ms)
    }

    fn decide(&mut self, failed: &FailedCall) -> Decision {
        let (provider, settings) = (&failed.route.provider, self.settings.for_route(&failed.route));
        let step = StepFacts {
            requester: self.session.requester(failed.record.purpose),
            compaction_was_declined: failed.went_to_compaction,
            early_retry_failed: self.session.shortened_wait == Some(failed.attempt.diagnosed.verdict.cause),
            lacked_a_repair: failed.lacked_a_repair,
            is_on_fallback: failed.route != failed.chosen,
            is_retesting_chosen_route: self.session.fallback(&failed.chosen).is_retesting_chosen_route(),
            unattended_ms: self.unattended_ms(&failed.chosen),
            next_route: self.next_route(failed),
            ..self.step_record(failed)
        };
        let route = RouteFacts {
            never_answered: failed.never_answered,
            has_other_waiters: self.waits.has_any_on(&failed.route),
            ..self.health.record(&failed.route, self.time)
        };
        let no_search = Search::default();
        decide(&Situation {
            settings,
            plan: &self.dsh.plan(provider, settings),
            dsh_policy: &self.dsh.dsh_policy(provider),
            attempt: &failed.attempt,
            step,
            search: self.session.log(failed.record.purpose).map_or(&no_search, |log| &log.on(&failed.route).search),
            route,
            random: self.random,
        })
    }

    fn next_line(&mut self, failed: &FailedCall, decision: &Decision) -> Text {
        let at = self.time.epoch_ms.try_into().ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
        let at = at.unwrap_or_default().to_zoned_datetime((self.outbox.time_zone)());
        let number = self.step_record(failed).retries.saturating_add(1);
        decision.wording(number, &self.shown_policy(&failed.route, decision), &at)
    }

    /// Adds to the verdict how often the same answer came.
    fn add_refusal_count(&mut self, failed: &mut FailedCall) {
        if let (Some(sentence), Some(verdict)) =
            (self.step_record(failed).refusals.wording(), &mut failed.record.verdict)
        {
            verdict.verdict = verdict.verdict.then(&sentence);
        }
    }

    /// Gives the wait, if the call is to be repeated.
    fn carry_out(&mut self, mut failed: FailedCall, decision: &Decision) -> Option<Id> {
        let (purpose, cause) = (failed.record.purpose, failed.attempt.diagnosed.verdict.cause);
        let mut next = self.next_line(&failed, decision);
        failed.shown.code.clone_from(&decision.code);
        let wait = match &decision.action {
            Action::Retry(delay) => {
                self.count_retry(&failed, decision.longer_timer_ms);
                Some(self.start_wait(&failed, decision, *delay, Chain::Retry(&failed.route)))
            }
            Action::RetryChanged(change) => {
                self.amend(&mut failed, change);
                failed.shown.message = next.get(self.outbox.lang).into();
                Some(self.start_wait(&failed, decision, Delay::fixed(0, DelayReason::Backoff), Chain::Change))
            }
            Action::FallBack { to, in_ms, retry_here_in_ms } => {
                self.count_retry(&failed, None);
                self.leave_route(&failed, to, *retry_here_in_ms);
                let message = text!("Falling back to {to}: {why}", "改用备用路由 {to}：{why}", why = cause.meaning());
                failed.shown.message = message.get(self.outbox.lang).into();
                Some(self.start_wait(&failed, decision, Delay::fixed(*in_ms, DelayReason::Stated), Chain::Fallback))
            }
            Action::Stop(stop) if stop.is_based_on_answer() => {
                self.health.distrust(&failed.route);
                self.add_refusal_count(&mut failed);
                None
            }
            Action::KeepReply { .. } | Action::LeaveToDsh if cause.is_unfinished_reply() => {
                self.session.note_unfinished();
                next = unrepeated(purpose);
                None
            }
            Action::KeepReply { .. } => {
                self.health.learned(&failed.route).end_word.clone_from(&failed.attempt.unknown_finish_word);
                None
            }
            Action::Stop(_) | Action::LeaveToDsh | Action::Compact => None,
        };
        let compaction_has_failed = wait.is_none() && !matches!(decision.action, Action::KeepReply { .. });
        if let (Purpose::Compaction, true, Some(compaction)) =
            (purpose, compaction_has_failed, &mut self.session.compaction)
        {
            compaction.is_explained = true;
            failed.record.verdict = failed.record.verdict.map(compaction_request_failed);
            if decision.action != Action::Stop(Stop::TurnGoesOn) {
                next = unrepeated(Purpose::Compaction);
            }
        }
        if let Some(verdict) = failed.record.verdict.as_mut().filter(|_| decision.could_be_waited_out) {
            let (provider, model) = (&*failed.chosen.provider, &*failed.chosen.model);
            let context = Context { provider, model, dsh: self.dsh, settings: self.settings, ..Context::default() };
            suggest_unattended(&context, verdict);
        }
        self.report(failed, decision, next);
        wait
    }

    fn report(&mut self, failed: FailedCall, decision: &Decision, next: Text) {
        if failed.went_to_compaction {
            return self.outbox.say(&text!("dsh couldn't compact; {next}", "dsh 未能压缩；{next}", next = next));
        }
        let record = Attempt { next: Some(next), ..failed.record };
        self.outbox.print(&self.with_fix_to_try(&record, decision));
        let awaits_result = matches!(decision.action, Action::RetryChanged(RequestChange::Repair(_)))
            || decision.longer_timer_ms.is_some();
        let Some(log) = self.session.log(record.purpose) else { return self.outbox.record_attempt(record) };
        let is_repeat = log.on(&failed.route).is_repeating();
        log.repeated_failure = (is_repeat && matches!(decision.action, Action::Retry(_))).then(|| record.clone());
        let settled = match &decision.action {
            Action::FallBack { .. } if failed.route == failed.chosen => [log.held_move.replace(record), None],
            Action::FallBack { to, .. } if *to == failed.chosen => [log.held_move.take(), Some(record)],
            _ if awaits_result => [log.held_record.replace(record), None],
            _ => [Some(record), None],
        };
        settled.into_iter().flatten().for_each(|record| self.outbox.record_attempt(record));
    }

    /// The block names the setting for what the error points at. History gets that fix only once it has worked.
    fn with_fix_to_try(&self, record: &Attempt, decision: &Decision) -> Attempt {
        let mut record = record.clone();
        let Action::RetryChanged(RequestChange::Repair(Trial { edits, is_pointed: true })) = &decision.action else {
            return record;
        };
        let Place { provider, model, .. } = &record.place;
        let settings = self.settings.for_route(&record.place.route());
        let context = Context { provider, model, dsh: self.dsh, settings, ..Context::default() };
        let settings: Vec<_> = edits.iter().filter_map(Edit::setting).collect();
        if let (Some((fix, changes)), Some(verdict)) = (make_permanent(&context, &settings), &mut record.verdict) {
            (verdict.fix, verdict.snippets) = (fix, snippets_for(&context, &changes));
        }
        record
    }

    /// Records the rows that waited for the result of a change, when the request has ended without one.
    pub(super) fn release_held_records(&mut self, purpose: Purpose) {
        let Some(log) = self.session.log(purpose) else { return };
        for record in [log.held_move.take(), log.held_record.take()].into_iter().flatten() {
            self.outbox.record_attempt(record);
        }
    }

    fn count_retry(&mut self, failed: &FailedCall, longer_timer_ms: Option<u64>) {
        let Some(log) = self.session.log(failed.record.purpose) else { return };
        log.note_retry(&failed.route, failed.attempt.is_paid());
        if let Some(ms) = longer_timer_ms {
            log.on(&failed.route).longer_timer_ms = ms;
        }
    }

    fn amend(&mut self, failed: &mut FailedCall, change: &RequestChange) {
        if let Some(verdict) = &mut failed.record.verdict {
            verdict.remedy = change.remedy();
        }
        let learned = self.health.learned(&failed.route);
        let Some(log) = self.session.log(failed.record.purpose) else { return };
        match change {
            RequestChange::Repair(trial) => log.on(&failed.route).search.start(trial.clone()),
            RequestChange::RestoreRepair => {}
            RequestChange::Continue { unfinished, number, .. } => {
                (log.continuing, log.continuations) = (Some(Continuing::Asking(*unfinished)), *number);
            }
            RequestChange::RaiseOutputLimit => learned.raises_output_limit = true,
            RequestChange::FillCallIds => learned.fills_call_ids = true,
            RequestChange::AllowFullTime => log.has_stalled = true,
            RequestChange::EndWithReplySoFar { is_complete } => {
                log.continuing = Some(Continuing::Ended { is_complete: *is_complete });
                if failed.attempt.diagnosed.verdict.cause != Cause::EmptyResponse {
                    self.session.note_unfinished();
                }
            }
        }
    }

    fn leave_route(&mut self, failed: &FailedCall, to: &Route, retry_here_in_ms: Option<u64>) {
        let verdict = &failed.attempt.diagnosed.verdict;
        let (now, state) = (self.time.elapsed_ms, self.session.fallback(&failed.chosen));
        state.switch(&failed.route, retry_here_in_ms.map(|ms| now + ms), (*to != failed.chosen).then(|| to.clone()));
        if failed.route == failed.chosen {
            state.plan_return(&failed.attempt, now);
        }
        // A fault in this one request is no reason for other turns to leave the route sooner.
        if verdict.cause.layer() != Layer::Request
            || matches!(verdict.cause, Cause::ModelNotFound | Cause::WrongEndpoint)
        {
            self.health.note_left(&failed.route);
        }
    }

    /// Alerts the user once for each request that is held up for long.
    fn alert_if_long(&mut self, failed: &FailedCall, delay: Delay) {
        let is_long = self.step_record(failed).failing_for_ms.saturating_add(delay.usual_ms) >= LONG_WAIT_MS;
        let Some(log) = self.session.log(failed.record.purpose).filter(|_| is_long) else { return };
        if !std::mem::replace(&mut log.has_raised_alert, true) {
            let (place, cause) = (failed.record.place.clone(), failed.attempt.diagnosed.verdict.cause);
            self.outbox.alert(Alert { place, cause, is_lost: false });
        }
    }

    /// Starts the wait before the next attempt, with its countdown.
    fn start_wait(&mut self, failed: &FailedCall, decision: &Decision, delay: Delay, chain: Chain<'_>) -> Id {
        let (place, cause) = (&failed.record.place, failed.attempt.diagnosed.verdict.cause);
        let to = if let Action::FallBack { to, .. } = &decision.action { to } else { &failed.route };
        let mut wait = Wait::new(place, to.clone(), cause, delay, self.time.elapsed_ms);
        (wait.coming_move, wait.is_unattended) = (decision.planned_fallback.clone(), decision.is_unattended);
        // dsh wants one mode along a chain, and only a chain of retries begins anew when that changes.
        let policy = if let Chain::Retry(route) = chain {
            self.shown_policy(route, decision)
        } else {
            self.policy(&failed.chosen)
        };
        if let (Some(step), Some(log)) = (self.session.open_step(), self.session.log(failed.record.purpose)) {
            let data = log.countdowns.next_event(chain, &policy, step, delay.latest_ms, failed.shown.clone());
            wait.countdown = Some(data.mark.clone());
            self.outbox.push(Effect::Countdown { session: place.session.clone(), data });
        }
        self.alert_if_long(failed, delay);
        let id = self.outbox.new_id();
        self.waits.insert(id, wait);
        id
    }
}
