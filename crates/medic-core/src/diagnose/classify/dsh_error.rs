//! Classifiers that read dsh's own error: its code, and the few words in its message.

use serde_json::Value;

use super::socket;
use crate::cause::Certainty::{Certain, Guess, Likely};
use crate::cause::{Cause, Retry};
use crate::config::dsh::NODE_TIMER_MS;
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::RuleMatch;
use crate::evidence::Failure;
use crate::text;

/// A logged failure this close to five minutes was probably Node's timer.
const NODE_TIMER_SLACK_MS: u64 = 5000;

/// Codes that dsh and its plugins raise themselves, before or instead of a request.
pub(super) fn own_code(_: &EndedCall<'_>, failure: &Failure) -> Option<RuleMatch> {
    let cause = match failure.code.as_str() {
        "QUEUE_TIMEOUT" | "QUEUE_FULL" => Cause::GateQueue,
        "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL" | "NO_ADAPTER" | "UNKNOWN_MODEL" | "INVALID_CONFIG" => {
            Cause::RouteConfig
        }
        "UNSUPPORTED_REASONING_EFFORT" | "UNSUPPORTED_OPTION" | "UNSUPPORTED_CONTENT" => Cause::RouteConfig,
        "ACCOUNT_SIGN_IN_REQUIRED" | "ACCOUNT_TOKEN_INVALID" => {
            let advice = text!("Sign in to your DeepSeek account in dsh again.", "请在 dsh 中重新登录 DeepSeek 账户。");
            return Some(RuleMatch { advice: Some(advice), ..RuleMatch::new(Cause::Auth, Certain) });
        }
        "IMAGE_OFFLOAD_REQUIRED" => Cause::RequestTooLarge,
        "CONTENT_REFUSED" => Cause::ContentFilter,
        "TOOL_TIMEOUT" => Cause::ToolTimeout,
        _ if failure.message.starts_with("No API key for provider") => Cause::RouteConfig,
        _ => return None,
    };
    Some(RuleMatch::new(cause, Certain))
}

/// dsh's watchdog and the SDK's timer both abort the request in the same way, so only dsh's message tells them apart.
pub(super) fn aborted_by_timer(call: &EndedCall<'_>, failure: &Failure) -> Option<RuleMatch> {
    if failure.message.contains("stream idle timeout") {
        return Some(RuleMatch::new(Cause::IdleWatchdog, Certain));
    }
    if !failure.message.starts_with("Request timed out") {
        return None;
    }
    // The SDKs use the same words when one of Node's timers fires. We can be sure only if we watched the request.
    Some(match call.wire() {
        Some(_) => RuleMatch::new(Cause::SdkTimeout, Certain),
        None if ran_five_minutes(call) => {
            RuleMatch { also: Some(Cause::SdkTimeout), ..RuleMatch::new(Cause::NodeHeadersTimeout, Likely) }
        }
        None => RuleMatch { also: Some(Cause::NodeHeadersTimeout), ..RuleMatch::new(Cause::SdkTimeout, Guess) },
    })
}

/// Finds what is wrong with a reply that had a good status and no error in its body.
pub(super) fn broken_stream(call: &EndedCall<'_>, failure: &Failure) -> Option<RuleMatch> {
    if reports_http_error(call, failure) {
        return None;
    }
    let certainty = if call.wire().is_some() { Certain } else { Likely };
    let ended_early =
        failure.code == "STREAM_CLOSED" || mentions(failure, &["stream ended before", "stream ended without"]);
    let empty = failure.code == "EMPTY_RESPONSE";
    let unparsable = [
        "not valid json",
        "in json at position",
        "unexpected end of json",
        "could not parse",
        "malformed sse",
        "malformed server-sent",
    ];
    let body = call.wire().map_or("", |wire| wire.body.trim());
    let is_not_a_stream = !body.is_empty() && !body.contains("data:") && !body.starts_with(':');
    if (ended_early || empty) && is_not_a_stream {
        let advice = text!(
            "The server answered without streaming. Turn streaming on in the server or gateway, and check that the provider's api matches it.",
            "服务器没有以流式方式响应。请在服务器或网关上开启流式输出，并确认提供方的 api 与之匹配。"
        );
        let retry = if is_whole_answer(body) { Retry::No } else { Retry::Yes };
        return Some(RuleMatch { advice: Some(advice), retry, ..RuleMatch::new(Cause::MalformedStream, Likely) });
    }
    let cause = if empty {
        Cause::EmptyResponse
    } else if ended_early {
        Cause::StreamTruncated
    } else if failure.code == "MALFORMED_RESPONSE" || mentions(failure, &unparsable) {
        // A stream that stops inside an event also fails to parse, but it is only cut short.
        let stops_inside_event =
            call.wire().is_some_and(|wire| wire.complete && !wire.body.is_empty() && !wire.body.ends_with('\n'));
        if stops_inside_event { Cause::StreamTruncated } else { Cause::MalformedStream }
    } else {
        return None;
    };
    Some(RuleMatch::new(cause, certainty))
}

/// For a call whose request we didn't see: reads the few words to which the SDKs and dsh reduce a network error.
pub(super) fn transport_words(call: &EndedCall<'_>, failure: &Failure) -> Option<RuleMatch> {
    if reports_http_error(call, failure) || failure.message.contains('{') {
        return None;
    }
    let either = |cause, also, certainty| Some(RuleMatch { also: Some(also), ..RuleMatch::new(cause, certainty) });
    let message = failure.message.trim().trim_end_matches('.').to_lowercase();
    let began = call.evidence.first_content_ms.is_some();
    let cut = message == "terminated" || message.starts_with("deepseek api stream from");
    let failed = ["connection error", "fetch failed", "deepseek messages transport failed"].contains(&message.as_str())
        || message.starts_with("deepseek api request to");
    if cut || (failed && began) {
        if ran_five_minutes(call) {
            return either(Cause::NodeBodyTimeout, Cause::ServerClosed, Likely);
        }
        return either(Cause::ServerClosed, Cause::NodeBodyTimeout, Likely);
    }
    if failed {
        if ran_five_minutes(call) {
            return either(Cause::NodeHeadersTimeout, Cause::ServerClosed, Likely);
        }
        return either(Cause::ServerUnreachable, Cause::ServerClosed, Guess);
    }
    socket::named_in(call, &failure.message)
}

fn ran_five_minutes(call: &EndedCall<'_>) -> bool {
    call.evidence.last_silence_ms.abs_diff(NODE_TIMER_MS) < NODE_TIMER_SLACK_MS
}

/// pi-ai reports no status, but begins its message with one.
fn reports_http_error(call: &EndedCall<'_>, failure: &Failure) -> bool {
    let leading = || failure.message.split([' ', ':']).next()?.parse().ok();
    call.evidence.status().or_else(leading).is_some_and(|status| (300..600).contains(&status))
}

fn mentions(failure: &Failure, phrases: &[&str]) -> bool {
    let message = failure.message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// A model's reply as one JSON object, in any of the three APIs.
fn is_whole_answer(body: &str) -> bool {
    serde_json::from_str::<Value>(body)
        .is_ok_and(|reply| ["choices", "content", "output"].iter().any(|key| reply[key].get(0).is_some()))
}
