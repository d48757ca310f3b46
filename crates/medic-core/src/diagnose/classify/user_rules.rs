//! The `rules` setting, with which the user gives an error a cause.

use crate::cause::Certainty::Certain;
use crate::diagnose::call::EndedCall;
use crate::diagnose::provider::RuleMatch;
use crate::evidence::Failure;
use crate::redact::printable;

/// When one of the user's rules matched, the match's `code` begins with this.
pub(in crate::diagnose) const USER_RULE_LABEL: &str = "rules: ";

pub(super) fn apply(call: &EndedCall<'_>, failure: &Failure, rule_match: RuleMatch) -> RuleMatch {
    let rules = &call.context.settings.rules;
    if rules.is_empty() {
        return rule_match;
    }
    let socket =
        call.wire().and_then(|wire| wire.error.as_ref()).map(|error| format!("{} {}", error.code, error.message));
    let sources =
        [&rule_match.message, &failure.message, call.error_body().unwrap_or_default(), &socket.unwrap_or_default()];
    let error = printable(&sources.join(" ")).to_lowercase();
    let applies = |provider: &String| provider.eq_ignore_ascii_case(call.context.provider);
    let mut candidates = rules.iter().filter(|rule| rule.provider.as_ref().is_none_or(applies));
    let Some(rule) = candidates.find(|rule| error.contains(&printable(&rule.text).to_lowercase())) else {
        return rule_match;
    };
    let quoted = call.redactor.quote(&rule.text);
    RuleMatch {
        wait_ms: rule_match.wait_ms,
        message: rule_match.message,
        code: Some(format!("{USER_RULE_LABEL}\"{quoted}\"")),
        tokens: rule_match.tokens,
        ..RuleMatch::new(rule.cause, Certain)
    }
}
