//! Tries the classifiers in order, from the strongest evidence to the weakest.

use super::{dsh_error, finish_reason, reply, socket, user_rules};
use crate::cause::Certainty::{Certain, Guess, Likely};
use crate::cause::{Cause, Layer};
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::RuleMatch;
use crate::evidence::{Ending, Failure, ReplyShape};

/// After a sleep this long, we blame the sleep. We blame a shorter sleep only if it was at least half of the silence.
const CONNECTION_DIES_ASLEEP_MS: u64 = 30_000;

type Classifier = fn(&EndedCall<'_>, &Failure) -> Option<RuleMatch>;

const CLASSIFIERS: [Classifier; 9] = [
    dsh_error::own_code,
    ended_by_us,
    reply::provider_reply,
    finish_reason::failed_finish,
    socket::socket_error,
    dsh_error::aborted_by_timer,
    dsh_error::broken_stream,
    dsh_error::transport_words,
    reply::reported_words,
];

pub(in crate::diagnose) fn classify(call: &EndedCall<'_>) -> Option<RuleMatch> {
    let failure = match &call.evidence.ending {
        Ending::Cancelled => return None,
        Ending::Done => return flaw_in(call.evidence.reply.as_ref()?).map(|cause| RuleMatch::new(cause, Certain)),
        Ending::MaxTokens => return Some(RuleMatch::new(Cause::OutputCap, Certain)),
        Ending::Failed { failure } => failure,
    };
    let mut rule_match = CLASSIFIERS
        .iter()
        .find_map(|classifier| classifier(call, failure))
        .unwrap_or_else(|| RuleMatch::new(Cause::Unknown, Guess));
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a float cast saturates")]
    let reported_wait = failure.provider_retry_after_ms.map(|ms| ms.ceil() as u64);
    rule_match.wait_ms = rule_match.wait_ms.or(reported_wait);
    if rule_match.cause == Cause::ContextOverflow {
        rule_match.tokens.requested =
            rule_match.tokens.requested.or(call.evidence.input_tokens.filter(|count| *count > 0));
    }
    if is_due_to_sleep(call, rule_match.cause) {
        return Some(RuleMatch::new(Cause::MachineSlept, Likely));
    }
    Some(user_rules::apply(call, failure, rule_match))
}

/// What is wrong with a reply that dsh takes for a success.
fn flaw_in(reply: &ReplyShape) -> Option<Cause> {
    if reply.has_unnamed_call || reply.has_call_without_id {
        return Some(Cause::BrokenToolCall);
    }
    if reply.has_reasoning && !reply.has_text && reply.tool_calls == 0 {
        return Some(Cause::NoAnswer);
    }
    None
}

fn ended_by_us(call: &EndedCall<'_>, _: &Failure) -> Option<RuleMatch> {
    if call.wire()?.stalled { Some(RuleMatch::new(Cause::Stalled, Likely)) } else { None }
}

/// A sleeping machine drops its connections, and on waking its timers fire.
fn is_due_to_sleep(call: &EndedCall<'_>, cause: Cause) -> bool {
    let (slept_ms, silence_ms) = (call.evidence.slept_ms, call.evidence.last_silence_ms);
    let slept_long = slept_ms > 0 && slept_ms >= CONNECTION_DIES_ASLEEP_MS.min(silence_ms / 2);
    slept_long && (cause.layer() == Layer::Timers || matches!(cause, Cause::ServerClosed | Cause::Stalled))
}
