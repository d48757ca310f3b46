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
use crate::config::host::{Host, Provider, Timers};
use crate::config::settings::Settings;
use crate::diagnose::provider::{Finding, Tokens};
use crate::evidence::{Evidence, Failure, Wire};
use crate::redact::Redactor;
use crate::verdict::Verdict;
pub use classify::error_in;
pub use finish_reason::{true_ending, unknown_finish_word};
pub(crate) use fix::suggest_lower_headroom;
pub use fix::{make_permanent, snippets_for, suggest_unattended};
pub use hidden::{compaction_failed, compaction_request_failed, tool_timed_out};

static NO_HOST: LazyLock<Host> = LazyLock::new(Host::default);
static DEFAULT_SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::default);

/// What is known of a call besides its evidence. The default knows nothing.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The route's id.
    pub provider: &'a str,
    /// The model's id.
    pub model: &'a str,
    /// dsh's settings.
    pub host: &'a Host,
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
            host: &NO_HOST,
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
pub struct Diagnosis {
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

impl Diagnosis {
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
        self.context.host.provider(self.context.provider)
    }

    fn timers(&self) -> Timers {
        self.context.host.timers(self.context.provider, self.context.settings)
    }

    /// The request's URL, or else the route's.
    fn url(&self) -> Option<Url> {
        let requested = self.wire().and_then(|wire| Url::parse(&wire.url).ok());
        requested.or_else(|| Url::parse(self.route()?.value["baseURL"].as_str()?).ok())
    }

    /// A local server is the user's own to fix.
    fn is_local(&self) -> bool {
        self.url().as_ref().is_some_and(crate::config::host::is_local)
    }

    /// The output limit or context window that dsh has for the model.
    fn model_setting(&self, key: &str) -> Option<u64> {
        self.route()?.model(self.context.model)?[key].as_u64()
    }
}

/// A finding that rests on something other than a provider's words.
fn found(cause: Cause, certainty: Certainty) -> Finding {
    Finding {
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

fn write_up(case: &Case<'_>, finding: &Finding) -> Verdict {
    let quote = Some(case.redactor.quote(&finding.message)).filter(|quote| !quote.is_empty());
    let advice = fix::fix(case, finding);
    Verdict {
        cause: finding.cause,
        also: finding.also,
        retry: finding.retry,
        wait_ms: finding.wait_ms,
        certainty: finding.certainty,
        verdict: summary::summary(case, finding),
        evidence: observed::observed(case, finding, quote.as_deref()),
        snippets: advice.snippets(case.context),
        fix: advice.words,
        changes: advice.changes,
        quote,
        phases: Vec::new(),
        remedy: None,
    }
}

/// Diagnoses one call. A call that succeeded or was cancelled has no verdict.
pub fn diagnose(evidence: &Evidence, context: &Context<'_>) -> Option<Diagnosis> {
    let redactor = match (&evidence.wire, context.host.provider(context.provider)) {
        (Some(wire), _) => Redactor::for_request(wire),
        (None, Some(provider)) => Redactor::for_provider(provider),
        (None, None) => Redactor::default(),
    };
    let case = Case { evidence, context, redactor };
    let finding = classify::classify(&case)?;
    Some(Diagnosis {
        verdict: write_up(&case, &finding),
        window_ms: finding.window_ms,
        counts_refusals: finding.counts_refusals,
        reported_message: case.failure().map(|failure| case.redactor.quote(&failure.message)).unwrap_or_default(),
        tokens: finding.tokens,
        proof: proof::proof(&case, &finding),
        was_accepted: proof::was_accepted(&case, &finding),
    })
}

/// What a cause means and how it is usually fixed, with no evidence at hand.
pub fn explain(cause: Cause) -> Verdict {
    let case = Case { evidence: &Evidence::default(), context: &Context::default(), redactor: Redactor::default() };
    write_up(&case, &found(cause, Certainty::Certain))
}
