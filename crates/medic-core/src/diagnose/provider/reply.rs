//! The input of the rules.

use crate::evidence::Headers;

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
