//! Limits on how much of a provider's reply we read.

/// Only this much of an error body is read.
pub const MAX_BODY_BYTES: usize = 64 * 1024;
/// JSON is read down to this depth.
pub const MAX_JSON_DEPTH: usize = 24;
/// Only this much of an error's message is kept.
pub const MAX_MESSAGE_BYTES: usize = 4096;

/// The start of `text`, at most `bytes` long. It never cuts a character in two.
pub(super) fn first_bytes(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rev().find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}
