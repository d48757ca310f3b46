//! The output of the rules.

use super::tokens::Tokens;
use crate::cause::{Cause, Certainty, Retry};
use crate::text::Text;

/// The longest stated wait that still counts as [`Retry::Yes`].
pub const SHORT_WAIT_MS: u64 = 120_000;

/// The cause that a rule or another classifier found, with the details that it read from the error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuleMatch {
    /// The best cause; `Unknown` when nothing fits.
    pub cause: Cause,
    /// A second cause that fits the same evidence.
    pub also: Option<Cause>,
    /// Whether the same request can succeed.
    pub retry: Retry,
    /// How sure the rule is. A `Guess` never stops a turn.
    pub certainty: Certainty,
    /// The wait that the provider stated, rounded up.
    pub wait_ms: Option<u64>,
    /// The provider's own words, without the JSON or HTML around them. They are not yet redacted or shortened.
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

impl RuleMatch {
    /// A match with only a cause, for evidence other than the words of a provider.
    pub(crate) fn new(cause: Cause, certainty: Certainty) -> Self {
        Self {
            cause,
            also: None,
            retry: cause.usual_retry(),
            certainty,
            wait_ms: None,
            message: String::new(),
            code: None,
            tokens: Tokens::default(),
            window_ms: None,
            counts_refusals: false,
            advice: None,
        }
    }
}
