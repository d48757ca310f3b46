//! Decides what to do about one failed attempt. This is the only place that chooses.
//!
//! A verdict comes from the words of an error, and may be wrong. A refused request costs nothing, so we send it again
//! to find out. To stop or to compact we need proof: numbers, a code with one meaning, or the same answer again.
//!
//! [`decide`] runs the checks in this file from top to bottom. The other files hold its types and its questions.

mod backoff;
mod confirming;
mod decision;
mod delay;
mod dsh_codes;
mod facts;
mod failed_attempt;
mod overflow;
mod repairing;
mod reply;
mod request_change;
mod shown_code;
mod situation;
mod stop;
#[cfg(test)]
mod tests;
mod unattended;

pub use decision::{Action, Decision};
pub use delay::{Delay, DelayReason};
pub use dsh_codes::makes_dsh_compact;
pub use facts::{NextRoute, Refusals, Requester, RouteFacts, StepFacts};
pub use failed_attempt::FailedAttempt;
pub use request_change::{RequestChange, Unfinished, edits_wording};
pub use shown_code::corrected_code;
pub use situation::Situation;
pub use stop::Stop;
pub use unattended::UNATTENDED_MS;

use crate::cause::Cause;
use crate::config::policy::{Mode, Source};

/// A turn falls back once its route has failed for this long, or asks for a longer wait.
const FALL_BACK_AFTER_MS: u64 = 60_000;
/// An address that has never answered is probably mistyped, so we wait only this long for it.
const MAX_WAIT_FOR_NEW_ADDRESS_MS: u64 = 120_000;
/// How long a turn waits for a compaction that it can go on without.
const MAX_OPTIONAL_COMPACTION_WAIT_MS: u64 = 5000;
/// dsh's own prompt and reserve nearly fill a window this small, so compacting makes no room.
pub(crate) const TOO_SMALL_WINDOW_TOKENS: u64 = 10_000;
/// We accept an unknown finish reason once this many replies in a row have ended with it.
const SAME_FINISH_WORD_TO_ACCEPT: u32 = 3;

/// Decides on one failure.
pub fn decide(situation: &Situation<'_>) -> Decision {
    let action = choose_action(situation);
    let code = shown_code::code_for(situation, &action);
    let offer_code = shown_code::code_to_offer(situation, &action, &code);
    let (longer_timer_ms, planned_fallback) = match &action {
        Action::Retry(delay) => (repairing::longer_timer_ms(situation), planned_fallback(situation, *delay)),
        _ => (None, None),
    };
    let is_unattended = situation.unattended_limit_ms().is_some();
    let could_be_waited_out = !is_unattended
        && situation.can_be_waited_out()
        && matches!(action, Action::Stop(reason) if reason.ends_the_task());
    Decision { action, code, offer_code, longer_timer_ms, planned_fallback, is_unattended, could_be_waited_out }
}

fn choose_action(it: &Situation<'_>) -> Action {
    // With `recover` off, we only diagnose.
    if !it.settings.recover {
        return Action::LeaveToDsh;
    }

    if let Some(action) = finish_the_reply(it) {
        return action;
    }
    if let Some(action) = change_the_request(it) {
        return action;
    }
    retry_or_stop(it)
}

/// The checks for a reply that the provider sent, and that is unfinished or flawed.
fn finish_the_reply(it: &Situation<'_>) -> Option<Action> {
    let (cause, step) = (it.verdict().cause, &it.step);

    // dsh lowers the output limit as the window fills. Such small continuations would never finish, so we make room.
    if reply::output_limit_was_tiny(it) && it.settings.max_continues > 0 {
        if step.is_on_fallback
            && let Some(action) = fall_back(it, None)
        {
            return Some(action);
        }
        if it.can_compact() && !step.has_compacted_for_reply && it.route.context_window > Some(TOO_SMALL_WINDOW_TOKENS)
        {
            return Some(Action::Compact);
        }
        if it.settings.repair && !it.route.raises_output_limit {
            return Some(Action::RetryChanged(RequestChange::RaiseOutputLimit));
        }
    }

    // The model can go on from where it stopped.
    if let Some(unfinished) = reply::unfinished(it) {
        let (number, most) = (step.continuations + 1, it.settings.max_continues);
        return Some(Action::RetryChanged(RequestChange::Continue { unfinished, number, most }));
    }
    if cause.is_unfinished_reply() {
        let is_complete = cause == Cause::NoAnswer && step.continuing != Some(Unfinished::CutInText);
        // By the time that dsh has declined to compact, it has thrown the reply away, so we must hand it over again.
        let was_thrown_away = step.compaction_was_declined;
        let again = Action::RetryChanged(RequestChange::EndWithReplySoFar { is_complete });
        return Some(if was_thrown_away { again } else { Action::KeepReply { is_complete } });
    }

    // The model was asked to continue and twice had nothing to add, so the limit fell at the reply's very end.
    if cause == Cause::EmptyResponse && step.continuing == Some(Unfinished::CutInText) && step.repeats > 1 {
        return Some(Action::RetryChanged(RequestChange::EndWithReplySoFar { is_complete: true }));
    }

    // Some servers never send ids, and dsh alone runs their calls. So from the second time on, we supply them.
    if cause == Cause::BrokenToolCall
        && !it.attempt.reply.has_unnamed_call
        && (step.repeats > 1 || !confirming::may_retry(it))
    {
        let can_fill = it.settings.repair && !it.route.fills_call_ids;
        return Some(if can_fill {
            Action::RetryChanged(RequestChange::FillCallIds)
        } else {
            Action::KeepReply { is_complete: true }
        });
    }

    // If every reply ends with the same unknown finish reason, that is how this server marks a normal end.
    if it.attempt.unknown_finish_word.is_some() && it.attempt.had_output && step.repeats >= SAME_FINISH_WORD_TO_ACCEPT {
        return Some(Action::KeepReply { is_complete: true });
    }

    // We ended this reply ourselves because it seemed to have stalled, so that must not use up a retry.
    if cause == Cause::Stalled {
        return Some(Action::RetryChanged(RequestChange::AllowFullTime));
    }
    None
}

