//! The ranked classifiers.

use serde_json::Value;

use super::{Case, finish_reason, found, socket};
use crate::cause::Certainty::{Certain, Guess, Likely};
use crate::cause::{Cause, Layer, Retry};
use crate::config::dsh::NODE_TIMER_MS;
use crate::diagnose::provider::{self, Headers, Reply, RuleMatch};
use crate::evidence::{Ending, Failure, ReplyShape, Wire};
use crate::redact::printable;
use crate::text;

/// A logged failure this close to five minutes was probably Node's timer.
const NODE_TIMER_SLACK_MS: u64 = 5000;
/// A shorter pause is blamed only if it makes up most of the silence.
const CONNECTION_DIES_ASLEEP_MS: u64 = 30_000;
/// Begins the code of a finding that one of the user's rules made.
pub(super) const USER_RULE_LABEL: &str = "rules: ";

type Classifier = fn(&Case<'_>, &Failure) -> Option<RuleMatch>;

const RANKED: [Classifier; 9] = [
    harness_code,
    ended_by_us,
    provider_reply,
    finish_reason::failed_finish,
    socket::socket_error,
    aborted_by_timer,
    broken_stream,
    transport_words,
    reported_words,
];

pub(super) fn classify(case: &Case<'_>) -> Option<RuleMatch> {
    let failure = match &case.evidence.ending {
        Ending::Cancelled => return None,
        Ending::Done => return flaw_in(case.evidence.reply.as_ref()?).map(|cause| found(cause, Certain)),
        Ending::MaxTokens => return Some(found(Cause::OutputCap, Certain)),
        Ending::Failed { failure } => failure,
    };
    let mut rule_match =
        RANKED.iter().find_map(|classifier| classifier(case, failure)).unwrap_or_else(|| found(Cause::Unknown, Guess));
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a float cast saturates")]
    let reported_wait = failure.provider_retry_after_ms.map(|ms| ms.ceil() as u64);
    rule_match.wait_ms = rule_match.wait_ms.or(reported_wait);
    if rule_match.cause == Cause::ContextOverflow {
        rule_match.tokens.requested =
            rule_match.tokens.requested.or(case.evidence.input_tokens.filter(|count| *count > 0));
    }
    if is_due_to_sleep(case, rule_match.cause) {
        return Some(found(Cause::MachineSlept, Likely));
    }
    Some(apply_user_rule(case, failure, rule_match))
}

/// What is wrong with a reply that dsh takes for a success.
fn flaw_in(reply: &ReplyShape) -> Option<Cause> {
    if reply.has_unnamed_call || reply.has_call_without_id {
        return Some(Cause::BrokenToolCall);
    }
    (reply.has_reasoning && !reply.has_text && reply.tool_calls == 0).then_some(Cause::NoAnswer)
}

fn ended_by_us(case: &Case<'_>, _: &Failure) -> Option<RuleMatch> {
    case.wire()?.stalled.then(|| found(Cause::Stalled, Likely))
}

/// A sleeping machine drops its connections, and on waking its timers fire.
fn is_due_to_sleep(case: &Case<'_>, cause: Cause) -> bool {
    let (slept_ms, silence_ms) = (case.evidence.slept_ms, case.evidence.last_silence_ms);
    let slept_long = slept_ms > 0 && slept_ms >= CONNECTION_DIES_ASLEEP_MS.min(silence_ms / 2);
    slept_long && (cause.layer() == Layer::Timers || matches!(cause, Cause::ServerClosed | Cause::Stalled))
}

/// The body, where it is an error. A rule never sees the model's own output.
pub fn error_in(wire: &Wire) -> Option<&str> {
    if wire.status? >= 300 { Some(&wire.body) } else { provider::embedded_error(&wire.body) }
}

pub(super) fn error_body<'a>(case: &Case<'a>) -> Option<&'a str> {
    error_in(case.wire()?)
}

fn apply_user_rule(case: &Case<'_>, failure: &Failure, rule_match: RuleMatch) -> RuleMatch {
    let rules = &case.context.settings.rules;
    if rules.is_empty() {
        return rule_match;
    }
    let socket =
        case.wire().and_then(|wire| wire.error.as_ref()).map(|error| format!("{} {}", error.code, error.message));
    let sources =
        [&rule_match.message, &failure.message, error_body(case).unwrap_or_default(), &socket.unwrap_or_default()];
    let error = printable(&sources.join(" ")).to_lowercase();
    let applies = |provider: &String| provider.eq_ignore_ascii_case(case.context.provider);
    let mut candidates = rules.iter().filter(|rule| rule.provider.as_ref().is_none_or(applies));
    let Some(rule) = candidates.find(|rule| error.contains(&printable(&rule.text).to_lowercase())) else {
        return rule_match;
    };
    let quoted = case.redactor.quote(&rule.text);
    RuleMatch {
        wait_ms: rule_match.wait_ms,
        message: rule_match.message,
        code: Some(format!("{USER_RULE_LABEL}\"{quoted}\"")),
        tokens: rule_match.tokens,
        ..found(rule.cause, Certain)
    }
}

