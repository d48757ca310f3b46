//! The failure code that dsh and other plugins are shown.

use super::decision::Action;
use super::dsh_codes;
use super::dsh_codes::OVERFLOW;
use super::situation::Situation;
use crate::cause::{Cause, Certainty};
use crate::config::policy::Mode;
use crate::verdict::Verdict;

/// Codes that other plugins act on, for example by moving the turn to another model.
const CODES_THAT_PLUGINS_ACT_ON: [&str; 3] = ["AUTH", "QUOTA", "RATE_LIMIT"];

/// dsh's code, or the right one if the provider's answer shows that dsh guessed wrong.
///
/// We never correct a code to or from an overflow, because that code decides whether dsh compacts.
pub fn corrected_code<'a>(reported: &'a str, verdict: &Verdict) -> &'a str {
    let is_sure = verdict.certainty > Certainty::Guess && verdict.cause != Cause::Unknown;
    let is_wrong = is_sure && dsh_codes::is_guessed(reported) && !dsh_codes::fits(reported, verdict.cause);
    let concerns_compaction = reported == OVERFLOW || verdict.cause == Cause::ContextOverflow;
    if is_wrong && !concerns_compaction { dsh_codes::code_of(verdict.cause) } else { reported }
}

pub(super) fn code_for(it: &Situation<'_>, action: &Action) -> String {
    let reported = it.attempt.reported.code.as_str();
    let code = match action {
        Action::LeaveToDsh | Action::KeepReply { .. } => reported,
        Action::Compact if it.dsh_would_compact() => reported,
        Action::Compact => OVERFLOW,
        // We don't want a compaction yet, and one of dsh's listeners might see the failure before we do.
        Action::Retry(_) | Action::RetryChanged(_) | Action::FallBack { .. } if it.dsh_would_compact() => {
            let fitting = dsh_codes::code_of(it.verdict().cause);
            if fitting == OVERFLOW { "INVALID_REQUEST" } else { fitting }
        }
        _ => corrected_code(reported, it.verdict()),
    };
    code.into()
}

/// The code under which dsh's other listeners get to see the failure, if dsh alone would show it to them by now.
///
/// Most of them see a failure when dsh's retries are over. dsh-llm-fallbacks sees it before the first retry.
pub(super) fn code_to_offer(it: &Situation<'_>, action: &Action, code: &str) -> Option<String> {
    let reported = it.attempt.reported.code.as_str();
    let plugins_act_on_it = CODES_THAT_PLUGINS_ACT_ON.contains(&reported);
    let dsh_would_hand_over = match action {
        Action::LeaveToDsh | Action::KeepReply { .. } | Action::RetryChanged(_) | Action::FallBack { .. } => false,
        Action::Compact => return Some(code.into()),
        // Showing this failure would start the compaction that we want to delay.
        Action::Retry(_) if it.dsh_would_compact() => false,
        // dsh alone would have kept this reply.
        Action::Retry(_) if it.verdict().cause == Cause::BrokenToolCall => false,
        Action::Retry(_) if plugins_act_on_it => true,
        Action::Retry(delay) => {
            let retry_at_ms = it.step.failing_for_ms.saturating_add(delay.usual_ms);
            it.dsh_policy.mode == Mode::Always || !it.dsh_retries_this_kind() || retry_at_ms > it.dsh_policy.span_ms()
        }
        Action::Stop(_) => true,
    };
    // After a compaction that failed, the other listeners have already seen the failure.
    if !dsh_would_hand_over || it.step.compaction_was_declined {
        return None;
    }
    Some(if plugins_act_on_it { reported } else { code }.into())
}
