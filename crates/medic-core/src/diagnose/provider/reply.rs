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
    /// The provider's id and its hostname, where we know them. One code can mean opposite things at two providers.
    pub sender: &'a str,
    /// When it arrived, in ms since the epoch. We use the `date` header instead if there is one.
    pub received_at_ms: Option<u64>,
}
