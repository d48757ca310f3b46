//! How much output fits into a server's context window.

/// With less room than this, compaction helps more than a lower limit.
pub(super) const MIN_USEFUL_OUTPUT: u64 = 1024;
const WINDOW_MARGIN: u64 = 32;
/// Nearly all text and code has more bytes for each token, so we never underestimate new input.
const BYTES_PER_NEW_TOKEN: u64 = 2;

/// A context window that a server stated, and the size of the request that it refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    /// The most tokens of input and output together.
    pub tokens: u64,
    /// The input tokens of the refused request.
    pub input_tokens: u64,
    /// The size of that input.
    pub input_bytes: u64,
}

impl Window {
    /// The output tokens that surely fit beside an input of this size, if that is a useful amount.
    pub(super) fn room(self, bytes: u64) -> Option<u64> {
        let in_proportion = self.input_tokens.saturating_mul(bytes) / self.input_bytes.max(1);
        let input = match bytes.checked_sub(self.input_bytes) {
            Some(added) => in_proportion.max(self.input_tokens.saturating_add(added.div_ceil(BYTES_PER_NEW_TOKEN))),
            // A shorter input may be another conversation with more tokens for each byte, so we add a quarter.
            None => in_proportion.saturating_add(in_proportion / 4).min(self.input_tokens),
        };
        let left = self.tokens.saturating_sub(input);
        if left < MIN_USEFUL_OUTPUT { None } else { Some(left - WINDOW_MARGIN) }
    }
}