/// The checks for a request that may fail again for as long as it stays the same.
fn change_the_request(it: &Situation<'_>) -> Option<Action> {
    let step = &it.step;

    // We left a repair out to test it, and the route has shown that it is needed.
    if step.lacked_a_repair {
        return Some(Action::RetryChanged(RequestChange::RestoreRepair));
    }

    // An edit may make the provider accept the request. We try that first, because a compaction can't be undone.
    if let Some(trial) = repairing::next_trial(it) {
        if repairing::needs_second_refusal(it) {
            return Some(Action::Retry(backoff::confirming(it)));
        }
        return Some(Action::RetryChanged(RequestChange::Repair(trial)));
    }

    // If the conversation is too large for the fallback, we try another route before we compact it.
    if step.is_on_fallback
        && overflow::may_be_too_large(it)
        && let Some(action) = fall_back(it, None)
    {
        return Some(action);
    }

    // dsh alone would compact, so we let it. If the error looks temporary, we retry once first.
    if it.can_compact() && it.dsh_would_compact() {
        let retries_first = overflow::deserves_retry_before_compaction(it);
        return Some(if retries_first { Action::Retry(backoff::usual(it)) } else { Action::Compact });
    }

    // An overflow that dsh didn't recognise. Compacting can't be undone, so it needs proof.
    if it.can_compact() && overflow::overflow_is_proven(it) {
        return Some(Action::Compact);
    }
    None
}

