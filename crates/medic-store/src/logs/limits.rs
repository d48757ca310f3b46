//! The formats that we read, and the limits that keep a damaged or hostile log from using up memory.

use medic_core::redact::printable;

/// The formats of dsh 0.1.0, 0.1.5 and 0.2.1.
pub const FORMATS: [u64; 3] = [0, 3, 4];
/// Only this much of a line is read.
pub const MAX_LINE_BYTES: usize = 4 << 20;
/// Only this much of a log is read, once decompressed.
pub const MAX_LOG_BYTES: u64 = 4 << 30;
/// Reading stops when what is kept of one log takes this much memory.
pub const MAX_KEPT_BYTES: usize = 32 << 20;
/// Only this much of an error message is kept.
pub const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_NAME_CHARS: usize = 200;

/// Cuts a name or an id from a log to the limit.
pub(super) fn short_name(name: String) -> String {
    if name.len() <= MAX_NAME_CHARS { name } else { name.chars().take(MAX_NAME_CHARS).collect() }
}

/// Cuts a name or an id to the limit, and makes it safe to print.
pub(super) fn safe_name(name: &str) -> String {
    printable(&short_name(name.into()))
}

/// Cuts an error message to [`MAX_MESSAGE_BYTES`].
pub(super) fn short_message(mut message: String) -> String {
    let end = (0..=MAX_MESSAGE_BYTES.min(message.len())).rfind(|end| message.is_char_boundary(*end));
    message.truncate(end.unwrap_or(0));
    message.shrink_to_fit();
    message
}
