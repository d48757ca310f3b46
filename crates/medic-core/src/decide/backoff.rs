//! Chooses how long to wait before a retry.

use super::confirming;
use super::confirming::MAX_REQUESTS_TO_GIVE_UP;
use super::delay::{Delay, DelayReason};
use super::situation::Situation;
use crate::cause::{Cause, Retry};
use crate::config::policy::{Growth, MAX_TIMER_MS, Mode, Policy, Source};
use crate::diagnose::provider::SHORT_WAIT_MS;

const DSH_RETRIES: u32 = 5;
/// We add this to a stated wait, because the provider's clock and ours differ a little.
const STATED_WAIT_MARGIN_MS: u64 = 50;

/// The provider's stated wait, or else the backoff.
pub(super) fn usual(it: &Situation<'_>) -> Delay {
    let backoff = by_policy(it);
    let Some(stated_ms) = it.stated_wait_ms() else { return backoff };
    let stated = Delay::fixed(stated_ms.saturating_add(STATED_WAIT_MARGIN_MS).min(MAX_TIMER_MS), DelayReason::Stated);
    // If a retry has already failed, the stated wait may be too short. The longer backoff saves retries.
    if it.step.retries > 0 && backoff.usual_ms > stated.usual_ms {
        return Delay { stated_ms: stated.stated_ms, ..backoff };
    }
    stated
}

/// The delay before we confirm a refusal. It is dsh's own longest delay, so our last try is never earlier than dsh's.
pub(super) fn confirming(it: &Situation<'_>) -> Delay {
    let (dsh_policy, count) = (Policy::dsh_default(), it.step.refusals.count);
    let delay_ms = |retry| dsh_policy.delay_ms(retry, Growth::Doubling, 1.0);
    // If repairs have used up the other requests, the last request waits for all of dsh's remaining delays together.
    let is_last = count + it.search.trials() + 1 >= MAX_REQUESTS_TO_GIVE_UP && confirming::needs_many_answers(it);
    let dsh_ms = if is_last { (count..=DSH_RETRIES).map(delay_ms).sum() } else { delay_ms(count) };
    let short_wait_ms = it.verdict().wait_ms.filter(|ms| *ms <= SHORT_WAIT_MS);
    let stated_ms = short_wait_ms.map_or(0, |ms| ms + STATED_WAIT_MARGIN_MS);
    let own_ms = match it.plan.source {
        Source::Medic => dsh_ms.min(it.plan.policy.longest_delay_ms()),
        _ => by_policy(it).usual_ms,
    };
    Delay::fixed(own_ms.max(stated_ms), DelayReason::Confirming)
}

/// The delay that the policy gives, and the events that may end it early.
pub(super) fn by_policy(it: &Situation<'_>) -> Delay {
    let (policy, diagnosed) = (&it.plan.policy, &it.attempt.diagnosed);
    let plain = |ms, reason| Delay { stated_ms: 0, ..Delay::fixed(ms, reason) };
    let number = it.step.retries.saturating_add(1);

    if it.attempt.is_paid() && it.plan.source == Source::Medic && policy.mode == Mode::Normal {
        let number = it.step.paid_retries.saturating_add(1);
        let reason = DelayReason::Paid { number, most: it.settings.max_paid_retries };
        return plain(policy.paid_delay_ms(number, it.random), reason);
    }

    let made_server_work = it.attempt.is_paid() || diagnosed.verdict.cause == Cause::GatewayTimeout;
    // We stop ending waits early after one early retry has failed. Otherwise we could use up the retries in seconds.
    let may_end_early = !it.step.early_retry_failed;
    let ends_when_server_is_back = it.attempt.can_check_server && may_end_early;
    if made_server_work || diagnosed.verdict.retry != Retry::Yes || it.plan.growth() == Growth::Doubling {
        return Delay {
            ends_when_server_is_back,
            ..plain(policy.delay_ms(number, Growth::Doubling, it.random), DelayReason::Backoff)
        };
    }

    let (gentle_ms, longest_ms) = (policy.delay_ms(number, Growth::Gentle, it.random), policy.longest_delay_ms());
    // This provider counts refused requests against its limit too, so we send nothing for one whole window.
    if diagnosed.counts_refusals
        && let Some(window_ms) = diagnosed.window_ms
    {
        return plain(window_ms.min(longest_ms).max(gentle_ms), DelayReason::Backoff);
    }

    let gentle =
        Delay { ends_on_success: may_end_early, ends_when_server_is_back, ..plain(gentle_ms, DelayReason::Backoff) };
    let dsh_has_time_ms = it.dsh_policy.span_ms().saturating_sub(it.step.failing_for_ms);
    if ends_when_server_is_back {
        // A health check can be wrong, so we send one real request by the time that dsh alone would send its last.
        let may_mislead = diagnosed.verdict.cause == Cause::ModelLoading && dsh_has_time_ms > 0;
        let latest_ms = if may_mislead { dsh_has_time_ms.clamp(gentle_ms, longest_ms) } else { longest_ms };
        return Delay { latest_ms, reason: DelayReason::CheckingServer, ..gentle };
    }
    // Once dsh alone would have given up, a refusal of another conversation's request also delays this one.
    if it.route.has_other_waiters && may_end_early && dsh_has_time_ms == 0 {
        return Delay { latest_ms: longest_ms, reason: DelayReason::SharedRoute, ..gentle };
    }
    gentle
}