/// The checks for sending the same request again.
fn retry_or_stop(it: &Situation<'_>) -> Action {
    let (policy, step) = (&it.plan.policy, &it.step);

    // The user is waiting for the result of a test, and wants to know of the failure.
    if step.requester == Requester::Test {
        return Action::Stop(Stop::TestHasFailed);
    }

    // dsh goes on with the turn when such a compaction fails, and tries it again before the next step.
    if step.requester == Requester::OptionalCompaction
        && step.failing_for_ms.saturating_add(backoff::usual(it).latest_ms) > MAX_OPTIONAL_COMPACTION_WAIT_MS
    {
        return stop(it, Stop::TurnGoesOn);
    }

    // `always` mode never stops.
    if policy.mode == Mode::Always {
        return retry(it, backoff::usual(it));
    }

    // The answer says that waiting won't help, and we have reason to believe it.
    if it.settings.stop_when_hopeless
        && confirming::says_retry_is_hopeless(it)
        && confirming::is_believed(it)
        && !it.user_asked_for_retry()
    {
        return stop(it, confirming::reason_to_stop(it));
    }

    // The policy's codes and count.
    if !confirming::is_listed(it) {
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
    if confirming::needs_confirming(it) {
        return retry_within(it, backoff::confirming(it), left_ms, Stop::OutOfTime);
    }

    // The provider asks us to wait for longer than `maxWaitMs` allows.
    if let Some(stated_ms) = it.stated_wait_ms()
        && stated_ms > left_ms
    {
        // dsh alone would go on by the user's own policy, so we do too.
        if it.ignores_time_limit() {
            return retry(it, backoff::by_policy(it));
        }
        return stop(it, Stop::ResetsTooLate(stated_ms));
    }

    // An address that has never answered gets two minutes to come up.
    let address_left_ms = MAX_WAIT_FOR_NEW_ADDRESS_MS.saturating_sub(step.failing_for_ms);
    let may_be_mistyped = it.settings.stop_when_hopeless && it.never_connected() && !it.users_policy_would_retry();
    if may_be_mistyped && it.stated_wait_ms().is_none() && address_left_ms < left_ms {
        return retry_within(it, backoff::usual(it), address_left_ms, Stop::NeverAnswered);
    }

    retry_within(it, backoff::usual(it), left_ms, Stop::OutOfTime)
}

/// Retries if the delay fits the time that is left.
fn retry_within(it: &Situation<'_>, delay: Delay, left_ms: u64, out_of_time: Stop) -> Action {
    // We may shorten a stated wait by its margin, and make the last paid retry sooner.
    let may_be_shortened = matches!(delay.reason, DelayReason::Stated | DelayReason::Paid { .. });
    if left_ms == 0 || (delay.usual_ms > left_ms && !may_be_shortened) {
        return stop(it, out_of_time);
    }
    retry(it, delay.at_most(left_ms))
}

/// Retries, unless the wait is long and a fallback is ready sooner.
fn retry(it: &Situation<'_>, delay: Delay) -> Action {
    let delay = if it.unattended_limit_ms().is_some() { unattended::shortened(it, delay) } else { delay };
    let is_long = delay.usual_ms > FALL_BACK_AFTER_MS || it.step.failing_on_route_ms >= FALL_BACK_AFTER_MS;
    let is_hopeless = confirming::says_retry_is_hopeless(it) && confirming::is_believed(it);
    if (is_long || is_hopeless || it.route.caused_fallback || it.step.is_retesting_chosen_route)
        && let Some(action) = fall_back(it, Some(delay.usual_ms))
    {
        return action;
    }
    // We tell the user when we will fall back, so the delay must end by then.
    if let Some(planned) = planned_fallback(it, delay) {
        return Action::Retry(delay.at_most(planned.ready_in_ms));
    }
    Action::Retry(delay)
}

/// The fallback that takes over if the route goes on failing, and the time until then.
fn planned_fallback(it: &Situation<'_>, delay: Delay) -> Option<NextRoute> {
    let next = allowed_next_route(it)?;
    if it.step.failing_on_route_ms >= FALL_BACK_AFTER_MS {
        return None;
    }
    let ready_in_ms = (FALL_BACK_AFTER_MS - it.step.failing_on_route_ms).max(delay.stated_ms);
    if next.ready_in_ms > ready_in_ms {
        return None;
    }
    Some(NextRoute { route: next.route.clone(), ready_in_ms })
}

/// Stops, unless the task is unattended or there is a route to fall back to.
fn stop(it: &Situation<'_>, reason: Stop) -> Action {
    let is_unattended = it.unattended_limit_ms().is_some() && reason.ends_the_task();
    if is_unattended && it.time_left_ms() > 0 {
        let delay = unattended::past_the_policy(it).at_most(it.time_left_ms());
        return fall_back(it, Some(delay.usual_ms)).unwrap_or(Action::Retry(delay));
    }
    let reason = if is_unattended { Stop::OutOfUnattendedTime(it.step.failing_for_ms) } else { reason };
    if let Some(action) = fall_back(it, None) {
        return action;
    }
    // dsh alone would have kept the part of the reply that we set out to continue.
    match it.step.continuing {
        None | Some(Unfinished::UnnamedToolCall) => Action::Stop(reason),
        Some(unfinished) => {
            Action::RetryChanged(RequestChange::EndWithReplySoFar { is_complete: unfinished == Unfinished::NoAnswer })
        }
    }
}

/// The route to fall back to, if there is one and we may use it.
fn allowed_next_route<'a>(it: &'a Situation<'_>) -> Option<&'a NextRoute> {
    // Sending refused content to another provider would bypass moderation.
    if it.verdict().cause == Cause::ContentFilter || it.verdict().also == Some(Cause::ContentFilter) {
        return None;
    }
    it.step.next_route.as_ref()
}

/// Falls back, if that is better than staying. `retry_here_in_ms` is when this route could be tried again, if ever.
fn fall_back(it: &Situation<'_>, retry_here_in_ms: Option<u64>) -> Option<Action> {
    let next = allowed_next_route(it)?;

    // The other route isn't ready within `maxWaitMs`.
    if it.plan.policy.mode == Mode::Normal && next.ready_in_ms > it.time_left_ms() {
        return None;
    }

    // This route is ready as soon as the other one.
    if retry_here_in_ms.is_some_and(|here_ms| here_ms <= next.ready_in_ms) {
        return None;
    }
    Some(Action::FallBack { to: next.route.clone(), in_ms: next.ready_in_ms, retry_here_in_ms })
}
