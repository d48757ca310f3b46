//! Carries out a decision: updates the step's state, and starts the wait before the next attempt.

use super::parts::RecoveryParts;
use super::reporting;
use crate::cause::{Cause, Layer};
use crate::config::settings::Route;
use crate::decide::{Action, Decision, Delay, DelayReason, RequestChange, Stop};
use crate::diagnose::{Context, compaction_request_failed, suggest_unattended};
use crate::engine::countdown::Chain;
use crate::engine::protocol::{Effect, Id};
use crate::engine::retry_state::Continuing;
use crate::engine::session::FailedCall;
use crate::engine::waits::Wait;
use crate::record::{Purpose, unrepeated};
use crate::text;

/// Returns the wait, if we repeat the call.
pub(super) fn carry_out(parts: &mut RecoveryParts<'_>, mut failed: FailedCall, decision: &Decision) -> Option<Id> {
    let (purpose, cause) = (failed.record.purpose, failed.attempt.diagnosed.verdict.cause);
    let mut next = reporting::next_line(parts, &failed, decision);
    failed.shown.code.clone_from(&decision.code);
    let wait = match &decision.action {
        Action::Retry(delay) => {
            count_retry(parts, &failed, decision.longer_timer_ms);
            Some(start_wait(parts, &failed, decision, *delay, Chain::Retry(&failed.route)))
        }
        Action::RetryChanged(change) => {
            change_request(parts, &mut failed, change);
            failed.shown.message = next.get(parts.reporter.lang).into();
            Some(start_wait(parts, &failed, decision, Delay::fixed(0, DelayReason::Backoff), Chain::Change))
        }
        Action::FallBack { to, in_ms, retry_here_in_ms } => {
            count_retry(parts, &failed, None);
            fall_back(parts, &failed, to, *retry_here_in_ms);
            let message = text!("Falling back to {to}: {why}", "改用备用路由 {to}：{why}", why = cause.meaning());
            failed.shown.message = message.get(parts.reporter.lang).into();
            Some(start_wait(parts, &failed, decision, Delay::fixed(*in_ms, DelayReason::Stated), Chain::Fallback))
        }
        Action::Stop(stop) if stop.is_based_on_answer() => {
            parts.health.forget_success(&failed.route);
            reporting::add_refusal_count(parts, &mut failed);
            None
        }
        Action::KeepReply { .. } | Action::LeaveToDsh if cause.is_unfinished_reply() => {
            parts.session.note_unfinished();
            next = unrepeated(purpose);
            None
        }
        Action::KeepReply { .. } => {
            parts.health.learned(&failed.route).end_word.clone_from(&failed.attempt.unknown_finish_word);
            None
        }
        Action::Stop(_) | Action::LeaveToDsh | Action::Compact => None,
    };

    // If we give up on a compaction's call, the verdict and the `next` line are about the compaction.
    let compaction_has_failed = wait.is_none() && !matches!(decision.action, Action::KeepReply { .. });
    if purpose == Purpose::Compaction
        && compaction_has_failed
        && let Some(compaction) = &mut parts.session.compaction
    {
        compaction.is_explained = true;
        failed.record.verdict = failed.record.verdict.map(compaction_request_failed);
        if decision.action != Action::Stop(Stop::TurnGoesOn) {
            next = unrepeated(Purpose::Compaction);
        }
    }
    if decision.could_be_waited_out
        && let Some(verdict) = &mut failed.record.verdict
    {
        let (provider, model) = (&*failed.chosen.provider, &*failed.chosen.model);
        let context = Context { provider, model, dsh: parts.dsh, settings: parts.settings, ..Context::default() };
        suggest_unattended(&context, verdict);
    }
    reporting::report_decision(parts, failed, decision, next);
    wait
}

fn count_retry(parts: &mut RecoveryParts<'_>, failed: &FailedCall, longer_timer_ms: Option<u64>) {
    let Some(state) = parts.session.retry_state(failed.record.purpose) else { return };
    state.note_retry(&failed.route, failed.attempt.is_paid());
    if let Some(ms) = longer_timer_ms {
        state.on(&failed.route).longer_timer_ms = ms;
    }
}

fn change_request(parts: &mut RecoveryParts<'_>, failed: &mut FailedCall, change: &RequestChange) {
    if let Some(verdict) = &mut failed.record.verdict {
        verdict.remedy = change.remedy();
    }
    let learned = parts.health.learned(&failed.route);
    let Some(state) = parts.session.retry_state(failed.record.purpose) else { return };
    match change {
        RequestChange::Repair(trial) => state.on(&failed.route).search.start(trial.clone()),
        RequestChange::RestoreRepair => {}
        RequestChange::Continue { unfinished, number, .. } => {
            (state.continuing, state.continuations) = (Some(Continuing::Asking(*unfinished)), *number);
        }
        RequestChange::RaiseOutputLimit => learned.raises_output_limit = true,
        RequestChange::FillCallIds => learned.fills_call_ids = true,
        RequestChange::AllowFullTime => state.has_stalled = true,
        RequestChange::EndWithReplySoFar { is_complete } => {
            state.continuing = Some(Continuing::Ended { is_complete: *is_complete });
            if failed.attempt.diagnosed.verdict.cause != Cause::EmptyResponse {
                parts.session.note_unfinished();
            }
        }
    }
}

fn fall_back(parts: &mut RecoveryParts<'_>, failed: &FailedCall, to: &Route, retry_here_in_ms: Option<u64>) {
    let verdict = &failed.attempt.diagnosed.verdict;
    let (now, state) = (parts.time.elapsed_ms, parts.session.fallback(&failed.chosen));
    let fallback = if *to == failed.chosen { None } else { Some(to.clone()) };
    state.switch(&failed.route, retry_here_in_ms.map(|ms| now + ms), fallback);
    if failed.route == failed.chosen {
        state.plan_retest(&failed.attempt, now);
    }
    // If only this request was at fault, other turns have no reason to fall back sooner.
    if verdict.cause.layer() != Layer::Request || matches!(verdict.cause, Cause::ModelNotFound | Cause::WrongEndpoint) {
        parts.health.note_fallback_from(&failed.route);
    }
}

/// Starts the wait before the next attempt, with its countdown.
fn start_wait(
    parts: &mut RecoveryParts<'_>,
    failed: &FailedCall,
    decision: &Decision,
    delay: Delay,
    chain: Chain<'_>,
) -> Id {
    let (place, cause) = (&failed.record.place, failed.attempt.diagnosed.verdict.cause);
    let to = if let Action::FallBack { to, .. } = &decision.action { to } else { &failed.route };
    let mut wait = Wait::new(place, to.clone(), cause, delay, parts.time.elapsed_ms);
    (wait.planned_fallback, wait.is_unattended) = (decision.planned_fallback.clone(), decision.is_unattended);
    // dsh requires one mode for a whole chain. Only a chain of retries restarts when the mode changes.
    let policy = if let Chain::Retry(route) = chain {
        parts.shown_policy(route, decision)
    } else {
        parts.policy(&failed.chosen)
    };
    if let (Some(step), Some(state)) = (parts.session.open_step(), parts.session.retry_state(failed.record.purpose)) {
        let data = state.countdowns.next_event(chain, &policy, step, delay.latest_ms, failed.shown.clone());
        wait.countdown = Some(data.mark.clone());
        parts.reporter.push(Effect::Countdown { session: place.session.clone(), data });
    }
    reporting::alert_if_long(parts, failed, delay);
    let id = parts.reporter.new_id();
    parts.waits.insert(id, wait);
    id
}
