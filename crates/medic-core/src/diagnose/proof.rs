//! What a decision needs to know besides the cause: how firm the verdict is, and whether the attempt was paid for.

use super::classify::{USER_RULE_LABEL, error_body};
use super::provider::{RuleMatch, Tokens};
use super::socket::PLAIN_PORT;
use super::{Case, Proof};
use crate::cause::{Cause, Certainty, Retry};

/// A server that drops a request sooner than this had not begun to work on it.
const WORK_BEGAN_AFTER_MS: u64 = 10_000;

pub(super) fn proof(case: &Case<'_>, rule_match: &RuleMatch) -> Proof {
    if rule_match.code.as_ref().is_some_and(|code| code.starts_with(USER_RULE_LABEL)) {
        return Proof::Complete;
    }
    let Tokens { requested, limit } = rule_match.tokens;
    let is_over_limit = limit.is_some() && requested > limit;
    let is_html =
        case.wire().is_some_and(|wire| wire.body.trim_start_matches(['\u{feff}', ' ', '\r', '\n']).starts_with('<'));
    let socket_code = case.wire().and_then(|wire| wire.error.as_ref()).map_or("", |error| error.code.as_str());
    match rule_match.cause {
        Cause::RouteConfig => Proof::Complete,
        Cause::ContextOverflow if is_over_limit || rule_match.certainty == Certainty::Certain => Proof::Complete,
        Cause::RequestTooLarge if is_over_limit => Proof::Complete,
        // Under a 5xx, a page is a gateway's way to say that it is down.
        Cause::WrongEndpoint if is_html && case.evidence.status() < Some(500) => Proof::WrongProtocol,
        Cause::Tls if rule_match.retry == Retry::No && PLAIN_PORT.contains(&socket_code) => Proof::WrongProtocol,
        Cause::MalformedStream if rule_match.retry == Retry::No => Proof::WrongSetting,
        _ => Proof::None,
    }
}

pub(super) fn was_accepted(case: &Case<'_>, rule_match: &RuleMatch) -> bool {
    // A laptop that wakes briefly all night would use up the paid retries, through no fault of the route.
    if rule_match.cause == Cause::MachineSlept {
        return false;
    }
    if case.evidence.first_content_ms.is_some() {
        return true;
    }
    if let Some(status) = case.evidence.status() {
        return status < 300 && error_body(case).is_none();
    }
    match rule_match.cause {
        Cause::EmptyResponse | Cause::StreamTruncated => true,
        Cause::ServerClosed => case.evidence.total_ms > Some(WORK_BEGAN_AFTER_MS),
        cause => cause.is_read_timer(),
    }
}
