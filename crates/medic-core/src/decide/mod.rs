//! What to do about one failed attempt. This is the only place that chooses.
//!
//! A verdict is a reading of words, and may be wrong. A refused request costs nothing, so we send it again to find out.
//! To stop or to compact we need proof: numbers, a code with one meaning, or the same answer again.

mod codes;
mod decision;
mod delay;
mod situation;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use codes::corrected_code;
pub use decision::{Action, Decision, Delay, Pace, Stop};
pub use situation::{FailedAttempt, NextRoute, Refusals, Requester, RouteRecord, Situation, StepRecord};
pub use vocabulary::makes_dsh_compact;

use crate::cause::Cause;
use crate::config::policy::{Mode, Source};

/// A turn moves to its fallback once its route has failed for this long, or asks for a longer wait.
const FALL_BACK_AFTER_MS: u64 = 60_000;
/// A route that can't be reached, and never has been, is probably mistyped.
const NEW_ROUTE_PATIENCE_MS: u64 = 120_000;
/// How long a turn waits for a compaction that it can go on without.
const OPTIONAL_COMPACTION_PATIENCE_MS: u64 = 5000;

/// Decides on one failure.
pub fn decide(situation: &Situation<'_>) -> Decision {
    let action = choose_action(situation);
    let code = codes::code_for(situation, &action);
    Decision { offer_code: codes::code_to_offer(situation, &action, &code), code, action }
}

fn choose_action(it: &Situation<'_>) -> Action {
    let (policy, step) = (&it.plan.policy, &it.step);

    // With `recover` off, we only diagnose.
    if !it.settings.recover {
        return Action::LeaveToDsh;
    }

    // A fallback with a small window must not cost the user a conversation that fits another route.
    if step.is_on_fallback
        && it.may_be_too_large()
        && let Some(action) = fall_back(it, None)
    {
        return action;
    }

    // dsh alone would compact, and we never take that away. If we read the error as a passing one, one retry goes first.
    if it.can_compact() && it.dsh_would_compact() {
        return if it.deserves_retry_before_compaction() { Action::Retry(delay::usual(it)) } else { Action::Compact };
    }

    // An overflow that dsh didn't recognise. Compacting can't be undone, so it needs proof.
    if it.can_compact() && it.overflow_is_proven() {
        return Action::Compact;
    }

    // dsh goes on with the turn when such a compaction fails, and tries it again before the next step.
    if step.requester == Requester::OptionalCompaction
        && step.failing_for_ms.saturating_add(delay::usual(it).latest_ms) > OPTIONAL_COMPACTION_PATIENCE_MS
    {
        return stop(it, Stop::TurnGoesOn);
    }

    // `always` mode never stops.
    if policy.mode == Mode::Always {
        return retry(it, delay::usual(it));
    }

    // The answer says that waiting won't help, and we have reason to believe it.
    if it.settings.stop_when_hopeless && it.reads_as_final() && it.is_believed() && !it.user_asked_for_retry() {
        return stop(it, it.final_reason());
    }

    // The policy's codes and count.
    if !it.is_listed() {
        return stop(it, Stop::NotListed);
    }
    if u64::from(step.retries) >= policy.max_retries {
        return stop(it, Stop::OutOfRetries(policy.max_retries));
    }

    // Attempts that cost tokens have a smaller budget, except under a policy that the user wrote.
    let is_users_retry = it.plan.source == Source::User || it.users_policy_would_retry();
    if it.attempt.is_paid() && !is_users_retry && u64::from(step.paid_retries) >= it.settings.max_paid_retries {
        return stop(it, Stop::OutOfPaidRetries(it.settings.max_paid_retries));
    }

    // The answer would end the turn or hold it for long, and may come from one bad upstream. Ask again to find out.
    let left_ms = it.time_left_ms();
    if it.needs_confirming() {
        return retry_within(it, delay::confirming(it), left_ms, Stop::OutOfTime);
    }

    // The provider asks for more time than we have.
    if let Some(stated_ms) = it.stated_wait_ms()
        && stated_ms > left_ms
    {
        // dsh alone would go on by the user's own policy, so we do too.
        if it.dsh_outlasts_our_time() {
            return retry(it, delay::backoff(it));
        }
        return stop(it, Stop::ResetsTooLate(stated_ms));
    }

    // An address that has never answered gets two minutes to come up.
    let patience_left_ms = NEW_ROUTE_PATIENCE_MS.saturating_sub(step.failing_for_ms);
    let may_be_mistyped = it.settings.stop_when_hopeless && it.never_connected() && !it.users_policy_would_retry();
    if may_be_mistyped && it.stated_wait_ms().is_none() && patience_left_ms < left_ms {
        return retry_within(it, delay::usual(it), patience_left_ms, Stop::NeverAnswered);
    }

    retry_within(it, delay::usual(it), left_ms, Stop::OutOfTime)
}

/// Retries if the delay fits the time that is left.
fn retry_within(it: &Situation<'_>, delay: Delay, left_ms: u64, out_of_time: Stop) -> Action {
    // A stated wait that just fits loses only its margin, and the last paid retry is brought forward.
    let may_be_shortened = matches!(delay.pace, Pace::Stated | Pace::Paid { .. });
    if left_ms == 0 || (delay.usual_ms > left_ms && !may_be_shortened) {
        return stop(it, out_of_time);
    }
    retry(it, delay.at_most(left_ms))
}

/// Retries, unless the wait is long and a fallback is ready sooner.
fn retry(it: &Situation<'_>, delay: Delay) -> Action {
    let is_long = delay.usual_ms > FALL_BACK_AFTER_MS || it.step.failing_on_route_ms >= FALL_BACK_AFTER_MS;
    let is_futile = it.reads_as_final() && it.is_believed();
    if (is_long || is_futile || it.route.was_left)
        && let Some(action) = fall_back(it, Some(delay.usual_ms))
    {
        return action;
    }
    Action::Retry(delay)
}

/// Stops, unless there is a route to fall back to.
fn stop(it: &Situation<'_>, reason: Stop) -> Action {
    fall_back(it, None).unwrap_or(Action::Stop(reason))
}

/// `retry_here_in_ms` is when this route could be tried again, if ever.
fn fall_back(it: &Situation<'_>, retry_here_in_ms: Option<u64>) -> Option<Action> {
    let next = it.step.next_route.as_ref()?;
    let verdict = &it.attempt.diagnosis.verdict;
    // Sending refused content to another provider would be a way around its moderation.
    if verdict.cause == Cause::ContentFilter || verdict.also == Some(Cause::ContentFilter) {
        return None;
    }
    if it.plan.policy.mode == Mode::Normal && next.ready_in_ms > it.time_left_ms() {
        return None;
    }
    if retry_here_in_ms.is_some_and(|here_ms| here_ms <= next.ready_in_ms) {
        return None;
    }
    Some(Action::FallBack { to: next.route.clone(), in_ms: next.ready_in_ms, retry_here_in_ms })
}
