//! One rule: its conditions, and the cause, retry and certainty that it gives.

use super::checks::{has_overflow_code, is_marked_retryable, is_refusal};
use crate::cause::{Cause, Certainty, Layer, Retry};
use crate::diagnose::provider::facts::Facts;
use crate::diagnose::provider::rule_match::SHORT_WAIT_MS;
use crate::text::Text;

const TEMPORARY: &str = "temporar*|try again later|retry later|稍后";
const PLEASE_RETRY: &str = "please retry|please try again|retry the request|retry your request|请重试";
/// The retry that is asked for is one after a change.
const CHANGE_FIRST: &str = "reduce|lower|smaller|shorter|restart|free up|after|with a|减少|降低|重启|释放";

/// One condition on a reply. Phrases are written as `Words::has` describes.
pub(super) enum Condition {
    /// The message or a code has one of these phrases.
    Says(&'static str),
    /// One sentence has a phrase of each class, close together and in this order.
    Then(&'static [&'static str]),
    /// The same for two classes in either order: usually a thing, and what is wrong with it.
    Near(&'static str, &'static str),
    /// Neither the message nor a code has any of these phrases.
    Lacks(&'static str),
    /// One of these `|`-separated codes is given exactly.
    Code(&'static str),
    /// The route, the `server` header, the message or a link in it has one of these phrases.
    Via(&'static str),
    /// The status is one of these.
    Status(&'static [u16]),
    /// The header has this value.
    Header(&'static str, &'static str),
    /// Anything else.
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

pub(in crate::diagnose::provider) struct Rule {
    pub(in crate::diagnose::provider) cause: Cause,
    pub(in crate::diagnose::provider) also: Option<Cause>,
    pub(in crate::diagnose::provider) advice: Option<fn() -> Text>,
    pub(super) conditions: &'static [Condition],
    retry: Option<Retry>,
    certainty: Option<Certainty>,
    /// Where one example of the rule is found; its other phrases are synonyms. A web page, a `repository:path`, or
    /// `seen:` and the provider, status and gist of a publicly reported failure. `case:` names a model-labelled case in
    /// the tests' `cases.jsonl`, and claims no outside source.
    #[cfg_attr(not(test), expect(dead_code, reason = "for readers; a test checks that it is given"))]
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

    /// For wording that has only one meaning.
    pub(super) const fn certain(mut self) -> Self {
        self.certainty = Some(Certainty::Certain);
        self
    }

    /// For codes too vague to be sure of.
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
        self.retry.unwrap_or_else(|| match (self.cause.usual_retry(), wait_ms) {
            (Retry::No, _) if self.asks_for_retry(facts) => Retry::Yes,
            (usual @ Retry::No, _) | (usual, None) => usual,
            (_, Some(..=SHORT_WAIT_MS)) => Retry::Yes,
            (_, Some(_)) => Retry::Later,
        })
    }

    /// Whether the reply asks for a retry soon, although its cause usually lasts.
    fn asks_for_retry(&self, facts: &Facts<'_>) -> bool {
        // Routers add their own cooldown to every error, but no wait mends the request itself.
        if self.cause.layer() == Layer::Request && self.cause != Cause::ModelNotFound {
            return false;
        }
        // The same goes for a refused key or account, unless the status also says that the trouble will pass.
        let is_server_fault = self.cause.layer() == Layer::Server;
        if !is_server_fault && is_refusal(facts) {
            return false;
        }
        if let Some(wait_ms) = facts.wait_ms {
            return wait_ms <= SHORT_WAIT_MS;
        }
        // Said of an account, "please retry" means after paying.
        let asks_in_words = is_server_fault && facts.message.has(PLEASE_RETRY) && !facts.message.has(CHANGE_FIRST);
        asks_in_words || is_marked_retryable(facts)
    }

    /// Whether this would end the turn with neither a code nor wording of only one meaning to go on.
    pub(super) fn stops_on_wording(&self, facts: &Facts<'_>) -> bool {
        self.retry.is_none()
            && self.cause.usual_retry() == Retry::No
            && self.certainty != Some(Certainty::Certain)
            && !self.conditions.iter().any(|condition| condition.is_met_by_code(facts))
    }

    /// Certain when a code names the cause, and likely when wording or the status does.
    ///
    /// A stop that rests on wording alone is only a guess if the reply also calls the trouble temporary.
    pub(in crate::diagnose::provider) fn certainty(&self, facts: &Facts<'_>) -> Certainty {
        let is_coded = || match self.cause {
            // A certain overflow is compacted, which can't be undone, so a code that only resembles one won't do.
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
