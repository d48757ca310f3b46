//! Whether to believe an answer which says that retrying won't help.
//!
//! A relay may pass on such an answer from one bad upstream. So we believe it only if it proves itself, or if it comes
//! often enough.

use super::dsh_codes::UNKNOWN;
use super::situation::Situation;
use super::stop::Stop;
use crate::cause::{Cause, Certainty, Retry};
use crate::diagnose::Proof;
use crate::diagnose::provider::SHORT_WAIT_MS;

/// We believe a doubtful refusal once it has come this often: for the first request, and for dsh's five retries.
const ANSWERS_TO_BELIEVE: u32 = 6;
/// We believe an answer that is probably true, such as a wrong setting, once it has come this often.
const FEW_ANSWERS: u32 = 3;
/// Confirming a refusal and looking for a repair take no more requests than this together.
pub(super) const MAX_REQUESTS_TO_GIVE_UP: u32 = 12;
/// A relay may pass on the reset time of only one upstream, so we also test a stated wait that is longer than this.
pub(super) const LONGEST_TRUSTED_WAIT_MS: u64 = 900_000;

/// Whether the answer, if true, means that no retry of ours will succeed.
pub(super) fn says_retry_is_hopeless(it: &Situation<'_>) -> bool {
    let verdict = it.verdict();
    // If the route just worked, its certificate is good. The error probably comes from a Wi-Fi login screen.
    if verdict.cause == Cause::Tls && it.route.just_worked {
        return false;
    }
    verdict.is_hopeless() || reset_is_unknown(it) || it.attempt.is_bare_refusal()
}

fn reset_is_unknown(it: &Situation<'_>) -> bool {
    let verdict = it.verdict();
    // Some daily limits always state a wait of seconds. A second refusal shows that this was not the reset time.
    let states_no_reset = verdict.wait_ms.is_none_or(|ms| ms <= SHORT_WAIT_MS && it.step.refusals.count > 1);
    verdict.retry == Retry::Later && verdict.certainty > Certainty::Guess && states_no_reset
}

pub(super) fn reason_to_stop(it: &Situation<'_>) -> Stop {
    if reset_is_unknown(it) { Stop::ResetUnknown } else { Stop::Hopeless }
}

/// Whether the answer has come often enough.
pub(super) fn is_believed(it: &Situation<'_>) -> bool {
    let (count, trials) = (it.step.refusals.count, it.search.trials());
    // The verdict that ends a turn must be about the user's own request, and not about an experiment of ours.
    !it.search.last_was_experiment() && (count >= answers_needed(it) || count + trials >= MAX_REQUESTS_TO_GIVE_UP)
}

pub(super) fn needs_many_answers(it: &Situation<'_>) -> bool {
    answers_needed(it) > FEW_ANSWERS
}

pub(super) fn needs_confirming(it: &Situation<'_>) -> bool {
    // We test a long stated wait only if dsh alone would have asked again too.
    let is_long_wait = it.stated_wait_ms() > Some(LONGEST_TRUSTED_WAIT_MS) && it.dsh_retries_this_kind();
    (says_retry_is_hopeless(it) || is_long_wait) && !is_believed(it) && !it.user_asked_for_retry()
}

/// How often the answer must come before we act on it.
fn answers_needed(it: &Situation<'_>) -> u32 {
    // Some answers prove themselves. But if the route just worked, its settings are probably right.
    let just_worked = it.route.just_worked;
    match it.attempt.diagnosed.proof {
        Proof::Complete => return 1,
        Proof::WrongProtocol if !just_worked => return 1,
        Proof::WrongSetting if !just_worked => return FEW_ANSWERS,
        _ => {}
    }
    // We never give up sooner than dsh alone would.
    if it.dsh_retries_this_kind() {
        return ANSWERS_TO_BELIEVE;
    }
    // If we sent refused content again, a less strict upstream might accept it. That would bypass moderation.
    if it.verdict().cause == Cause::ContentFilter {
        return 1;
    }
    if it.overflow_is_plausible() {
        return FEW_ANSWERS;
    }
    // Otherwise one answer is enough, unless something suggests that the route's answers vary.
    let has_failed_in_other_ways = it.step.retries >= it.step.refusals.count;
    let is_only_bare = it.attempt.is_bare_refusal() && !it.verdict().is_hopeless();
    if just_worked || has_failed_in_other_ways || is_only_bare { ANSWERS_TO_BELIEVE } else { 1 }
}

/// Whether the policy lists this failure. That depends on whether we believe the answer.
pub(super) fn is_listed(it: &Situation<'_>) -> bool {
    let policy = &it.plan.policy;
    // Until we believe a refusal, we treat its cause as unknown.
    let is_unsure = needs_confirming(it) || (it.verdict().retry == Retry::No && !it.verdict().is_hopeless());
    it.codes().iter().any(|code| policy.covers(code)) || (is_unsure && policy.covers(UNKNOWN))
}

pub(super) fn may_retry(it: &Situation<'_>) -> bool {
    is_listed(it) && u64::from(it.step.retries) < it.plan.policy.max_retries
}
