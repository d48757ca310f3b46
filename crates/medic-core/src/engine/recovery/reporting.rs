//! Tells the user and history about a failure and our decision.

use jiff::Timestamp;

use super::parts::RecoveryParts;
use crate::decide::{Action, Decision, Delay, RequestChange};
use crate::diagnose::{Context, make_permanent, snippets_for};
use crate::engine::protocol::Alert;
use crate::engine::session::FailedCall;
use crate::record::{Attempt, Place, Purpose};
use crate::repair::{Edit, Trial};
use crate::text;
use crate::text::Text;

/// The user can be alerted once a step has failed, or is to wait, for this long.
const LONG_WAIT_MS: u64 = 120_000;

pub(super) fn next_line(parts: &mut RecoveryParts<'_>, failed: &FailedCall, decision: &Decision) -> Text {
    let at = parts.time.epoch_ms.try_into().ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    let at = at.unwrap_or_default().to_zoned_datetime((parts.reporter.time_zone)());
    let number = parts.step_facts(failed).retries.saturating_add(1);
    decision.wording(number, &parts.shown_policy(&failed.route, decision), &at)
}

/// Adds to the verdict how often the same answer came.
pub(super) fn add_refusal_count(parts: &mut RecoveryParts<'_>, failed: &mut FailedCall) {
    if let (Some(sentence), Some(verdict)) = (parts.step_facts(failed).refusals.wording(), &mut failed.record.verdict) {
        verdict.verdict = verdict.verdict.then(&sentence);
    }
}

pub(super) fn report_decision(parts: &mut RecoveryParts<'_>, failed: FailedCall, decision: &Decision, next: Text) {
    if failed.went_to_compaction {
        return parts.reporter.say(&text!("dsh couldn't compact; {next}", "dsh 未能压缩；{next}", next = next));
    }
    let record = Attempt { next: Some(next), ..failed.record };
    parts.reporter.print(&with_fix_to_try(parts, &record, decision));
    let awaits_result =
        matches!(decision.action, Action::RetryChanged(RequestChange::Repair(_))) || decision.longer_timer_ms.is_some();
    let Some(state) = parts.session.retry_state(record.purpose) else { return parts.reporter.record_attempt(record) };
    let is_repeat = state.on(&failed.route).is_repeating() && matches!(decision.action, Action::Retry(_));
    state.repeated_failure = if is_repeat { Some(record.clone()) } else { None };

    // A record waits here if its `remedy` line depends on the next attempt. Any record that it replaces is final.
    let finished = match &decision.action {
        Action::FallBack { .. } if failed.route == failed.chosen => {
            [state.record_awaiting_fallback.replace(record), None]
        }
        Action::FallBack { to, .. } if *to == failed.chosen => [state.record_awaiting_fallback.take(), Some(record)],
        _ if awaits_result => [state.record_awaiting_change.replace(record), None],
        _ => [Some(record), None],
    };
    for record in finished.into_iter().flatten() {
        parts.reporter.record_attempt(record);
    }
}

/// The record to print, with the setting that matches the repair. History gets that fix only once it has worked.
fn with_fix_to_try(parts: &RecoveryParts<'_>, record: &Attempt, decision: &Decision) -> Attempt {
    let mut record = record.clone();
    let Action::RetryChanged(RequestChange::Repair(Trial { edits, is_indicated: true })) = &decision.action else {
        return record;
    };
    let Place { provider, model, .. } = &record.place;
    let settings = parts.settings.for_route(&record.place.route());
    let context = Context { provider, model, dsh: parts.dsh, settings, ..Context::default() };
    let settings: Vec<_> = edits.iter().filter_map(Edit::setting).collect();
    if let (Some((fix, changes)), Some(verdict)) = (make_permanent(&context, &settings), &mut record.verdict) {
        (verdict.fix, verdict.snippets) = (fix, snippets_for(&context, &changes));
    }
    record
}

/// Reports a pending failure that we didn't act on, because another listener handled it or the turn ended.
pub(in crate::engine) fn report_pending(parts: &mut RecoveryParts<'_>, next: Text) {
    let Some((failed, _)) = parts.session.pending.take() else { return };
    parts.session.is_explained = true;
    if !failed.went_to_compaction {
        parts.reporter.report(failed.record, Some(next));
    }
}

/// Records the attempts that still wait for the result of a change or a fallback, when the request has ended.
pub(in crate::engine) fn record_unsettled(parts: &mut RecoveryParts<'_>, purpose: Purpose) {
    let Some(state) = parts.session.retry_state(purpose) else { return };
    for record in [state.record_awaiting_fallback.take(), state.record_awaiting_change.take()].into_iter().flatten() {
        parts.reporter.record_attempt(record);
    }
}

/// Alerts the user once for each request that has to wait for long.
pub(super) fn alert_if_long(parts: &mut RecoveryParts<'_>, failed: &FailedCall, delay: Delay) {
    if parts.step_facts(failed).failing_for_ms.saturating_add(delay.usual_ms) < LONG_WAIT_MS {
        return;
    }
    let Some(state) = parts.session.retry_state(failed.record.purpose) else { return };
    if !state.has_raised_alert {
        state.has_raised_alert = true;
        let (place, cause) = (failed.record.place.clone(), failed.attempt.diagnosed.verdict.cause);
        parts.reporter.alert(Alert { place, cause, is_lost: false });
    }
}
