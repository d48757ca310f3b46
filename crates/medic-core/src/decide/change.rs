//! What could be changed about a request that no retry would save.

use super::amendment::Unfinished;
use super::situation::{MAX_REQUESTS_TO_GIVE_UP, Requester, Situation};
use crate::cause::{Cause, Retry};
use crate::repair::{Allowed, Trial};

/// The search for a repair ends this long after the first refusal.
const MAX_SEARCH_MS: u64 = 20_000;
/// Edits that are unlikely or lossy wait until the unchanged request has failed this often.
const FAILURES_BEFORE_LAST_RESORT: u32 = 5;
/// An output limit below this can't hold a useful part of a reply.
const TINY_OUTPUT_LIMIT: u64 = 1024;
/// dsh keeps this much of the window free, and lowers the output limit to do so.
const DSH_RESERVED_TOKENS: u64 = 4096;

impl Situation<'_> {
    /// The edits to try next, if the request itself may be at fault.
    pub(super) fn next_trial(&self) -> Option<Trial> {
        let (verdict, step) = (self.verdict(), &self.step);
        if !self.settings.repair || !self.attempt.may_be_repaired() {
            return None;
        }
        let says_request_is_at_fault = verdict.retry == Retry::No || self.attempt.is_bare_refusal();
        // A test is never retried, so it has no later chance to try an edit.
        let is_last_resort = (!self.is_doubted() || step.requester == Requester::Test) && says_request_is_at_fault
            || step.refusals.count.max(step.retries) >= FAILURES_BEFORE_LAST_RESORT;
        let is_unexplained = matches!(self.attempt.status, Some(400 | 406 | 415 | 422))
            && !matches!(verdict.cause, Cause::ModelNotFound | Cause::WrongEndpoint | Cause::Permission)
            && (verdict.cause == Cause::InvalidRequest || !self.attempt.diagnosed.is_certain());
        self.search.next_trial(Allowed {
            // dsh's compaction, or ours, is the likelier cure for a request that is called too large.
            experiments: (is_unexplained || verdict.cause == Cause::InvalidRequest) && !self.compaction_comes_first(),
            // A passing fault must not cost the model an image that dsh alone would have got through.
            lossy: verdict.cause != Cause::Permission
                && (is_last_resort || !self.dsh_retries_this_kind() || verdict.cause == Cause::InvalidRequest),
            doubtful: is_last_resort || self.search.is_proven_by_numbers(),
            requests: self.requests_left_for_trials(is_last_resort),
        })
    }

    fn requests_left_for_trials(&self, is_last_resort: bool) -> usize {
        let refusals = self.step.refusals;
        // The unchanged request goes last, and twice where the refusal may be a passing one.
        let reserved = if is_last_resort { 1 } else { 2 };
        let by_count = MAX_REQUESTS_TO_GIVE_UP.saturating_sub(refusals.count.max(1) + self.search.trials() + reserved);
        let by_time = MAX_SEARCH_MS.saturating_sub(refusals.over_ms) / self.attempt.total_ms.max(1);
        // However slow the refusals are, one edit is worth a try.
        let at_least = u64::from(self.search.trials() == 0);
        usize::try_from(by_time.max(at_least).min(by_count.into())).unwrap_or(0)
    }

    /// A refusal that came only once may be random, and must not teach a repair.
    pub(super) fn needs_control(&self) -> bool {
        self.step.repeats == 1
            && self.search.trials() == 0
            && !self.search.is_proven_by_numbers()
            && u64::from(self.step.retries) < self.plan.policy.max_retries
    }

    /// Whether the reply was cut off because dsh left it almost no room in the window.
    pub(super) fn cap_was_tiny(&self) -> bool {
        let attempt = self.attempt;
        let (Some(sent), Some(tokens), Some(window)) =
            (attempt.sent_output_limit, attempt.request_tokens, self.route.context_window)
        else {
            return false;
        };
        let was_lowered = attempt.asked_output_limit.is_none_or(|asked| sent < asked);
        // Our estimate of the request and dsh's differ, so half the window is enough.
        let is_nearly_full = tokens + DSH_RESERVED_TOKENS >= window / 2;
        self.verdict().cause == Cause::OutputCap && sent < TINY_OUTPUT_LIMIT && was_lowered && is_nearly_full
    }

    /// What the model could be asked to finish.
    pub(super) fn unfinished(&self) -> Option<Unfinished> {
        let (reply, step) = (&self.attempt.reply, &self.step);
        if step.requester != Requester::Step || u64::from(step.continuations) >= self.settings.max_continues {
            return None;
        }
        match self.verdict().cause {
            Cause::OutputCap if reply.tool_calls > 0 => Some(Unfinished::CutInToolCall),
            Cause::OutputCap if reply.has_text || step.continuing == Some(Unfinished::CutInText) => {
                Some(Unfinished::CutInText)
            }
            Cause::OutputCap => Some(Unfinished::CutInReasoning),
            Cause::NoAnswer if step.continuing == Some(Unfinished::CutInText) => Some(Unfinished::CutInText),
            // A model that ignores the request once will ignore it again.
            Cause::NoAnswer if step.continuing != Some(Unfinished::NoAnswer) => Some(Unfinished::NoAnswer),
            Cause::BrokenToolCall if reply.has_unnamed_call && step.repeats > 1 => Some(Unfinished::UnnamedToolCall),
            _ => None,
        }
    }

    /// Twice the time that a timer has now twice allowed for the first output, as far as `maxWaitMs` lets it.
    pub(super) fn longer_timer_ms(&self) -> Option<u64> {
        let allowed_ms = self.attempt.total_ms;
        let doubled_ms = allowed_ms.saturating_mul(2).min(self.time_left_ms());
        let fired_twice = self.verdict().cause.is_read_timer() && !self.attempt.had_output && self.step.repeats > 1;
        (self.settings.repair && fired_twice && doubled_ms > allowed_ms).then_some(doubled_ms)
    }
}
