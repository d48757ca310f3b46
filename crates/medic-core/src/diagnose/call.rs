//! The call that is being diagnosed.

use url::Url;

use super::context::Context;
use super::provider;
use crate::config::dsh::{Provider, Timers, is_local};
use crate::evidence::{Evidence, Failure, Wire};
use crate::redact::Redactor;
use crate::repair;

/// One chunk after the last output may be the rest of an event. We take two or more for keep-alives.
const MIN_KEEP_ALIVES: u64 = 2;

/// One call that has ended: its evidence, its context, and a redactor that knows its keys.
pub(super) struct EndedCall<'a> {
    pub(super) evidence: &'a Evidence,
    pub(super) context: &'a Context<'a>,
    pub(super) redactor: Redactor,
}

impl<'a> EndedCall<'a> {
    pub(super) fn new(evidence: &'a Evidence, context: &'a Context<'a>) -> Self {
        let redactor = match (&evidence.wire, context.dsh.provider(context.provider)) {
            (Some(wire), _) => Redactor::for_request(wire),
            (None, Some(provider)) => Redactor::for_provider(&provider.value),
            (None, None) => Redactor::default(),
        };
        Self { evidence, context, redactor }
    }

    pub(super) fn wire(&self) -> Option<&'a Wire> {
        self.evidence.wire.as_ref()
    }

    pub(super) fn failure(&self) -> Option<&'a Failure> {
        self.evidence.failure()
    }

    pub(super) fn provider_settings(&self) -> Option<&'a Provider> {
        self.context.dsh.provider(self.context.provider)
    }

    pub(super) fn timers(&self) -> Timers {
        self.context.dsh.timers(self.context.provider, self.context.settings)
    }

    /// The request's URL, or else the provider's `baseURL`.
    pub(super) fn url(&self) -> Option<Url> {
        let requested = self.wire().and_then(|wire| Url::parse(&wire.url).ok());
        requested.or_else(|| Url::parse(self.provider_settings()?.value["baseURL"].as_str()?).ok())
    }

    /// Whether the server is on the user's machine or network, so that the user can fix it.
    pub(super) fn is_local(&self) -> bool {
        self.url().as_ref().is_some_and(is_local)
    }

    /// The output limit or context window that dsh has for the model.
    pub(super) fn model_setting(&self, key: &str) -> Option<u64> {
        self.provider_settings()?.model(self.context.model)?[key].as_u64()
    }

    pub(super) fn error_body(&self) -> Option<&'a str> {
        error_in(self.wire()?)
    }

    /// The output token limit in the request that was sent, or else the one that dsh's caller asked for.
    pub(super) fn output_limit(&self) -> Option<u64> {
        self.evidence.requests.sent.as_deref().and_then(repair::output_limit).or(self.evidence.max_tokens)
    }

    /// Whether bytes kept coming while the model produced nothing.
    pub(super) fn keep_alives_arrived(&self) -> bool {
        let Some(wire) = self.wire() else { return false };
        // The last byte came more than a quarter of the way into the silence.
        let kept_coming = wire.quiet_ms.saturating_mul(4) < self.evidence.last_silence_ms.saturating_mul(3);
        wire.chunks_since_content >= MIN_KEEP_ALIVES && kept_coming
    }
}

/// The error in a response's body, if it has one. It never includes the model's own output.
pub fn error_in(wire: &Wire) -> Option<&str> {
    if wire.status? >= 300 { Some(&wire.body) } else { provider::embedded_error(&wire.body) }
}
