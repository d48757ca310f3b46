//! One rule: its conditions, and the cause, retry and certainty that it gives.

use super::checks::{has_overflow_code, is_marked_retryable, is_refusal};
use crate::cause::{Cause, Certainty, Layer, Retry};
use crate::diagnose::provider::facts::Facts;
use crate::diagnose::provider::rule_match::SHORT_WAIT_MS;
use crate::text::Text;

const TEMPORARY: &str = "temporar*|try again later|retry later|稍后";
const PLEASE_RETRY: &str = "please retry|please try again|retry the request|retry your request|请重试";
/// With one of these words, the message asks for a change before the retry.
const CHANGE_FIRST: &str = "reduce|lower|smaller|shorter|restart|free up|after|with a|减少|降低|重启|释放";

/// One condition on a reply. Phrases are written as `Words::has` describes.
pub(super) enum Condition {
    /// The message or a code has one of these phrases.
    Says(&'static str),
    /// One sentence has a phrase from each list, close together and in this order.
    Then(&'static [&'static str]),
    /// Like `Then`, for two lists in either order. Usually one lists things, and the other what is wrong with them.
    Near(&'static str, &'static str),
    /// Neither the message nor a code has any of these phrases.
    Lacks(&'static str),
    /// One of these `|`-separated codes is given exactly.
    Code(&'static str),
    /// The provider's id or hostname, the `server` header, the message or a link in it has one of these phrases.
    Via(&'static str),
    /// The status is one of these.
    Status(&'static [u16]),
    /// The header has this value.
    Header(&'static str, &'static str),
    /// This function returns true.
    Is(fn(&Facts<'_>) -> bool),
}

impl Condition {
    fn holds(&self, facts: &Facts<'_>) -> bool {
        match *self {
            Self::Says(phrases) => facts.words.has(phrases),
            Self::Then(lists) => facts.words.has_in_order(lists),
            Self::Near(one, other) => facts.words.has_near(one, other),
            Self::Lacks(phrases) => !facts.words.has(phrases),
            Self::Code(codes) => facts.body.codes().any(|given| codes.split('|').any(|code| code == given)),
            Self::Via(phrases) => facts.origin.has(phrases),
            Self::Status(statuses) => facts.status.is_some_and(|status| statuses.contains(&status)),
            Self::Header(name, value) => facts.headers.get(name).is_some_and(|given| given == value),
            Self::Is(check) => check(facts),
        }
    }

    fn is_met_by_code(&self, facts: &Facts<'_>) -> bool {
        match *self {
            Self::Says(phrases) => facts.codes.has(phrases),
            Self::Near(one, other) => facts.codes.has_near(one, other),
            Self::Code(_) | Self::Header(..) => true,
            _ => false,
        }
    }
}

/// If all the conditions hold for a reply, the reply has this cause.
pub(in crate::diagnose::provider) struct Rule {
    pub(in crate::diagnose::provider) cause: Cause,
    pub(in crate::diagnose::provider) also: Option<Cause>,
    pub(in crate::diagnose::provider) advice: Option<fn() -> Text>,
    pub(super) conditions: &'static [Condition],
    retry: Option<Retry>,
    certainty: Option<Certainty>,
    /// Where to find one error that the rule is written for: a web address without `https://`, a file as
    /// `owner/repository:path`, or `case:` and an id in `tests/provider/cases.jsonl`.
    #[cfg_attr(not(test), expect(dead_code, reason = "for readers; a test checks it"))]
    pub(super) source: &'static str,
}

impl Rule {
    pub(super) const fn new(cause: Cause, conditions: &'static [Condition], source: &'static str) -> Self {
        Self { cause, also: None, advice: None, conditions, retry: None, certainty: None, source }
    }

    /// Names a second cause that fits.
    pub(super) const fn or(mut self, cause: Cause) -> Self {
        self.also = Some(cause);
        self
    }

    pub(super) const fn advise(mut self, advice: fn() -> Text) -> Self {
        self.advice = Some(advice);
        self
    }

    /// Overrides both the cause's usual answer and any stated wait.
    pub(super) const fn always(mut self, retry: Retry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// Marks the match as certain. Use it for words that have only one meaning.
    pub(super) const fn certain(mut self) -> Self {
        self.certainty = Some(Certainty::Certain);
        self
    }

    /// Marks the match as only likely, even if a code matched. Use it for vague codes.
    pub(super) const fn likely(mut self) -> Self {
        self.certainty = Some(Certainty::Likely);
        self
    }

    pub(super) const fn guess(mut self) -> Self {
        self.certainty = Some(Certainty::Guess);
        self
    }

    pub(super) fn matches(&self, facts: &Facts<'_>) -> bool {
        self.conditions.iter().all(|condition| condition.holds(facts))
    }

    pub(in crate::diagnose::provider) fn retry(&self, facts: &Facts<'_>, wait_ms: Option<u64>) -> Retry {
        if let Some(retry) = self.retry {
            return retry;
        }
        match (self.cause.usual_retry(), wait_ms) {
            (Retry::No, _) if self.asks_for_retry(facts) => Retry::Yes,
            (Retry::No, _) => Retry::No,
            (usual, None) => usual,
            (_, Some(..=SHORT_WAIT_MS)) => Retry::Yes,
            (_, Some(_)) => Retry::Later,
        }
    }

    /// Whether the reply asks for a retry soon, although its cause usually lasts.
    fn asks_for_retry(&self, facts: &Facts<'_>) -> bool {
        // Gateways add their own wait to every error, but waiting doesn't help if the request itself is wrong.
        if self.cause.layer() == Layer::Request && self.cause != Cause::ModelNotFound {
            return false;
        }
        // Waiting doesn't help a refused key or account either, unless the status shows a temporary fault.
        let is_server_fault = self.cause.layer() == Layer::Server;
        if !is_server_fault && is_refusal(facts) {
            return false;
        }
        if let Some(wait_ms) = facts.wait_ms {
            return wait_ms <= SHORT_WAIT_MS;
        }
        // In an error about an account, "please retry" means "retry after you have paid", so we ignore it there.
        let asks_in_words = is_server_fault && facts.message.has(PLEASE_RETRY) && !facts.message.has(CHANGE_FIRST);
        asks_in_words || is_marked_retryable(facts)
    }

    /// Whether this rule would end the turn only because of words that may have another meaning.
    pub(super) fn stops_on_wording(&self, facts: &Facts<'_>) -> bool {
        self.retry.is_none()
            && self.cause.usual_retry() == Retry::No
            && self.certainty != Some(Certainty::Certain)
            && !self.conditions.iter().any(|condition| condition.is_met_by_code(facts))
    }

    /// Certain when a code names the cause, and likely when wording or the status does.
    ///
    /// If only words say to stop, and the reply also calls the failure temporary, the result is a guess.
    pub(in crate::diagnose::provider) fn certainty(&self, facts: &Facts<'_>) -> Certainty {
        let is_coded = || match self.cause {
            // We compact after a certain overflow, and that can't be undone. So only a known overflow code counts.
            Cause::ContextOverflow => has_overflow_code(facts),
            _ => self.also.is_none() && self.conditions.iter().any(|condition| condition.is_met_by_code(facts)),
        };
        let usual_retry = self.retry.unwrap_or(self.cause.usual_retry());
        match self.certainty.unwrap_or_else(|| if is_coded() { Certainty::Certain } else { Certainty::Likely }) {
            Certainty::Likely if usual_retry == Retry::No && facts.words.has(TEMPORARY) => Certainty::Guess,
            certainty => certainty,
        }
    }
}
