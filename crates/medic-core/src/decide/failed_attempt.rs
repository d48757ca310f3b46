//! The attempt that a decision is about.

use crate::cause::{Cause, Retry};
use crate::diagnose::VerdictWithProof;
use crate::evidence::{Failure, ReplyShape};

/// The attempt that has just failed.
#[derive(Debug, Clone)]
pub struct FailedAttempt {
    /// What went wrong.
    pub diagnosed: VerdictWithProof,
    /// The failure as dsh reported it, or one that we made for a reply that dsh would have kept.
    pub reported: Failure,
    /// The HTTP status.
    pub status: Option<u16>,
    /// An estimate of the request's size.
    pub request_tokens: Option<u64>,
    /// We can check whether the server is back without sending a model request.
    pub can_check_server: bool,
    /// How long it took.
    pub total_ms: u64,
    /// The model had begun its output.
    pub had_output: bool,
    /// What the reply held.
    pub reply: ReplyShape,
    /// The output limit that dsh's caller asked for.
    pub asked_output_limit: Option<u64>,
    /// The one that was sent.
    pub sent_output_limit: Option<u64>,
    /// The word that ended the reply, if neither dsh nor we know its meaning.
    pub unknown_finish_word: Option<String>,
}

impl FailedAttempt {
    /// The provider accepted it, so it probably cost tokens.
    pub fn is_paid(&self) -> bool {
        self.diagnosed.was_accepted
    }

    /// A 4xx with no message. It may come from one bad upstream of a relay, or from a server that will always refuse.
    pub fn is_bare_refusal(&self) -> bool {
        matches!(self.status, Some(400..=404)) && self.diagnosed.verdict.quote.is_none()
    }

    /// Whether the provider answered with an error that we may try to get around by editing the request.
    ///
    /// We never try to get around a check on the content, the key, the account or the client.
    pub fn may_be_repaired(&self) -> bool {
        use Cause::{Auth, BalanceExhausted, ContentFilter, RateLimit, UsageWindow};
        let verdict = &self.diagnosed.verdict;
        let is_off_limits = matches!(verdict.cause, ContentFilter | Auth | BalanceExhausted | RateLimit | UsageWindow)
            || verdict.also == Some(ContentFilter)
            || matches!(self.status, Some(401..=403 | 408 | 429 | 451));
        self.status.is_some() && !self.is_paid() && !is_off_limits
    }

    /// Whether the answer says that retrying soon won't help.
    pub fn is_refusal(&self) -> bool {
        let verdict = &self.diagnosed.verdict;
        !verdict.cause.is_unfinished_reply() && (verdict.retry != Retry::Yes || self.is_bare_refusal())
    }
}