/// Codes that dsh and its plugins raise themselves, before or instead of a request.
fn harness_code(_: &Case<'_>, failure: &Failure) -> Option<RuleMatch> {
    let cause = match failure.code.as_str() {
        "QUEUE_TIMEOUT" | "QUEUE_FULL" => Cause::GateQueue,
        "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL" | "NO_ADAPTER" | "UNKNOWN_MODEL" | "INVALID_CONFIG" => {
            Cause::RouteConfig
        }
        "UNSUPPORTED_REASONING_EFFORT" | "UNSUPPORTED_OPTION" | "UNSUPPORTED_CONTENT" => Cause::RouteConfig,
        "ACCOUNT_SIGN_IN_REQUIRED" | "ACCOUNT_TOKEN_INVALID" => {
            let advice = text!("Sign in to your DeepSeek account in dsh again.", "请在 dsh 中重新登录 DeepSeek 账户。");
            return Some(RuleMatch { advice: Some(advice), ..found(Cause::Auth, Certain) });
        }
        "IMAGE_OFFLOAD_REQUIRED" => Cause::RequestTooLarge,
        "CONTENT_REFUSED" => Cause::ContentFilter,
        "TOOL_TIMEOUT" => Cause::ToolTimeout,
        _ if failure.message.starts_with("No API key for provider") => Cause::RouteConfig,
        _ => return None,
    };
    Some(found(cause, Certain))
}

fn read_reply(case: &Case<'_>, status: Option<u16>, headers: &Headers, body: &str) -> RuleMatch {
    let hostname = case.url().and_then(|url| url.host_str().map(String::from)).unwrap_or_default();
    let sender = format!("{} {hostname}", case.context.provider);
    provider::classify(&Reply { status, headers, body, sender: sender.trim(), received_at_ms: case.context.at_ms })
}

fn provider_reply(case: &Case<'_>, failure: &Failure) -> Option<RuleMatch> {
    let wire = case.wire()?;
    let rule_match = read_reply(case, wire.status, &wire.headers, error_body(case)?);
    // dsh knows wordings of an overflow that we may not, and its compaction must not be lost to our vaguer reading.
    if failure.code == "CONTEXT_WINDOW_EXCEEDED"
        && matches!(rule_match.cause, Cause::Unknown | Cause::InvalidRequest | Cause::ServerError)
    {
        return Some(RuleMatch {
            message: rule_match.message,
            code: rule_match.code,
            ..found(Cause::ContextOverflow, Likely)
        });
    }
    Some(rule_match)
}

/// The watchdog and the SDK both show on the wire as an abort, so only dsh's words tell them apart.
fn aborted_by_timer(case: &Case<'_>, failure: &Failure) -> Option<RuleMatch> {
    if failure.message.contains("stream idle timeout") {
        return Some(found(Cause::IdleWatchdog, Certain));
    }
    if !failure.message.starts_with("Request timed out") {
        return None;
    }
    // The SDKs use these same words for Node's own timers, which only the wire rules out.
    Some(match case.wire() {
        Some(_) => found(Cause::SdkTimeout, Certain),
        None if ran_five_minutes(case) => {
            RuleMatch { also: Some(Cause::SdkTimeout), ..found(Cause::NodeHeadersTimeout, Likely) }
        }
        None => RuleMatch { also: Some(Cause::NodeHeadersTimeout), ..found(Cause::SdkTimeout, Guess) },
    })
}

fn ran_five_minutes(case: &Case<'_>) -> bool {
    case.evidence.last_silence_ms.abs_diff(NODE_TIMER_MS) < NODE_TIMER_SLACK_MS
}

