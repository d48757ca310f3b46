//! What to do about one failed attempt. This is the only place that chooses.
//!
//! A verdict is a reading of words, and may be wrong. A refused request costs nothing, so we send it again to find out.
//! To stop or to compact we need proof: numbers, a code with one meaning, or the same answer again.

mod amendment;
mod change;
mod codes;
mod decision;
mod delay;
mod situation;
#[cfg(test)]
mod tests;
mod unattended;
mod vocabulary;

pub use amendment::{Amendment, Unfinished, edits_wording};
pub use codes::corrected_code;
pub use decision::{Action, Decision, Delay, Pace, Stop};
pub use situation::{FailedAttempt, NextRoute, Refusals, Requester, RouteRecord, Situation, StepRecord};
pub use unattended::UNATTENDED_MS;
pub use vocabulary::makes_dsh_compact;

use crate::cause::Cause;
use crate::config::policy::{Mode, Source};

/// A turn moves to its fallback once its route has failed for this long, or asks for a longer wait.
const FALL_BACK_AFTER_MS: u64 = 60_000;
/// A route that can't be reached, and never has been, is probably mistyped.
const NEW_ROUTE_PATIENCE_MS: u64 = 120_000;
/// How long a turn waits for a compaction that it can go on without.
const OPTIONAL_COMPACTION_PATIENCE_MS: u64 = 5000;
/// dsh's own prompt and reserve nearly fill a window this small, so compacting makes no room.
pub(crate) const TOO_SMALL_WINDOW_TOKENS: u64 = 10_000;
const SAME_FINISH_WORD_TO_ACCEPT: u32 = 3;

/// Decides on one failure.
pub fn decide(situation: &Situation<'_>) -> Decision {
    let action = choose_action(situation);
    let code = codes::code_for(situation, &action);
    let offer_code = codes::code_to_offer(situation, &action, &code);
    let longer_timer_ms = if matches!(action, Action::Retry(_)) { situation.longer_timer_ms() } else { None };
    let coming_move = if let Action::Retry(delay) = &action { coming_move(situation, *delay) } else { None };
    let is_unattended = situation.unattended_limit_ms().is_some();
    let could_be_waited_out = !is_unattended
        && situation.can_be_waited_out()
        && matches!(action, Action::Stop(reason) if reason.ends_the_task());
    Decision { action, code, offer_code, longer_timer_ms, coming_move, is_unattended, could_be_waited_out }
}

fn choose_action(it: &Situation<'_>) -> Action {
    // With `recover` off, we only diagnose.
    if !it.settings.recover {
        return Action::LeaveToDsh;
    }

    finish_the_reply(it).or_else(|| change_the_request(it)).unwrap_or_else(|| retry_or_stop(it))
}

/// The checks for a reply that the provider sent, and that is unfinished or flawed.
fn finish_the_reply(it: &Situation<'_>) -> Option<Action> {
    let (cause, step) = (it.verdict().cause, &it.step);

    // dsh lowers the output limit as the window fills. Continuing in such small pieces would get nowhere.
    if it.cap_was_tiny() && it.settings.max_continues > 0 {
        if step.is_on_fallback
            && let Some(action) = fall_back(it, None)
        {
            return Some(action);
        }
        if it.can_compact() && !step.has_asked_for_room && it.route.context_window > Some(TOO_SMALL_WINDOW_TOKENS) {
            return Some(Action::Compact);
        }
        if it.settings.repair && !it.route.raises_output_limit {
            return Some(Action::Amend(Amendment::RaiseOutputLimit));
        }
    }

    // The model can go on from where it stopped.
    if let Some(unfinished) = it.unfinished() {
        let (number, most) = (step.continuations + 1, it.settings.max_continues);
        return Some(Action::Amend(Amendment::Continue { unfinished, number, most }));
    }
    if cause.is_unfinished_reply() {
        let is_complete = cause == Cause::NoAnswer && step.continuing != Some(Unfinished::CutInText);
        // By the time that dsh has declined to compact, it has thrown the reply away, so we must hand it over again.
        let was_thrown_away = step.compaction_was_declined;
        let again = Action::Amend(Amendment::EndWithReplySoFar { is_complete });
        return Some(if was_thrown_away { again } else { Action::KeepReply { is_complete } });
    }

    // The model was asked to continue and twice had nothing to add, so the limit fell at the reply's very end.
    if cause == Cause::EmptyResponse && step.continuing == Some(Unfinished::CutInText) && step.repeats > 1 {
        return Some(Action::Amend(Amendment::EndWithReplySoFar { is_complete: true }));
    }

    // Some servers never send ids, and dsh alone runs their calls. So from the second time on, we supply them.
    if cause == Cause::BrokenToolCall && !it.attempt.reply.has_unnamed_call && (step.repeats > 1 || !it.may_retry()) {
        let can_fill = it.settings.repair && !it.route.fills_call_ids;
        return Some(if can_fill {
            Action::Amend(Amendment::FillCallIds)
        } else {
            Action::KeepReply { is_complete: true }
        });
    }

    // A word that ends one reply after another is just this server's word for the end.
    if it.attempt.unknown_finish_word.is_some() && it.attempt.had_output && step.repeats >= SAME_FINISH_WORD_TO_ACCEPT {
        return Some(Action::KeepReply { is_complete: true });
    }

    // We ended this reply ourselves, on a guess, so that must not use up one of the user's retries.
    if cause == Cause::Stalled {
        return Some(Action::Amend(Amendment::AllowFullTime));
    }
    None
}

