//! The failure code that dsh and other plugins are shown.

use super::decision::Action;
use super::situation::Situation;
use super::vocabulary::{self, OVERFLOW};
use crate::cause::{Cause, Certainty};
use crate::config::policy::Mode;
use crate::verdict::Verdict;

/// Codes that other plugins act on, for example by moving the turn to another model.
const TELLING_CODES: [&str; 3] = ["AUTH", "QUOTA", "RATE_LIMIT"];

/// dsh's code, or the right one where the wire shows dsh's guess to be wrong.
///
/// It never makes a code into an overflow or out of one, since that decides whether dsh compacts.
pub fn corrected_code<'a>(reported: &'a str, verdict: &Verdict) -> &'a str {
    let is_sure = verdict.certainty > Certainty::Guess && verdict.cause != Cause::Unknown;
    let is_wrong = is_sure && vocabulary::is_guessed(reported) && !vocabulary::fits(reported, verdict.cause);
    let concerns_compaction = reported == OVERFLOW || verdict.cause == Cause::ContextOverflow;
    if is_wrong && !concerns_compaction { vocabulary::code_of(verdict.cause) } else { reported }
}

pub(super) fn code_for(it: &Situation<'_>, action: &Action) -> String {
    let reported = it.attempt.reported.code.as_str();
    let code = match action {
        Action::LeaveToDsh | Action::KeepReply { .. } => reported,
        Action::Compact if it.dsh_would_compact() => reported,
        Action::Compact => OVERFLOW,
        // We don't want a compaction yet, and one of dsh's listeners might see the failure before we do.
        Action::Retry(_) | Action::Amend(_) | Action::FallBack { .. } if it.dsh_would_compact() => {
            let fitting = vocabulary::code_of(it.verdict().cause);
            if fitting == OVERFLOW { "INVALID_REQUEST" } else { fitting }
        }
        _ => corrected_code(reported, it.verdict()),
    };
    code.into()
}

/// Our retries must not keep a failure from the plugins that dsh alone would show it to.
///
/// Those that listen after dsh's retrier see it when its retries are over. dsh-llm-fallbacks listens before it.
pub(super) fn code_to_offer(it: &Situation<'_>, action: &Action, code: &str) -> Option<String> {
    let reported = it.attempt.reported.code.as_str();
    let is_telling = TELLING_CODES.contains(&reported);
    let dsh_would_hand_over = match action {
        Action::LeaveToDsh | Action::KeepReply { .. } | Action::Amend(_) | Action::FallBack { .. } => false,
        Action::Compact => return Some(code.into()),
        // That would be the compaction which this retry puts off.
        Action::Retry(_) if it.dsh_would_compact() => false,
        // dsh alone would have kept this reply.
        Action::Retry(_) if it.verdict().cause == Cause::BrokenToolCall => false,
        Action::Retry(_) if is_telling => true,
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
    Some(if is_telling { reported } else { code }.into())
}
