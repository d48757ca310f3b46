//! Questions about a reply that several files ask.

use crate::diagnose::provider::facts::Facts;
use crate::diagnose::provider::words::Words;

pub(super) const OVERFLOW_CODES: &str = "context length exceeded|context window exceeded|context too large|tokens too long|\
    out of context|outof context|context limit exceeded|prompt too long|input too long|max prompt tokens exceeded";

pub(super) fn is_html(facts: &Facts<'_>) -> bool {
    facts.body.is_html
}

/// Whether the status is not one of a temporary fault. Only then may vague words count as a final refusal.
pub(super) fn is_refusal(facts: &Facts<'_>) -> bool {
    !matches!(facts.status, Some(408 | 429 | 500..))
}

pub(super) fn is_marked_retryable(facts: &Facts<'_>) -> bool {
    let header = facts.headers.get("x-should-retry").map(String::as_str);
    header.into_iter().chain(facts.body.values("retryable isretryable shouldretry")).any(|flag| flag == "true")
}

/// Whether an account or key in the message is the user's. With a 5xx status, it may be the relay's own.
pub(super) fn is_about_the_caller(facts: &Facts<'_>) -> bool {
    !matches!(facts.status, Some(500..))
}

/// Whether an error code names an overflow. Some providers put a sentence in the code's field, and we don't count that.
pub(super) fn has_overflow_code(facts: &Facts<'_>) -> bool {
    let mut codes = facts.body.codes().filter(|code| !code.contains(' ')).map(Words::new);
    codes.any(|code| code.has(OVERFLOW_CODES) || code.has("exceed context size"))
}
