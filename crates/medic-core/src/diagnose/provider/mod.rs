//! What a provider's error reply means.
//!
//! A reply is read once into facts (words, codes, status, wait, window), and the first rule that fits them names the
//! cause. The rules are data, in `rules/`.

mod advice;
mod body;
mod embedded;
mod facts;
mod html;
mod json;
mod rules;
mod tokens;
mod wait;
mod window;
mod words;

use std::collections::BTreeMap;

pub use self::embedded::embedded_error;
use self::facts::Facts;
use crate::cause::{Cause, Certainty, Retry};
use crate::text::Text;

/// The longest stated wait that still counts as [`Retry::Yes`].
pub const SHORT_WAIT_MS: u64 = 120_000;
/// Only this much of an error body is read.
pub const MAX_BODY_BYTES: usize = 64 * 1024;
/// JSON is read down to this depth.
pub const MAX_JSON_DEPTH: usize = 24;
/// The longest [`RuleMatch::message`].
pub const MAX_MESSAGE_BYTES: usize = 4096;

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
pub struct RuleMatch {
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

/// Says what an error reply means.
pub fn classify(reply: &Reply<'_>) -> RuleMatch {
    let facts = Facts::read(reply);
    let rule = rules::first_match(&facts);
    let is_limit = matches!(rule.cause, Cause::RateLimit | Cause::UsageWindow);
    // Reset times come with every reply, so they are a wait only when a limit was hit.
    let wait_ms = facts.wait_ms.or(facts.reset_ms.filter(|_| is_limit));
    let is_about_size = matches!(rule.cause, Cause::ContextOverflow | Cause::RequestTooLarge);
    RuleMatch {
        cause: rule.cause,
        also: rule.also,
        retry: rule.retry(&facts, wait_ms),
        certainty: rule.certainty(&facts),
        wait_ms,
        code: facts.body.best_code().map(str::to_owned),
        tokens: if is_about_size { facts.tokens } else { Tokens::default() },
        window_ms: facts.window_ms.filter(|&ms| is_limit && ms <= window::LONGEST_SHORT_MS),
        counts_refusals: is_limit && window::counts_refusals(&facts.words),
        advice: rule.advice.map(|advice| advice()),
        message: if rule.cause == Cause::InvalidRequest { facts.body.message_with_field() } else { facts.body.message },
    }
}

/// The start of `text`, at most `bytes` long and ending on a character.
fn head(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rev().find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}
