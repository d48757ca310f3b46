//! dsh's failure codes, and when the evidence corrects them.

use crate::cause::{Cause, Certainty, Retry};
use crate::evidence::Failure;
use crate::verdict::Verdict;

const OVERFLOW: &str = "CONTEXT_WINDOW_EXCEEDED";

/// Codes that dsh guesses from a status or a message. Any other was raised on purpose, and stays.
fn is_guessed(code: &str) -> bool {
    let vague =
        ["PI_AI_ERROR", "UNKNOWN", "STREAM_CLOSED", "MALFORMED_RESPONSE", "EMPTY_RESPONSE", "TRANSPORT", "TIMEOUT"];
    let specific = ["AUTH", "QUOTA", "RATE_LIMIT", "INVALID_REQUEST", "SERVER", OVERFLOW];
    code.starts_with("HTTP_") || vague.contains(&code) || specific.contains(&code)
}

/// The code that dsh's own vocabulary has for a cause, and other codes that are no mistake for it.
fn vocabulary(cause: Cause) -> (&'static str, &'static [&'static str]) {
    use Cause as C;
    match cause {
        C::IdleWatchdog | C::SdkTimeout | C::NodeHeadersTimeout | C::NodeBodyTimeout | C::ConnectTimeout => {
            ("TIMEOUT", &["TRANSPORT"])
        }
        C::ServerUnreachable
        | C::Dns
        | C::Tls
        | C::Proxy
        | C::ServerClosed
        | C::StreamTruncated
        | C::MalformedStream => ("TRANSPORT", &["STREAM_CLOSED", "MALFORMED_RESPONSE"]),
        C::RateLimit | C::GateQueue => ("RATE_LIMIT", &[]),
        C::UsageWindow | C::BalanceExhausted => ("QUOTA", &[]),
        C::Auth => ("AUTH", &[]),
        // dsh's Web UI words AUTH as "API key is invalid", which would mislead here.
        C::Permission | C::ModelNotFound | C::WrongEndpoint | C::InvalidRequest | C::ContentFilter | C::RouteConfig => {
            ("INVALID_REQUEST", &["HTTP_404"])
        }
        // Compaction shrinks such a request too.
        C::RequestTooLarge => ("INVALID_REQUEST", &[OVERFLOW, "HTTP_413"]),
        C::ContextOverflow => (OVERFLOW, &[]),
        C::Overloaded => ("SERVER", &["RATE_LIMIT"]),
        C::GatewayTimeout => ("SERVER", &["TIMEOUT"]),
        C::ServerError | C::UpstreamUnavailable | C::ModelLoading | C::GpuFault | C::OutOfMemory | C::RouterReload => {
            ("SERVER", &[])
        }
        C::EmptyResponse => ("EMPTY_RESPONSE", &[]),
        C::OutputCap | C::CompactionFailed | C::ToolTimeout | C::Unknown => ("UNKNOWN", &[]),
    }
}

/// The codes that a policy's `retryableCodes` are matched against: dsh's, and the one that fits the verdict.
pub fn matchable<'a>(reported: &'a str, verdict: &Verdict) -> [&'a str; 2] {
    let means_nothing_to_us = verdict.cause == Cause::Unknown && !is_guessed(reported);
    // A guess must not stop a turn through a code that no policy lists.
    let cause = if verdict.retry == Retry::No && !verdict.is_hopeless() { Cause::Unknown } else { verdict.cause };
    [reported, if means_nothing_to_us { reported } else { vocabulary(cause).0 }]
}

/// dsh's failure with what the wire showed filled in. The message stays as it is.
pub fn corrected(failure: &Failure, verdict: &Verdict, status: Option<u16>) -> Failure {
    let (fitting, acceptable) = vocabulary(verdict.cause);
    let is_sure = verdict.certainty > Certainty::Guess && verdict.cause != Cause::Unknown;
    let is_wrong = is_sure && is_guessed(&failure.code) && !acceptable.contains(&failure.code.as_str());
    let stated = verdict.wait_ms.filter(|ms| *ms > 0).map(|ms| f64::from(u32::try_from(ms).unwrap_or(u32::MAX)));
    Failure {
        message: failure.message.clone(),
        code: if is_wrong { fitting.into() } else { failure.code.clone() },
        status: failure.status.or(status.filter(|status| (300..600).contains(status))),
        provider_retry_after_ms: stated.or(failure.provider_retry_after_ms),
    }
}

/// Whether one of dsh's own listeners can shrink the request, by compacting or by offloading images.
pub fn dsh_can_shrink(code: &str) -> bool {
    code == OVERFLOW || code == "IMAGE_OFFLOAD_REQUIRED"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::explain;

    #[test]
    fn only_wrong_guesses_are_corrected() {
        let cases = [
            ("AUTH", Cause::RateLimit, "RATE_LIMIT"),
            ("SERVER", Cause::ContextOverflow, OVERFLOW),
            (OVERFLOW, Cause::RateLimit, "RATE_LIMIT"),
            (OVERFLOW, Cause::RequestTooLarge, OVERFLOW),
            ("STREAM_CLOSED", Cause::StreamTruncated, "STREAM_CLOSED"),
            ("STREAM_CLOSED", Cause::Overloaded, "SERVER"),
            ("ACCOUNT_QUOTA", Cause::BalanceExhausted, "ACCOUNT_QUOTA"),
            ("PI_AI_ERROR", Cause::Unknown, "PI_AI_ERROR"),
        ];
        for (reported, cause, expected) in cases {
            let failure = Failure { code: reported.into(), ..Failure::default() };
            assert_eq!(corrected(&failure, &explain(cause), None).code, expected, "{reported} for {cause}");
        }
    }

    #[test]
    fn a_refusal_that_is_only_guessed_is_retried_as_unknown() {
        let guess = Verdict { certainty: Certainty::Guess, ..explain(Cause::Permission) };
        assert_eq!(matchable("AUTH", &guess), ["AUTH", "UNKNOWN"]);
        assert_eq!(matchable("AUTH", &explain(Cause::Permission)), ["AUTH", "INVALID_REQUEST"]);
    }

    #[test]
    fn another_plugins_own_code_is_not_retried_as_unknown() {
        assert_eq!(matchable("BUDGET_SPENT", &explain(Cause::Unknown)), ["BUDGET_SPENT"; 2]);
        assert_eq!(matchable("HTTP_418", &explain(Cause::Unknown)), ["HTTP_418", "UNKNOWN"]);
    }
}
