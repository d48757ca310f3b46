//! Gathers what a decision needs, and carries the decision out. It keeps no state of its own.

use super::clock::Time;
use super::countdown::Chain;
use super::fallback::Left;
use super::outbox::Outbox;
use super::protocol::{Effect, Id, Recovery};
use super::route_health::RouteHealth;
use super::session::{FailedCall, Session};
use super::waits::{Wait, Waits};
use crate::cause::{Cause, Layer};
use crate::config::host::Host;
use crate::config::settings::{Route, Settings};
use crate::decide::{Action, Decision, Delay, NextRoute, Pace, RouteRecord, Situation, StepRecord, Stop, decide};
use crate::diagnose::compaction_request_failed;
use crate::evidence::Failure;
use crate::record::{Purpose, unrepeated};
use crate::text;
use crate::text::Text;

/// The parts of the engine that one session's failure concerns.
pub(super) struct Recoverer<'a> {
    pub(super) settings: &'a Settings,
    pub(super) host: &'a Host,
    pub(super) session: &'a mut Session,
    pub(super) health: &'a mut RouteHealth,
    pub(super) waits: &'a mut Waits,
    pub(super) outbox: &'a mut Outbox,
    pub(super) random: f64,
    pub(super) time: Time,
}

impl Recoverer<'_> {
    /// Decides on a step's or a compaction's failure. Gives the code for dsh, and the wait if we repeat the call.
    ///
    /// A step's decision is carried out only when dsh asks, since another plugin may get there first.
    pub(super) fn take_failure(&mut self, failed: FailedCall) -> (String, Option<Id>) {
        let (purpose, cause) = (failed.record.purpose, failed.attempt.diagnosis.verdict.cause);
        let policy = self.host.plan(&failed.route.provider, self.settings).policy;
        if let Some(log) = self.session.log(purpose) {
            log.note_failure(&failed.route, &policy, &failed.attempt, self.time);
        }
        self.waits.note_refusal(&failed.route, cause, self.time.elapsed_ms);
        let decision = self.decide(&failed);
        let code = decision.code.clone();
        if purpose == Purpose::Compaction {
            return (code, self.carry_out(failed, &decision));
        }
        self.session.note_failed_step(&failed.route, cause);
        self.session.pending = Some((failed, decision));
        (code, None)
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
                let next = self.next_line(&failed, &decision.action);
                self.add_refusal_count(&mut failed);
                self.outbox.report(failed.record.clone(), Some(next));
                failed.went_to_compaction = true;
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

    fn step_record(&mut self, failed: &FailedCall) -> StepRecord {
        let log = self.session.log(failed.record.purpose);
        log.map(|log| log.record(&failed.route, self.time.awake_ms)).unwrap_or_default()
    }

    fn next_route(&mut self, failed: &FailedCall) -> Option<NextRoute> {
        let listed = self.settings.fallback_for(&failed.chosen.provider);
        let fitting = listed.iter().filter(|route| self.health.has_room_for(route, failed.attempt.request_tokens));
        let others = std::iter::once(&failed.chosen).chain(fitting).filter(|route| **route != failed.route);
        self.session.fallback(&failed.chosen).soonest(others, self.time.elapsed_ms)
    }

    fn decide(&mut self, failed: &FailedCall) -> Decision {
        let provider = &failed.route.provider;
        let step = StepRecord {
            requester: self.session.requester(failed.record.purpose),
            compaction_was_declined: failed.went_to_compaction,
            ended_last_wait_in_vain: self.session.shortened_wait == Some(failed.attempt.diagnosis.verdict.cause),
            is_on_fallback: failed.route != failed.chosen,
            next_route: self.next_route(failed),
            ..self.step_record(failed)
        };
        let route = RouteRecord {
            never_answered: failed.never_answered,
            has_other_waiters: self.waits.has_any_on(&failed.route),
            ..self.health.record(&failed.route, self.time)
        };
        decide(&Situation {
            settings: self.settings,
            plan: &self.host.plan(provider, self.settings),
            dsh_policy: &self.host.dsh_policy(provider),
            attempt: &failed.attempt,
            step,
            route,
            random: self.random,
        })
    }

    fn next_line(&mut self, failed: &FailedCall, action: &Action) -> Text {
        let policy = self.host.plan(&failed.route.provider, self.settings).policy;
        action.wording(self.step_record(failed).retries.saturating_add(1), &policy, self.time.epoch_ms)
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
        let mut next = self.next_line(&failed, &decision.action);
        failed.shown.code.clone_from(&decision.code);
        let wait = match &decision.action {
            Action::Retry(delay) => Some(self.start_wait(&failed, &failed.route, *delay)),
            Action::FallBack { to, in_ms, retry_here_in_ms } => {
                self.leave_route(&failed, to, *retry_here_in_ms);
                Some(self.start_wait(&failed, to, Delay::fixed(*in_ms, Pace::Stated)))
            }
            Action::Stop(stop) if stop.rests_on_the_answer() => {
                self.health.distrust(&failed.route);
                self.add_refusal_count(&mut failed);
                None
            }
            Action::Stop(_) | Action::LeaveToDsh | Action::Compact => None,
        };
        if let (Purpose::Compaction, None, Some(compaction)) =
            (failed.record.purpose, wait, &mut self.session.compaction)
        {
            compaction.is_explained = true;
            failed.record.verdict = failed.record.verdict.map(compaction_request_failed);
            if decision.action != Action::Stop(Stop::TurnGoesOn) {
                next = unrepeated(Purpose::Compaction);
            }
        }
        if failed.went_to_compaction {
            self.outbox.say(&text!("dsh couldn't compact; {next}", "dsh 未能压缩；{next}", next = next));
        } else {
            self.outbox.report(failed.record, Some(next));
        }
        wait
    }

    fn leave_route(&mut self, failed: &FailedCall, to: &Route, retry_here_in_ms: Option<u64>) {
        let verdict = &failed.attempt.diagnosis.verdict;
        let left = Left {
            ready_at: retry_here_in_ms.map(|ms| self.time.elapsed_ms + ms),
            is_stated: verdict.wait_ms.is_some(),
        };
        let fallback = (*to != failed.chosen).then(|| to.clone());
        self.session.fallback(&failed.chosen).switch(&failed.route, left, fallback);
        // A fault in this one request is no reason for other turns to leave the route sooner.
        if verdict.cause.layer() != Layer::Request
            || matches!(verdict.cause, Cause::ModelNotFound | Cause::WrongEndpoint)
        {
            self.health.note_left(&failed.route);
        }
    }

    /// Starts the wait before the request goes to `to`, with its countdown.
    fn start_wait(&mut self, failed: &FailedCall, to: &Route, delay: Delay) -> Id {
        let (session_id, cause) = (&failed.record.place.session, failed.attempt.diagnosis.verdict.cause);
        let mut wait = Wait::new(session_id.clone(), to.clone(), cause, delay, self.time.elapsed_ms);
        let (chain, failure) = if *to == failed.route {
            (Chain::Retry(to), failed.shown.clone())
        } else {
            let message = text!("Falling back to {to}: {why}", "改用备用路由 {to}：{why}", why = cause.meaning());
            (Chain::Fallback, Failure { message: message.get(self.outbox.lang).into(), ..failed.shown.clone() })
        };
        let open_step = self.session.open_step();
        if let Some(log) = self.session.log(failed.record.purpose) {
            log.note_retry(&failed.route, failed.attempt.is_paid());
            if let Some(step) = open_step {
                let policy = self.host.plan(&failed.route.provider, self.settings).policy;
                let data = log.countdowns.next_event(chain, &policy, step, delay.latest_ms, failure);
                wait.countdown = Some(data.mark.clone());
                self.outbox.push(Effect::Countdown { session: session_id.clone(), data });
            }
        }
        let id = self.outbox.new_id();
        self.waits.insert(id, wait);
        id
    }
}
