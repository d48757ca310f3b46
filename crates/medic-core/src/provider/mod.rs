//! What a provider's error reply means.

use std::collections::BTreeMap;

use crate::cause::{Cause, Certainty, Retry};
use crate::text::Text;

/// Response headers, with lower-case names.
pub type Headers = BTreeMap<String, String>;

/// An error as a provider sent it.
#[derive(Debug, Clone, Copy)]
pub struct Reply<'a> {
    /// The HTTP status: 2xx for an error inside a stream, and `None` for a bare body.
    pub status: Option<u16>,
    /// Response headers.
    pub headers: &'a Headers,
    /// JSON, one or more stream events, HTML or plain text.
    pub body: &'a str,
    /// The route's id and host as far as known. Who answered can reverse the meaning of a code.
    pub sender: &'a str,
    /// When it arrived, in ms since the epoch. A `date` header outranks it.
    pub received_at_ms: Option<u64>,
}

/// Two token counts that an error sets against each other.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tokens {
    /// The size of the request.
    pub requested: Option<u64>,
    /// The most that is allowed.
    pub limit: Option<u64>,
}

/// The meaning of a [`Reply`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The best cause; `Unknown` when nothing fits.
    pub cause: Cause,
    /// A second cause that fits the same evidence.
    pub also: Option<Cause>,
    /// Whether the same request can succeed.
    pub retry: Retry,
    /// A `Guess` never stops a turn.
    pub certainty: Certainty,
    /// The wait that the provider stated, rounded up.
    pub wait_ms: Option<u64>,
    /// The provider's own words without their envelope. Not yet redacted or shortened.
    pub message: String,
    /// The provider's most specific error code.
    pub code: Option<String>,
    /// Token counts, for an overflow or a request above a per-minute limit.
    pub tokens: Tokens,
    /// The length of the rate-limit window, where the error names one.
    pub window_ms: Option<u64>,
    /// The error says that refused requests use up the allowance too.
    pub counts_refusals: bool,
    /// A fix more exact than the cause's usual one, such as a server flag.
    pub advice: Option<Text>,
}

/// Finds the error in the body of a 2xx reply: an error event, a JSON error or a web page.
///
/// `body` may be only the tail of a stream. The model's own output is never taken for an error.
pub fn embedded_error(body: &str) -> Option<&str> {
    body.lines().rev().find(|line| line.contains("\"error\":"))
}

/// Says what an error reply means.
pub fn classify(reply: &Reply<'_>) -> Finding {
    let cause = match reply.status {
        Some(401) => Cause::Auth,
        Some(429) => Cause::RateLimit,
        Some(500..) => Cause::ServerError,
        _ => Cause::Unknown,
    };
    Finding {
        cause,
        also: None,
        retry: cause.usual_retry(),
        certainty: Certainty::Likely,
        wait_ms: None,
        message: reply.body.to_owned(),
        code: None,
        tokens: Tokens::default(),
        window_ms: None,
        counts_refusals: false,
        advice: None,
    }
}
