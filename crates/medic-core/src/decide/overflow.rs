//! Whether the conversation is too large, and whether to compact it now.

use super::confirming;
use super::situation::Situation;
use crate::cause::{Cause, Retry};
use crate::config::policy::{Mode, Source};
use crate::diagnose::Proof;

/// A retry goes before dsh's compaction only if it holds the turn up for no longer than this.
const LONGEST_WAIT_BEFORE_COMPACTION_MS: u64 = 60_000;

pub(super) fn compaction_comes_first(it: &Situation<'_>) -> bool {
    let may_be_overflow = it.attempt.diagnosed.proof == Proof::Complete || it.overflow_is_plausible();
    it.can_compact() && (it.dsh_would_compact() || it.verdict().cause == Cause::ContextOverflow && may_be_overflow)
}

pub(super) fn may_be_too_large(it: &Situation<'_>) -> bool {
    it.dsh_would_compact() || matches!(it.verdict().cause, Cause::ContextOverflow | Cause::RequestTooLarge)
}

pub(super) fn deserves_retry_before_compaction(it: &Situation<'_>) -> bool {
    let (policy, verdict) = (&it.plan.policy, it.verdict());
    let wait_ms = verdict.wait_ms.unwrap_or(0);
    // Under the user's own policy, this extra retry would use up one of theirs.
    let has_spare_retry = policy.mode == Mode::Always
        || (it.plan.source != Source::User && u64::from(it.step.retries) < policy.max_retries);
    verdict.retry == Retry::Yes
        && it.step.dsh_overflows == 1
        && !it.attempt.is_paid()
        && has_spare_retry
        && wait_ms <= LONGEST_WAIT_BEFORE_COMPACTION_MS.min(it.time_left_ms())
}

pub(super) fn overflow_is_proven(it: &Situation<'_>) -> bool {
    let has_proof = it.attempt.diagnosed.proof == Proof::Complete;
    it.verdict().cause == Cause::ContextOverflow
        && (has_proof || it.overflow_is_plausible() && confirming::is_believed(it))
}
