//! Evidence becomes a verdict.
//!
//! Classifiers run from the strongest evidence to the weakest, and the first with an opinion wins. They only say what
//! was found; the three sentences are then written by `summary`, `observed` and `fix`.

mod classify;
mod finish_reason;
mod fix;
mod hidden;
mod observed;
mod proof;
pub mod provider;
mod socket;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use url::Url;

use crate::cause::{Cause, Certainty};
use crate::config::dsh::{DshSettings, Provider, Timers};
use crate::config::settings::Settings;
use crate::diagnose::provider::{RuleMatch, Tokens};
use crate::evidence::{Evidence, Failure, Wire};
use crate::redact::Redactor;
use crate::verdict::Verdict;
pub use classify::error_in;
pub use finish_reason::{true_ending, unknown_finish_word};
pub(crate) use fix::suggest_lower_headroom;
pub use fix::{make_permanent, snippets_for, suggest_unattended};
pub use hidden::{compaction_failed, compaction_request_failed, tool_timed_out};

static NO_DSH_SETTINGS: LazyLock<DshSettings> = LazyLock::new(DshSettings::default);
static DEFAULT_SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::default);

/// What is known of a call besides its evidence. The default knows nothing.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The route's id.
    pub provider: &'a str,
    /// The model's id.
    pub model: &'a str,
    /// dsh's settings.
    pub dsh: &'a DshSettings,
    /// Ours.
    pub settings: &'a Settings,
    /// Whether this address has ever answered; `None` when that isn't known.
    pub answered_before: Option<bool>,
    /// The route stands in for the one that the user chose.
    pub is_fallback: bool,
    /// When the call ended, in ms since the epoch.
    pub at_ms: Option<u64>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self {
            provider: "",
            model: "",
            dsh: &NO_DSH_SETTINGS,
            settings: &DEFAULT_SETTINGS,
            answered_before: None,
            is_fallback: false,
            at_ms: None,
        }
    }
}

/// What stands behind a verdict, besides the provider's words.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Proof {
    /// Nothing.
    #[default]
    None,
    /// The model answered in full, in a form that only a setting explains.
    WrongSetting,
    /// What answered is not a model's API: a web page, or a port that doesn't speak TLS.
    WrongProtocol,
    /// Token counts, an overflow code, the user's own rule, or dsh's own refusal to send the request.
    Complete,
}

/// A verdict, with what only a decision needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VerdictWithProof {
    /// The verdict.
    pub verdict: Verdict,
    /// The length of the rate-limit window, where the error names one.
    pub window_ms: Option<u64>,
    /// Refused requests use up the allowance too.
    pub counts_refusals: bool,
    /// dsh's message, with the keys masked.
    pub reported_message: String,
    /// The token counts that the error states.
    pub tokens: Tokens,
    /// What stands behind the verdict.
    pub proof: Proof,
    /// The provider accepted the request, and didn't answer with nothing but an error.
    pub was_accepted: bool,
}

impl VerdictWithProof {
    /// Whether a code or a measurement names the cause, and not only words.
    pub fn is_certain(&self) -> bool {
        self.verdict.certainty == Certainty::Certain
    }
}

/// One call under examination.
struct Case<'a> {
    evidence: &'a Evidence,
    context: &'a Context<'a>,
    redactor: Redactor,
}

impl<'a> Case<'a> {
    fn wire(&self) -> Option<&'a Wire> {
        self.evidence.wire.as_ref()
    }

    fn failure(&self) -> Option<&'a Failure> {
        self.evidence.failure()
    }

    fn route(&self) -> Option<&'a Provider> {
        self.context.dsh.provider(self.context.provider)
    }

    fn timers(&self) -> Timers {
        self.context.dsh.timers(self.context.provider, self.context.settings)
    }

    /// The request's URL, or else the route's.
    fn url(&self) -> Option<Url> {
        let requested = self.wire().and_then(|wire| Url::parse(&wire.url).ok());
        requested.or_else(|| Url::parse(self.route()?.value["baseURL"].as_str()?).ok())
    }

    /// A local server is the user's own to fix.
    fn is_local(&self) -> bool {
        self.url().as_ref().is_some_and(crate::config::dsh::is_local)
    }

    /// The output limit or context window that dsh has for the model.
    fn model_setting(&self, key: &str) -> Option<u64> {
        self.route()?.model(self.context.model)?[key].as_u64()
    }
}

/// A finding that rests on something other than a provider's words.
fn found(cause: Cause, certainty: Certainty) -> RuleMatch {
    RuleMatch {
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

fn write_up(case: &Case<'_>, rule_match: &RuleMatch) -> Verdict {
    let quote = Some(case.redactor.quote(&rule_match.message)).filter(|quote| !quote.is_empty());
    let advice = fix::fix(case, rule_match);
    Verdict {
        cause: rule_match.cause,
        also: rule_match.also,
        retry: rule_match.retry,
        wait_ms: rule_match.wait_ms,
        certainty: rule_match.certainty,
        verdict: summary::summary(case, rule_match),
        evidence: observed::observed(case, rule_match, quote.as_deref()),
        snippets: advice.snippets(case.context),
        fix: advice.words,
        changes: advice.changes,
        quote,
        phases: Vec::new(),
        remedy: None,
    }
}

/// Diagnoses one call. A call that succeeded or was cancelled has no verdict.
pub fn diagnose(evidence: &Evidence, context: &Context<'_>) -> Option<VerdictWithProof> {
    let redactor = match (&evidence.wire, context.dsh.provider(context.provider)) {
        (Some(wire), _) => Redactor::for_request(wire),
        (None, Some(provider)) => Redactor::for_provider(&provider.value),
        (None, None) => Redactor::default(),
    };
    let case = Case { evidence, context, redactor };
    let rule_match = classify::classify(&case)?;
    Some(VerdictWithProof {
        verdict: write_up(&case, &rule_match),
        window_ms: rule_match.window_ms,
        counts_refusals: rule_match.counts_refusals,
        reported_message: case.failure().map(|failure| case.redactor.quote(&failure.message)).unwrap_or_default(),
        tokens: rule_match.tokens,
        proof: proof::proof(&case, &rule_match),
        was_accepted: proof::was_accepted(&case, &rule_match),
    })
}

/// What a cause means and how it is usually fixed, with no evidence at hand.
pub fn explain(cause: Cause) -> Verdict {
    let case = Case { evidence: &Evidence::default(), context: &Context::default(), redactor: Redactor::default() };
    write_up(&case, &found(cause, Certainty::Certain))
}
