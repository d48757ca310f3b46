//! Delays for an unattended task. Nobody is there to restart it, so we keep retrying for as long as waiting can help.

use super::backoff;
use super::confirming::LONGEST_TRUSTED_WAIT_MS;
use super::delay::{Delay, DelayReason};
use super::situation::Situation;
use crate::config::policy::Source;

/// An unattended step keeps trying for this long, unless `maxWaitMs` is longer.
pub const UNATTENDED_MS: u64 = 12 * 3_600_000;
/// Most faults end within this time, so we ask often until then.
const FREQUENT_RETRIES_FOR_MS: u64 = 1_800_000;
const FREQUENT_DELAY_MS: u64 = 60_000;
const LATE_DELAY_MS: u64 = 300_000;
/// Once `maxPaidRetries` is used up, we make two attempts an hour that cost tokens.
const PAID_DELAY_MS: u64 = 1_800_000;

/// Shortens a long delay, so that we notice soon when the fault has ended.
pub(super) fn shortened(it: &Situation<'_>, delay: Delay) -> Delay {
    if delay.stated_ms > LONGEST_TRUSTED_WAIT_MS {
        return Delay::fixed(LONGEST_TRUSTED_WAIT_MS, DelayReason::Rechecking);
    }
    let longest_ms = match (it.attempt.is_paid(), it.step.failing_for_ms < FREQUENT_RETRIES_FOR_MS) {
        (true, _) => PAID_DELAY_MS,
        (false, true) => FREQUENT_DELAY_MS,
        (false, false) => LATE_DELAY_MS,
    };
    delay.at_most(longest_ms.max(delay.stated_ms))
}

/// The delay where the policy alone would have stopped.
pub(super) fn past_the_policy(it: &Situation<'_>) -> Delay {
    let usual = shortened(it, backoff::usual(it));
    let is_long_fault = it.step.failing_for_ms >= FREQUENT_RETRIES_FOR_MS && !it.attempt.is_paid();
    match usual.reason {
        _ if paid_budget_is_spent(it) => Delay::fixed(PAID_DELAY_MS, DelayReason::PastPaidBudget),
        DelayReason::Stated | DelayReason::Rechecking | DelayReason::Paid { .. } => usual,
        _ if is_long_fault => {
            let ms = LATE_DELAY_MS.max(usual.stated_ms);
            Delay { usual_ms: ms, latest_ms: ms, reason: DelayReason::Unattended, ..usual }
        }
        _ => Delay { reason: DelayReason::Unattended, ..usual },
    }
}

fn paid_budget_is_spent(it: &Situation<'_>) -> bool {
    let most = it.plan.policy.max_retries;
    let budget = if it.plan.source == Source::User { most } else { most.min(it.settings.max_paid_retries) };
    it.attempt.is_paid() && u64::from(it.step.paid_retries) >= budget
}
