//! Turns the evidence of a call that has ended into its row for history, and what a decision needs.

use url::Url;

use super::calls::Call;
use super::session::FailedCall;
use super::watch::Watch;
use crate::decide::FailedAttempt;
use crate::diagnose::Diagnosis;
use crate::evidence::{Evidence, Failure};
use crate::record::{Attempt, Timings};

/// Near enough for English, code and Chinese alike, in JSON.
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

pub(super) fn watch_for(diagnosis: &Diagnosis, evidence: &Evidence) -> Option<Watch> {
    Watch::for_failure(diagnosis.verdict.cause, evidence.wire.as_ref()?)
}

/// `None` for a call that dsh doesn't count as failed.
pub(super) fn failed_call(
    call: &Call,
    evidence: &Evidence,
    diagnosis: &Diagnosis,
    record: &Attempt,
    never_answered: bool,
) -> Option<FailedCall> {
    let reported = evidence.failure()?;
    let attempt = FailedAttempt {
        reported: reported.clone(),
        status: evidence.status(),
        request_tokens: request_tokens(evidence),
        is_watchable: watch_for(diagnosis, evidence).is_some(),
        diagnosis: diagnosis.clone(),
    };
    let message =
        if diagnosis.reported_message.is_empty() { &reported.code } else { &diagnosis.reported_message }.clone();
    Some(FailedCall {
        record: Attempt { verdict: Some(diagnosis.verdict.clone()), ..record.clone() },
        shown: Failure { message, ..completed_failure(&attempt, &reported.code) },
        attempt,
        chosen: call.chosen.clone(),
        route: call.route.clone(),
        never_answered,
        went_to_compaction: false,
    })
}

/// dsh's failure under `code`, with what the wire showed filled in. The message stays as it is.
pub(super) fn completed_failure(attempt: &FailedAttempt, code: &str) -> Failure {
    let reported = &attempt.reported;
    let stated_ms = attempt.diagnosis.verdict.wait_ms.filter(|ms| *ms > 0);
    let stated_ms = stated_ms.map(|ms| f64::from(u32::try_from(ms).unwrap_or(u32::MAX)));
    Failure {
        message: reported.message.clone(),
        code: code.into(),
        status: reported.status.or(attempt.status.filter(|status| (300..600).contains(status))),
        provider_retry_after_ms: stated_ms.or(reported.provider_retry_after_ms),
    }
}
