//! Whether a reply is unfinished, and why.

use super::facts::Requester;
use super::request_change::Unfinished;
use super::situation::Situation;
use crate::cause::Cause;

/// An output limit below this can't hold a useful part of a reply.
const TINY_OUTPUT_LIMIT: u64 = 1024;
/// dsh keeps this much of the window free, and lowers the output limit to do so.
const DSH_RESERVED_TOKENS: u64 = 4096;

/// Whether the reply was cut off because dsh left it almost no room in the window.
pub(super) fn output_limit_was_tiny(it: &Situation<'_>) -> bool {
    let attempt = it.attempt;
    let (Some(sent), Some(tokens), Some(window)) =
        (attempt.sent_output_limit, attempt.request_tokens, it.route.context_window)
    else {
        return false;
    };
    let was_lowered = attempt.asked_output_limit.is_none_or(|asked| sent < asked);
    // Our estimate of the request and dsh's differ, so half the window is enough.
    let is_nearly_full = tokens + DSH_RESERVED_TOKENS >= window / 2;
    it.verdict().cause == Cause::OutputCap && sent < TINY_OUTPUT_LIMIT && was_lowered && is_nearly_full
}

/// What the model could be asked to finish.
pub(super) fn unfinished(it: &Situation<'_>) -> Option<Unfinished> {
    let (reply, step) = (&it.attempt.reply, &it.step);
    if step.requester != Requester::Step || u64::from(step.continuations) >= it.settings.max_continues {
        return None;
    }
    match it.verdict().cause {
        Cause::OutputCap if reply.tool_calls > 0 => Some(Unfinished::CutInToolCall),
        Cause::OutputCap if reply.has_text || step.continuing == Some(Unfinished::CutInText) => {
            Some(Unfinished::CutInText)
        }
        Cause::OutputCap => Some(Unfinished::CutInReasoning),
        Cause::NoAnswer if step.continuing == Some(Unfinished::CutInText) => Some(Unfinished::CutInText),
        // We ask for a missing answer only once. A model that ignores that will ignore it again.
        Cause::NoAnswer if step.continuing != Some(Unfinished::NoAnswer) => Some(Unfinished::NoAnswer),
        Cause::BrokenToolCall if reply.has_unnamed_call && step.repeats > 1 => Some(Unfinished::UnnamedToolCall),
        _ => None,
    }
}
