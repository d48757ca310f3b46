//! Builds, from the evidence of a call that has ended, its record for history and the input of a decision.

use url::Url;

use super::calls::Call;
use super::protocol::FinishReason;
use super::server_check::ServerCheck;
use super::session::FailedCall;
use crate::cause::Cause;
use crate::decide::FailedAttempt;
use crate::diagnose::{VerdictWithProof, true_ending, unknown_finish_word};
use crate::evidence::{Ending, Evidence, Failure};
use crate::record::{Attempt, Timings};
use crate::repair::output_limit;
use crate::verdict::Verdict;

/// A rough figure that suits English, code and Chinese in JSON.
const BYTES_PER_TOKEN: u64 = 4;

pub(super) fn tokens_in(bytes: u64) -> u64 {
    bytes / BYTES_PER_TOKEN
}

pub(super) fn request_tokens(evidence: &Evidence) -> Option<u64> {
    evidence.wire.as_ref()?.request_bytes.map(tokens_in)
}

/// Fills in what was measured.
pub(super) fn with_measurements(blank: Attempt, evidence: &Evidence) -> Attempt {
    let wire = evidence.wire.as_ref();
    Attempt {
        origin: wire.and_then(|wire| Url::parse(&wire.url).ok()).map(|url| url.origin().ascii_serialization()),
        status: evidence.status(),
        timings: Timings {
            headers_ms: wire.and_then(|wire| wire.headers_ms),
            first_byte_ms: wire.and_then(|wire| wire.first_byte_ms),
            first_content_ms: evidence.first_content_ms,
            longest_silence_ms: evidence.total_ms.map(|_| evidence.longest_silence_ms),
            total_ms: evidence.total_ms,
        },
        ..blank
    }
}

pub(super) fn check_for(diagnosed: &VerdictWithProof, evidence: &Evidence) -> Option<ServerCheck> {
    ServerCheck::for_failure(diagnosed.verdict.cause, evidence.wire.as_ref()?)
}

/// How the call would have ended had dsh known the server's finish reason. `end_word` is one that we have learned.
pub(super) fn true_ending_of(evidence: &Evidence, end_word: Option<&str>) -> Option<Ending> {
    let failure = evidence.failure()?;
    // A reply with no output has failed, whatever its finish reason.
    evidence.first_content_ms?;
    if end_word.is_some() && unknown_finish_word(failure).as_deref() == end_word {
        return Some(Ending::Done);
    }
    true_ending(failure)
}

/// The finish reason that we give dsh for a reply that we keep.
pub(super) fn reason_for_reply(evidence: &Evidence, is_complete: bool) -> FinishReason {
    match (is_complete, evidence.reply.as_ref().map_or(0, |reply| reply.tool_calls)) {
        (false, _) => FinishReason::MaxTokens,
        (true, 0) => FinishReason::Stop,
        (true, _) => FinishReason::ToolCalls,
    }
}

/// dsh would keep a flawed reply. We report this failure instead, so that dsh drops the reply and asks us what to do.
fn failure_for_reply(cause: Cause) -> Failure {
    let code = if cause.is_unfinished_reply() { "UNFINISHED_REPLY" } else { "MALFORMED_RESPONSE" };
    Failure { message: cause.meaning().en, code: code.into(), ..Failure::default() }
}

pub(super) fn failed_call(
    call: &Call,
    evidence: &Evidence,
    diagnosed: &VerdictWithProof,
    record: &Attempt,
    never_answered: bool,
) -> FailedCall {
    let reported = &evidence.failure().cloned().unwrap_or_else(|| failure_for_reply(diagnosed.verdict.cause));
    let sent_output_limit = match (&evidence.ending, &evidence.requests.sent) {
        (Ending::MaxTokens, Some(body)) => output_limit(body),
        _ => None,
    };
    let attempt = FailedAttempt {
        reported: reported.clone(),
        status: evidence.status(),
        request_tokens: request_tokens(evidence),
        can_check_server: check_for(diagnosed, evidence).is_some(),
        total_ms: evidence.total_ms.unwrap_or(0),
        had_output: evidence.first_content_ms.is_some(),
        reply: evidence.reply.clone().unwrap_or_default(),
        asked_output_limit: evidence.max_tokens,
        sent_output_limit,
        unknown_finish_word: unknown_finish_word(reported),
        diagnosed: diagnosed.clone(),
    };
    let message = match evidence.failure() {
        None => reported.message.clone(),
        Some(_) if diagnosed.reported_message.is_empty() => reported.code.clone(),
        Some(_) => diagnosed.reported_message.clone(),
    };
    FailedCall {
        record: Attempt {
            verdict: Some(Verdict { phases: evidence.phases(), ..diagnosed.verdict.clone() }),
            ..record.clone()
        },
        shown: Failure { message, ..completed_failure(&attempt, &reported.code) },
        attempt,
        chosen: call.chosen.clone(),
        route: call.route.clone(),
        never_answered,
        lacked_a_repair: false,
        went_to_compaction: false,
    }
}

/// dsh's failure under `code`, with the status and the stated wait that we saw. The message stays as it is.
pub(super) fn completed_failure(attempt: &FailedAttempt, code: &str) -> Failure {
    let reported = &attempt.reported;
    let stated_ms = attempt.diagnosed.verdict.wait_ms.filter(|ms| *ms > 0);
    let stated_ms = stated_ms.map(|ms| f64::from(u32::try_from(ms).unwrap_or(u32::MAX)));
    Failure {
        message: reported.message.clone(),
        code: code.into(),
        status: reported.status.or(attempt.status.filter(|status| (300..600).contains(status))),
        provider_retry_after_ms: stated_ms.or(reported.provider_retry_after_ms),
    }
}
