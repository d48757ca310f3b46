//! Which repair to try for a request that would fail again unchanged.

use super::confirming::MAX_REQUESTS_TO_GIVE_UP;
use super::facts::Requester;
use super::situation::Situation;
use super::{confirming, overflow};
use crate::cause::{Cause, Retry};
use crate::repair::{AllowedTrials, Trial};

/// The search for a repair ends this long after the first refusal.
const MAX_SEARCH_MS: u64 = 20_000;
/// We try an edit that is unlikely to help, or that loses content, only after this many failures.
const FAILURES_BEFORE_LAST_RESORT: u32 = 5;

/// The edits to try next, if the request itself may be at fault.
pub(super) fn next_trial(it: &Situation<'_>) -> Option<Trial> {
    let (verdict, step) = (it.verdict(), &it.step);
    if !it.settings.repair || !it.attempt.may_be_repaired() {
        return None;
    }
    let says_request_is_at_fault = verdict.retry == Retry::No || it.attempt.is_bare_refusal();
    // A test is never retried, so it has no later chance to try an edit.
    let is_final = !confirming::needs_many_answers(it) || step.requester == Requester::Test;
    let has_failed_often = step.refusals.count.max(step.retries) >= FAILURES_BEFORE_LAST_RESORT;
    let is_last_resort = (says_request_is_at_fault && is_final) || has_failed_often;
    let is_unexplained = matches!(it.attempt.status, Some(400 | 406 | 415 | 422))
        && !matches!(verdict.cause, Cause::ModelNotFound | Cause::WrongEndpoint | Cause::Permission)
        && (verdict.cause == Cause::InvalidRequest || !it.attempt.diagnosed.is_certain());
    it.search.next_trial(AllowedTrials {
        // If the error says that the request is too large, compacting is more likely to help than an experiment.
        experiments: (is_unexplained || verdict.cause == Cause::InvalidRequest)
            && !overflow::compaction_comes_first(it),
        // A lossy edit may drop an image, so we avoid it while dsh's plain retries may still succeed.
        lossy: verdict.cause != Cause::Permission
            && (is_last_resort || !it.dsh_retries_this_kind() || verdict.cause == Cause::InvalidRequest),
        doubtful: is_last_resort || it.search.is_proven_by_numbers(),
        requests: requests_left_for_trials(it, is_last_resort),
    })
}

fn requests_left_for_trials(it: &Situation<'_>, is_last_resort: bool) -> usize {
    let refusals = it.step.refusals;
    // We save one request to send the unchanged body last, or two if the refusal may be temporary.
    let reserved = if is_last_resort { 1 } else { 2 };
    let by_count = MAX_REQUESTS_TO_GIVE_UP.saturating_sub(refusals.count.max(1) + it.search.trials() + reserved);
    let by_time = MAX_SEARCH_MS.saturating_sub(refusals.span_ms) / it.attempt.total_ms.max(1);
    // However slow the refusals are, one edit is worth a try.
    let at_least = u64::from(it.search.trials() == 0);
    usize::try_from(by_time.max(at_least).min(by_count.into())).unwrap_or(0)
}

/// Whether to repeat the request unchanged first. One refusal may be random, and we would then learn a needless repair.
pub(super) fn needs_second_refusal(it: &Situation<'_>) -> bool {
    it.step.repeats == 1
        && it.search.trials() == 0
        && !it.search.is_proven_by_numbers()
        && u64::from(it.step.retries) < it.plan.policy.max_retries
}

/// If a timer has twice ended the wait for the first output, the retry gets double the time, within `maxWaitMs`.
pub(super) fn longer_timer_ms(it: &Situation<'_>) -> Option<u64> {
    let fired_twice = it.verdict().cause.is_read_timer() && !it.attempt.had_output && it.step.repeats > 1;
    if !it.settings.repair || !fired_twice {
        return None;
    }
    let allowed_ms = it.attempt.total_ms;
    let doubled_ms = allowed_ms.saturating_mul(2).min(it.time_left_ms());
    if doubled_ms > allowed_ms { Some(doubled_ms) } else { None }
}
