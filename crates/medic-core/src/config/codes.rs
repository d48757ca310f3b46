//! dsh's failure codes, and the one that a user meant by a wrong one.

use super::spelling::misspelling_of;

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
pub(crate) fn code_meant(typed: &str) -> Option<String> {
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
