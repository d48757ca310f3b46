//! Everything that a rule may ask about a reply, worked out once.

use super::body::Body;
use super::bounds::{MAX_MESSAGE_BYTES, first_bytes};
use super::reply::Reply;
use super::tokens::{self, Tokens};
use super::words::Words;
use super::{wait, window};
use crate::evidence::Headers;

/// Body fields that name the limit which was hit.
const LIMIT_FIELDS: &str = "quotaid quotalimit limitsource limitname";
/// Headers that carry an error code.
const CODE_HEADERS: [&str; 4] = ["x-amzn-errortype", "x-ms-error-code", "x-ratelimit-type", "x-ratelimit-exceeded"];

pub(super) struct Facts<'a> {
    pub(super) body: Body,
    pub(super) headers: &'a Headers,
    /// The status that best describes the failure, which may be one that a gateway passed on in the body.
    pub(super) status: Option<u16>,
    /// The message alone.
    pub(super) message: Words,
    /// The message and the codes.
    pub(super) words: Words,
    pub(super) codes: Words,
    /// Text that shows who answered: the provider's id and hostname, the `server` header, and the message with its
    /// links.
    pub(super) origin: Words,
    /// A wait that the reply asks for.
    pub(super) wait_ms: Option<u64>,
    /// The time until an exhausted allowance refills.
    pub(super) reset_ms: Option<u64>,
    pub(super) window_ms: Option<u64>,
    pub(super) tokens: Tokens,
}

impl<'a> Facts<'a> {
    pub(super) fn read(reply: &Reply<'a>) -> Self {
        let body = Body::read(reply.body);
        let header = |name: &str| reply.headers.get(name).map(|value| first_bytes(value, MAX_MESSAGE_BYTES));
        let header_codes = CODE_HEADERS.into_iter().filter_map(header).filter_map(|code| code.split(':').next());
        let codes = body.codes().chain(body.values(LIMIT_FIELDS)).chain(header_codes);
        let codes = codes.fold(Words::default(), |codes, code| codes.and(&Words::new(code)));
        let message = Words::by_sentence(&body.message);
        let words = message.clone().and(&codes);
        let sender = first_bytes(reply.sender, MAX_MESSAGE_BYTES).to_ascii_lowercase();
        let now_ms = wait::now_ms(reply);
        Self {
            headers: reply.headers,
            status: best_status(reply.status, body.status),
            origin: Words::new(&format!("{sender} {} {}", header("server").unwrap_or_default(), body.message)),
            wait_ms: wait::stated(reply.headers, &body, now_ms),
            reset_ms: wait::until_reset(reply.headers, &body, now_ms),
            window_ms: window::named(&body.message, &words, &codes),
            tokens: tokens::read(&body),
            message,
            words,
            codes,
            body,
        }
    }
}

/// A gateway may put the model server's status in the body. We prefer that inner status if it shows a temporary fault,
/// or if the outer one shows no error.
fn best_status(outer: Option<u16>, inner: Option<u16>) -> Option<u16> {
    match (outer, inner) {
        (None | Some(..400), Some(_))
        | (Some(400 | 403 | 404 | 424), Some(408 | 429 | 500..))
        | (Some(500), Some(429 | 502..)) => inner,
        _ => outer,
    }
}
