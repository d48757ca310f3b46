//! Classifiers that give the provider's error to the rules in `provider/`.

use crate::cause::Certainty::{Guess, Likely};
use crate::cause::{Cause, Retry};
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::{self, Reply, RuleMatch};
use crate::evidence::{Failure, Headers};

pub(super) fn provider_reply(call: &EndedCall<'_>, failure: &Failure) -> Option<RuleMatch> {
    let wire = call.wire()?;
    let rule_match = read_reply(call, wire.status, &wire.headers, call.error_body()?);
    // dsh may recognise an overflow that our rules miss. Keep its answer, so that it still compacts.
    if failure.code == "CONTEXT_WINDOW_EXCEEDED"
        && matches!(rule_match.cause, Cause::Unknown | Cause::InvalidRequest | Cause::ServerError)
    {
        return Some(RuleMatch {
            message: rule_match.message,
            code: rule_match.code,
            ..RuleMatch::new(Cause::ContextOverflow, Likely)
        });
    }
    Some(rule_match)
}

/// Reads the provider's words in dsh's message. If no rule matches them, dsh's own code gives the cause.
#[expect(clippy::unnecessary_wraps, reason = "it has the type of every classifier")]
pub(super) fn reported_words(call: &EndedCall<'_>, failure: &Failure) -> Option<RuleMatch> {
    let in_code = failure.code.strip_prefix("HTTP_").and_then(|status| status.parse().ok());
    let rule_match = read_reply(call, failure.status.or(in_code), &Headers::new(), &failure.message);
    let (cause, certainty) = match (failure.code.as_str(), rule_match.cause) {
        ("CONTEXT_WINDOW_EXCEEDED", Cause::Unknown | Cause::InvalidRequest | Cause::ServerError) => {
            (Cause::ContextOverflow, Likely)
        }
        ("ACCOUNT_QUOTA", Cause::Unknown) => (Cause::BalanceExhausted, Likely),
        ("AUTH", Cause::Unknown) => (Cause::Auth, Guess),
        ("RATE_LIMIT" | "QUOTA", Cause::Unknown) => (Cause::RateLimit, Guess),
        ("SERVER", Cause::Unknown) => (Cause::ServerError, Guess),
        ("TRANSPORT", Cause::Unknown) => (Cause::ServerClosed, Guess),
        // No rule found a status in the message, so dsh's adapter itself refused to build the request.
        ("INVALID_REQUEST", Cause::Unknown) => (Cause::InvalidRequest, Likely),
        (_, Cause::Unknown) => return Some(RuleMatch { retry: Retry::Yes, certainty: Guess, ..rule_match }),
        _ => return Some(rule_match),
    };
    Some(RuleMatch { message: rule_match.message, wait_ms: rule_match.wait_ms, ..RuleMatch::new(cause, certainty) })
}

fn read_reply(call: &EndedCall<'_>, status: Option<u16>, headers: &Headers, body: &str) -> RuleMatch {
    let hostname = call.url().and_then(|url| url.host_str().map(String::from)).unwrap_or_default();
    let sender = format!("{} {hostname}", call.context.provider);
    provider::classify(&Reply { status, headers, body, sender: sender.trim(), received_at_ms: call.context.at_ms })
}