/// The checks for a request that may fail again for as long as it stays the same.
fn change_the_request(it: &Situation<'_>) -> Option<Action> {
    let step = &it.step;

    // We left a repair out to test it, and the route has shown that it is needed.
    if step.missed_a_repair {
        return Some(Action::Amend(Amendment::RestoreRepair));
    }

    // An edit may cure the refusal. That goes before any compaction, since an edit loses nothing for good.
    if let Some(trial) = it.next_trial() {
        if it.needs_control() {
            return Some(Action::Retry(delay::confirming(it)));
        }
        return Some(Action::Amend(Amendment::Repair(trial)));
    }

    // A fallback with a small window must not cost the user a conversation that fits another route.
    if step.is_on_fallback
        && it.may_be_too_large()
        && let Some(action) = fall_back(it, None)
    {
        return Some(action);
    }

    // dsh alone would compact, and we never take that away. If we read the error as a passing one, one retry goes first.
    if it.can_compact() && it.dsh_would_compact() {
        let retries_first = it.deserves_retry_before_compaction();
        return Some(if retries_first { Action::Retry(delay::usual(it)) } else { Action::Compact });
    }

    // An overflow that dsh didn't recognise. Compacting can't be undone, so it needs proof.
    if it.can_compact() && it.overflow_is_proven() {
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
    let delay = if it.unattended_limit_ms().is_some() { unattended::shortened(it, delay) } else { delay };
    let is_long = delay.usual_ms > FALL_BACK_AFTER_MS || it.step.failing_on_route_ms >= FALL_BACK_AFTER_MS;
    let is_futile = it.reads_as_final() && it.is_believed();
    if (is_long || is_futile || it.route.was_left || it.step.is_returning)
        && let Some(action) = fall_back(it, Some(delay.usual_ms))
    {
        return action;
    }
    // The user is told when the move will come, so an attempt has to fall on that time.
    Action::Retry(coming_move(it, delay).map_or(delay, |coming| delay.at_most(coming.ready_in_ms)))
}

/// The fallback that takes over if the route goes on failing, and the time until then.
fn coming_move(it: &Situation<'_>, delay: Delay) -> Option<NextRoute> {
    let next = it.step.next_route.as_ref().filter(|_| may_leave_route(it))?;
    let patience_ms = FALL_BACK_AFTER_MS.checked_sub(it.step.failing_on_route_ms).filter(|ms| *ms > 0)?;
    let ready_in_ms = patience_ms.max(delay.stated_ms);
    (next.ready_in_ms <= ready_in_ms).then(|| NextRoute { route: next.route.clone(), ready_in_ms })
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
            Action::Amend(Amendment::EndWithReplySoFar { is_complete: unfinished == Unfinished::NoAnswer })
        }
    }
}

/// Sending refused content to another provider would be a way around its moderation.
fn may_leave_route(it: &Situation<'_>) -> bool {
    it.verdict().cause != Cause::ContentFilter && it.verdict().also != Some(Cause::ContentFilter)
}

/// `retry_here_in_ms` is when this route could be tried again, if ever.
fn fall_back(it: &Situation<'_>, retry_here_in_ms: Option<u64>) -> Option<Action> {
    let next = it.step.next_route.as_ref().filter(|_| may_leave_route(it))?;
    if it.plan.policy.mode == Mode::Normal && next.ready_in_ms > it.time_left_ms() {
        return None;
    }
    if retry_here_in_ms.is_some_and(|here_ms| here_ms <= next.ready_in_ms) {
        return None;
    }
    Some(Action::FallBack { to: next.route.clone(), in_ms: next.ready_in_ms, retry_here_in_ms })
}
