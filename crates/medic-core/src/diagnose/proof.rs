//! What a decision needs to know besides the cause: what proves the verdict, and whether the user paid for the call.

use super::call::EndedCall;
use super::classify::{NOT_TLS_CODES, USER_RULE_LABEL};
use super::provider::{RuleMatch, Tokens};
use crate::cause::{Cause, Certainty, Retry};
use crate::verdict::Verdict;

/// A server that drops a request sooner than this had not begun to work on it.
const WORK_BEGAN_AFTER_MS: u64 = 10_000;

/// What proves a verdict, besides the provider's words.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Proof {
    /// Nothing.
    #[default]
    None,
    /// The model sent a whole reply, but in a form that only a wrong setting explains.
    WrongSetting,
    /// The server is not a model's API: it sent HTML, or its port doesn't speak TLS.
    WrongProtocol,
    /// Token counts, an overflow code, the user's own rule, or dsh's own refusal to send the request.
    Complete,
}

/// A verdict, with the extra facts that a decision needs. They are never stored or shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VerdictWithProof {
    /// The verdict.
    pub verdict: Verdict,
    /// The length of the rate-limit window, where the error names one.
    pub window_ms: Option<u64>,
    /// Refused requests use up the allowance too.
    pub counts_refusals: bool,
    /// dsh's message, with the keys masked.
    pub reported_message: String,
    /// The token counts that the error states.
    pub tokens: Tokens,
    /// What proves the verdict.
    pub proof: Proof,
    /// The provider accepted the request and began to work on it, so the user probably paid for the call.
    pub was_accepted: bool,
}

impl VerdictWithProof {
    /// Whether a code or a measurement names the cause, and not only words.
    pub fn is_certain(&self) -> bool {
        self.verdict.certainty == Certainty::Certain
    }
}

pub(super) fn proof(call: &EndedCall<'_>, rule_match: &RuleMatch) -> Proof {
    if rule_match.code.as_ref().is_some_and(|code| code.starts_with(USER_RULE_LABEL)) {
        return Proof::Complete;
    }
    let Tokens { requested, limit } = rule_match.tokens;
    let is_over_limit = limit.is_some() && requested > limit;
    let is_html =
        call.wire().is_some_and(|wire| wire.body.trim_start_matches(['\u{feff}', ' ', '\r', '\n']).starts_with('<'));
    let socket_code = call.wire().and_then(|wire| wire.error.as_ref()).map_or("", |error| error.code.as_str());
    match rule_match.cause {
        Cause::RouteConfig => Proof::Complete,
        Cause::ContextOverflow if is_over_limit || rule_match.certainty == Certainty::Certain => Proof::Complete,
        Cause::RequestTooLarge if is_over_limit => Proof::Complete,
        // HTML with a 5xx status only means that a gateway is down, so it proves nothing.
        Cause::WrongEndpoint if is_html && call.evidence.status() < Some(500) => Proof::WrongProtocol,
        Cause::Tls if rule_match.retry == Retry::No && NOT_TLS_CODES.contains(&socket_code) => Proof::WrongProtocol,
        Cause::MalformedStream if rule_match.retry == Retry::No => Proof::WrongSetting,
        _ => Proof::None,
    }
}

pub(super) fn was_accepted(call: &EndedCall<'_>, rule_match: &RuleMatch) -> bool {
    // We don't count this as paid. Otherwise a laptop that wakes briefly all night would use up the paid retries.
    if rule_match.cause == Cause::MachineSlept {
        return false;
    }
    if call.evidence.first_content_ms.is_some() {
        return true;
    }
    if let Some(status) = call.evidence.status() {
        return status < 300 && call.error_body().is_none();
    }
    match rule_match.cause {
        Cause::EmptyResponse | Cause::StreamTruncated => true,
        Cause::ServerClosed => call.evidence.total_ms > Some(WORK_BEGAN_AFTER_MS),
        cause => cause.is_read_timer(),
    }
}
