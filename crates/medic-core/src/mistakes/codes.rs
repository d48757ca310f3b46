//! Retry codes that no failure has.

use serde_json::Value;

use super::names::{did_you_mean, misspelling_of, shown};
use super::{Mistake, MistakeKind};
use crate::config::POLICY_KEY;
use crate::config::dsh::Provider;
use crate::text;

/// The codes that dsh's adapters give a failed request, besides `HTTP_<status>`.
const DSH_CODES: [&str; 26] = [
    "ABORTED",
    "ACCOUNT_QUOTA",
    "ACCOUNT_SIGN_IN_REQUIRED",
    "ACCOUNT_TOKEN_INVALID",
    "AUTH",
    "CONTENT_REFUSED",
    "CONTEXT_WINDOW_EXCEEDED",
    "EMPTY_RESPONSE",
    "IMAGE_OFFLOAD_REQUIRED",
    "INVALID_CREDENTIAL",
    "INVALID_REQUEST",
    "INVALID_RESPONSE",
    "MALFORMED_RESPONSE",
    "MISSING_CREDENTIAL",
    "NO_ADAPTER",
    "PI_AI_ERROR",
    "QUOTA",
    "RATE_LIMIT",
    "SERVER",
    "STREAM_CLOSED",
    "TIMEOUT",
    "TRANSPORT",
    "UNKNOWN",
    "UNKNOWN_MODEL",
    "UNSUPPORTED_CONTENT",
    "UNSUPPORTED_OPTION",
];

/// The code that was meant, if `typed` is a misspelling or an HTTP status that never appears as a code.
///
/// A code that resembles none of dsh's is no mistake, since another plugin may raise it.
pub fn code_meant(typed: &str) -> Option<String> {
    let code = typed.trim().to_uppercase();
    if DSH_CODES.contains(&code.as_str()) {
        return None;
    }
    let number = code.trim_start_matches("HTTP").trim_start_matches(['_', '-', ' ']);
    let named = match (number, number.parse::<u16>()) {
        ("5XX", _) | (_, Ok(500..=599)) => "SERVER",
        (_, Ok(400)) => "INVALID_REQUEST",
        (_, Ok(401 | 403)) => "AUTH",
        (_, Ok(429)) => "RATE_LIMIT",
        // dsh's DeepSeek adapter does use this form for the statuses that it has no name for.
        (_, Ok(status @ 300..=499)) if code == format!("HTTP_{status}") => return None,
        (_, Ok(402)) => "QUOTA",
        (_, Ok(408)) => "TIMEOUT",
        (_, Ok(status @ 300..=499)) => return Some(format!("HTTP_{status}")),
        _ => misspelling_of(&code, &DSH_CODES)?,
    };
    Some(named.into())
}

/// Checks a list of codes, or one string of them, that stands at `key`.
pub(super) fn in_list(codes: &Value, key: &str, file: &str) -> Vec<Mistake> {
    let typed: Vec<String> = match codes {
        Value::Array(items) => return items.iter().flat_map(|item| in_list(item, key, file)).collect(),
        Value::String(list) => list.split([',', '，', ' ', '\n', '\r']).map(String::from).collect(),
        Value::Number(status) => vec![status.to_string()],
        _ => Vec::new(),
    };
    let mistake = |code: &String| {
        let fix = did_you_mean(&code_meant(code)?);
        let (key, code) = (shown(key), shown(code));
        let problem = text!(
            "{key} lists \"{code}\", which no failure has as its code.",
            "{key} 中的“{code}”不是任何失败的错误码。"
        );
        Some(Mistake::new(MistakeKind::UnknownCode, file, problem, fix))
    };
    typed.iter().filter_map(mistake).collect()
}

/// Checks a provider's own policy.
pub(super) fn in_policy(provider: &Provider, file: &str) -> Vec<Mistake> {
    let key = format!("{}.{POLICY_KEY}.retryableCodes", provider.id);
    in_list(&provider.value[POLICY_KEY]["retryableCodes"], &key, file)
}
