//! How long to wait before a retry.

use super::decision::{Delay, Pace};
use super::situation::{MAX_REQUESTS_TO_GIVE_UP, Situation};
use crate::cause::{Cause, Retry};
use crate::config::policy::{Growth, MAX_TIMER_MS, Mode, Policy, Source};
use crate::diagnose::provider::SHORT_WAIT_MS;

const DSH_RETRIES: u32 = 5;
/// Added to a stated wait, since the provider's clock and ours tick apart.
const STATED_WAIT_MARGIN_MS: u64 = 50;

/// The provider's stated wait, or else the backoff.
pub(super) fn usual(it: &Situation<'_>) -> Delay {
    let backoff = backoff(it);
    let Some(stated_ms) = it.stated_wait_ms() else { return backoff };
    let stated = Delay::fixed(stated_ms.saturating_add(STATED_WAIT_MARGIN_MS).min(MAX_TIMER_MS), Pace::Stated);
    // A wait that has already proved too short must not burn through the retries.
    if it.step.retries > 0 && backoff.usual_ms > stated.usual_ms {
        return Delay { stated_ms: stated.stated_ms, ..backoff };
    }
    stated
}

/// dsh's own schedule with the most jitter, so that our last try is never earlier than dsh's would be.
pub(super) fn confirming(it: &Situation<'_>) -> Delay {
    let (dsh_policy, count) = (Policy::dsh_default(), it.step.refusals.count);
    let delay_ms = |retry| dsh_policy.delay_ms(retry, Growth::Doubling, 1.0);
    // If repairs have used up the other requests, the last one waits for as long as all of them would have.
    let is_last = count + it.search.trials() + 1 >= MAX_REQUESTS_TO_GIVE_UP && it.is_doubted();
    let dsh_ms = if is_last { (count..=DSH_RETRIES).map(delay_ms).sum() } else { delay_ms(count) };
    let short_wait_ms = it.verdict().wait_ms.filter(|ms| *ms <= SHORT_WAIT_MS);
    let stated_ms = short_wait_ms.map_or(0, |ms| ms + STATED_WAIT_MARGIN_MS);
    let own_ms = match it.plan.source {
        Source::Medic => dsh_ms.min(it.plan.policy.longest_delay_ms()),
        _ => backoff(it).usual_ms,
    };
    Delay::fixed(own_ms.max(stated_ms), Pace::Confirming)
}

pub(super) fn backoff(it: &Situation<'_>) -> Delay {
    let (policy, diagnosed) = (&it.plan.policy, &it.attempt.diagnosed);
    let plain = |ms, pace| Delay { stated_ms: 0, ..Delay::fixed(ms, pace) };
    let number = it.step.retries.saturating_add(1);

    if it.attempt.is_paid() && it.plan.source == Source::Medic && policy.mode == Mode::Normal {
        let number = it.step.paid_retries.saturating_add(1);
        let pace = Pace::Paid { number, most: it.settings.max_paid_retries };
        return plain(policy.paid_delay_ms(number, it.random), pace);
    }

    let made_server_work = it.attempt.is_paid() || diagnosed.verdict.cause == Cause::GatewayTimeout;
    // If every hopeful sign ended the wait, a sign that misleads would use up the retries in seconds.
    let trusts_signs = !it.step.ended_last_wait_in_vain;
    let ends_on_return = it.attempt.is_watchable && trusts_signs;
    if made_server_work || diagnosed.verdict.retry != Retry::Yes || it.plan.growth() == Growth::Doubling {
        return Delay { ends_on_return, ..plain(policy.delay_ms(number, Growth::Doubling, it.random), Pace::Backoff) };
    }

    let (gentle_ms, longest_ms) = (policy.delay_ms(number, Growth::Gentle, it.random), policy.longest_delay_ms());
    // Each refusal would use up the allowance again, so stay quiet for one whole window.
    if diagnosed.counts_refusals
        && let Some(window_ms) = diagnosed.window_ms
    {
        return plain(window_ms.min(longest_ms).max(gentle_ms), Pace::Backoff);
    }

    let gentle = Delay { ends_on_success: trusts_signs, ends_on_return, ..plain(gentle_ms, Pace::Backoff) };
    let dsh_has_time_ms = it.dsh_policy.span_ms().saturating_sub(it.step.failing_for_ms);
    if ends_on_return {
        // A health check can be wrong, so one real request goes out by the time that dsh alone would send its last.
        let may_mislead = diagnosed.verdict.cause == Cause::ModelLoading && dsh_has_time_ms > 0;
        let latest_ms = if may_mislead { dsh_has_time_ms.clamp(gentle_ms, longest_ms) } else { longest_ms };
        return Delay { latest_ms, pace: Pace::Watching, ..gentle };
    }
    // Only a request that has failed for as long as dsh alone would try lets another's refusal stand for its own.
    if it.route.has_other_waiters && trusts_signs && dsh_has_time_ms == 0 {
        return Delay { latest_ms: longest_ms, pace: Pace::TakingTurns, ..gentle };
    }
    gentle
}
