//! Finds the wait in a reply's headers, its JSON fields and its message.

use super::clock;
use super::duration::{self, SECOND_MS};
use crate::diagnose::provider::body::{Body, normalize_key};
use crate::diagnose::provider::reply::Reply;
use crate::evidence::Headers;

// These keys are in lower case, without `-` and `_`.
const MILLISECOND_KEYS: &str = "retryafterms xmsretryafterms retrydelayms";
const WAIT_KEYS: &str = "retryafter retryafterseconds retrydelay quotaresetdelay resetsinseconds resetseconds \
    estimatedtime xratelimittimeremaining";
const RESET_KEYS: &str = "resetsat resetat resettime quotaresettimestamp";

/// When the reply was sent. We prefer the server's own clock, from the `date` header.
pub(in crate::diagnose::provider) fn now_ms(reply: &Reply<'_>) -> Option<u64> {
    reply.headers.get("date").and_then(|date| clock::http_date_ms(date)).or(reply.received_at_ms)
}

/// The wait that the reply asks for in a header, a field or its message.
pub(in crate::diagnose::provider) fn stated(headers: &Headers, body: &Body, now_ms: Option<u64>) -> Option<u64> {
    let headers = normalize_headers(headers);
    let in_headers = in_fields(&headers.iter().map(|(key, value)| (key.as_str(), *value)).collect::<Vec<_>>(), now_ms);
    if in_headers.is_some() {
        return in_headers;
    }
    // A field is often the message's figure rounded down, so we take the larger one and don't retry too early.
    let relative = in_fields(&body.fields().collect::<Vec<_>>(), now_ms).max(duration::wait_named(&body.message));
    relative.or_else(|| clock::until_time_named(&body.message, now_ms?))
}

/// The time until every limit that was reached resets. We also read the body, because gateways copy the headers there.
pub(in crate::diagnose::provider) fn until_reset(headers: &Headers, body: &Body, now_ms: Option<u64>) -> Option<u64> {
    let headers = normalize_headers(headers);
    let fields: Vec<_> = headers.iter().map(|(key, value)| (key.as_str(), *value)).chain(body.fields()).collect();
    let value_of = |wanted: String| fields.iter().find(|(key, _)| *key == wanted).map(|(_, value)| value.trim());
    let states_remaining = fields.iter().any(|(key, _)| key.contains("ratelimit") && key.contains("remaining"));
    let resets = fields.iter().filter_map(|&(key, value)| {
        if key == "ratelimit" {
            return in_structured_header(value);
        }
        if !key.contains("ratelimit") || !key.contains("reset") {
            return None;
        }
        let is_exhausted = match value_of(key.replace("reset", "remaining")) {
            Some(remaining) => remaining.parse().is_ok_and(|remaining: f64| remaining <= 0.0),
            None => match value_of(key.replace("reset", "status")) {
                Some(status) => status == "rejected" && !key.contains("overage"),
                None => !states_remaining && key.ends_with("ratelimitreset"),
            },
        };
        if is_exhausted { in_value(value, now_ms) } else { None }
    });
    resets.max().or_else(|| body.values(RESET_KEYS).find_map(|value| in_value(value, now_ms)))
}

fn normalize_headers(headers: &Headers) -> Vec<(String, &str)> {
    headers.iter().map(|(name, value)| (normalize_key(name), value.as_str())).collect()
}

fn in_fields(fields: &[(&str, &str)], now_ms: Option<u64>) -> Option<u64> {
    let values = |keys: &'static str| {
        keys.split_ascii_whitespace()
            .flat_map(|wanted| fields.iter().filter(move |(key, _)| *key == wanted))
            .map(|(_, value)| *value)
    };
    let exact = values(MILLISECOND_KEYS).find_map(|value| duration::bare_number(value.trim(), 1));
    exact.or_else(|| values(WAIT_KEYS).find_map(|value| in_value(value, now_ms)))
}

/// Reads seconds, a duration such as `6m0s`, an epoch or a date.
fn in_value(value: &str, now_ms: Option<u64>) -> Option<u64> {
    let value = value.trim();
    let instant_ms = clock::epoch_ms(value).or_else(|| clock::http_date_ms(value)).or_else(|| clock::iso_ms(value));
    match instant_ms {
        Some(instant_ms) => Some(instant_ms.saturating_sub(now_ms?)),
        None => duration::bare_number(value, SECOND_MS).or_else(|| duration::whole(value)),
    }
}

/// The IETF drafts' `RateLimit: "burst";r=0;t=30` and `RateLimit: limit=10, remaining=0, reset=30`.
fn in_structured_header(value: &str) -> Option<u64> {
    let mut is_exhausted = false;
    let resets = value.split([',', ';']).filter_map(|parameter| match parameter.trim().split_once('=')? {
        ("r" | "remaining", remaining) => {
            is_exhausted = remaining == "0";
            None
        }
        ("t" | "reset", seconds) if is_exhausted => duration::bare_number(seconds, SECOND_MS),
        _ => None,
    });
    resets.max()
}