/// pi-ai reports no status, but begins its message with one.
fn reports_http_error(case: &Case<'_>, failure: &Failure) -> bool {
    let leading = || failure.message.split([' ', ':']).next()?.parse().ok();
    case.evidence.status().or_else(leading).is_some_and(|status| (300..600).contains(&status))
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

/// A reply that began well, with no error in it.
fn broken_stream(case: &Case<'_>, failure: &Failure) -> Option<RuleMatch> {
    if reports_http_error(case, failure) {
        return None;
    }
    let certainty = if case.wire().is_some() { Certain } else { Likely };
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
    let body = case.wire().map_or("", |wire| wire.body.trim());
    if case.wire().is_some()
        && (ended_early || empty)
        && !body.is_empty()
        && !body.contains("data:")
        && !body.starts_with(':')
    {
        let advice = text!(
            "The server answered without streaming. Turn streaming on in the server or gateway, and check that the route's api matches it.",
            "服务器没有以流式方式响应。请在服务器或网关上开启流式输出，并确认路由的 api 与之匹配。"
        );
        let retry = if is_whole_answer(body) { Retry::No } else { Retry::Yes };
        return Some(RuleMatch { advice: Some(advice), retry, ..found(Cause::MalformedStream, Likely) });
    }
    let cause = match () {
        () if empty => Cause::EmptyResponse,
        () if ended_early => Cause::StreamTruncated,
        // A stream that stops inside an event fails to parse too, but it was cut rather than garbled.
        () if failure.code == "MALFORMED_RESPONSE" || mentions(failure, &unparsable) => match case.wire() {
            Some(wire) if wire.complete && !wire.body.is_empty() && !wire.body.ends_with('\n') => {
                Cause::StreamTruncated
            }
            _ => Cause::MalformedStream,
        },
        () => return None,
    };
    Some(found(cause, certainty))
}

/// The few words that the SDKs and dsh leave of a network error, for calls whose wire we didn't see.
fn transport_words(case: &Case<'_>, failure: &Failure) -> Option<RuleMatch> {
    if reports_http_error(case, failure) || failure.message.contains('{') {
        return None;
    }
    let either = |cause, also, certainty| Some(RuleMatch { also: Some(also), ..found(cause, certainty) });
    let message = failure.message.trim().trim_end_matches('.').to_lowercase();
    let began = case.evidence.first_content_ms.is_some();
    let cut = message == "terminated" || message.starts_with("deepseek api stream from");
    let failed = ["connection error", "fetch failed", "deepseek messages transport failed"].contains(&message.as_str())
        || message.starts_with("deepseek api request to");
    match () {
        () if (cut || failed && began) && ran_five_minutes(case) => {
            either(Cause::NodeBodyTimeout, Cause::ServerClosed, Likely)
        }
        () if cut || failed && began => either(Cause::ServerClosed, Cause::NodeBodyTimeout, Likely),
        () if failed && ran_five_minutes(case) => either(Cause::NodeHeadersTimeout, Cause::ServerClosed, Likely),
        () if failed => either(Cause::ServerUnreachable, Cause::ServerClosed, Guess),
        () => socket::named_in(case, &failure.message),
    }
}

/// What dsh passed on of the provider's words, and last of all dsh's own code.
#[expect(clippy::unnecessary_wraps, reason = "it has the type of every classifier")]
fn reported_words(case: &Case<'_>, failure: &Failure) -> Option<RuleMatch> {
    let in_code = failure.code.strip_prefix("HTTP_").and_then(|status| status.parse().ok());
    let rule_match = read_reply(case, failure.status.or(in_code), &Headers::new(), &failure.message);
    let (cause, certainty) = match (failure.code.as_str(), rule_match.cause) {
        ("CONTEXT_WINDOW_EXCEEDED", Cause::Unknown | Cause::InvalidRequest | Cause::ServerError) => {
            (Cause::ContextOverflow, Likely)
        }
        ("ACCOUNT_QUOTA", Cause::Unknown) => (Cause::BalanceExhausted, Likely),
        ("AUTH", Cause::Unknown) => (Cause::Auth, Guess),
        ("RATE_LIMIT" | "QUOTA", Cause::Unknown) => (Cause::RateLimit, Guess),
        ("SERVER", Cause::Unknown) => (Cause::ServerError, Guess),
        ("TRANSPORT", Cause::Unknown) => (Cause::ServerClosed, Guess),
        // With no status in it, this is the adapter's own refusal to build the request.
        ("INVALID_REQUEST", Cause::Unknown) => (Cause::InvalidRequest, Likely),
        (_, Cause::Unknown) => return Some(RuleMatch { retry: Retry::Yes, certainty: Guess, ..rule_match }),
        _ => return Some(rule_match),
    };
    Some(RuleMatch { message: rule_match.message, wait_ms: rule_match.wait_ms, ..found(cause, certainty) })
}
